"""CSV files as people and spreadsheets save them. Their rows are read a block at a time."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, compress, islice, tee, zip_longest
from typing import NamedTuple

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data import findings
from sp2rl.data.formats.vectors import dates
from sp2rl.data.formats.vectors.cells import RowChunk, column_name, is_number
from sp2rl.data.formats.vectors.csv_cells import read_cells
from sp2rl.data.formats.vectors.headers import is_header
from sp2rl.data.formats.vectors.headings import Heading
from sp2rl.data.formats.vectors.notation import (
    Notation,
    are_plain,
    file_notation,
    holds_categories,
    holds_numbers,
    is_missing,
    is_value,
    may_become_codes,
)
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.features.items import Named
from sp2rl.features.tables.schema import Schema

_SAMPLE = 200
_BLOCK_CHARACTERS = 1 << 20  # Larger blocks take a third longer on a wide table of integers.
# Each column of a block takes time, most of all in pandas, which reads the decimal commas.
_FEWEST_ROWS, _FEWEST_WITH_COMMAS = 100, 3000
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}


class _Record(NamedTuple):
    """One row: the line on which it starts, how many cells it has, and its text."""

    line: int
    size: int
    text: str


class Delimited:
    """A CSV file. Its separator and header are found at once, and `parts` reads its rows.

    `names` is None without a header. `usable` lists the columns, but not those whose name is empty,
    such as the index that pandas writes. `label_names` and `schema` help to tell a header from a
    row.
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
        self._rows: Iterator[_Record] = chain(sample[top + header :], records)
        cells = zip_longest([""] * self._width, *rows[top + header :], fillvalue="")
        self._samples = [set(column) - {""} for column in cells]
        self._n_sampled = len(sample) - top - header
        if not schema:
            self._sample_more(self.usable, may_become_codes)
        findings.tell(f"CSV with {_SEPARATORS.get(self._separator, 'spaces')}")
        findings.tell(f"the header is line {line}" if header else "no header")
        if top:
            findings.tell(f"the title above line {line} is skipped")

    def is_text(self, column: int) -> bool:
        return holds_categories(self._samples[column], self._n_sampled)

    def parts(
        self,
        features: list[int],
        is_text: Sequence[bool],
        labels: list[int],
        earlier: Sequence[Notation | None],
    ) -> Iterator[RowChunk]:
        """Read the `features` columns as vectors, and each row's `labels` as cells.

        `earlier` has the notation of each feature in the training data, where that is known.
        """
        texts, numeric = list(compress(features, is_text)), np.logical_not(is_text)
        notations = self._notations(dict(compress(zip(features, earlier, strict=True), numeric)))
        heading = Heading.of(
            (self.names[column] for column in features) if self.names else (),
            map(notations.get, features),
        )
        comma = any(notation.mark == "," for notation in notations.values())
        units = [column for column, notation in notations.items() if notation.unit]
        plain = [column for column, notation in notations.items() if not notation.unit]
        is_plain = np.isin(features, plain)
        most = _BLOCK_CHARACTERS // (_FEWEST_WITH_COMMAS if comma else _FEWEST_ROWS)
        sized = ((min(len(record.text), most), record) for record in self._checked(self._rows))
        for block in in_blocks(sized, _BLOCK_CHARACTERS):
            lines, _, rows = map(list, zip(*block, strict=True))
            table, cells = read_cells(
                rows, self._separator, plain, [*texts, *units, *labels], comma
            )
            if texts or units:
                numbers = table
                table = np.empty((len(rows), len(features)), object if texts else np.float64)
                table[:, is_plain] = numbers
            for place, column in enumerate(features):
                if column in cells and column in notations:
                    table[:, place] = self._converted(
                        column, cells[column], lines, notations[column]
                    )
                elif column in cells:
                    table[:, place] = cells[column]
            tags = [list(map(_with_point, cells[c]) if comma else cells[c]) for c in labels]
            yield RowChunk(
                lines,
                [Named.of(row, heading) for row in table],
                list(zip(*tags, strict=True)) or [()] * len(rows),
            )

    def _notations(self, earlier: dict[int, Notation | None]) -> dict[int, Notation]:
        """The notation of each column of numbers, given the one that it had in the training data."""
        samples, first = self._samples, next(filter(None, earlier.values()), None)
        common = file_notation([samples[column] for column in earlier], self._separator, first)
        notations = dict.fromkeys(earlier, common)
        others = {
            c: old for c, old in earlier.items() if (old and old.unit) or not are_plain(samples[c])
        }
        unordered = [column for column, old in others.items() if not old or old.day_first is None]
        self._sample_more(unordered, dates.lack_order)
        notations |= {
            column: common.of_column(samples[column], old) for column, old in others.items()
        }
        for column, (unit, *_) in notations.items():
            if unit:
                findings.tell(f"{column_name(self.names, column)} is read as numbers ({unit})")
        return notations

    def _sample_more(self, columns: list[int], is_open: Callable[[set[str]], bool]) -> None:
        """Sample more rows while `is_open` holds for a column. A sorted file's first rows may tell
        little.
        """
        self._rows, ahead = tee(self._rows)
        rows = (_split(record.text, self._separator) for record in self._checked(ahead))
        size = _SAMPLE
        while columns := [column for column in columns if is_open(self._samples[column])]:
            size *= 2
            if not (more := [[row[column] for column in columns] for row in islice(rows, size)]):
                break
            for column, cells in zip(columns, zip(*more, strict=True), strict=True):
                self._samples[column].update(filter(None, cells))

    def _checked(self, records: Iterable[_Record]) -> Iterator[_Record]:
        """Skip repeats of the header, and refuse a ragged row, which NumPy or pandas would pad or
        cut.
        """
        width = self._width
        for record in records:
            line, size, text = record
            if size < width or (size > width and any(_split(text, self._separator)[width:])):
                raise self.file.error(line, f"{size} column(s), but the table has {width}")
            if text != self._header:
                yield record

    def _converted(self, column: int, cells: Array, lines: list[int], notation: Notation) -> Array:
        texts, values = cells.tolist(), {}
        for cell in dict.fromkeys(texts):
            try:
                values[cell] = notation.number(cell)
            except ValueError as error:
                name = self.names[column] if self.names else column
                raise self.file.error(
                    lines[texts.index(cell)],
                    f"{error} ({column_name(self.names, column)}; "
                    f"if it holds categories, train with --set task.text_columns={name!r})",
                ) from None
        return np.fromiter(map(values.__getitem__, texts), np.float64)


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
    """The separator that cuts the most lines into equally many cells, or else a space."""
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
    """A label with a point for its decimal comma, so that 1,0 is read as the integer 1."""
    return re.sub(r"^([-+]?\d+),(?=[\deE+-]+$)", r"\1.", label)
