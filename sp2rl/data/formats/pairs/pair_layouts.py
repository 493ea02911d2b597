"""How the lines of a file of pairs are cut into cells, and which cell is what."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from sp2rl.data.text import TextFile

FORMATS = ("pairs", "lexicon", "unimorph", "csv")
NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")
_COMMENT = re.compile(r";;;|#+( [^\t]*)?\t*$")
_UNSPOKEN = re.compile(rf"^({NUMBER.pattern} +)+| +#.*")
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_WIDE_GAP = re.compile(r" *[^ ]+  ")
_FEATURES = re.compile(r"\S*[;=]\S*|[A-Z][A-Z0-9._+]*")
_BUNDLE = re.compile(r"[A-Z.]+(;[A-Z0-9]\S*)+")
_INPUT_HEADER = re.compile(r"(input|source|src|word|spelling|orthography|grapheme|lemma)s?", re.I)
_OUTPUT_HEADER = re.compile(
    r"(output|target|tgt|pronunciation|transcription|transliteration|ipa|phone|phoneme|form"
    r"|inflected|inflection)s?",
    re.I,
)
_SAMPLE = 2000
_FEWEST_LINES = 3
"""Fewer lines may look like pairs by chance."""
_MOST_CLASSES = 30
"""A column of more different numbers than this holds counts."""


class Trained(NamedTuple):
    """What a fitted model was trained on, which tells how to read its further files."""

    symbols: Collection[Any]
    tokens: Collection[Any]
    text_output: bool
    has_features: bool

    def could_read(self, text: str) -> bool:
        """Whether the words of this text are spelled in input symbols, in any letter case."""
        letters = set(unicodedata.normalize("NFC", text)) - {" "}
        return all(any(s in self.symbols for s in (c, c.lower(), c.upper())) for c in letters)

    def could_write(self, text: str) -> bool:
        """Whether this text is made of output tokens, but for numbers, brackets and a comment."""
        text = unicodedata.normalize("NFC", _UNSPOKEN.sub("", text))
        tokens = text.strip("/[]") if self.text_output else text.split()
        return mostly(self.tokens.__contains__, tokens, 0.8)


class PairOptions(NamedTuple):
    """The settings of the task that bear on its files.

    `words` says that inputs are cut at spaces, and not into characters. `limit` is the most symbols
    that an input or an output may have.
    """

    format: str | None
    words: bool
    output_split: str
    limit: int
    trained: Trained | None


@dataclass(frozen=True)
class PairLayout:
    """How the lines of one file are cut into cells.

    Attributes
    ----------
    separator : str
        A tab, a space, or the separator of a CSV file.
    marked : bool
        Whether the conventions of lexicons apply, such as comments and numbered variants.
    features : int or None
        The place of the cell that holds features such as V;PST, if there is one.
    gaps : tuple of str
        A line without a tab is cut once, at the first of these that it has. If there are none, a
        space as the separator cuts it into all its words.
    """

    separator: str
    marked: bool
    features: int | None = None
    gaps: tuple[str, ...] = ()

    def is_comment(self, line: str) -> bool:
        return self.marked and _COMMENT.match(line) is not None

    def cells(self, line: str) -> list[str]:
        """Cut a line into cells. Quotation marks are symbols too, unless every cell stands between
        them.
        """
        if self.separator in ",;":
            return [cell.strip(" ") for cell in next(csv.reader([line], delimiter=self.separator))]
        if "\t" not in line:
            line = line.strip(" ")
            for gap in self.gaps:
                if gap in line:
                    return [cell.strip(" ") for cell in line.split(gap, 1)]
            return line.split() if self.separator == " " and not self.gaps else [line]
        cells = [cell.strip(" ") for cell in line.split("\t")]
        if line[0] == '"' and all(map(_QUOTED.fullmatch, cells)):
            return [cell[1:-1].replace('""', '"') for cell in cells]
        return cells


def find_layout(file: TextFile, options: PairOptions, gold: bool) -> PairLayout:
    """Guess from the first lines whatever `options.format` leaves open.

    `gold` says that the file must have outputs. Otherwise a whole line may be an input.
    """
    layout = PairLayout("\t", marked=options.format != "pairs" and not options.words)
    lines = [line for line in file.head[:_SAMPLE] if line.strip() and not layout.is_comment(line)]
    layout = replace(layout, separator=_separator(file, lines, options, gold))
    wanted = options.format == "unimorph" or bool(options.trained and options.trained.has_features)
    if layout.separator == " " and (options.format == "lexicon" or not wanted):
        return _spaced(layout, lines)
    if layout.marked and any("\t" in line for line in lines):
        # Some lexicons have a tab on some lines, and two spaces on the others.
        layout = replace(layout, gaps=("  ",))
    if options.format == "pairs":
        return layout
    rows = [cells[1:] for cells in map(layout.cells, lines) if any(cells)]
    is_covered = not options.format and mostly(lambda row: _BUNDLE.fullmatch("".join(row)), rows)
    if (wanted or is_covered) and not any(row[1:] for row in rows):
        return replace(layout, features=1)
    if not (wanted or mostly(lambda row: len(without_numbers(row)) == 2, rows)):
        if not (options.format or options.trained):
            _check_numbers(file, rows, layout)
        return layout
    columns = {place: [row[place - 1] for row in rows if row[1:]] for place in (2, 1)}
    place = max(columns, key=lambda place: _likeness_to_features(columns[place]))
    if wanted or _likeness_to_features(columns[place])[0] > 0.5:
        return replace(layout, features=place)
    return layout


def mostly(test: Callable[[Any], Any], items: Iterable[Any], share: float = 0.5) -> bool:
    """Whether more than a `share` of the items pass a test."""
    results = [bool(test(item)) for item in items]
    return sum(results) > share * len(results)


def is_header(first: str, rest: list[str]) -> bool:
    """Whether `first` names a column of inputs, and one of the `rest` a column of outputs."""
    return bool(_INPUT_HEADER.fullmatch(first)) and any(map(_OUTPUT_HEADER.fullmatch, rest))


def without_numbers(cells: list[str]) -> list[str]:
    """The cells that are not empty, nor counts or probabilities beside the output."""
    filled = list(filter(None, cells))
    if len(filled) < 2:
        return filled
    return [cell for cell in filled if not NUMBER.fullmatch(cell)] or filled[:1]


def _separator(file: TextFile, lines: list[str], options: PairOptions, gold: bool) -> str:
    if options.format == "lexicon":
        return " "
    if options.format == "csv":
        return max(",;", key=lambda mark: sum(_begins_a_row(line, mark) for line in lines))
    if options.format == "pairs" or options.words or any("\t" in line for line in lines):
        return "\t"
    trained, is_csv = options.trained, ".csv" in file.name.lower()
    marks = [mark for mark in ",;" if mostly(partial(_begins_a_row, mark=mark), lines)]
    if is_csv and marks:
        return marks[0]
    marks += [" "] * mostly(lambda line: " " in line.strip(), lines)
    if not trained or options.format:
        return marks[0] if marks else "\t"
    if trained.has_features:  # A lemma of two words looks like a lemma and its form.
        return next((mark for mark in marks if gold or mark != " "), "\t")
    if gold:
        return next((mark for mark in marks if mark == " " or mark not in trained.symbols), "\t")
    return next((mark for mark in marks if _has_outputs(file, lines, mark, trained)), "\t")


def _has_outputs(file: TextFile, lines: list[str], mark: str, trained: Trained) -> bool:
    """Whether outputs follow this separator in a file to predict. A doubtful file is refused."""
    rows = list(map(_spaced(PairLayout(mark, marked=True), lines).cells, lines))
    if mark != " " and is_header(rows[0][0], rows[0][1:]):
        return True
    rests = (" ".join(without_numbers(row[1:])) for row in rows)
    outputs = list(filter(trained.could_write, rests))
    if 2 * len(outputs) <= len(rows):
        return False
    n_unreadable = sum(not trained.could_read(output) for output in outputs)
    if n_unreadable >= max(_FEWEST_LINES, len(outputs) / 2):
        return True
    is_usual = mark in trained.symbols and (trained.text_output or len(rows) < _FEWEST_LINES)
    if is_usual and 2 * n_unreadable < len(outputs):
        return False
    raise file.error(
        None,
        f"what follows the first {mark!r} of a line may be an output, or more of the input: give "
        f"--format {'lexicon' if mark == ' ' else 'csv'} for the first, or pairs for the second",
    )


def _spaced(layout: PairLayout, lines: list[str]) -> PairLayout:
    """The layout for a file cut at spaces. Where two usually follow the input, one space is part of
    it.
    """
    is_wide = mostly(_WIDE_GAP.match, lines)
    return replace(layout, gaps=("  ", " ") if is_wide else (" ",))


def _check_numbers(file: TextFile, rows: list[list[str]], layout: PairLayout) -> None:
    """Refuse a column of a few whole numbers, such as persons. Counts are more, or mostly 1."""
    numbers = [[cell for cell in row if cell.isdecimal()] for row in rows if len(row) == 2]
    counts = Counter(own[0] for own in numbers if len(own) == 1)
    if 2 * counts.total() <= len(rows) or not 1 < len(counts) <= min(_MOST_CLASSES, len(rows) / 2):
        return
    (commonest, most), (_, second) = counts.most_common(2)
    if commonest != "1" or most < 1.5 * second:
        raise file.error(
            None,
            f"a column holds numbers such as {', '.join(sorted(counts)[:3])}: give --format "
            "unimorph if the output depends on them, or "
            f"{'csv' if layout.separator in ',;' else 'lexicon'} to leave them out",
        )


def _begins_a_row(line: str, mark: str) -> bool:
    """Whether the first word ends at this separator."""
    return re.match(f'("[^"]*"|[^ ,;]*){mark}', line) is not None


def _likeness_to_features(cells: list[str]) -> tuple[float, float]:
    """The shares of the cells that are written as features are, and that repeat an earlier one."""
    filled, size = list(filter(None, cells)), max(len(cells), 1)
    written = sum(map(bool, map(_FEATURES.fullmatch, filled)))
    return written / size, (len(filled) - len(set(filled))) / size
