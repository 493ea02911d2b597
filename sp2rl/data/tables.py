"""What files of classes and of label sets share: their format, and which column is which."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sp2rl.data import findings, svmlight
from sp2rl.data.arff import Arff
from sp2rl.data.arff_header import is_arff
from sp2rl.data.cells import Part, column_name
from sp2rl.data.delimited import Delimited
from sp2rl.data.text import TextFile
from sp2rl.errors import blamed_on, check_flag
from sp2rl.features.schema import INDICES, Schema, places_of

FORMATS = ("csv", "tsv", "svmlight", "arff")
_CLOCK_PAIR = re.compile(r"(?:[01]?[0-9]|2[0-4]):[0-5][0-9]")

Table = Arff | Delimited
Columns = str | int | Sequence[str | int]
"""Names in the header, or places from 0."""


@dataclass(frozen=True, kw_only=True)
class TableReader:
    """The options of a task that concern its files. `schema` and `labels` are a trained model's."""

    format: str | None = None
    header: bool | None = None
    text_columns: Columns | None = None
    schema: Schema | None = None
    labels: Sequence[Any] = ()

    def table(self, file: TextFile, labels: Columns | None, usual: Collection[str]) -> Table | None:
        """None for SVMlight, which has no columns. `usual` are common names for the labels."""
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

    def parts(self, table: Table, labels: list[int]) -> Iterator[Part]:
        """The features are a trained model's columns, or else all but the `labels`."""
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
        return table.parts(features, is_text, labels)

    def _find_format(self, file: TextFile, has_columns: bool) -> str:
        if is_arff(file):
            return "arff"
        rows = svmlight.first_pairs(file)
        if not rows:
            return "csv"
        # A pair such as 12:30 may be a time, unless the lines number their features from 0 or 1.
        numbered = len(set(map(len, rows))) > 1 or all(row[0][:2] in ("0:", "1:") for row in rows)
        if numbered or not all(_CLOCK_PAIR.fullmatch(pair) for row in rows for pair in row):
            return "svmlight"
        if self.schema:
            return "svmlight" if self.schema.form_ == INDICES else "csv"
        if has_columns or any(re.fullmatch(r"[^:#]*[^\W\d][,;\t][^:]*", t) for t in file.head[:5]):
            return "csv"
        raise file.error(
            None,
            f"{rows[0][0]} may be a time or index:value: add --format csv or --format svmlight",
        )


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
