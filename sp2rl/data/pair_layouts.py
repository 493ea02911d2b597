"""How the lines of a file of pairs are cut into cells, and which cell is what."""

import csv
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sp2rl.data.text import TextFile

FORMATS = ("pairs", "lexicon", "unimorph", "csv")
NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")
_COMMENT = re.compile(r";;;|#+( [^\t]*)?\t*$")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_FEATURES = re.compile(r"\S*[;=]\S*|[A-Z][A-Z0-9._+]*")
_BUNDLE = re.compile(r"[A-Z.]+(;[A-Z0-9]\S*)+")
_SAMPLE = 2000


class Trained(NamedTuple):
    """What a fitted model was trained on, which tells how to read its further files."""

    symbols: Collection[Any]
    tokens: Collection[Any]
    text_output: bool
    has_features: bool


class Options(NamedTuple):
    """The task's settings. `words` says that inputs are cut at spaces, and `limit` is their most."""

    format: str | None
    words: bool
    output_split: str
    limit: int
    trained: Trained | None


@dataclass(frozen=True)
class Layout:
    """`separator` is a tab, a space or that of a CSV file. `features` is the place of their cell.

    `marked` says that the conventions of lexicons apply, such as comments and numbered variants.
    """

    separator: str
    marked: bool
    features: int | None = None

    def is_comment(self, line: str) -> bool:
        return self.marked and _COMMENT.match(line) is not None

    def cells(self, line: str) -> list[str]:
        """A quotation mark is a symbol too, unless a spreadsheet put a pair around every cell."""
        if self.separator in ",;":
            return [cell.strip(" ") for cell in next(csv.reader([line], delimiter=self.separator))]
        if "\t" not in line:
            # Some lexicons have a tab on some lines, and two spaces on the others.
            gap = " " if self.separator == " " else "  " if self.marked else "\t"
            return [cell.strip(" ") for cell in line.strip(" ").split(gap, 1)]
        cells = [cell.strip(" ") for cell in line.split("\t")]
        if line[0] == '"' and all(map(_QUOTED.fullmatch, cells)):
            return [cell[1:-1].replace('""', '"') for cell in cells]
        return cells


def find_layout(file: TextFile, options: Options) -> Layout:
    """What `options.format` leaves open is taken from the first lines."""
    layout = Layout("\t", marked=options.format != "pairs" and not options.words)
    lines = [line for line in file.head[:_SAMPLE] if line.strip() and not layout.is_comment(line)]
    layout = replace(layout, separator=_separator(file, lines, options))
    if options.format in ("pairs", "lexicon") or layout.separator == " ":
        return layout
    rows = [cells[1:] for cells in map(layout.cells, lines) if any(cells)]
    wanted = options.format == "unimorph" or bool(options.trained and options.trained.has_features)
    is_covered = not options.format and mostly(lambda row: _BUNDLE.fullmatch("".join(row)), rows)
    if (wanted or is_covered) and not any(row[1:] for row in rows):
        return replace(layout, features=1)
    if not (wanted or mostly(lambda row: len(without_numbers(row)) == 2, rows)):
        return layout
    columns = {place: [row[place - 1] for row in rows if row[1:]] for place in (2, 1)}
    place = max(columns, key=lambda place: _likeness_to_features(columns[place]))
    if wanted or _likeness_to_features(columns[place])[0] > 0.5:
        return replace(layout, features=place)
    return layout


def mostly(test: Callable[[Any], Any], items: Iterable[Any], share: float = 0.5) -> bool:
    results = [bool(test(item)) for item in items]
    return sum(results) > share * len(results)


def without_numbers(cells: list[str]) -> list[str]:
    """The cells that are not empty, nor counts or probabilities beside the output."""
    filled = list(filter(None, cells))
    if len(filled) < 2:
        return filled
    return [cell for cell in filled if not NUMBER.fullmatch(cell)] or filled[:1]


def _separator(file: TextFile, lines: list[str], options: Options) -> str:
    if options.format == "lexicon":
        return " "
    if options.format in ("pairs", "unimorph"):
        return "\t"
    if options.format == "csv":
        return max(",;", key=lambda mark: sum(_begins_a_row(line, mark) for line in lines))
    if options.words or any("\t" in line for line in lines):
        return "\t"
    trained = options.trained
    for mark in ",;":
        is_symbol = trained and mark in trained.symbols and ".csv" not in file.name.lower()
        if not is_symbol and mostly(lambda line: _begins_a_row(line, mark), lines):  # noqa: B023
            return mark
    rests = [line.partition(" #")[0].split()[1:] for line in lines]
    if not trained:
        return " " if mostly(bool, rests) else "\t"
    if trained.text_output:
        return " " if " " not in trained.symbols and mostly(bool, rests) else "\t"
    # A list of words to pronounce may hold phrases, but what follows their first word is no phone.
    tokens = [token for rest in rests for token in rest if not NUMBER.fullmatch(token)]
    return " " if mostly(trained.tokens.__contains__, tokens) else "\t"


def _begins_a_row(line: str, mark: str) -> bool:
    """Whether the first word ends at this separator."""
    return re.match(f'("[^"]*"|[^ ,;]*){mark}', line) is not None


def _likeness_to_features(cells: list[str]) -> tuple[float, float]:
    """The shares of the cells that are written as features are, and that repeat an earlier one."""
    filled, size = list(filter(None, cells)), max(len(cells), 1)
    written = sum(map(bool, map(_FEATURES.fullmatch, filled)))
    return written / size, (len(filled) - len(set(filled))) / size
