"""What training sentences tell about words: their ids, classes and n-grams."""

from collections import Counter
from dataclasses import field
from functools import partial
from itertools import chain
from unicodedata import normalize

import numpy as np

from sp2rl.arrays import Array, Ints, lengths_of, offsets, within
from sp2rl.component import Component
from sp2rl.features.classes import word_classes
from sp2rl.features.ngrams import NGrams, count_ngrams, is_trie, with_boundaries
from sp2rl.features.vocabulary import intern

_FEWEST_USES, _FEWEST_ENDING_USES = 3, 20
_CLASS_COUNTS = (24, 128)
_UNKNOWN = 1
_composed = partial(normalize, "NFC")
"""Both ways to encode `é` are one."""


class Lexicon(Component):
    """A rare word shares an id with others of its ending, so an unseen word finds a trained one.

    `classes_` (ids, 2) has a coarse and a fine class for each id.
    """

    words_: dict[str, int] = field(init=False)
    endings_: dict[str, int] = field(init=False)
    classes_: Ints = field(init=False)
    ngrams_: NGrams = field(init=False)

    def fit(self, sentences: list[list[str]], kept: Array) -> NGrams:
        """Returns n-grams with a version for each row of `kept` (versions, sentences)."""
        counts = Counter(map(_composed, chain.from_iterable(sentences)))
        common = sorted(word for word, count in counts.items() if count >= _FEWEST_USES)
        endings = Counter(
            ending
            for word, count in counts.items()
            if count < _FEWEST_USES
            for ending in _endings(word)
        )
        shared = sorted(ending for ending, count in endings.items() if count >= _FEWEST_ENDING_USES)
        self.words_ = {word: place for place, word in enumerate(common, _UNKNOWN + 1)}
        self.endings_ = {end: place for place, end in enumerate(shared, _UNKNOWN + 1 + len(common))}
        size = _UNKNOWN + 1 + len(common) + len(shared)
        starts, ids = offsets(lengths_of(sentences)), self.ids(list(chain.from_iterable(sentences)))
        text = with_boundaries(starts, ids)[1]
        self.classes_ = np.column_stack([word_classes(text, size, n) for n in _CLASS_COUNTS])
        ngrams = count_ngrams(starts, ids, size, np.vstack([kept, np.ones(len(sentences), bool)]))
        self.ngrams_ = ngrams._replace(shares=ngrams.shares[:, -1:].copy())
        return ngrams

    def is_consistent(self) -> bool:
        size = len(self.classes_)
        return (
            self.classes_.shape == (size, len(_CLASS_COUNTS))
            and within([_UNKNOWN, *self.words_.values(), *self.endings_.values()], _UNKNOWN, size)
            and is_trie(self.ngrams_, size)
        )

    def ids(self, words: list[str]) -> Ints:
        distinct, codes = intern(words, len(words))
        return np.array(list(map(self._id, distinct)), np.int32)[codes]

    def _id(self, word: str) -> int:
        if word not in self.words_:
            word = _composed(word)
        known = self.words_.get(word) or self.words_.get(word.lower())
        return known or next(filter(None, map(self.endings_.get, _endings(word))), _UNKNOWN)


def _endings(word: str) -> list[str]:
    """Longest first, each marked with the kind of the word's first character."""
    kind = "A" if word[:1].isupper() else "0" if word[:1].isdigit() else "a"
    return [kind + word[len(word) - length :] for length in (3, 2, 1, 0) if length <= len(word)]
