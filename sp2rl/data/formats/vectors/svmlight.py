"""SVMlight lines, `label qid:1 3:0.5 7:1 # comment`, and StructED's form of them with commas."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Array, offsets, owners
from sp2rl.data.formats.vectors.cells import (
    BLOCK_CHARACTERS,
    SPREADSHEET_ERROR,
    RowChunk,
    at_least_one,
    check_numbers,
    is_number,
    quick_numbers,
)
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.features.items import MAX_INDEX, Named, sparse_rows
from sp2rl.features.rows import Rows

_PAIR = r"[0-9]++:[^\s:]++"
_PAIRS = re.compile(rf"(?:\s*+{_PAIR})*+\s*+")
_FIRST_FIELD = re.compile(r"(?<![^\s,])[^\s,:]*+:")
_QUERY = re.compile(r"qid:\s*([^\s,:]+)(?![^\s,])", re.IGNORECASE)
_COMMENT = re.compile(rf"(?<![^\s0-9])(?!{SPREADSHEET_ERROR})#")  # Not that of a label like C#.
_SIZES = re.compile(r"\s*[0-9]+ [0-9]+ [0-9]+\s*")


class Head(NamedTuple):
    """What stands before a line's features. Either may be empty."""

    label: str
    query: str


def first_fields(file: TextFile) -> list[list[str]]:
    """What follows the labels in the first lines; nothing unless most start with `index:value`."""
    rows = [_split(line) for line in file.head[:200] if line.strip()[:1] not in ("", "#")]
    paired = [pairs.split() for _, pairs in rows if re.match(rf"\s*{_PAIR}", pairs)]
    lone = sum(not pairs and not re.search(r"[\s,;]", head.label) for head, pairs in rows)
    return paired if 2 * (len(paired) + lone) >= len(rows) else []


def parts(file: TextFile) -> Iterator[RowChunk]:
    """Read a file in chunks of rows. Each row's label is a `Head`."""
    return at_least_one(
        file, (_part(file, block) for block in in_blocks(_rows(file), BLOCK_CHARACTERS))
    )


def queries(file: TextFile) -> Iterator[str]:
    """Each row's query, without the work of reading its features."""
    return (head.query for _, (_, head, _) in _rows(file))


def _rows(file: TextFile) -> Iterator[tuple[int, tuple[int, Head, str]]]:
    """For each line with content: its length, then its number, its head and the text of its pairs."""
    for number, line in enumerate(file, 1):
        head, pairs = _split(line)
        if number == 1 and _SIZES.fullmatch(line):
            continue  # Multilabel collections start with their counts.
        if head.label or head.query or pairs:
            yield len(line), (number, head, pairs)


def _split(line: str) -> tuple[Head, str]:
    if "#" in line:
        line = (
            line[: comment.start()] if (comment := _COMMENT.search(line, line.index("#"))) else line
        )
    if '"' in line or ";" in line:  # StructED's form, saved by a spreadsheet.
        line = line.replace('"', "").replace(";", ",")
    field = _FIRST_FIELD.search(line)
    begin = field.start() if field else len(line)
    query = _QUERY.match(line, begin)
    head = Head(line[:begin].strip().rstrip(","), query[1] if query else "")
    return head, line[query.end() if query else begin :].replace(",", " ")


def _part(file: TextFile, block: list[tuple[int, Head, str]]) -> RowChunk:
    lines, heads, texts = map(list, zip(*block, strict=True))
    rows = pair_rows(texts)
    if rows is None:
        for line, text in zip(lines, texts, strict=True):
            _check_pairs(file, line, text)
        raise file.error(lines[0], "these lines are not in SVMlight's format")
    _check_bare_labels(file, block)
    if (row := row_with_repeat(rows)) is not None:
        raise file.error(lines[row], "a feature index occurs twice")
    return RowChunk(lines, _vectors(rows), heads)


def pair_rows(texts: list[str]) -> Rows | None:
    """A row for each text of `index:value` pairs, or None if any is wrong."""
    text = " ".join(texts)
    if not _PAIRS.fullmatch(text):
        return None
    table = quick_numbers([text.replace(":", " ")]) if text.strip() else np.empty((1, 0))
    if table is None or table[0, ::2].max(initial=0) > MAX_INDEX:
        return None
    starts = offsets([text.count(":") for text in texts])
    values: Array = table[0, 1::2].copy()
    return Rows(starts, table[0, ::2].astype(np.int32), values)


def _check_pairs(file: TextFile, line: int, text: str) -> None:
    for pair in text.split():
        if not re.fullmatch(_PAIR, pair):
            raise file.error(line, f"expected index:value, but found {pair!r:.40}")
        index, _, value = pair.partition(":")
        if float(index) > MAX_INDEX:
            raise file.error(line, f"feature index {index:.40} is past the limit of {MAX_INDEX:,}")
        check_numbers(file, line, [value])


def _check_bare_labels(file: TextFile, block: list[tuple[int, Head, str]]) -> None:
    """Refuse a lone word among numeric labels, which is a stray title and not a row of zeros."""
    usual = {head.label for _, head, pairs in block if pairs}
    if all(map(_is_numeric, usual)):
        for line, head, pairs in block:
            if usual and not pairs and not _is_numeric(head.label):
                raise file.error(line, f"expected a label and features, not {head.label!r:.40}")


def _is_numeric(label: str) -> bool:
    return not label or all(map(is_number, label.split(",")))


def row_with_repeat(rows: Rows) -> int | None:
    """The first row in which an index occurs twice, or None."""
    keys = owners(rows.starts) << 32 | rows.ids
    if (np.diff(keys) > 0).all():
        return None
    keys.sort()
    repeats = keys[1:][np.diff(keys) == 0]
    return int(repeats[0] >> 32) if len(repeats) else None


def _vectors(rows: Rows) -> list[Any]:
    """The rows as sparse vectors, or as dense ones if all list the same run of indices, as LETOR's
    do.
    """
    n_rows, width = len(rows.starts) - 1, int(rows.starts[1])
    if width and (np.diff(rows.starts) == width).all() and rows.ids[0] <= 1:
        indices = np.arange(width) + rows.ids[0]
        if (rows.ids.reshape(n_rows, width) == indices).all():
            return list(
                Named.of(rows.values.reshape(n_rows, width), _names(int(indices[0]), width))
            )
    return sparse_rows(rows)


@lru_cache(maxsize=8)
def _names(first: int, width: int) -> tuple[int, ...]:
    """A run of indices, as one object for all chunks: rows are grouped by the identity of their
    names.
    """
    return tuple(range(first, first + width))
