"""Files with one label per feature vector: SVMlight, StructED's, CSV, ARFF and IDX."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from typing import Any

from sp2rl.clashes import check_source
from sp2rl.data import findings
from sp2rl.data.formats.vectors import idx, svmlight
from sp2rl.data.formats.vectors.arff import Arff
from sp2rl.data.formats.vectors.cells import (
    SPREADSHEET_ERROR,
    RowChunk,
    column_name,
    is_number,
    label_of,
)
from sp2rl.data.formats.vectors.tables import Table, TableReader, columns_of
from sp2rl.data.text import TextFile, collector_paused

_NO_VALUE = re.compile(rf"nan|n/?a|null|-?inf(inity)?|{SPREADSHEET_ERROR}", re.IGNORECASE)
_LABEL_NAMES = ("label", "class", "target")
_MOST_SINGLETONS = 50


@dataclass(frozen=True, kw_only=True)
class ClassReader(TableReader):
    """Reads the files of `Multiclass`. `label_column` is guessed if it is None."""

    label_column: int | str | None = None

    @collector_paused()
    def read(self, source: str | PathLike[str], encoding: str) -> tuple[list[Any], list[Any]]:
        if self._is_idx(source):
            findings.tell("IDX")
            images = list(chain.from_iterable(idx.image_blocks(source)))
            return images, idx.read_labels(source, len(images))
        file, X, Y = TextFile.of(source, encoding), [], list[Any]()
        table, all_lines = self.table(file, self.label_column, _LABEL_NAMES), []
        parts = self.parts(table, [self._label_column(table)]) if table else _svmlight_parts(file)
        for lines, vectors, rows in parts:
            X += vectors
            all_lines += lines
            Y += (_label(file, line, cell) for line, (cell,) in zip(lines, rows, strict=True))
        _check_classes(file, all_lines, Y)
        if table and self.label_column is None:
            self._check_guess(table, Y)
        return X, Y

    def inputs(self, source: str | PathLike[str], encoding: str) -> Iterator[list[Any]]:
        """Blocks of vectors, from a file with or without labels."""
        if self._is_idx(source):
            for labels in idx.label_paths(source):
                check_source(labels)
            return map(list, idx.image_blocks(source))
        file = TextFile.of(source, encoding)
        if table := self.table(file, self.label_column, _LABEL_NAMES):
            parts = self.parts(
                table, [] if self.known_features(table) else [self._label_column(table)]
            )
        else:
            parts = _svmlight_parts(file)
        return (part.vectors for part in parts)

    def _check_guess(self, table: Table, Y: list[Any]) -> None:
        """Refuse a column that was taken as the label, but holds ids or none of a model's classes."""
        if self.schema:
            wrong = len(table.usable) > self.schema.width_ + 1 and set(Y).isdisjoint(self.labels)
        else:
            wrong = len(set(Y)) == len(Y) > _MOST_SINGLETONS
        if wrong:
            raise table.file.error(
                None,
                f"values such as {Y[0]!r:.40} are not classes: put the labels last, or set label_column",
            )

    def _is_idx(self, source: str | PathLike[str]) -> bool:
        return self.format == "idx" if self.format else idx.is_idx(source)

    def _label_column(self, table: Table) -> int:
        features = set(self.known_features(table) or ())
        columns = list(range(len(table.names))) if isinstance(table, Arff) else table.usable
        others = [column for column in columns if column not in features]
        if not others:
            raise table.file.error(None, "the file has no column of labels")
        if len(columns) < 2:
            raise table.file.error(None, "only one column; expected CSV, SVMlight, ARFF or IDX")
        usual = [c for c in others if table.names and table.names[c].casefold() in _LABEL_NAMES]
        if self.label_column is None and len(usual) == 1:
            label = usual[0]
        elif self.label_column is None:
            label = _last_class(table, others)
        elif len(others) == 1 and not isinstance(self.label_column, str):
            label = others[0]  # The model has found its columns by name, so they may have moved.
        else:
            label = columns_of(table, "label_column", [self.label_column])[0]
        findings.tell(f"the label is {column_name(table.names, label)}")
        return label


def _last_class(table: Table, columns: list[int]) -> int:
    """The last column, but not an ARFF string that follows a nominal attribute: that is an id."""
    usable = sorted(set(columns).intersection(table.usable))
    nominal = isinstance(table, Arff) and usable and table.attributes[usable[-1]].values
    return usable[-1] if nominal else columns[-1]


def _svmlight_parts(file: TextFile) -> Iterator[RowChunk]:
    for part in svmlight.parts(file):
        for line, head in zip(part.lines, part.labels, strict=True):
            if len(head.label.replace(",", " ").split()) > 1:
                raise file.error(line, f"expected one label, but found {head.label!r:.40}")
        yield part._replace(labels=[(head.label,) for head in part.labels])


def _check_classes(file: TextFile, lines: list[int], labels: list[int | str]) -> None:
    """Refuse labels that are measurements, or that are missing among numbers."""
    texts = {label for label in labels if isinstance(label, str)}
    fractions = {text for text in texts if "." in text and is_number(text)}
    if len(fractions) > 10:
        raise file.error(
            None, f"labels such as {min(fractions)} are measurements, not classes: set label_column"
        )
    # Among words, NA may be a class. Among numbers it is a gap.
    if 0 < len(texts) < len(set(labels)) and all(map(_NO_VALUE.fullmatch, texts)):
        place = min(map(labels.index, texts))
        raise file.error(
            lines[place], f"the label is missing: found {labels[place]!r} among numbers"
        )


def _label(file: TextFile, line: int, cell: str) -> int | str:
    label = label_of(cell)
    if label in ("", "?"):
        raise file.error(line, "the label is missing")
    return label
