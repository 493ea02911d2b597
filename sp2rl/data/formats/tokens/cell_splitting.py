"""How the lines of a token file fall into cells: at blanks, at tabs, or as CSV."""

import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace

from sp2rl.data.formats.tokens.layouts import Request

Cells = tuple[str, ...]

BLANKS = " \t"
_LONGEST_USUAL_PHRASE = 3


@dataclass(frozen=True)
class Splitter:
    """Cuts lines into cells. A line that separates sentences has none.

    separator: a space stands for any run of spaces and tabs.
    quoted: whether this is CSV.
    width: the cells that a line should have. It shows where white space is itself a token.
    """

    separator: str
    quoted: bool = False
    width: int = 0
    blank_words: bool = False

    def filled(self, line: str) -> Cells:
        """The cells that hold something, or in CSV all of them."""
        if self.separator == " ":  # Not `split()`: a no-break space belongs to its token.
            return tuple(filter(None, line.replace("\t", " ").split(" ")))
        if self.quoted:
            cells = self._fields(line)
            return _stripped(cells) if "".join(cells).strip(BLANKS) else ()
        return tuple(filter(None, [cell.strip(" ") for cell in line.split("\t")]))

    def cells(self, line: str) -> Cells:
        if self.separator == " " and "\t" not in line:
            cells = tuple(line.split(" "))
            if len(cells) == self.width and "" not in cells:  # The usual line, in the fewest steps.
                return cells
        cells = self.filled(line)
        if len(cells) == self.width:
            return cells
        if self.width == 1 and self.blank_words and line and "\t" not in line and not cells:
            return (line,)
        if not cells or line.isspace():
            return ()
        if self.separator == " ":
            return (" ", *cells) if len(cells) == self.width - 1 and line[0] == " " else cells
        fields = self._fields(line)
        if len(fields) >= self.width and not "".join(fields[self.width :]).strip(" "):
            return _stripped(fields[: self.width])
        return cells

    def _fields(self, line: str) -> list[str]:
        if self.quoted and '"' in line:
            # A line at a time, so that a stray quote cannot swallow the rows after it.
            with suppress(csv.Error):  # Quotes that do not pair up are tokens.
                return next(csv.reader([line], delimiter=self.separator, strict=True))
        return line.split(self.separator)


def _stripped(cells: list[str]) -> Cells:
    """A cell of nothing but spaces is a token, and stays."""
    return tuple(cell.strip(" ") or cell for cell in cells)


def csv_separator(lines: list[str]) -> str | None:
    """The separator that nearly all of these lines hold, and the most evenly."""
    counts = {
        mark: Counter(re.sub('"[^"]*"', "", line).count(mark) for line in lines) for mark in "\t,;|"
    }
    marks = [mark for mark in counts if 5 * counts[mark][0] < len(lines)]
    return max(marks, key=lambda mark: max(counts[mark].values()), default=None)


def splitter_for(lines: list[str], quoted: bool, request: Request) -> Splitter:
    """`lines` are the first that hold tokens."""
    trained = request.trained
    if quoted:
        return _with_width(Splitter(csv_separator(lines) or ",", quoted=True), lines)
    if _are_words(lines, request):
        return Splitter("\t", width=1, blank_words=bool(trained and trained.blank_words))
    by_blanks, by_tabs = ([len(Splitter(mark).filled(line)) for line in lines] for mark in " \t")
    tabs = 5 * sum("\t" not in line for line in lines) < len(lines)
    # "word POS<tab>tag" on every line is three columns, unless the model has no use for so many.
    if len(set(by_blanks)) == 1 and by_blanks != by_tabs:
        tabs = tabs and bool(trained and trained.separator == "\t" and by_blanks[0] > trained.width)
    return _with_width(Splitter("\t" if tabs else " "), lines)


def _with_width(splitter: Splitter, lines: list[str]) -> Splitter:
    widths = Counter(map(len, map(splitter.filled, lines)))
    even = splitter.separator == "\t" and len({line.count("\t") for line in lines}) == 1
    width = max(widths, default=1) if even else max(widths, key=widths.__getitem__, default=1)
    return replace(splitter, width=width)


def _are_words(lines: list[str], request: Request) -> bool:
    """Whether each whole line is a token, for a model whose tokens may hold spaces."""
    model, trained = request.model, request.trained
    if not model or model.n_columns != 1 or any("\t" in line.rstrip(BLANKS) for line in lines):
        return False
    rows = list(map(Splitter(" ").filled, lines))
    phrases = [row for row in rows if len(row) > 1]
    if trained and trained.separator in ("\t", " "):
        is_usual = trained.spaced_words or 2 * len(phrases) <= len(rows)
        spaces_allowed = trained.separator == "\t" and is_usual
    else:
        spaces_allowed = 0 < len(phrases) < len(rows)
    # Spaces on every line separate columns, unless there are too few lines to tell.
    too_few = len(rows) < 3 and not any(row[0].isdecimal() for row in rows)
    are_columns = len(phrases) == len(rows) and not too_few
    have_labels = 2 * sum(any(map(model.is_label, row)) for row in phrases) > len(phrases)
    are_prose = sum(map(len, rows)) > _LONGEST_USUAL_PHRASE * len(rows)
    return spaces_allowed and not (are_columns or have_labels or are_prose)
