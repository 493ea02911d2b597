"""Guess from a token file's first lines whether it is CSV, and what separates its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from sp2rl.data.formats.tokens.cell_splitting import BLANKS, Splitter, split_at_blanks
from sp2rl.data.formats.tokens.headers import has_usual_names
from sp2rl.data.formats.tokens.layouts import ReadRequest

_CSV_NAME = re.compile(r"\.csv(\.\w+)?$", re.IGNORECASE)
_LONGEST_USUAL_PHRASE = 3


def is_csv(name: str, lines: list[str], request: ReadRequest) -> bool:
    """Whether the file of this name, whose first lines of tokens these are, is CSV."""
    separator, named = _csv_separator(lines), bool(_CSV_NAME.search(name))
    trained = request.trained if request.trained and request.trained.format == "csv" else None
    few_blanks = 2 * sum(len(split_at_blanks(line)) > 1 for line in lines) < len(lines)
    if separator is None:
        return named and few_blanks and trained is not None
    if separator == "\t":  # In columns, a quote is a token like any other.
        all_quoted = len(lines) > 1 and all(re.search('\t".+"$', line) for line in lines)
        return all_quoted or (trained is not None and trained.separator == separator)
    rows = list(map(Splitter(separator, quoted=True).filled, lines))
    if named or has_usual_names(rows[0]):
        return True
    if request.model is None:
        return few_blanks
    if not any(map(str.isalpha, "".join(lines))):  # A short file of words may be "1,000".
        return False
    has_tags = few_blanks and all(any(map(request.model.is_label, row)) for row in rows if row)
    return has_tags or (trained is not None and len(rows[0]) >= trained.width - 1 > 1)


def splitter_for(lines: list[str], quoted: bool, request: ReadRequest) -> Splitter:
    """The splitter for a file whose first lines of tokens these are. `quoted` says it is CSV."""
    trained = request.trained
    if quoted:
        return _with_width(Splitter(_csv_separator(lines) or ",", quoted=True), lines)
    if _are_words(lines, request):
        return Splitter("\t", width=1, blank_words=bool(trained and trained.blank_words))
    by_blanks, by_tabs = ([len(Splitter(mark).filled(line)) for line in lines] for mark in " \t")
    tabs = _nearly_all_hold("\t", lines)
    # "word POS<tab>tag" on every line is three columns, unless the model has no use for so many.
    if len(set(by_blanks)) == 1 and by_blanks != by_tabs:
        tabs = tabs and bool(trained and trained.separator == "\t" and by_blanks[0] > trained.width)
    return _with_width(Splitter("\t" if tabs else " "), lines)


def _nearly_all_hold(mark: str, lines: Sequence[str]) -> bool:
    """Whether a mark is on enough lines to be their separator; the others may be comments."""
    return 5 * sum(mark not in line for line in lines) < len(lines)


def _csv_separator(lines: list[str]) -> str | None:
    """Of the marks that nearly all lines hold outside quotes, the one that they hold most evenly."""
    unquoted = [re.sub('"[^"]*"', "", line) for line in lines]

    def evenness(mark: str) -> int:
        return max(Counter(line.count(mark) for line in unquoted).values())

    marks = [mark for mark in "\t,;|" if _nearly_all_hold(mark, unquoted)]
    return max(marks, key=evenness, default=None)


def _with_width(splitter: Splitter, lines: list[str]) -> Splitter:
    """Set the commonest width, or the greatest if all lines have equally many tabs and so empty cells."""
    widths = Counter(map(len, map(splitter.filled, lines)))
    even = splitter.separator == "\t" and len({line.count("\t") for line in lines}) == 1
    width = max(widths, default=1) if even else max(widths, key=widths.__getitem__, default=1)
    return replace(splitter, width=width)


def _are_words(lines: list[str], request: ReadRequest) -> bool:
    """Whether each whole line is one token, as it may be for a model of words that hold spaces."""
    model, trained = request.model, request.trained
    if not model or model.n_columns != 1 or any("\t" in line.rstrip(BLANKS) for line in lines):
        return False
    rows = list(map(split_at_blanks, lines))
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
