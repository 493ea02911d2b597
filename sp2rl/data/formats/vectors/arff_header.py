"""The header of an ARFF file, and the quotes and comments that all its lines may have."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sp2rl.data.formats.vectors.dates import with_offset
from sp2rl.data.text import TextFile
from sp2rl.features.quantities import as_number

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S.*)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_CELL = re.compile(rf"(?:^|,)((?:{_QUOTED}|[^,])*+)")
_KINDS = ("numeric", "real", "integer", "string", "date")
_DATE_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*")
_DIRECTIVES = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"} | {
    letter: f"%{code}" for letter, code in zip("yMdHhmsSaEZXz", "YmdHIMSfpazzz", strict=True)
}


class Attribute(NamedTuple):
    """A declared column. A nominal one has `values`, and a date may have a `pattern` in Java's
    notation.
    """

    name: str
    kind: str
    values: tuple[str, ...] = ()
    pattern: str = ""

    @property
    def is_text(self) -> bool:
        return self.kind == "nominal" and not set(self.values) <= {"0", "1"}

    @property
    def default(self) -> str:
        """What a sparse row means by leaving the attribute out."""
        return self.values[0] if self.values else "0"

    def seconds(self, cell: str) -> float:
        """A date's seconds since 1970. Raises a ValueError if it does not have the pattern."""
        if not self.pattern:
            return as_number(datetime.fromisoformat(cell))
        pattern = _DATE_FIELD.sub(_directive, self.pattern)
        named_zone = re.search("(?<!GMT|UTC)%z", pattern)  # Not after a literal 'GMT'.
        return as_number(datetime.strptime(with_offset(cell) if named_zone else cell, pattern))


def _directive(field: re.Match[str]) -> str:
    """What `strptime` has for a run of letters, or for quoted text, in a Java pattern."""
    return _DIRECTIVES.get(field[0], _DIRECTIVES.get(field[2], field[0])) if field[2] else field[1]


def is_arff(file: TextFile) -> bool:
    lines = (line.strip() for line in file.head)
    first = next((line for line in lines if line and not line.startswith("%")), "")
    return first.lower().startswith(("@relation", "@attribute"))


class Header:
    """Reads an ARFF file up to `@data`, and leaves the other lines in `_lines`."""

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

    @property
    def usable(self) -> list[int]:
        """The columns that can be features. A string attribute is an id or free text."""
        return [column for column, each in enumerate(self.attributes) if each.kind != "string"]

    def is_text(self, column: int) -> bool:
        return self.attributes[column].is_text

    def _attribute(self, number: int, line: str) -> Attribute:
        match = _ATTRIBUTE.fullmatch(line)
        if match is None:
            raise self.file.error(
                number, f"expected @attribute NAME TYPE or @data, not {line!r:.40}"
            )
        name, kind = unquoted(match[1]), match[2]
        if kind.startswith("{") and kind.endswith("}"):
            return Attribute(name, "nominal", tuple(map(unquoted, split_cells(kind[1:-1]))))
        kind, *pattern = kind.split(None, 1)
        if (kind := kind.lower()) not in _KINDS:
            raise self.file.error(
                number, f"attribute {name!r} has the unsupported type {kind!r:.40}"
            )
        return Attribute(name, kind, pattern=unquoted("".join(pattern)))


def _content(file: TextFile) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(file, 1):
        if "%" in line:
            line = _BEFORE_COMMENT.match(line)[0]  # type: ignore[index]
        if line := line.strip():
            yield number, line


def split_cells(text: str) -> list[str]:
    return _CELL.findall(text) if "'" in text or '"' in text else text.split(",")


def unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", cell[1:-1])
    return cell
