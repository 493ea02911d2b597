"""Column files: a token a line, its label last, and a blank line after each sequence."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from operator import itemgetter
from os import PathLike
from typing import Any, NamedTuple

from sp2rl.data.text import TextFile, collector_paused, in_blocks

DOCUMENT_MARK = "-DOCSTART-"
_FIELD = re.compile(r"[^ \t]+")  # Not `\S`: a no-break space belongs to its token.
_HEADER = re.compile(
    r"\s*(word|token|form|text)s?\s(.*\s)?(\w+[_-])?(tag|label|class|ner|chunk|[ux]?pos|iob|bio)s?\s*",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'".+"')


class Sequence(NamedTuple):
    """`lines` from line `first` on, split into `rows`. No rows: a header, comment or document mark."""

    first: int
    lines: list[str]
    rows: list[list[str]]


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
            if len(rows[0]) < 2:
                raise file.error(
                    first,
                    "only one column; a token and its label must be separated by a tab or spaces",
                )
            labels = list(map(list.pop, rows))
            if complaint and not accepted.issuperset(labels):
                for place, label in enumerate(labels):
                    if cause := complaint(label):
                        raise file.error(first + place, cause)
                accepted.update(labels)
            X.append(list(map(tuple, rows)))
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
        outputs = iter(
            predict([[tuple(row[:n_columns]) for row in sequence.rows] for sequence in sequences])
        )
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


_BLANKS = " \t"


def _check_columns(
    file: TextFile, sequences: list[Sequence], n_columns: int, is_label: Callable[[str], bool]
) -> None:
    first, found = sequences[0].first, len(sequences[0].rows[0])
    if found not in (n_columns, n_columns + 1):
        raise file.error(
            first, f"{found} column(s), but the model takes {n_columns}, then perhaps a gold label"
        )
    last = set(map(itemgetter(-1), chain.from_iterable(sequence.rows for sequence in sequences)))
    if found == n_columns > 1 and len(last) > 1 and all(map(is_label, last)):
        raise file.error(
            first,
            f"the model takes {n_columns} columns before the label, but column {found} holds labels",
        )


def _sequences(file: TextFile) -> Iterator[Sequence]:
    """Every run of token lines, all of one width, and each comment or document mark on its own."""
    tabs = _tab_separated(file.head)
    width, width_line = 0, 0
    for number, (first, lines) in enumerate(file.paragraphs()):
        if number == 0 and _HEADER.fullmatch(lines[0]):
            yield Sequence(first, lines[:1], [])
            first, lines = first + 1, lines[1:]
        for sequence in _split_paragraph(first, lines, tabs) if lines else ():
            if sequence.rows and not width:
                if all(map(_QUOTED.fullmatch, sequence.rows[0])):
                    raise file.error(
                        sequence.first, "every cell is in quotes; save the file without"
                    )
                width, width_line = len(sequence.rows[0]), sequence.first
            if set(map(len, sequence.rows)) - {width}:
                place, row = next(
                    (place, row) for place, row in enumerate(sequence.rows) if len(row) != width
                )
                raise file.error(
                    sequence.first + place,
                    f"{len(row)} column(s), but line {width_line} has {width}",
                )
            yield sequence


def _split_paragraph(first: int, lines: list[str], tabs: bool) -> Iterator[Sequence]:
    text = "".join(lines)
    if DOCUMENT_MARK not in text and not _is_comment(lines[0], tabs):
        if tabs:
            rows = [line.strip(_BLANKS).split("\t") for line in lines]
            if " " in text or "\t\t" in text:
                rows = [[cell for part in row if (cell := part.strip(" "))] for row in rows]
        else:
            rows = list(map(str.split if text.isascii() else _FIELD.findall, lines))
        yield Sequence(first, lines, rows)
        return
    begin = 0
    for place, line in enumerate(lines):
        if _FIELD.findall(line)[0] == DOCUMENT_MARK or (place == begin and _is_comment(line, tabs)):
            if begin < place:
                yield from _split_paragraph(first + begin, lines[begin:place], tabs)
            yield Sequence(first + place, [line], [])
            begin = place + 1
    if begin == 0:
        yield Sequence(first, lines, [_FIELD.findall(line) for line in lines])
    elif begin < len(lines):
        yield from _split_paragraph(first + begin, lines[begin:], tabs)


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
    by_blanks = {len(_FIELD.findall(line)) for line in lines}
    by_tabs = {len(re.split(r"\t+", line)) for line in lines}
    return len(by_tabs) == 1 and (len(by_blanks) > 1 or by_blanks == by_tabs)
