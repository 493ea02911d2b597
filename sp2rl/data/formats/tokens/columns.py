"""Files of a token a line, in columns or as CSV. Blank lines or ids separate the sentences."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sp2rl.data import findings
from sp2rl.data.formats.tokens import column_roles, later_layouts
from sp2rl.data.formats.tokens.cell_splitting import Cells
from sp2rl.data.formats.tokens.first_rows import DOCUMENT_MARK, FirstRows, may_be_comment, number_in
from sp2rl.data.formats.tokens.headers import (
    SENTENCE_NAME,
)
from sp2rl.data.formats.tokens.layouts import ReadRequest, TokenLayout
from sp2rl.data.formats.tokens.span_tags import span_type
from sp2rl.data.formats.tokens.tagged import TaggedSentences
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.errors import InputError

_REMEMBERED_LINES = 1 << 15


class _SplitLine(NamedTuple):
    """One line as cells, and as a token and a tag. Equal lines share one, which saves memory and time."""

    cells: Cells
    odd_line: str
    """The line, if it needs a second look: a misfit, a document mark, or what may be a comment."""
    token: Cells = ()
    tag: str = ""
    text: str = ""
    """The cells with one separator between them."""


_ODD_LINE, _TOKEN, _TAG, _TEXT = map(itemgetter, range(1, len(_SplitLine._fields)))

_NumberedRows = tuple[Sequence[int], list[_SplitLine]]
"""A sentence, as its line numbers and its rows. One with no rows stands for a document mark."""


def read(file: TextFile, request: ReadRequest, format: str) -> TaggedSentences:
    """Read each token as a tuple with the word first, and its tag."""
    reader = _ColumnFile(file, request, format, tagged=True)
    found = TaggedSentences(file, reader.layout)
    for numbers, rows in reader.sentences():
        found.add(list(map(_TOKEN, rows)), list(map(_TAG, rows)), numbers)
    if found.layout.separator != " ":
        words = set(map(itemgetter(0), chain.from_iterable(found.X)))
        blank, spaced = any(map(str.isspace, words)), any(" " in word.strip() for word in words)
        found.layout = replace(found.layout, blank_words=blank, spaced_words=spaced)
    findings.tell("CSV" if format == "csv" else "columns")
    if found.layout.header:
        findings.tell(f"line {reader.head.first_line} is a header")
    if reader.n_comments:
        findings.tell(f"comment lines: {reader.n_comments:,}")
    findings.tell(found.layout.summary())
    return found


def annotate(
    file: TextFile, predict: Callable[[list[Any]], list[Any]], request: ReadRequest, format: str
) -> Iterator[str]:
    """Yield the file's columns with the predicted tag after them. Gold tags are passed on, unread."""
    reader = _ColumnFile(file, request, format, tagged=False)
    layout, write = reader.layout, _csv_rows if format == "csv" else _conlleval_lines
    if format == "csv" and layout.header:
        yield _csv_text([(*layout.header, "prediction")], layout.separator)
    for block in in_blocks((len(rows) + 1, rows) for _, rows in reader.sentences()):
        outputs = iter(predict([list(map(_TOKEN, rows)) for rows in block if rows]))
        yield "".join([write(layout, rows, next(outputs) if rows else []) for rows in block])


class _ColumnFile:
    """Finds a file's layout from its first rows, and then cuts it into sentences."""

    def __init__(self, file: TextFile, request: ReadRequest, format: str, tagged: bool) -> None:
        self.file, self.request, self.n_comments = file, request, 0
        self.head = FirstRows(file, request, quoted=format == "csv")
        try:
            if request.model:
                layout = later_layouts.match(self.head, request, request.model, tagged)
            else:
                layout = column_roles.infer(self.head, request, tagged=True)
        except InputError as error:
            raise self.head.error(str(error)) from None
        self.layout = replace(layout, format=format, separator=self.head.splitter.separator)

    def sentences(self) -> Iterator[_NumberedRows]:
        rows = map(lru_cache(_REMEMBERED_LINES)(self._row_maker()), self.file)
        if self.layout.ids or self.layout.counters or self.layout.header:
            yield from self._row_by_row(1, rows)
            return
        number = 1
        for filled, group in groupby(rows, bool):  # Clean sentences take no Python step per line.
            run: list[Any] = list(group)
            if filled and any(map(_ODD_LINE, run)):
                yield from self._row_by_row(number, run)
            elif filled:
                yield range(number, number + len(run)), run
            number += len(run)

    def _row_maker(self) -> Callable[[str], _SplitLine | None]:
        split, width, tag = self.head.splitter.cells, self.layout.width, self.layout.tag
        word, *features = self.layout.inputs
        token = itemgetter(word, *features) if features else itemgetter(slice(word, word + 1))
        join, new = self.layout.separator.join, tuple.__new__  # Quicker than calling `_SplitLine`.

        def row(line: str) -> _SplitLine | None:
            cells = split(line)
            if len(cells) != width:
                return _SplitLine(cells, line) if cells else None
            odd_line = line if line[0] == "#" or DOCUMENT_MARK in line else ""
            gold = "" if tag is None else cells[tag]
            return new(_SplitLine, (cells, odd_line, token(cells), gold, join(cells)))

        return row

    def _row_by_row(self, first: int, rows: Iterable[_SplitLine | None]) -> Iterator[_NumberedRows]:
        """Cut rows into sentences the slow way, which heeds ids, comments, headers and document marks."""
        numbers: list[int] = []
        kept: list[_SplitLine] = []
        ends_sentence, header = _Boundaries(self.layout, self.head), tuple(self.layout.header)
        for number, row in enumerate(rows, first):
            if row and row.cells == header:  # It comes again where files were joined.
                continue
            is_mark = row is not None and bool(row.odd_line) and _is_mark(row)
            if row and row.odd_line and not is_mark:
                if not kept and self._is_comment(row.odd_line):
                    self.n_comments += 1
                    continue
                if len(row.cells) != self.layout.width:
                    raise self.head.misfit(number, row.cells)
            if (is_mark or ends_sentence(row)) and kept:
                yield numbers, kept
                numbers, kept = [], []
            if is_mark:
                yield [], []
            elif row:
                numbers.append(number)
                kept.append(row)
        if kept:
            yield numbers, kept

    def _is_comment(self, line: str) -> bool:
        """Whether a line is a comment. `#` is also a token, so the line must not fit as a token's."""
        layout, is_tag = self.layout, self.request.is_tag
        if not may_be_comment(line):
            return False
        if "\t" not in line and " = " in line:
            return True
        if "\t" not in line and layout.separator == "\t" and layout.width > 1:
            return not is_tag(line.split()[-1])
        first, *rest = self.head.splitter.filled(line)
        if first != "#" or any(map(is_tag, rest)):
            return False
        return 1 + len(rest) != layout.width or 0 in layout.counters or self._has_span_tags

    @cached_property
    def _has_span_tags(self) -> bool:
        tags = () if self.layout.tag is None else self.head.columns[self.layout.tag]
        types = set(map(span_type, set(tags)))
        return None not in types and any(types)


class _Boundaries:
    """Says of each row in turn, or of a blank line, whether the sentence before it has ended."""

    def __init__(self, layout: TokenLayout, head: FirstRows) -> None:
        self._ids = dict.fromkeys(layout.ids, "")
        # Where a header names the column of sentences, an empty row is only an empty row.
        self._at_blanks = self._ids.keys().isdisjoint(head.named(SENTENCE_NAME))
        by_numbers = self._at_blanks and len(head.runs) == 1
        self._numbers = dict.fromkeys(layout.counters if by_numbers else (), -1)

    def __call__(self, row: _SplitLine | None) -> bool:
        if row is None:
            return self._at_blanks
        ended = False
        for place, last in self._ids.items():
            self._ids[place] = row.cells[place] or last
            ended |= self._ids[place] != last
        for place, before in self._numbers.items():
            self._numbers[place] = number_in(row.cells[place])
            ended |= 0 <= self._numbers[place] <= min(before, 1)
        return ended


def _is_mark(row: _SplitLine) -> bool:
    return DOCUMENT_MARK in (row.cells[0].partition(" ")[0], *row.cells)


def _conlleval_lines(layout: TokenLayout, rows: list[_SplitLine], tags: list[Any]) -> str:
    """A sentence as conlleval reads it: each line ends with the gold tag, if any, and the prediction."""
    gap, repeats_gold = layout.separator, layout.tag not in (None, layout.width - 1)
    if not rows:
        ends = ["O"] * (1 + (layout.tag is not None))
        padding = ["-X-"] * (layout.width + repeats_gold - len(ends))
        return gap.join([DOCUMENT_MARK, *padding, *ends]) + "\n\n"
    if repeats_gold:
        tags = [f"{row.tag}{gap}{tag}" for row, tag in zip(rows, tags, strict=True)]
    texts = map(_TEXT, rows)
    text = "".join([f"\n{line}{gap}{tag}" for line, tag in zip(texts, tags, strict=True)])
    # Between spaces, a token that is a space would count as two fields.
    return (text.replace("\n ", "\n\u00a0") if gap == " " else text)[1:] + "\n\n"


def _csv_rows(layout: TokenLayout, rows: list[_SplitLine], tags: list[Any]) -> str:
    cells = ((*row.cells, tag) for row, tag in zip(rows, tags, strict=True))
    return _csv_text(cells, layout.separator) + ("\n" if rows and not layout.ids else "")


def _csv_text(rows: Iterable[Sequence[Any]], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()
