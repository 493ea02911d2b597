"""The first rows of a file of columns, and what they show of each column."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import chain, groupby, pairwise

from sp2rl.data.formats.tokens.cell_splitting import BLANKS, Cells, splitter_for
from sp2rl.data.formats.tokens.layouts import Request
from sp2rl.data.text import TextFile
from sp2rl.errors import InputError

DOCUMENT_MARK = "-DOCSTART-"

WORD_NAME = re.compile(r"(?i)(word|token|form|char|text)s?")
TAG_NAME = re.compile(
    r"(?i)(\w+[ _-]?)?(tag|label)s?|(\w+[_-])?(class|ner?|chunk|entity|[ux]?pos|iob2?|bio)s?"
)
SENTENCE_NAME = re.compile(
    r"(?i)(sentence|sent|seq|sequence)[ _.-]?(#|id|idx|index|no|nr|num|number)?"
)
DOCUMENT_NAME = re.compile(
    r"(?i)(doc|document|file|article|paragraph)([ _.-]?(id|idx|name|no|nr))?"
)
ID_NAME = re.compile(r"(?i)|#|unnamed: 0|(\w+[ _-])?(id|idx|index|start|begin|end|offset)")

ROWS_THAT_TELL = 10
"""A pattern in fewer rows than this may be chance."""

_SAMPLED_LINES, _LONGEST_TITLE = 1000, 6
_NUMBER = re.compile(r".*?(\d{1,18})(?:\.0?)?")
_QUOTED = re.compile(r'".+"')


class FirstRows:
    """`runs` are the rows between blank lines, all of one width and without the `header`."""

    def __init__(self, file: TextFile, request: Request, quoted: bool) -> None:
        self._file, self._request, texts = file, request, token_lines(file)
        lines = list(chain.from_iterable(texts))
        self.splitter = splitter_for(lines, quoted, request)
        cells = {line: self.splitter.cells(line) for line in lines}
        lines = list(filter(cells.get, lines))
        if not lines:
            raise file.error(None, "the file has no tokens")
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
        self.header = list(first) if _is_header(first, later, request, quoted) else []
        skipped = ((), tuple(self.header))
        runs = ([cells[line] for line in run if cells[line] not in skipped] for run in texts)
        self.runs = list(filter(None, runs))
        self.columns: list[Cells] = list(zip(*chain.from_iterable(self.runs), strict=True))
        if not self.runs:
            raise file.error(None, "the file has no tokens")

    def error(self, cause: str) -> InputError:
        return self._file.error(self.first_line, cause)

    def misfit(self, number: int, cells: Cells) -> InputError:
        """Why a line has another number of cells than most."""
        usual, request = self._number_of(self._usual), self._request
        cause = f"{len(cells)} column(s), but line {usual} has {self.width}"
        longer = max(cells, self.splitter.cells(self._usual), key=len)
        label = longer[min(len(cells), self.width) - 1 :]
        if self.splitter.separator != " ":
            return self._file.error(number, cause)
        if request.span_type(label[0]) and not any(map(request.is_tag, label[1:])):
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
        counts = Counter(self.columns[place])
        return sum(count for cell, count in counts.items() if test(cell)) / counts.total()

    def named(self, pattern: re.Pattern[str]) -> list[int]:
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
        rows = [cells[line] for line in lines]
        headers = (
            place
            for place, row in enumerate(rows[:_LONGEST_TITLE])
            if _has_own_names(row, rows[place + 1 :], self._request)
        )
        if place := next(headers, 0):
            number = self._number_of(lines[place])
            raise self.error(f"line {number} is the header: remove the lines above it")

    def _neighbours(self, place: int) -> list[tuple[str, str]]:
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


def has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))


def number_in(cell: str) -> int:
    """The token's number in a cell such as `7`, `7.0`, `w7` or `12-7`, or -1."""
    match = _NUMBER.fullmatch(cell)
    return int(match[1]) if match else -1


def has_usual_names(cells: Cells) -> bool:
    """Whether a row names a column of words, and one of tags or ids."""
    others = (TAG_NAME, SENTENCE_NAME, ID_NAME)
    return any(map(WORD_NAME.fullmatch, cells)) and any(
        name.fullmatch(cell) for cell in cells for name in others
    )


def _is_header(cells: Cells, later: list[Cells], request: Request, quoted: bool) -> bool:
    names = {cell.lower() for cell in cells}
    chosen = {column.lower() for column in request.chosen if isinstance(column, str)}
    trained = {name.lower() for name in request.trained.header} if request.trained else set()
    # A file for a trained model need not have a header, and may begin with the word "text".
    if len(names & (chosen | trained)) > (request.model is not None and not quoted):
        return True
    if _has_own_names(cells, later, request):
        return True
    if len(cells) < 3 or len(later) < ROWS_THAT_TELL or any(map(request.is_tag, cells)):
        return False
    columns = list(zip(cells, *later, strict=True))
    numbers = any(not has_digit(name) and all(map(str.isdecimal, rest)) for name, *rest in columns)
    return numbers and not any(name in rest for name, *rest in columns)


def _has_own_names(cells: Cells, later: list[Cells], request: Request) -> bool:
    """The word "text" may have the label "class", but then other words have that label too."""
    if not has_usual_names(cells) or any(map(request.is_tag, cells)):
        return False
    values = {pair for row in later if row != cells for pair in enumerate(row)}
    own = (c for place, c in enumerate(cells) if WORD_NAME.fullmatch(c) or (place, c) not in values)
    return has_usual_names(tuple(own))
