"""Weka's ARFF files, dense or sparse."""

import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import offsets
from sp2rl.data.cells import BLOCK_CHARACTERS, Part, at_least_one, mixed_table, numbers
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.features.items import Named, sparse_rows
from sp2rl.features.rows import Rows

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S.*)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_CELL = re.compile(rf"(?:^|,)((?:{_QUOTED}|[^,])*+)")
_NUMERIC, _UNUSED = ("numeric", "real", "integer"), ("string", "date")


class Attribute(NamedTuple):
    """`values` are those of a nominal attribute."""

    name: str
    kind: str
    values: tuple[str, ...] = ()

    @property
    def is_text(self) -> bool:
        return self.kind == "nominal" and not set(self.values) <= {"0", "1"}

    @property
    def default(self) -> str:
        """What a sparse row means by leaving the attribute out."""
        return self.values[0] if self.values else "0"


def is_arff(file: TextFile) -> bool:
    lines = (line.strip() for line in file.head)
    first = next((line for line in lines if line and not line.startswith("%")), "")
    return first.lower().startswith(("@relation", "@attribute"))


class Arff:
    """Reads the header at once. `parts` reads the rows."""

    def __init__(self, file: TextFile) -> None:
        self.file, self.relation = file, ""
        self.attributes: list[Attribute] = []
        self._lines = _content(file)
        for number, line in self._lines:
            keyword = line.split(None, 1)[0].lower()
            if keyword == "@data":
                return
            if keyword == "@relation":
                self.relation = line[len(keyword) :].strip()
            else:
                self.attributes.append(self._attribute(number, line))
        raise file.error(None, "an ARFF file needs a @data line")

    @property
    def names(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    def parts(self, label_columns: Sequence[int]) -> Iterator[Part]:
        """The labels of each part are lists of cells. The other attributes are features."""
        features = []
        for column in sorted(set(range(len(self.attributes))) - set(label_columns)):
            name, kind, _ = self.attributes[column]
            if kind in _UNUSED:
                logging.getLogger("sp2rl").warning("%s attribute %r is not used", kind, name)
            else:
                features.append(column)
        names = tuple(self.attributes[column].name for column in features)
        plain = all(
            not self.attributes[c].is_text and self.attributes[c].default == "0" for c in features
        )
        for block in at_least_one(self.file, self._blocks()):
            lines, texts = [line for line, _ in block], [text for _, text in block]
            convert = (
                self._sparse_part if plain and all(t[0] == "{" for t in texts) else self._dense_part
            )
            yield convert(lines, texts, _Columns(features, names, label_columns))

    def _blocks(self) -> Iterator[Any]:
        return in_blocks(
            ((len(line), (number, line)) for number, line in self._lines), BLOCK_CHARACTERS
        )

    def _attribute(self, number: int, line: str) -> Attribute:
        match = _ATTRIBUTE.fullmatch(line)
        if match is None:
            raise self.file.error(
                number, f"expected @attribute NAME TYPE or @data, not {line!r:.40}"
            )
        name, kind = _unquoted(match[1]), match[2]
        if kind.startswith("{") and kind.endswith("}"):
            return Attribute(name, "nominal", tuple(map(_unquoted, _split(kind[1:-1]))))
        kind = kind.split()[0].lower()
        if kind not in _NUMERIC + _UNUSED:
            raise self.file.error(
                number, f"attribute {name!r} has the unsupported type {kind!r:.40}"
            )
        return Attribute(name, kind)

    def _dense_part(self, lines: list[int], texts: list[str], columns: "_Columns") -> Part:
        rows = [self._cells(line, text) for line, text in zip(lines, texts, strict=True)]
        table = np.array(rows, object)
        is_text = [self.attributes[column].is_text for column in columns.features]
        matrix = mixed_table(self.file, lines, table[:, columns.features].tolist(), is_text)
        return Part(
            lines, list(Named.of(matrix, columns.names)), table[:, list(columns.labels)].tolist()
        )

    def _sparse_part(self, lines: list[int], texts: list[str], columns: "_Columns") -> Part:
        places = {column: place for place, column in enumerate(columns.features)}
        defaults = [(column, self.attributes[column].default) for column in columns.labels]
        ids: list[int] = []
        values, lengths, labels = [], [], []
        for line, text in zip(lines, texts, strict=True):
            entries = self._entries(line, text)
            labels.append([entries.pop(column, default) for column, default in defaults])
            used = [column for column in entries if column in places]
            ids += map(places.__getitem__, used)
            values.append(numbers(self.file, [line], [list(map(entries.__getitem__, used))])[0])
            lengths.append(len(used))
        rows = Rows(
            offsets(lengths), np.array(ids, np.int32), np.concatenate(values).astype(np.float32)
        )
        return Part(lines, sparse_rows(rows, len(places), columns.names), labels)

    def _cells(self, line: int, text: str) -> list[str]:
        if text[0] == "{":
            entries = self._entries(line, text)
            return [
                entries.get(column, each.default) for column, each in enumerate(self.attributes)
            ]
        cells = _split(text if "," in text else text.replace("\t", ","))
        if len(cells) != len(self.attributes):
            raise self.file.error(
                line,
                f"{len(cells)} values, but the header declares {len(self.attributes)} attributes",
            )
        return list(map(_unquoted, cells)) if "'" in text or '"' in text else cells

    def _entries(self, line: int, text: str) -> dict[int, str]:
        if not text.endswith("}") or re.search(r"}\s*,\s*{[^{]*$", text):
            raise self.file.error(
                line, "a sparse row is {index value, ...}, with no weight after it"
            )
        entries: dict[int, str] = {}
        for cell in _split(text[1:-1]) if text[1:-1].strip() else ():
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
            entries[int(index)] = _unquoted(value[0])
        return entries


class _Columns(NamedTuple):
    features: list[int]
    names: tuple[str, ...]
    labels: Sequence[int]


def _content(file: TextFile) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(file, 1):
        if "%" in line:
            line = _BEFORE_COMMENT.match(line)[0]  # type: ignore[index]
        if line := line.strip():
            yield number, line


def _split(text: str) -> list[str]:
    return _CELL.findall(text) if "'" in text or '"' in text else text.split(",")


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", cell[1:-1])
    return cell
