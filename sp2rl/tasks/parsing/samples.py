"""A synthetic treebank in the invented language of `sentences`, from a seeded grammar.

Each head favours a few dependents, so words tell where a prepositional phrase attaches, and in
which order a bag of them stood. Tags are noisy, and all trees are projective.
"""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

from sp2rl.errors import check_choice
from sp2rl.tasks.common.sentences import invented_sentences

SPLIT_SIZES = {"train": 1000, "dev": 200, "test": 300}

_Slot = tuple[str, str, float]
"""A dependent's label, its tag, and the chance that it is there."""

# The dependents that a noun and a verb may have: those on the left, then those on the right.
_NOUN: tuple[list[_Slot], list[_Slot]] = (
    [("det", "DT", 0.6), ("amod", "JJ", 0.3), ("compound", "NN", 0.15)],
    [("nmod", "NN", 0.25), ("conj", "NN", 0.07)],
)
_VERB: tuple[list[_Slot], list[_Slot]] = (
    [("nsubj", "NN", 0.95), ("aux", "MD", 0.3), ("advmod", "RB", 0.15)],
    [("obj", "NN", 0.7), ("obl", "NN", 0.45), ("advcl", "VB", 0.12), ("conj", "VB", 0.12)],
)
_MARKERS = {
    "nmod": ("case", "IN"),
    "obl": ("case", "IN"),
    "advcl": ("mark", "IN"),
    "conj": ("cc", "CC"),
}
"""For a phrase's label, the label and the tag of the function word that opens it."""
_MOST_WORDS, _FAVOURITES, _LOYALTY, _TAG_NOISE, _MOST_DEPTH = 80, 2, 0.85, 0.04, 3


@dataclass(eq=False)
class _Word:
    text: str
    tag: str
    label: str
    head: "_Word | None"


def parsed(split: str) -> tuple[list[Any], list[Any]]:
    """Tokens (word, noisy POS) with (head, label)."""
    check_choice("split", split, SPLIT_SIZES)
    rng, X, Y = random.Random(f"treebank {split}"), [], []
    for _ in range(SPLIT_SIZES[split]):
        root = _Word(rng.choice(_words()["VB"]), "VB", "root", None)
        words = [*_phrase(root, rng, 0), _Word(".", ".", "punct", root)]
        X.append([(word.text, _noisy(word.tag, rng)) for word in words])
        Y.append([(words.index(word.head) + 1 if word.head else 0, word.label) for word in words])
    return X, Y


def _phrase(head: _Word, rng: random.Random, depth: int) -> Iterator[_Word]:
    """A word and all that depends on it, in the order of the sentence."""
    if head.label in _MARKERS:
        label, tag = _MARKERS[head.label]
        chooser = head.head or head
        yield _Word(_pick(chooser.text, label, tag, rng), tag, label, head)
    bare = head.tag not in ("NN", "VB") or head.label == "compound"
    left, right = ([], []) if bare else _NOUN if head.tag == "NN" else _VERB
    yield from _dependents(head, left, rng, depth)
    yield head
    yield from _dependents(head, right if depth < _MOST_DEPTH else [], rng, depth)


def _dependents(head: _Word, slots: list[_Slot], rng: random.Random, depth: int) -> Iterator[_Word]:
    for label, tag, chance in slots:
        if rng.random() < chance:
            word = _Word(_pick(head.text, label, tag, rng), tag, label, head)
            yield from _phrase(word, rng, depth + 1)


def _pick(head: str, label: str, tag: str, rng: random.Random) -> str:
    """A word for a dependent: most often one that its head favours for this label."""
    if rng.random() < _LOYALTY:
        return _favourite(head, label, tag, rng.randrange(_FAVOURITES))
    return rng.choice(_words()[tag])


@cache
def _favourite(head: str, label: str, tag: str, rank: int) -> str:
    return random.Random(f"{head} {label} {rank}").choice(_words()[tag])


def _noisy(tag: str, rng: random.Random) -> str:
    return rng.choice(("NN", "VB", "JJ")) if rng.random() < _TAG_NOISE else tag


@cache
def _words() -> dict[str, list[str]]:
    """The commonest words of each tag."""
    words: dict[str, list[str]] = {}
    pairs = ((token.word, token.pos) for token in chain.from_iterable(invented_sentences("dev")))
    for (word, tag), _ in Counter(pairs).most_common():
        words.setdefault(tag, []).append(word)
    return {tag: found[:_MOST_WORDS] for tag, found in words.items()}
