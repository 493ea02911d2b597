"""What files of classes and of label sets share: their format, and which column is which."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from sp2rl.data import findings
from sp2rl.data.formats.vectors import svmlight
from sp2rl.data.formats.vectors.arff import Arff
from sp2rl.data.formats.vectors.arff_header import is_arff
from sp2rl.data.formats.vectors.cells import RowChunk, column_name
from sp2rl.data.formats.vectors.delimited import Delimited
from sp2rl.data.formats.vectors.notation import Notation
from sp2rl.data.text import TextFile
from sp2rl.errors import blamed_on, check_flag
from sp2rl.features.tables.schema import INDICES, Schema, places_of

FORMATS = ("csv", "tsv", "svmlight", "arff")
_CLOCK = re.compile(r"(?:[01]?[0-9]|2[0-4]):[0-5][0-9](?![0-9.])")
_NUMBERED = re.compile(r"0:\S+ 1:|1:\S+ 2:")

Table = Arff | Delimited
Columns = str | int | Sequence[str | int]
"""Names in the header, or places from 0."""


@dataclass(frozen=True, kw_only=True)
class TableReader:
    """Finds a file's format and its columns of features, under the options of a task.

    `schema`, `labels` and `notations` (one for each column) come from a trained model, if there is
    one.
    """

    format: str | None = None
    header: bool | None = None
    text_columns: Columns | None = None
    schema: Schema | None = None
    labels: Sequence[Any] = ()
    notations: Sequence[Notation | None] = ()

    def table(self, file: TextFile, labels: Columns | None, usual: Collection[str]) -> Table | None:
        """Open a file as a table, or return None for SVMlight. `usual` are common names for its
        `labels`.
        """
        header, named = self.header, [*_listed(labels), *_listed(self.text_columns)]
        if header is not None:
            check_flag("header", header)
        elif not self.schema and any(isinstance(column, str) for column in named):
            header = True
        format = self.format or self._find_format(file, bool(named) or header is not None)
        if format == "svmlight":
            findings.tell("SVMlight")
            return None
        if format == "arff":
            findings.tell("ARFF")
            return Arff(file)
        return Delimited(file, "\t" if format == "tsv" else None, header, usual, self.schema)

    def known_features(self, table: Table) -> list[int] | None:
        """Where a trained model's columns are, if their names or their count show it."""
        if self.schema and self.schema.names_ and table.names:
            with blamed_on(table.file.name):
                return places_of(self.schema.names_, tuple(table.names))
        return table.usable if self.schema and len(table.usable) == self.schema.width_ else None

    def parts(self, table: Table, labels: list[int]) -> Iterator[RowChunk]:
        """Read a table's rows. The features are a trained model's columns, or else all but the
        `labels`.
        """
        texts = set() if self.schema else set(columns_of(table, "text_columns", self.text_columns))
        features = self.known_features(table) or sorted(texts.union(table.usable) - set(labels))
        if not features:
            raise table.file.error(None, "the labels leave no column of features")
        if not set(features).isdisjoint(labels):
            raise table.file.error(None, "the file has the model's features, but not its labels")
        if self.schema and len(features) != self.schema.width_:
            raise table.file.error(
                None, f"{len(features)} feature column(s), but the model takes {self.schema.width_}"
            )
        for column in sorted(set(range(len(table.names or ()))) - {*features, *labels}):
            findings.tell(f"{column_name(table.names, column)} is not used")
        if self.schema:
            texts = {features[place] for place in self.schema.text_columns_}
        else:
            texts.update(filter(table.is_text, features))
        is_text = [column in texts for column in features]
        findings.tell(f"features: {is_text.count(False):,} of numbers, {sum(is_text):,} of text")
        if isinstance(table, Arff):
            return table.parts(features, is_text, labels)
        return table.parts(features, is_text, labels, self.notations or [None] * len(features))

    def _find_format(self, file: TextFile, has_columns: bool) -> str:
        if is_arff(file):
            return "arff"
        rows = svmlight.first_fields(file)
        if not rows or _has_header(file.head[:200]):
            return "csv"
        only_pairs = 2 * sum(all(f.count(":") == 1 for f in row) for row in rows) >= len(rows)
        times = all(_CLOCK.match(field) for row in rows for field in row if ":" in field)
        numbered = len(set(map(len, rows))) > 1 or all(map(_NUMBERED.match, map(" ".join, rows)))
        if only_pairs and (numbered or not times):
            return "svmlight"
        if self.schema:
            return "svmlight" if self.schema.form_ == INDICES else "csv"
        if has_columns or (times and not only_pairs):
            return "csv"
        raise file.error(
            None,
            f"{rows[0][0]:.40} may be a cell or index:value: add --format csv or --format svmlight",
        )


def _has_header(head: list[str]) -> bool:
    """Whether the line above the first with a colon has words, and as many cells as that one."""
    lines = [line for line in head if line.strip() and not line.startswith("#")]
    above = list(takewhile(lambda line: ":" not in line, lines))
    if not 0 < len(above) < len(lines) or not any(map(str.isalpha, above[-1])):
        return False
    return any(0 < above[-1].count(mark) == lines[len(above)].count(mark) for mark in ",;\t")


def columns_of(table: Table, option: str, choice: Columns | None) -> list[int]:
    """The columns that an option names. Places count only the usable columns of a CSV file."""
    places = range(len(table.names)) if isinstance(table, Arff) else table.usable
    folded = [name.casefold() for name in table.names or ()]
    columns = []
    for each in _listed(choice):
        if isinstance(each, str) and each.casefold() in folded:
            columns += places_of([each], tuple(table.names or ()))
        elif type(each) is int and -len(places) <= each < len(places):
            columns.append(places[each])
        else:
            raise table.file.error(None, f"{option}={each!r} is none of its {len(places)} columns")
    return columns


def _listed(choice: Any) -> list[Any]:
    if isinstance(choice, list | tuple | range):
        return list(choice)
    return [] if choice is None else [choice]
