"""Synthetic sentences in an invented language, from a seeded grammar. No real text is bundled.

Words are rare and ambiguous, POS tags are noisy, and some phrases differ only in what came before
them, so that learners and features make a difference. Chunking, tagging and parsing all draw on it.
"""

import random
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from sp2rl.errors import check_choice

SPLIT_SIZES = {"train": 2000, "dev": 300, "test": 500}

_CLASSES = {
    # POS: how many words, their endings, and the POS that a tagger would mistake it for.
    "NN": (1500, ("", "et", "um", "ar"), "VB"),
    "VB": (600, ("", "ar", "ith"), "NN"),
    "JJ": (400, ("", "ul", "et"), "NN"),
    "RB": (100, ("ly", "ul"), "JJ"),
    "NNP": (500, ("", "a"), "NN"),
    "DT": (6, ("",), "IN"),
    "IN": (12, ("",), "RB"),
    "MD": (5, ("",), "VB"),
    "CC": (2, ("",), "IN"),
}
_POS_NOISE = 0.08

Phrase = tuple[str, list[str]]
"""A chunk's type, or O, and the POS of each of its words."""


class InventedToken(NamedTuple):
    """A word, its true POS, the POS that a fallible tagger gives it, and its chunk tag in IOB2."""

    word: str
    pos: str
    noisy_pos: str
    chunk: str


@cache
def invented_sentences(split: str) -> list[list[InventedToken]]:
    """The sentences of the split `train`, `dev` or `test`. Callers share them, and must not edit them."""
    check_choice("split", split, SPLIT_SIZES)
    rng = random.Random(f"sentences {split}")
    return [list(_tokens(rng)) for _ in range(SPLIT_SIZES[split])]


def _tokens(rng: random.Random) -> Iterator[InventedToken]:
    for kind, tags in [*_clause(rng, depth=0), ("O", ["."])]:
        for place, pos in enumerate(tags):
            word, noisy = pos, pos
            if pos in _CLASSES:
                words, weights = _lexicon()[pos]
                word = rng.choices(words, cum_weights=weights)[0]
                noisy = _CLASSES[pos][2] if rng.random() < _POS_NOISE else pos
            chunk = kind if kind == "O" else f"{'I' if place else 'B'}-{kind}"
            yield InventedToken(word, pos, noisy, chunk)


def _clause(rng: random.Random, depth: int) -> Iterator[Phrase]:
    yield _noun_phrase(rng)
    yield from _modifiers(rng, 0.25)
    yield "VP", _maybe(rng, 0.3, "MD") + _maybe(rng, 0.15, "RB") + ["VB"] + _maybe(rng, 0.15, "VB")
    if rng.random() < 0.15:
        yield "ADJP", [*_maybe(rng, 0.3, "RB"), "JJ"]
    else:
        yield from (_noun_phrase(rng) for _ in range(rng.choice((0, 1, 1, 1, 2))))
    yield from _modifiers(rng, 0.45)
    if rng.random() < 0.2:
        yield "ADVP", ["RB"]
    if depth < 2 and rng.random() < 0.35:
        yield rng.choice((("O", [",", "CC"]), ("O", ["CC"]), ("SBAR", ["IN"])))
        yield from _clause(rng, depth + 1)


def _modifiers(rng: random.Random, chance: float) -> Iterator[Phrase]:
    while rng.random() < chance:
        yield "PP", ["IN"]
        yield _noun_phrase(rng)


def _noun_phrase(rng: random.Random) -> Phrase:
    if rng.random() < 0.2:
        return "NP", ["NNP", *_maybe(rng, 0.4, "NNP")]
    head = [*_maybe(rng, 0.25, "NN"), "NN", *_maybe(rng, 0.06, "CC", "NN")]
    return "NP", _maybe(rng, 0.6, "DT") + _maybe(rng, 0.3, "JJ") + head


def _maybe(rng: random.Random, chance: float, *tags: str) -> list[str]:
    return list(tags) if rng.random() < chance else []


@cache
def _lexicon() -> dict[str, tuple[list[str], list[float]]]:
    """Each POS's words, with cumulative Zipf weights. Open classes share their stems."""
    rng = random.Random("lexicon")

    def stem(syllables: int) -> str:
        return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(syllables))

    stems = [stem(rng.choice((2, 2, 3))) for _ in range(1500)]
    lexicon = {}
    for pos, (size, endings, _) in _CLASSES.items():
        roots = [stem(1) for _ in range(size)] if size < 20 else rng.sample(stems[:size], size)
        words = [(root.title() if pos == "NNP" else root) + rng.choice(endings) for root in roots]
        lexicon[pos] = words, list(accumulate(1 / (rank + 3) for rank in range(size)))
    return lexicon
