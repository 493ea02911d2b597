"""Recognise the header of a token file, and the usual names of its columns."""

import re

from sp2rl.data.formats.tokens.cell_splitting import Cells
from sp2rl.data.formats.tokens.layouts import ReadRequest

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


def has_digit(text: str) -> bool:
    return any(map(str.isdecimal, text))


def has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))


def has_usual_names(cells: Cells) -> bool:
    """Whether a row names a column of words, and one of tags or ids."""
    others = (TAG_NAME, SENTENCE_NAME, ID_NAME)
    return any(map(WORD_NAME.fullmatch, cells)) and any(
        name.fullmatch(cell) for cell in cells for name in others
    )


def is_header(cells: Cells, later: list[Cells], request: ReadRequest, quoted: bool) -> bool:
    """Whether a file's first row is a header, given the `later` rows.

    It is if it has names from the task's options or the training file, or usual names, or a text
    above a column of numbers.
    """
    names = {cell.lower() for cell in cells}
    chosen = {column.lower() for column in request.chosen if isinstance(column, str)}
    trained = {name.lower() for name in request.trained.header} if request.trained else set()
    # A file for a trained model need not have a header, and may begin with the word "text".
    if len(names & (chosen | trained)) > (request.model is not None and not quoted):
        return True
    if has_own_names(cells, later, request):
        return True
    if len(cells) < 3 or len(later) < ROWS_THAT_TELL or any(map(request.is_tag, cells)):
        return False
    columns = list(zip(cells, *later, strict=True))
    numbers = any(not has_digit(name) and all(map(str.isdecimal, rest)) for name, *rest in columns)
    return numbers and not any(name in rest for name, *rest in columns)


def has_own_names(cells: Cells, later: list[Cells], request: ReadRequest) -> bool:
    """Whether a row has usual names that are not also values of their columns in `later` rows.

    The word "text" may have the label "class", but then other words have that label too.
    """
    if not has_usual_names(cells) or any(map(request.is_tag, cells)):
        return False
    values = {pair for row in later if row != cells for pair in enumerate(row)}
    own = (c for place, c in enumerate(cells) if WORD_NAME.fullmatch(c) or (place, c) not in values)
    return has_usual_names(tuple(own))
