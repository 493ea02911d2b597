"""The first rows of a file of columns, and what they show of each column."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import chain, groupby, pairwise

from sp2rl.data.formats.tokens.cell_splitting import BLANKS, Cells
from sp2rl.data.formats.tokens.headers import (
    ROWS_THAT_TELL,
    has_digit,
    has_letter,
    has_own_names,
    is_header,
)
from sp2rl.data.formats.tokens.layouts import ReadRequest
from sp2rl.data.formats.tokens.separators import splitter_for
from sp2rl.data.formats.tokens.span_tags import span_type
from sp2rl.data.text import TextFile
from sp2rl.errors import InputError

DOCUMENT_MARK = "-DOCSTART-"
NO_TOKENS = "the file has no tokens"

_SAMPLED_LINES, _LONGEST_TITLE = 1000, 6
_NUMBER = re.compile(r".*?(\d{1,18})(?:\.0?)?")
_QUOTED = re.compile(r'".+"')


class FirstRows:
    """A sample of the top of a file, cut into cells, with tests of what a column looks like.

    A sample in which some line has another number of cells than most is refused.

    Attributes
    ----------
    splitter, width
        How the lines fall into cells, and into how many.
    header
        The names of the columns, or an empty list.
    first_line
        The number of the line that holds the header or the first token.
    runs
        The rows between blank lines, without the header.
    columns
        The same cells, by column.
    """

    def __init__(self, file: TextFile, request: ReadRequest, quoted: bool) -> None:
        self._file, self._request, texts = file, request, token_lines(file)
        lines = list(chain.from_iterable(texts))
        self.splitter = splitter_for(lines, quoted, request)
        cells = {line: self.splitter.cells(line) for line in lines}
        lines = list(filter(cells.get, lines))
        if not lines:
            raise file.error(None, NO_TOKENS)
        self.first_line, self.width = self._number_of(lines[0]), self.splitter.width
        self._check_for_title(lines, cells)
        self._usual = next((line for line in lines if len(cells[line]) == self.width), lines[0])
        for line in lines:
            if len(cells[line]) != self.width:
                raise self.misfit(self._number_of(line), cells[line])
        first, *later = map(cells.__getitem__, lines)
        if not quoted and self.width > 1 and all(map(_QUOTED.fullmatch, first)):
            raise self.error(
                "every cell is in quotes; save it without, or read it with --format csv"
            )
        self.header = list(first) if is_header(first, later, request, quoted) else []
        skipped = ((), tuple(self.header))
        runs = ([cells[line] for line in run if cells[line] not in skipped] for run in texts)
        self.runs = list(filter(None, runs))
        self.columns: list[Cells] = list(zip(*chain.from_iterable(self.runs), strict=True))
        if not self.runs:
            raise file.error(None, NO_TOKENS)

    def error(self, cause: str) -> InputError:
        return self._file.error(self.first_line, cause)

    def misfit(self, number: int, cells: Cells) -> InputError:
        """The error for line `number`, whose `cells` are not as many as most lines have."""
        usual, request = self._number_of(self._usual), self._request
        cause = f"{len(cells)} column(s), but line {usual} has {self.width}"
        longer = max(cells, self.splitter.cells(self._usual), key=len)
        label = longer[min(len(cells), self.width) - 1 :]
        if self.splitter.separator != " ":
            return self._file.error(number, cause)
        if span_type(label[0]) and not any(map(request.is_tag, label[1:])):
            return self._file.error(
                number if longer is cells else usual,
                f"the label {' '.join(label)!r} holds a space: write it with _, "
                "or separate the columns by tabs",
            )
        if len({len(self.splitter.filled(line)) for line in self._file.head[:20]}) > 4:
            cause += "; if the file does not have a token on each line, name its --format"
        elif len(cells) > self.width:
            cause += "; a token or a label may hold a space only where tabs separate the columns"
        return self._file.error(number, cause)

    def share(self, place: int, test: Callable[[str], object]) -> float:
        """The share of a column's cells that pass a test."""
        counts = Counter(self.columns[place])
        return sum(count for cell, count in counts.items() if test(cell)) / counts.total()

    def named(self, pattern: re.Pattern[str]) -> list[int]:
        """The columns whose name in the header matches a pattern."""
        return [place for place, name in enumerate(self.header) if pattern.fullmatch(name)]

    def counts_tokens(self, place: int) -> bool:
        """Whether a column holds numbers that rise, but for starting again at 0 or 1."""
        if self.share(place, _NUMBER.fullmatch) < 0.9:
            return False
        pairs = [(number_in(a), number_in(b)) for a, b in self._neighbours(place)]
        rises, slips = sum(a < b for a, b in pairs), sum(a >= b > 1 for a, b in pairs)
        return 50 * slips <= len(pairs) < 2 * rises

    def counts_by_one(self, place: int) -> bool:
        """Whether a column holds bare numbers, most of them 1 more than the one before."""
        steps = [number_in(b) - number_in(a) for a, b in self._neighbours(place)]
        return 2 * steps.count(1) > len(steps) and not self.share(place, has_letter)

    def is_numbered(self, place: int) -> bool:
        """Whether nearly every cell of a column has a digit."""
        return self.share(place, has_digit) >= 0.9

    def is_steady(self, place: int, share: float = 0.75) -> bool:
        """Whether at least a `share` of a column's cells repeat the one above, within sentences."""
        same = [a == b for a, b in self._neighbours(place)]
        return len(same) > 1 and sum(same) >= share * len(same)

    def holds_text(self, place: int) -> bool:
        """Whether a column has many different cells without digits, as a column of words has."""
        cells = self.columns[place]
        n_texts = sum(not has_digit(cell) for cell in set(cells))
        is_varied = n_texts >= min(ROWS_THAT_TELL, len(cells) / 2)
        return is_varied and not self.is_numbered(place) and not self.is_steady(place)

    def names_sentences(self, place: int) -> bool:
        """Whether a column holds ids, on each row of a sentence or only on its first."""
        same = [b in (a, "") for a, b in self._neighbours(place)]
        if len(same) < 2 or 2 * sum(same) < len(same):
            return False
        ids = [name for name, _ in groupby(filter(None, self.columns[place]))]
        numbered = bool(ids) and all(map(has_digit, ids))
        return len(set(ids)) == len(ids) > 1 or (numbered and (all(same) or len(self.runs) == 1))

    def _check_for_title(self, lines: list[str], cells: dict[str, Cells]) -> None:
        """Refuse a file in which a title or other text stands above the header."""
        rows = [cells[line] for line in lines]
        headers = (
            place
            for place, row in enumerate(rows[:_LONGEST_TITLE])
            if has_own_names(row, rows[place + 1 :], self._request)
        )
        if place := next(headers, 0):
            number = self._number_of(lines[place])
            raise self.error(f"line {number} is the header: remove the lines above it")

    def _neighbours(self, place: int) -> list[tuple[str, str]]:
        """Each pair of a column's cells that follow each other within a run."""
        return [(a[place], b[place]) for run in self.runs for a, b in pairwise(run)]

    def _number_of(self, line: str) -> int:
        return self._file.head.index(line) + 1


def token_lines(file: TextFile) -> list[list[str]]:
    """The runs of lines at the top of a file, without those that may be something other than tokens."""
    head = [line for line in file.head[:_SAMPLED_LINES] if DOCUMENT_MARK not in line]
    groups = groupby(head, lambda line: bool(line.strip(BLANKS)))
    runs = [list(run) for filled, run in groups if filled]
    sure = [[line for line in run if not may_be_comment(line) and line.strip()] for run in runs]
    return list(filter(None, sure)) or runs


def may_be_comment(line: str) -> bool:
    return line[0] == "#" and (line[1:2] in (" ", "\t") or (" " in line and "\t" not in line))


def number_in(cell: str) -> int:
    """The token's number in a cell such as `7`, `7.0`, `w7` or `12-7`, or -1."""
    match = _NUMBER.fullmatch(cell)
    return int(match[1]) if match else -1
