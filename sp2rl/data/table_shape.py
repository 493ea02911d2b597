"""Tell from the first lines of a CSV file its separator, its title and its header."""

import re
from collections import Counter
from itertools import chain

from sp2rl.data.cells import is_number
from sp2rl.features.schema import Schema

_SEPARATORS = "\t;,|"

Row = tuple[int, list[str]]
"""A line's number, and its cells."""


def find_separator(head: list[str]) -> str:
    """The first that most lines hold outside quotes; else runs of spaces."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in head if line.strip()]
    for separator in _SEPARATORS:
        if 2 * sum(separator in line for line in lines) > len(lines):
            return separator
    return next((separator for separator in _SEPARATORS if lines and separator in lines[-1]), " ")


def n_filled(cells: list[str]) -> int:
    """How many cells there are up to the last that is not empty."""
    size = len(cells)
    while size and not cells[size - 1].strip():
        size -= 1
    return size


def without_title(rows: list[Row]) -> list[Row]:
    """Drop the comments at the top, and the lines there of text too short to be rows."""
    usual = max(
        Counter(n_filled(cells) for _, cells in reversed(rows)).most_common(1), default=(0,)
    )[0]
    for place, (_, cells) in enumerate(rows):
        size = n_filled(cells)
        short = size < usual and (size == 1 or 2 * size <= usual) and not is_number(cells[0])
        if not (short or (cells[0].startswith("#") and size != usual)):
            return rows[place:]
    return []


def is_header(first: list[str], rest: list[list[str]], schema: Schema | None) -> bool:
    cells = [cell.strip() for cell in first]
    if schema and len(schema.text_columns_) == schema.width_:  # No number can give a header away.
        names = {name.casefold() for name in schema.names_ or ()}
        return 2 * len(names.intersection(map(str.casefold, cells))) > len(names)
    counted = [cell for cell in cells if is_number(cell)]
    columns = [
        [row[column].strip() for row in rest if column < len(row)] for column in range(len(cells))
    ]
    if len(counted) > 1 and counted == list(map(str, range(len(counted)))):
        # The header that pandas gives unnamed columns, unless the rows below look the same.
        return any(
            not cell.isdigit()
            for name, column in zip(cells, columns, strict=True)
            if name in counted
            for cell in column
        )
    if counted:
        return False
    over_numbers = any(map(is_number, chain.from_iterable(columns)))
    return over_numbers or all(
        cell not in column for cell, column in zip(cells, columns, strict=True) if cell
    )
