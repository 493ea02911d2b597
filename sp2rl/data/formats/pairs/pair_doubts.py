"""Signs that lines were cut into an input and an output at the wrong place.

Almost any text has spaces or commas, so what a guessed separator gives must look like pairs.
"""

import string
from collections import Counter
from itertools import chain
from typing import Any, NamedTuple

from sp2rl.data.formats.pairs.lexicons import brackets_of, headword
from sp2rl.data.formats.pairs.pair_layouts import PairLayout, PairOptions, mostly

_FIX = (
    "keep only the input, a tab and the output, or give --format: lexicon if all after the first "
    "word is the output, unimorph for an input, its output and its features"
)
CUT_PHRASE = f"the second word may belong to the input: {_FIX}"
_FEWEST_OUTPUTS = 10
"""In fewer, the first tokens may all differ from the others by chance."""


class Doubt(NamedTuple):
    """The place of a pair that shows that its file was misread, and the cause."""

    place: int
    cause: str


def find_doubt(
    inputs: list[str], Y: list[Any], layout: PairLayout, options: PairOptions
) -> Doubt | None:
    """The first sign that the file was misread, or None."""
    as_text, spaced = isinstance(Y[0], str), layout.separator == " " and layout.features is None
    if not as_text and (spaced or not options.format) and _is_title(Y):
        return Doubt(
            0, "this looks like a title or a header, not an input with its output: remove it"
        )
    if options.format or layout.separator == "\t":
        return None
    if doubt := _find_mark(inputs, options):
        return doubt
    if not spaced:
        return None
    return _find_third_field(Y, layout) if as_text else _find_column(Y, options)


def is_cut_phrase(output: str | None, layout: PairLayout, options: PairOptions) -> bool:
    """Whether what was cut off at a space begins with a word that a model reads but never writes."""
    trained = options.trained
    if not (output and trained and layout.gaps) or options.format or layout.features:
        return False
    word = output.partition(" ")[0]
    is_word = len(word) > 1 and word.isalpha()
    return is_word and not trained.could_write(word) and trained.could_read(word)


def _is_title(Y: list[list[str]]) -> bool:
    """Whether the first output alone is made of tokens that no other has."""
    if len(Y) <= 20 or max(map(len, Y[0]), default=0) <= 3:
        return False
    counts = Counter(chain.from_iterable(map(set, Y)))
    lonely = [all(counts[token] == 1 for token in y) for y in Y]
    return lonely[0] and sum(lonely) == 1


def _find_mark(inputs: list[str], options: PairOptions) -> Doubt | None:
    """Look for a mark that nearly all inputs have. It is syntax, such as another separator or a
    quote.
    """
    words = list(map(headword, inputs))
    for mark in dict.fromkeys("".join(words[:3])):
        is_known = options.trained and mark in options.trained.symbols
        if mark in string.punctuation and not is_known:
            places = [place for place, word in enumerate(words) if mark in word]
            if len(places) > max(0.9 * len(words), 1):
                found = f"{words[places[0]]!r:.40}"
                return Doubt(places[0], f"nearly every input has {mark!r}, as {found} does: {_FIX}")
    return None


def _find_third_field(Y: list[str], layout: PairLayout) -> Doubt | None:
    """Look for a space in an output of text. The input might end there, unless brackets or a gap
    tell.
    """
    if "  " in layout.gaps and not mostly(lambda y: "  " in y, Y):
        return None
    for place, y in enumerate(Y):
        if " " in y and not brackets_of(y):
            return Doubt(place, f"more than two fields, separated by spaces: {_FIX}")
    return None


def _find_column(Y: list[list[str]], options: PairOptions) -> Doubt | None:
    """Look for another column that was read as the first or last token of the outputs.

    The sounds that begin or end words occur elsewhere in the outputs too, but a column's cells do
    not.
    """
    places = [place for place, y in enumerate(Y) if len(y) > 1]
    if len(places) < _FEWEST_OUTPUTS:
        return None
    for name, end, others in (("second", 0, slice(1, None)), ("last", -1, slice(-1))):
        usual = set(chain.from_iterable(y[others] for y in Y))
        usual.update(options.trained.tokens if options.trained else ())
        apart = [place for place in places if Y[place][end] not in usual]
        if len(apart) > 0.8 * len(places):
            found = f"{Y[apart[0]][end]!r:.40}"
            return Doubt(apart[0], f"the {name} field, here {found}, is unlike the outputs: {_FIX}")
    return None
