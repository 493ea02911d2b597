"""The rows of Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, compress
from operator import not_
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import lengths_of, offsets, owners, within
from sp2rl.data.formats.vectors.arff_header import Header, split_cells, unquoted
from sp2rl.data.formats.vectors.cells import (
    BLOCK_CHARACTERS,
    RowChunk,
    at_least_one,
    mixed_table,
    numbers,
    plain_rows,
)
from sp2rl.data.formats.vectors.svmlight import pair_rows, row_with_repeat
from sp2rl.data.text import in_blocks
from sp2rl.features.items import Named, sparse_rows
from sp2rl.features.rows import Rows, known_only

_ENTRY = r"(?:0|[1-9][0-9]*+) [-+.0-9eE]++"
_PLAIN_ENTRIES = re.compile(rf"{{(?:{_ENTRY}(?:, ?{_ENTRY})*+)?}}")


class Arff(Header):
    """An ARFF file. Its header is read at once, and `parts` reads its rows."""

    def parts(
        self, features: list[int], is_text: Sequence[bool], labels: list[int]
    ) -> Iterator[RowChunk]:
        """Read the `features` attributes as vectors, and each row's `labels` as a list of cells."""
        attributes = [self.attributes[column] for column in features]
        dates = [
            c for c in compress(features, map(not_, is_text)) if self.attributes[c].kind == "date"
        ]
        columns = _Columns(
            features, tuple(each.name for each in attributes), is_text, dates, labels
        )
        plain = not (any(is_text) or dates) and all(each.default == "0" for each in attributes)
        for block in at_least_one(self.file, self._blocks()):
            lines, texts = [line for line, _ in block], [text for _, text in block]
            if plain and all(text[0] == "{" for text in texts):
                yield self._sparse_part(lines, texts, columns)
            else:
                yield self._quick_part(lines, texts, columns) or self._dense_part(
                    lines, texts, columns
                )

    def _blocks(self) -> Iterator[Any]:
        return in_blocks(
            ((len(line), (number, line)) for number, line in self._lines), BLOCK_CHARACTERS
        )

    def _quick_part(
        self, lines: list[int], texts: list[str], columns: "_Columns"
    ) -> RowChunk | None:
        if any(columns.is_text) or columns.dates:
            return None
        found = plain_rows(texts, ",", len(self.attributes), columns.features, columns.labels)
        return found and RowChunk(lines, list(Named.of(found[0], columns.names)), found[1])

    def _dense_part(self, lines: list[int], texts: list[str], columns: "_Columns") -> RowChunk:
        rows = [self._cells(line, text) for line, text in zip(lines, texts, strict=True)]
        table = np.array(rows, object)
        for column in columns.dates:
            table[:, column] = list(map(partial(self._seconds, column), lines, table[:, column]))
        matrix = mixed_table(self.file, lines, table[:, columns.features].tolist(), columns.is_text)
        return RowChunk(
            lines, list(Named.of(matrix, columns.names)), table[:, columns.labels].tolist()
        )

    def _seconds(self, column: int, line: int, cell: str) -> str:
        attribute = self.attributes[column]
        try:
            return cell if cell == attribute.default else repr(attribute.seconds(cell.strip()))
        except (ValueError, re.error):
            raise self.file.error(
                line,
                f"attribute {attribute.name!r} takes a date as "
                f"{attribute.pattern or 'in ISO 8601'}, not {cell!r:.40}",
            ) from None

    def _sparse_part(self, lines: list[int], texts: list[str], columns: "_Columns") -> RowChunk:
        places = np.full(len(self.attributes), -1, np.int32)
        places[columns.features] = np.arange(len(columns.features))
        rows, labels = self._quick_entries(texts, columns) or self._each_entry(
            lines, texts, columns
        )
        rows = known_only(rows._replace(ids=places[rows.ids]))
        return RowChunk(lines, sparse_rows(rows, len(columns.features), columns.names), labels)

    def _quick_entries(
        self, texts: list[str], columns: "_Columns"
    ) -> tuple[Rows, list[Any]] | None:
        """Read sparse rows of plain numbers by SVMlight's quick parser, or return None for any
        others.
        """
        if not all(map(_PLAIN_ENTRIES.fullmatch, texts)):
            return None
        pairs = [
            text[1:-1].replace(", ", ",").replace(" ", ":").replace(",", " ") for text in texts
        ]
        rows, width = pair_rows(pairs), len(self.attributes)
        if rows is None or row_with_repeat(rows) is not None or not within(rows.ids, 0, width):
            return None
        labels = np.empty((len(texts), len(columns.labels)), object)
        labels[:] = [self.attributes[column].default for column in columns.labels]
        slots = np.full(width, -1)
        slots[columns.labels] = np.arange(len(columns.labels))
        given = np.flatnonzero(slots[rows.ids] >= 0)
        for place, row in zip(given.tolist(), owners(rows.starts)[given].tolist(), strict=True):
            labels[row, slots[rows.ids[place]]] = _value_text(pairs[row], rows.ids[place])
        return rows, labels.tolist()

    def _each_entry(
        self, lines: list[int], texts: list[str], columns: "_Columns"
    ) -> tuple[Rows, list[Any]]:
        defaults = [(column, self.attributes[column].default) for column in columns.labels]
        features, ids, values, labels = set(columns.features), [], [], []
        for line, text in zip(lines, texts, strict=True):
            entries = self._entries(line, text)
            labels.append([entries.get(column, default) for column, default in defaults])
            ids.append([column for column in entries if column in features])
            values.append(numbers(self.file, [line], [list(map(entries.__getitem__, ids[-1]))])[0])
        flat = np.fromiter(chain.from_iterable(ids), np.int32)
        return Rows(offsets(lengths_of(ids)), flat, np.concatenate(values)), labels

    def _cells(self, line: int, text: str) -> list[str]:
        if text[0] == "{":
            entries = self._entries(line, text)
            return [
                entries.get(column, each.default) for column, each in enumerate(self.attributes)
            ]
        cells = split_cells(text if "," in text else text.replace("\t", ","))
        if len(cells) != len(self.attributes):
            raise self.file.error(
                line,
                f"{len(cells)} values, but the header declares {len(self.attributes)} attributes",
            )
        return list(map(unquoted, cells)) if "'" in text or '"' in text else cells

    def _entries(self, line: int, text: str) -> dict[int, str]:
        if not text.endswith("}") or re.search(r"}\s*,\s*{[^{]*$", text):
            raise self.file.error(
                line, "a sparse row is {index value, ...}, with no weight after it"
            )
        entries: dict[int, str] = {}
        for cell in split_cells(text[1:-1]) if text[1:-1].strip() else ():
            index, *value = cell.split(None, 1) or [""]
            if not (
                value
                and index.isascii()
                and index.isdigit()
                and float(index) < len(self.attributes)
            ):
                raise self.file.error(
                    line,
                    f"expected an index below {len(self.attributes)} and a value, not {cell!r:.40}",
                )
            if int(index) in entries:
                raise self.file.error(line, f"index {index} occurs twice")
            entries[int(index)] = unquoted(value[0])
        return entries


class _Columns(NamedTuple):
    features: list[int]
    names: tuple[str, ...]
    is_text: Sequence[bool]
    dates: list[int]
    labels: list[int]


def _value_text(pairs: str, index: int) -> str:
    """The value at an index, as it is written. A label could change if it were read as a float."""
    return f" {pairs}".partition(f" {index}:")[2].partition(" ")[0]
