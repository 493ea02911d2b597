"""Files with a set of labels per feature vector: ARFF (Mulan's or MEKA's), CSV and SVMlight."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from sp2rl.clashes import check_source
from sp2rl.data import findings
from sp2rl.data.downloads import locate
from sp2rl.data.formats.vectors import svmlight
from sp2rl.data.formats.vectors.arff import Arff
from sp2rl.data.formats.vectors.cells import RowChunk, column_name, label_of
from sp2rl.data.formats.vectors.tables import Columns, Table, TableReader, columns_of
from sp2rl.data.text import TextFile, collector_paused

_MEKA_COUNT = re.compile(r"(?<![^\s:])-C\s+(-?[0-9]{1,9})")
_MOVED_BY_WEKA = re.compile(r"weka\.filters\.unsupervised\.attribute\.(Remove|Reorder)-R")
_FLAGS = {0: 0, 1: 1, -1: -1, "false": 0, "true": 1, "no": 0, "yes": 1}
_ASK = "say how many of its last columns are labels, as in --set task.n_labels=6"


@dataclass(frozen=True, kw_only=True)
class LabelSetReader(TableReader):
    """Reads the files of `Multilabel`. `label_columns` or `n_labels` say where a table's labels are."""

    n_labels: int | None = None
    label_columns: Columns | None = None

    @collector_paused()
    def read(self, source: str | PathLike[str], encoding: str) -> tuple[list[Any], list[Any]]:
        """The vectors and their labels, which are lists of 0 and 1 from a table, and sets from
        SVMlight.
        """
        file, X, Y = TextFile.of(source, encoding), [], list[Any]()
        if table := self.table(file, self.label_columns, ()):
            columns = self._trained_columns(table) or self._declared_columns(table)
            findings.tell(
                f"{len(columns):,} label columns from {column_name(table.names, columns[0])}"
            )
            names = tuple(table.names[column] for column in columns) if table.names else None
            values: dict[str, int] = {}
            for part in self.parts(table, columns):
                X += part.vectors
                _add_flag_values(file, part, values)
                Y += (NamedFlags(map(values.__getitem__, cells), names) for cells in part.labels)
        else:
            for lines, vectors, heads in svmlight.parts(file):
                X += vectors
                Y += (_label_set(file, n, head.label) for n, head in zip(lines, heads, strict=True))
        return X, Y

    def inputs(self, source: str | PathLike[str], encoding: str) -> Iterator[list[Any]]:
        """Blocks of vectors, from a file with or without labels."""
        file = TextFile.of(source, encoding)
        if table := self.table(file, self.label_columns, ()):
            if isinstance(table, Arff) and (xml := _mulan_file(table)):
                check_source(str(xml))
            parts = self.parts(
                table, [] if self.known_features(table) else self._declared_columns(table)
            )
        else:
            parts = svmlight.parts(file)
        return (part.vectors for part in parts)

    def _trained_columns(self, table: Table) -> list[int]:
        """The columns of a trained model's labels, if their names or their count show them."""
        features = self.known_features(table)
        if not (self.labels and features):
            return []
        others = sorted(set(table.usable) - set(features))
        if not others:
            raise table.file.error(None, "the file has no columns of labels")
        if table.names and all(isinstance(label, str) for label in self.labels):
            return columns_of(table, "the model's label", self.labels)
        return others if len(others) == len(self.labels) else []

    def _declared_columns(self, table: Table) -> list[int]:
        """The columns of labels, by the task's options, or else Mulan's XML file, or else MEKA's
        `-C`.
        """
        count = len(self.labels) or self.n_labels
        if columns := columns_of(table, "label_columns", self.label_columns):
            return columns
        if isinstance(table, Arff):
            listed = _mulan_names(table)
            if listed and count in (None, len(listed)):
                return sorted(columns_of(table, "its XML file's label", listed))
            if not self.n_labels and (columns := _meka_columns(table)):
                return columns
        if not count:
            raise table.file.error(None, _ASK)
        if count >= len(table.usable):
            raise table.file.error(
                None, f"{count} labels leave no feature among its {len(table.usable)} columns"
            )
        return table.usable[-count:]


class NamedFlags(list[int]):
    """A row of 0 and 1 that remembers what its file calls each label."""

    __slots__ = ("names",)

    def __init__(self, flags: Iterable[int], names: tuple[str, ...] | None) -> None:
        super().__init__(flags)
        self.names = names


def _meka_columns(arff: Arff) -> list[int]:
    """`-C 6` in the relation's name says that the first six are labels, and `-C -6` the last six."""
    meka = _MEKA_COUNT.search(arff.relation)
    if meka and _MOVED_BY_WEKA.search(arff.relation, meka.end()):
        raise arff.file.error(
            None, f"Weka has moved attributes since {meka[0]} was written: {_ASK}"
        )
    count, columns = int(meka[1]) if meka else 0, list(range(len(arff.attributes)))
    return columns[count:] if count < 0 else columns[:count]


def _mulan_file(arff: Arff) -> Path | None:
    """The XML file that names the labels: `scene.xml` for `scene.arff` and `scene-train.arff`."""
    path = Path(locate(arff.file.name).path)
    stem = re.sub(r"\.arff.*", "", path.name, flags=re.IGNORECASE)
    names = stem, re.sub(r"[-_][^-_]*$", "", stem)
    return next(filter(Path.is_file, (path.parent / f"{name}.xml" for name in names)), None)


def _mulan_names(arff: Arff) -> list[str]:
    if (xml := _mulan_file(arff)) is None:
        return []
    try:
        labels = ElementTree.parse(xml).iterfind(".//{*}label[@name]")
    except (ElementTree.ParseError, OSError, LookupError, ValueError) as error:
        raise arff.file.error(None, f"cannot read the labels in {xml.name}: {error}") from None
    return [label.attrib["name"] for label in labels]


def _add_flag_values(file: TextFile, part: RowChunk, values: dict[str, int]) -> None:
    """Add to `values` the 0 or 1 that each new spelling of a flag stands for."""
    for cell in dict.fromkeys(chain.from_iterable(part.labels)):
        if cell in values:
            continue
        flag = _FLAGS.get(label_of(cell.lower()))
        seen = {_FLAGS[label_of(other.lower())] for other in values}
        if flag is None or {0, -1} <= seen | {flag}:  # Beside 0, a -1 marks a label as not known.
            raise file.error(
                next(
                    line for line, row in zip(part.lines, part.labels, strict=True) if cell in row
                ),
                f"labels must be 0 and 1, or -1 and 1, but found {cell.strip()!r:.40}; is n_labels "
                "right? It counts the last columns, so leave it out for a MEKA file",
            )
        values[cell] = max(flag, 0)


def _label_set(file: TextFile, line: int, text: str) -> set[int | str]:
    cells = [cell.strip() for cell in text.split(",")] if text else []
    if any(len(cell.split()) != 1 for cell in cells):
        raise file.error(line, f"expected labels separated by commas, but found {text!r:.40}")
    return set(map(label_of, cells))
