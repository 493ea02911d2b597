"""What the readers of feature vectors share: numbers, labels, and the chunks of rows that they yield."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data.text import Item, TextFile

BLOCK_CHARACTERS = 1 << 21
SPREADSHEET_ERROR = r"#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)"
_INTEGER = re.compile(r"[+-]?(?:0|[1-9][0-9]{0,17})")
_DECIMAL = re.compile(r"[+-]?(?:0|[1-9][0-9]{0,14})(?:\.0*|(?:\.[0-9]*)?[eE][+-][0-9]{1,2})")


class RowChunk(NamedTuple):
    """Some rows of a file: their line numbers, their features, and their label cells, if any."""

    lines: list[int]
    vectors: list[Any]
    labels: list[Any]


def is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return "_" not in cell and cell.strip().isascii()  # Python reads 1_0 as 10.


def numbers(
    file: TextFile, lines: Sequence[int], rows: Sequence[Sequence[str]], allow_nan: bool = False
) -> Array:
    """Equally long rows of cells as a matrix."""
    with suppress(ValueError):
        matrix = np.array(rows, np.float64)
        if _in_range(matrix, allow_nan).all() and "_" not in "".join(map("".join, rows)):
            return matrix
    for line, row in zip(lines, rows, strict=True):
        check_numbers(file, line, row, allow_nan)
    raise file.error(lines[0], "these rows are not a table of numbers")


def quick_numbers(
    texts: list[str], separator: str | None = None, columns: list[int] | None = None
) -> Array | None:
    """Lines of plain numbers as a matrix, several times quicker than `numbers`; None if any is not."""
    with suppress(ValueError):
        matrix = np.loadtxt(texts, comments=None, delimiter=separator, usecols=columns, ndmin=2)
        if len(matrix) == len(texts) and _in_range(matrix, allow_nan=False).all():
            return matrix
    return None


def plain_rows(
    texts: list[str], separator: str, width: int, features: list[int], labels: list[int]
) -> tuple[Array, list[list[str]]] | None:
    """The `features` columns as numbers and the `labels` as cells, or None unless all lines are
    plain.
    """
    if not features or any(
        not text or text.count(separator) != width - 1 or '"' in text or "'" in text or "{" in text
        for text in texts
    ):
        return None
    matrix = quick_numbers(texts, separator, features)
    n_cuts = width - min(labels, default=width)  # Labels tend to be last.
    ends = (text.rsplit(separator, n_cuts) for text in texts)
    cells = [[end[column - width] for column in labels] for end in ends]
    return None if matrix is None or not all(map(all, cells)) else (matrix, cells)


def check_numbers(file: TextFile, line: int, cells: Iterable[str], allow_nan: bool = False) -> None:
    """Raise an error for the first cell of a line that is not a finite number."""
    for cell in cells:
        if cell.strip() in ("", "?"):
            raise file.error(line, "a number is missing; fill it in or remove the row")
        if not is_number(cell):
            raise file.error(line, f"expected a number, but found {cell.strip()!r:.40}")
        if not _in_range(np.float64(cell), allow_nan):
            raise file.error(line, f"{cell.strip():.40} is NaN or infinite")


def _in_range(values: Any, allow_nan: bool) -> Any:
    return ~np.isinf(values) if allow_nan else np.isfinite(values)


def mixed_table(
    file: TextFile, lines: Sequence[int], rows: Sequence[Sequence[str]], is_text: Sequence[bool]
) -> Array:
    """Like `numbers`, but the columns that `is_text` marks stay text."""
    if not any(is_text):
        return numbers(file, lines, rows)
    table, text = np.array(rows, object), np.array(is_text)
    table[:, ~text] = numbers(file, lines, table[:, ~text].tolist())
    table[:, text] = np.frompyfunc(str.strip, 1, 1)(table[:, text])
    return table


@lru_cache(maxsize=4096)
def label_of(cell: str) -> int | str:
    """A cell as a label. `1`, `+1`, `1.0` and `1.0e+00` are the integer 1, and others are text."""
    text = cell.strip()
    if text.isdecimal():  # Also in another script's digits.
        text = "".join(str(int(digit)) for digit in text)
    if _INTEGER.fullmatch(text):
        return int(text)
    return int(float(text)) if _DECIMAL.fullmatch(text) and float(text).is_integer() else text


def column_name(names: Sequence[str] | None, column: int) -> str:
    """A column as a message calls it."""
    return f"column {names[column]!r}" if names and names[column] else f"column {column} (from 0)"


def at_least_one(file: TextFile, parts: Iterable[Item]) -> Iterator[Item]:
    """Yield the parts, and refuse a file that has none."""
    part = None
    for part in parts:
        yield part
    if part is None:
        raise file.error(None, "the file has no examples")
