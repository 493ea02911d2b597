"""Guess the format of a token file from its first lines."""

import re
from itertools import chain

from sp2rl.data.formats import conllu
from sp2rl.data.formats.tokens import feature_lines
from sp2rl.data.formats.tokens.cell_splitting import split_at_blanks
from sp2rl.data.formats.tokens.feature_lines import TOOLS
from sp2rl.data.formats.tokens.first_rows import token_lines
from sp2rl.data.formats.tokens.layouts import ModelExpectation, ReadRequest
from sp2rl.data.formats.tokens.separators import is_csv
from sp2rl.data.text import TextFile

_JSON = re.compile(r'\s*\[?\s*\{\s*"[^"]*"\s*:')


def guess_format(file: TextFile, request: ReadRequest) -> str:
    """The name of the file's format. A training file that may hold named features is refused as unclear."""
    trained = request.trained.format if request.trained else ""
    lines = list(chain.from_iterable(token_lines(file)))[:200]
    if trained in TOOLS:
        return trained
    if not lines:
        return "columns"
    if _JSON.match("".join(lines[:3])):
        return "jsonl"
    # A chunker that was trained on all of such a file's columns still needs them.
    takes_columns = (
        request.spans and not request.tag and request.model and request.model.n_columns > 1
    )
    if conllu.is_conllu(file) and not takes_columns:
        return "conllu"
    if not request.model and (likely := feature_lines.likely_format(lines)):
        raise file.error(
            None,
            f"its lines look like features for {TOOLS[likely]}: read them with --format {likely}, "
            "or else with --format columns",
        )
    if is_csv(file.name, lines, request):
        return "csv"
    is_parallel = trained == "parallel" and request.model and _are_sentences(file, request.model)
    return "parallel" if is_parallel else "columns"


def _are_sentences(file: TextFile, model: ModelExpectation) -> bool:
    """Whether the lines are whole sentences, rather than a token each with perhaps its tag."""
    runs = token_lines(file)
    rows = [split_at_blanks(line) for line in chain.from_iterable(runs) if "\t" not in line]
    if all(len(row) == 1 for row in rows):  # Blank lines show that the words form sentences.
        return bool(rows) and len(runs) in (1, len(rows))
    return 2 * sum(model.is_label(row[-1]) for row in rows) <= len(rows)
