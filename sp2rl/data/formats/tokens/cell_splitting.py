"""Cut the lines of a token file into cells: at blanks, at tabs, or as CSV."""

import csv
from contextlib import suppress
from dataclasses import dataclass

Cells = tuple[str, ...]

BLANKS = " \t"


@dataclass(frozen=True)
class Splitter:
    """Cuts lines into cells. A line that separates sentences has none.

    Attributes
    ----------
    separator
        What stands between cells. A space stands for any run of spaces and tabs.
    quoted
        Whether cells may be in quotes, as in CSV.
    width
        How many cells a line should have. This tells when white space is itself a token.
    blank_words
        Whether, in a file of one column, a line of spaces is a token.
    """

    separator: str
    quoted: bool = False
    width: int = 0
    blank_words: bool = False

    def filled(self, line: str) -> Cells:
        """The cells that hold something, or in CSV all of them."""
        if self.separator == " ":
            return split_at_blanks(line)
        if self.quoted:
            cells = self._fields(line)
            return _stripped(cells) if "".join(cells).strip(BLANKS) else ()
        return tuple(filter(None, [cell.strip(" ") for cell in line.split("\t")]))

    def cells(self, line: str) -> Cells:
        """The cells of a line, with empty or blank ones where it needs those to reach the `width`."""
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


def split_at_blanks(line: str) -> Cells:
    """Split at runs of spaces and tabs. Unlike in `str.split`, a no-break space stays in its token."""
    return tuple(filter(None, line.replace("\t", " ").split(" ")))


def _stripped(cells: list[str]) -> Cells:
    """Strip the spaces round each cell. A cell of nothing but spaces is a token, and stays."""
    return tuple(cell.strip(" ") or cell for cell in cells)
