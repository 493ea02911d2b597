"""CSV files as people and spreadsheets save them. pandas reads the cells, a block at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, compress, islice, tee, zip_longest
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data import findings
from sp2rl.data.cells import BLOCK_CHARACTERS, Part, column_name, is_number
from sp2rl.data.headers import is_header
from sp2rl.data.notation import (
    Notation,
    decimal_mark,
    holds_categories,
    holds_numbers,
    is_missing,
    is_value,
)
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.features.items import Named
from sp2rl.features.schema import Schema

_SAMPLE = 200
# Rows in a block, since pandas spends time on each column. A power of 2 is slow to transpose.
_FEWEST_ROWS = 3000
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}


class _Record(NamedTuple):
    """One row: the line on which it starts, how many cells it has, and its text."""

    line: int
    size: int
    text: str


class Delimited:
    """Finds the header at once, and `parts` reads the rows.

    `names` is None without a header. `usable` leaves out the columns whose name is empty, such as
    the index that pandas writes. `label_names` and `schema` help to tell a header from a row.
    """

    def __init__(
        self,
        file: TextFile,
        separator: str | None,
        header: bool | None,
        label_names: Collection[str],
        schema: Schema | None,
    ) -> None:
        self.file, self._separator = file, separator or _find_separator(file.head[:_SAMPLE], schema)
        records = _records(file, self._separator)
        sample = list(islice(records, _SAMPLE))
        if not sample:
            raise file.error(None, "the file has no examples")
        rows = [_trimmed(_split(record.text, self._separator)) for record in sample]
        top, header = _find_start(rows, header, label_names, schema)
        # Joined files repeat their header, but a header of numbers may also be a row.
        repeats = header and not all(map(is_number, rows[top]))
        line, self._header = sample[top].line, sample[top].text if repeats else None
        usual = Counter(record.size for record in sample[top:]).most_common(1)[0][0]
        self._width = len(rows[top]) if header else min(max(map(len, rows[top:])), usual)
        if header is None:
            list(self._checked(sample[top:]))  # A ragged row is the better explanation.
            raise file.error(
                line,
                "this may be a header or a row: say which with --set task.header=true or false",
            )
        if top + header == len(sample):
            raise file.error(line, "the file has a header but no examples")
        self.names = rows[top] if header else None
        self.usable = [column for column in range(self._width) if not header or rows[top][column]]
        self._rows = chain(sample[top + header :], records)
        cells = zip_longest([""] * self._width, *rows[top + header :], fillvalue="")
        self._samples = [set(column) - {""} for column in cells]
        findings.tell(f"CSV with {_SEPARATORS.get(self._separator, 'spaces')}")
        findings.tell(f"the header is line {line}" if header else "no header")
        if top:
            findings.tell(f"the title above line {line} is skipped")

    def is_text(self, column: int) -> bool:
        return holds_categories(self._samples[column])

    def parts(
        self, features: list[int], is_text: Sequence[bool], labels: list[int]
    ) -> Iterator[Part]:
        """Rows of the `features` columns. The labels of each part are lists of cells."""
        names = tuple(self.names[column] for column in features) if self.names else None
        texts, numeric = list(compress(features, is_text)), np.logical_not(is_text)
        samples = {column: self._samples[column] for column in compress(features, numeric)}
        mark = decimal_mark(samples.values(), self._separator)
        notations = {column: Notation(cells, mark) for column, cells in samples.items()}
        units = {column: notation.unit for column, notation in notations.items() if notation.unit}
        for column, unit in units.items():
            findings.tell(f"{column_name(self.names, column)} is read as numbers ({unit})")
        converters: dict[int, Any] = dict.fromkeys([*texts, *units], str.strip)
        converters |= dict.fromkeys(labels, _with_point if mark == "," else str.strip)
        for block in in_blocks(self._checked(self._rows), BLOCK_CHARACTERS):
            lines, _, rows = map(list, zip(*block, strict=True))
            frame = self._frame(rows, converters, mark)
            table = self._numbers(frame, lines, notations)
            if texts:
                numbers, table = table, np.empty((len(rows), len(features)), object)
                table[:, numeric], table[:, ~numeric] = numbers, frame[texts].to_numpy(object)
            yield Part(lines, list(Named.of(table, names)), frame[labels].to_numpy(object).tolist())

    def _checked(self, records: Iterable[_Record]) -> Iterator[tuple[int, _Record]]:
        """pandas would pad a short row and cut a long one. Each comes with its share of a block."""
        width, most = self._width, BLOCK_CHARACTERS // _FEWEST_ROWS
        for record in records:
            line, size, text = record
            if size < width or (size > width and any(_split(text, self._separator)[width:])):
                raise self.file.error(line, f"{size} column(s), but the table has {width}")
            if text != self._header:
                yield min(len(text), most), record

    def _frame(self, rows: list[str], converters: dict[int, Any], mark: str | None) -> Any:
        """A column without a converter is numbers if all its cells are plain ones, else text."""
        import pandas as pd

        return pd.read_csv(
            io.BytesIO("\n".join(rows).encode()),
            sep=self._separator,
            header=None,
            usecols=range(self._width),
            converters=converters,
            decimal=mark or ".",
            na_filter=False,
            skipinitialspace=True,
            low_memory=False,
        )

    def _numbers(self, frame: Any, lines: list[int], notations: dict[int, Notation]) -> Array:
        """The columns that pandas has not read as finite numbers are read in their notation."""
        columns, kinds = list(notations), frame.dtypes.tolist()
        for column in columns:
            if kinds[column].kind not in "iuf":
                frame[column] = self._converted(frame[column], lines, notations[column])
        matrix = frame[columns].to_numpy(np.float64).copy()
        if not np.isfinite(matrix).all():
            column = columns[np.argwhere(~np.isfinite(matrix))[0, 1]]
            self._converted(frame[column], lines, notations[column])
        return matrix

    def _converted(self, column: Any, lines: list[int], notation: Notation) -> Array:
        codes, cells = column.factorize()
        values = np.empty(len(cells))
        for code, cell in enumerate(cells.tolist()):
            try:
                values[code] = notation.number(str(cell).strip())
            except ValueError as error:
                name = self.names[column.name] if self.names else int(column.name)
                raise self.file.error(
                    lines[np.argmax(codes == code)],
                    f"{error} ({column_name(self.names, column.name)}; "
                    f"if it holds categories, train with --set task.text_columns={name!r})",
                ) from None
        return values[codes]


def _find_start(
    rows: list[list[str]], header: bool | None, label_names: Collection[str], schema: Schema | None
) -> tuple[int, bool | None]:
    """How many of the first rows are a title or comments, and whether a header follows them."""
    usual = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    top = 0
    while 2 * len(rows[top]) <= usual or (rows[top][0][:1] == "#" and len(rows[top]) != usual):
        top += 1
    if header is None:
        header = is_header(rows[top], rows[top + 1 :], label_names, schema)
    # Without a header, a short line is a broken row, unless no row could begin as it does.
    firsts = [cells[0] for cells in rows[top:]]
    opening = "# " if any(first[:1] == "#" for first in firsts) else "#"  # Not #ff0000.
    for place, (first, *_) in enumerate(rows[: 0 if header else top]):
        comment = first.startswith(opening)
        if not comment and (is_value(first) or is_missing(first) or not holds_numbers(firsts)):
            return place, False
    return top, header


def _find_separator(head: list[str], schema: Schema | None) -> str:
    """The one that cuts the most lines into equally many cells; else runs of spaces."""
    lines = [line for line in re.sub(r'"[^"]*"', "x", "\n".join(head)).split("\n") if line.strip()]
    if schema and schema.names_ == [line.strip() for line in lines[:1]]:
        return "\t"  # The model's only column, whose cells may hold spaces and commas.
    votes = {}
    for separator in _SEPARATORS:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        if 2 * counts.total() > len(lines) or (lines and separator in lines[-1]):
            votes[separator] = max(counts.values())
    return max(votes, key=votes.__getitem__, default=" ")


def _records(file: TextFile, separator: str) -> Iterator[_Record]:
    """The rows that are not empty. A line end between quotes is dropped."""
    numbered, blank = enumerate(file, 1), f'{separator} \t\xa0"'
    for line, text in numbered:
        if separator == " ":
            text = " ".join(text.split())
        size = text.count(separator) + 1
        if '"' in text:  # pandas would let a stray quote swallow the rows up to the next one.
            ahead, behind = tee(chain([text], (more for _, more in numbered)))
            reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                size, text = len(next(reader)), "".join(islice(behind, reader.line_num))
            except csv.Error as error:
                raise file.error(line, f"a quote is not closed properly: {error}") from None
        if text.strip(blank):
            yield _Record(line, size, text)


def _split(text: str, separator: str) -> list[str]:
    cells = csv.reader([text], delimiter=separator, skipinitialspace=True)
    return list(map(str.strip, next(cells) if '"' in text else text.split(separator)))


def _trimmed(cells: list[str]) -> list[str]:
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _with_point(label: str) -> str:
    """The label 1,0 is the integer 1."""
    return re.sub(r"^([-+]?\d+),(?=[\deE+-]+$)", r"\1.", label.strip())
