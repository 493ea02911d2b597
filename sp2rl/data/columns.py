"""Column files: a token a line, its label last, and a blank line after each sequence."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from os import PathLike
from typing import Any, NamedTuple

from sp2rl.data.text import TextFile, collector_paused, in_blocks

DOCUMENT_MARK = "-DOCSTART-"
_HEADER = re.compile(
    r"\s*(word|token|form|text)s?\s(.*\s)?(\w+[_-])?(tag|label|class|ner|chunk|[ux]?pos|iob|bio)s?\s*",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'".+"')
_BLANKS = " \t"
_REMEMBERED_LINES = 1 << 15


class Row(NamedTuple):
    """A line's cells. Equal lines share one row, which saves memory and speeds all later work."""

    cells: tuple[str, ...]
    width: int
    but_last: tuple[str, ...]
    last: str


_CELLS, _WIDTH, _BUT_LAST, _LAST = map(itemgetter, range(len(Row._fields)))


class Sequence(NamedTuple):
    """`lines` from line `first` on, split into `rows`. No rows: a header, comment or document mark."""

    first: int
    lines: list[str]
    rows: list[Row]


def read(
    source: str | PathLike[str],
    encoding: str = "utf-8",
    complaint: Callable[[str], str | None] | None = None,
) -> tuple[list[Any], list[Any]]:
    """Tokens as tuples, and their labels. `complaint` says what is wrong with a label, if anything."""
    file, X, Y = TextFile.of(source, encoding), [], []
    accepted: set[str] = set()
    with collector_paused():
        for first, _, rows in _sequences(file):
            if not rows:
                continue
            if rows[0].width < 2:
                raise file.error(
                    first,
                    "only one column; a token and its label must be separated by a tab or spaces",
                )
            labels = list(map(_LAST, rows))
            if complaint and not accepted.issuperset(labels):
                for place, label in enumerate(labels):
                    if cause := complaint(label):
                        raise file.error(first + place, cause)
                accepted.update(labels)
            X.append(list(map(_BUT_LAST, rows)))
            Y.append(labels)
    if not X:
        raise file.error(None, "the file has no tokens")
    return X, Y


def annotate(
    source: str | PathLike[str],
    predict: Callable[[list[Any]], list[Any]],
    n_columns: int,
    is_label: Callable[[str], bool],
    encoding: str = "utf-8",
) -> Iterator[str]:
    """The file with a predicted label after each token. A column of gold labels is kept, unread."""
    file, checked, line = TextFile.of(source, encoding), False, 1
    for block in in_blocks((len(sequence.lines), sequence) for sequence in _sequences(file)):
        sequences = [sequence for sequence in block if sequence.rows]
        if sequences and not checked:
            _check_columns(file, sequences, n_columns, is_label)
            checked = True
        outputs = iter(predict([_tokens(sequence.rows, n_columns) for sequence in sequences]))
        pieces = []
        for first, lines, rows in block:
            pieces.append("\n" * (first - line))
            line, gap = first + len(lines), "\t" if "\t" in lines[0] else " "
            labels = next(outputs) if rows else ["O" if DOCUMENT_MARK in lines[0] else None]
            for text, label in zip(lines, labels, strict=True):
                pieces.append(
                    f"{text}\n" if label is None else f"{text.rstrip(_BLANKS)}{gap}{label}\n"
                )
        yield "".join(pieces)
    if not checked:
        raise file.error(None, "the file has no tokens")
    yield "\n"


def _tokens(rows: list[Row], n_columns: int) -> list[tuple[str, ...]]:
    return list(map(_CELLS if rows[0].width == n_columns else _BUT_LAST, rows))


def _check_columns(
    file: TextFile, sequences: list[Sequence], n_columns: int, is_label: Callable[[str], bool]
) -> None:
    first, found = sequences[0].first, sequences[0].rows[0].width
    if found not in (n_columns, n_columns + 1):
        raise file.error(
            first, f"{found} column(s), but the model takes {n_columns}, then perhaps a gold label"
        )
    last = set(map(_LAST, chain.from_iterable(sequence.rows for sequence in sequences)))
    if found == n_columns > 1 and len(last) > 1 and all(map(is_label, last)):
        raise file.error(
            first,
            f"the model takes {n_columns} columns before the label, but column {found} holds labels",
        )


def _sequences(file: TextFile) -> Iterator[Sequence]:
    """Every run of token lines, all of one width, and each comment or document mark on its own."""
    tabs = _tab_separated(file.head)
    split = lru_cache(_REMEMBERED_LINES)(_split_at_tabs if tabs else _split_at_blanks)
    width, width_line = 0, 0
    for first, lines, are_tokens in _runs(file, tabs):
        rows = list(map(split, lines)) if are_tokens else []
        if rows and not width:
            if all(map(_QUOTED.fullmatch, rows[0].cells)):
                raise file.error(first, "every cell is in quotes; save the file without")
            width, width_line = rows[0].width, first
        if set(map(_WIDTH, rows)) - {width}:
            place = next(place for place, row in enumerate(rows) if row.width != width)
            raise file.error(
                first + place, f"{rows[place].width} column(s), but line {width_line} has {width}"
            )
        yield Sequence(first, lines, rows)


def _runs(file: TextFile, tabs: bool) -> Iterator[tuple[int, list[str], bool]]:
    """The number of a run's first line, its lines, and whether they are tokens."""
    for number, (first, lines) in enumerate(file.paragraphs()):
        begin = 0
        if number == 0 and _HEADER.fullmatch(lines[0]):
            yield first, lines[:1], False
            begin = 1
        if begin or _is_comment(lines[0], tabs) or DOCUMENT_MARK in "".join(lines):
            for place, line in enumerate(lines[begin:], begin):
                is_mark = _split_at_blanks(line).cells[0] == DOCUMENT_MARK
                if is_mark or (place == begin and _is_comment(line, tabs)):
                    if begin < place:
                        yield first + begin, lines[begin:place], True
                    yield first + place, [line], False
                    begin = place + 1
        if begin < len(lines):
            yield first + begin, lines[begin:], True


def _split_at_blanks(line: str) -> Row:
    return _row(line.replace("\t", " ").split(" "))  # A no-break space belongs to its token.


def _split_at_tabs(line: str) -> Row:
    return _row([cell.strip(" ") for cell in line.split("\t")])


def _row(parts: list[str]) -> Row:
    cells = tuple(filter(None, parts))
    return Row(cells, len(cells), cells[:-1], cells[-1])


def _is_comment(line: str, tabs: bool) -> bool:
    """`#` is also a token, so a comment must be one that no token line could be."""
    return line.startswith("#") and ("\t" not in line and " " in line if tabs else " = " in line)


def _tab_separated(head: list[str]) -> bool:
    """Tabs alone separate columns, so a token may hold spaces, if the lines agree on their count."""
    lines = [
        line.strip(_BLANKS)
        for line in head[:2000]
        if line.strip() and not line.startswith(("#", DOCUMENT_MARK))
    ]
    if not lines or not all("\t" in line for line in lines):
        return False
    by_blanks = {_split_at_blanks(line).width for line in lines}
    by_tabs = {len(re.split(r"\t+", line)) for line in lines}
    return len(by_tabs) == 1 and (len(by_blanks) > 1 or by_blanks == by_tabs)
