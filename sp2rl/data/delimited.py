"""CSV files as people and spreadsheets save them: any usual separator, perhaps a title and a header."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from sp2rl.arrays import Array
from sp2rl.data.cells import Part, is_number, mixed_table, plain_rows
from sp2rl.data.table_shape import Row, find_separator, is_header, n_filled, without_title
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.features.items import Named
from sp2rl.features.schema import Schema

_SAMPLE, _BLOCK_CELLS = 200, 1 << 18
_DECIMAL_COMMA = re.compile(r"\s*[+-]?[0-9]*,[0-9]+(?:[eE][+-]?[0-9]+)?\s*")
_GROUPED = re.compile(r"\s*[+-]?[1-9][0-9]{0,2}\.[0-9]{3}\s*")
_MISSING = ("", "?", "na", "n/a", "null", "none", "-")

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
        self.file, self._separator, self._schema = file, find_separator(file.head[:_SAMPLE]), schema
        self._lines: Iterator[tuple[int, str]] = enumerate(file, 1)
        rows = self._read()
        if self._separator == ";":  # Spreadsheets use it where the comma is the decimal mark.
            rows = self._with_points(rows)
        sample = without_title(list(islice(rows, _SAMPLE)))
        if not sample:
            raise file.error(None, "the file has no examples")
        self._first_line, first = sample[0]
        if header is None:
            header = is_header(first, [cells for _, cells in sample[1:]], schema)
        self._full_width = max(n_filled(cells) for _, cells in (sample[:1] if header else sample))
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
            if len(cells) < self._full_width or n_filled(cells) > self._full_width:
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
