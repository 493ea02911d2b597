"""CSV files as people and spreadsheets save them: any usual separator, perhaps a title and a header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from sp2rl.arrays import Array
from sp2rl.data.cells import Part, is_number, mixed_table, plain_rows
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.features.items import Named
from sp2rl.features.schema import Schema

_SEPARATORS = "\t;,|"
_SAMPLE, _BLOCK_CELLS = 200, 1 << 18
_DECIMAL_COMMA = re.compile(r"\s*[+-]?[0-9]*,[0-9]+(?:[eE][+-]?[0-9]+)?\s*")
_GROUPED = re.compile(r"\s*[+-]?[1-9][0-9]{0,2}\.[0-9]{3}\s*")
_MISSING = ("", "?", "na", "n/a", "null", "none", "-")

Row = tuple[int, list[str]]
_Table = tuple[list[int], Array, list[list[str]]]
"""Some rows' line numbers, features and label cells."""


class Delimited:
    """Finds the separator and the header at once. `parts` reads the rows.

    `names` is None without a header. A column with an empty name, such as the index that pandas
    writes, is left out of `width` and of all else. `schema` is that of a trained model, which
    knows the columns better than a few rows can tell.
    """

    def __init__(
        self, file: TextFile, header: bool | None = None, schema: Schema | None = None
    ) -> None:
        self.file, self._separator, self._schema = file, _separator(file.head[:_SAMPLE]), schema
        self._lines: Iterator[tuple[int, str]] = enumerate(file, 1)
        rows = self._read()
        if self._separator == ";":  # Spreadsheets use it where the comma is the decimal mark.
            rows = self._with_points(rows)
        sample = _without_title(list(islice(rows, _SAMPLE)))
        if not sample:
            raise file.error(None, "the file has no examples")
        self._first_line, first = sample[0]
        if header is None:
            header = _is_header(first, [cells for _, cells in sample[1:]], schema)
        self._full_width = max(_filled(cells) for _, cells in (sample[:1] if header else sample))
        if not header:
            self._full_width = min(self._full_width, len(first))
        self._kept = [c for c in range(self._full_width) if not header or first[c].strip()]
        self.names = [first[column].strip() for column in self._kept] if header else None
        self.width, self._sample = len(self._kept), sample[1:] if header else sample
        if not self._sample:
            raise file.error(self._first_line, "the file has a header but no examples")
        self._rest = rows
        self._header = first if header else None

    def parts(self, features: list[int], label: int | None) -> Iterator[Part]:
        """Rows of the `features` columns. The labels of each part are cells."""
        names = tuple(self.names[column] for column in features) if self.names else None
        columns = [self._kept[column] for column in features]
        labels = [] if label is None else [self._kept[label]]
        is_text = [self._is_text(column) for column in columns]
        if self._schema:
            is_text = [place in self._schema.text_columns_ for place in range(len(columns))]
        tables = chain(
            self._tables(self._sample, columns, labels, is_text),
            () if any(is_text) else self._plain_tables(columns, labels),
            self._tables(self._rest, columns, labels, is_text),
        )
        for lines, table, cells in tables:
            yield Part(lines, list(Named.of(table, names)), list(chain.from_iterable(cells)))

    def _tables(
        self, rows: Iterable[Row], columns: list[int], labels: list[int], is_text: list[bool]
    ) -> Iterator[_Table]:
        for block in in_blocks(((self.width, row) for row in self._checked(rows)), _BLOCK_CELLS):
            lines = [line for line, _ in block]
            features = [list(map(cells.__getitem__, columns)) for _, cells in block]
            table = mixed_table(self.file, lines, features, is_text)
            yield lines, table, [[cells[column] for column in labels] for _, cells in block]

    def _plain_tables(self, columns: list[int], labels: list[int]) -> Iterator[_Table]:
        """Go on quickly for as long as the lines are plain numbers; leave the others unread."""
        header = self._separator.join(self._header or ())
        while self._separator != ";" and (
            block := list(islice(self._lines, _BLOCK_CELLS // self.width + 1))
        ):
            texts = [text for _, text in block]
            found = plain_rows(texts, self._separator, self._full_width, columns, labels)
            if found is None or header in texts:
                self._lines = chain(block, self._lines)
                return
            yield [line for line, _ in block], *found

    def _read(self) -> Iterator[Row]:
        line = 0

        def texts() -> Iterator[str]:
            nonlocal line
            while numbered := next(self._lines, None):  # `_plain_tables` may replace `_lines`.
                line, text = numbered
                yield text.strip() if self._separator == " " else text

        reader = csv.reader(texts(), delimiter=self._separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield line, cells
        except csv.Error as error:
            raise self.file.error(line, f"not valid CSV: {error}") from None

    def _with_points(self, rows: Iterator[Row]) -> Iterator[Row]:
        commas, grouped = False, None
        for line, cells in rows:
            plain = [c.replace(",", ".") if _DECIMAL_COMMA.fullmatch(c) else c for c in cells]
            commas |= plain != cells
            grouped = grouped or next(((line, c) for c in cells if _GROUPED.fullmatch(c)), None)
            if commas and grouped:
                raise self.file.error(
                    grouped[0], f"{grouped[1]} is ambiguous beside decimal commas: drop its point"
                )
            yield line, plain

    def _checked(self, rows: Iterable[Row]) -> Iterator[Row]:
        for line, cells in rows:
            if len(cells) < self._full_width or _filled(cells) > self._full_width:
                raise self.file.error(
                    line,
                    f"{len(cells)} column(s), but line {self._first_line} has {self._full_width}",
                )
            if cells != self._header:  # Joined files repeat it.
                yield line, cells

    def _is_text(self, column: int) -> bool:
        """One number makes a column numeric, so that a typing error is reported, not learned."""
        cells = [cells[column] for _, cells in self._sample if column < len(cells)]
        known = any(cell.strip().lower() not in _MISSING for cell in cells)
        return known and not any(is_number(cell.replace(",", "")) for cell in cells)


def _separator(head: list[str]) -> str:
    """The first that most lines hold outside quotes; else runs of spaces."""
    lines = [re.sub(r'"[^"]*"', "", line) for line in head if line.strip()]
    for separator in _SEPARATORS:
        if 2 * sum(separator in line for line in lines) > len(lines):
            return separator
    return next((separator for separator in _SEPARATORS if lines and separator in lines[-1]), " ")


def _filled(cells: list[str]) -> int:
    """How many cells there are up to the last that is not empty."""
    size = len(cells)
    while size and not cells[size - 1].strip():
        size -= 1
    return size


def _without_title(rows: list[Row]) -> list[Row]:
    """Drop the comments at the top, and the lines there of text too short to be rows."""
    usual = max(
        Counter(_filled(cells) for _, cells in reversed(rows)).most_common(1), default=(0,)
    )[0]
    for place, (_, cells) in enumerate(rows):
        size = _filled(cells)
        short = size < usual and (size == 1 or 2 * size <= usual) and not is_number(cells[0])
        if not (short or (cells[0].startswith("#") and size != usual)):
            return rows[place:]
    return []


def _is_header(first: list[str], rest: list[list[str]], schema: Schema | None) -> bool:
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
