"""What training sentences tell about words: their ids, classes and n-grams."""

import copy
from collections import Counter
from dataclasses import field
from functools import partial
from itertools import chain
from typing import Annotated, Self
from unicodedata import normalize

import numpy as np

from sp2rl.arrays import Flags, Ints, Longs, lengths_of, offsets
from sp2rl.component import Component
from sp2rl.constraints import AtLeast, Has, Indices, Offsets, Shape
from sp2rl.features.hashing import hash_strings
from sp2rl.features.vocabulary import intern
from sp2rl.tasks.ordering.ngrams import (
    NGrams,
    count_ngrams,
    has_all_ngrams,
    with_boundaries,
    without_sentences,
)
from sp2rl.tasks.ordering.word_classes import word_classes

_FEWEST_USES, _FEWEST_ENDING_USES = 3, 20
_CLASS_COUNTS = (24, 128)
_FOLDS = 7
_UNKNOWN = 1
_composed = partial(normalize, "NFC")
"""Both ways to encode `é` are one."""

_BagHashes = Annotated[Longs, Shape(None)]
_Starts = Annotated[Longs, Shape("text_[0] + 1"), Offsets("text_[2]")]
_Ids = Annotated[Ints, Shape(None), Indices("classes_", first=_UNKNOWN)]


class Lexicon(Component):
    """The ids, the classes and the n-gram model of the words in the training sentences.

    A rare word shares an id with the others of its ending, so an unseen word finds a trained id.

    Attributes
    ----------
    words_, endings_ : dict
        The id of each common word, and of each common ending of rare words.
    classes_ : ndarray of shape (ids, 2)
        A coarse and a fine class for each id.
    ngrams_ : NGrams
        The language model over those ids.
    later_words_ : dict
        The feature ids of the words that were learned after the n-grams, by `extended`.
    text_ : tuple or None
        The training sentences: a hash of each one's bag, where each starts, and the ids of their
        words. A model from a file of format 1 has None.
    """

    words_: Annotated[dict[str, int], Indices("classes_", first=_UNKNOWN)] = field(init=False)
    endings_: Annotated[dict[str, int], Indices("classes_", first=_UNKNOWN)] = field(init=False)
    classes_: Annotated[Ints, Shape(AtLeast(_UNKNOWN + 1), len(_CLASS_COUNTS))] = field(init=False)
    ngrams_: Annotated[NGrams, Has(words=Shape(AtLeast("classes_ + 1")))] = field(init=False)
    later_words_: Annotated[
        dict[str, int], Indices("classes_ + later_words_", first="classes_")
    ] = field(init=False)
    text_: tuple[_BagHashes, _Starts, _Ids] | None = field(init=False)

    def fit(self, sentences: list[list[str]]) -> Self:
        counts = _counted(sentences)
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
        starts, ids = self._flat(sentences)
        text = with_boundaries(starts, ids)[1]
        self.classes_ = np.column_stack([word_classes(text, size, n) for n in _CLASS_COUNTS])
        self.ngrams_, self.later_words_ = count_ngrams(starts, ids, size), {}
        self.text_ = _bag_hashes(sentences), starts, ids
        return self

    def extended(self, sentences: list[list[str]]) -> Self:
        """A copy in which the new common words of these sentences have feature ids of their own."""
        known = self.words_.keys() | self.later_words_.keys()
        common = (word for word, count in _counted(sentences).items() if count >= _FEWEST_USES)
        new = sorted(word for word in common if word not in known and word.lower() not in known)
        first, grown = len(self.classes_) + len(self.later_words_), copy.copy(self)
        grown.later_words_ = self.later_words_ | {word: n for n, word in enumerate(new, first)}
        return grown

    def held_out(self, sentences: list[list[str]]) -> tuple[NGrams, Longs]:
        """Several versions of the n-grams, and for each sentence the version to order it with.

        The n-grams of a training sentence would give its order away. So training sentences are divided
        into folds, and each gets a version that leaves its fold out. Any other gets the whole model.
        """
        bags = _bag_hashes(sentences)
        counted_bags, starts, ids = self.text_ or (bags, *self._flat(sentences))
        # Without the text, the n-grams tell which of these very sentences were counted.
        counted: Flags = (
            np.ones(len(counted_bags), np.bool_)
            if self.text_
            else has_all_ngrams(self.ngrams_, starts, ids)
        )
        folds = np.where(np.isin(bags, counted_bags[counted]), bags % _FOLDS, _FOLDS)
        needed, versions = np.unique(folds, return_inverse=True)
        if (needed == _FOLDS).all():
            return self.ngrams_, versions
        left_out = counted & (counted_bags % _FOLDS == needed[:, None])
        return without_sentences(self.ngrams_, starts, ids, left_out), versions

    def ids(self, words: list[str]) -> Ints:
        """The id of each word in `classes_` and `ngrams_`."""
        distinct, codes = intern(words, len(words))
        return np.array(list(map(self._id, distinct)), np.int32)[codes]

    def feature_ids(self, words: list[str], ids: Ints) -> Ints:
        """The words' `ids`, except that a word of `later_words_` gets its own id from there."""
        if not self.later_words_:
            return ids
        later = self.later_words_
        own = [later.get(word) or later.get(word.lower(), 0) for word in map(_composed, words)]
        return np.where(own, own, ids).astype(np.int32)

    def _flat(self, sentences: list[list[str]]) -> tuple[Longs, Ints]:
        return offsets(lengths_of(sentences)), self.ids(list(chain.from_iterable(sentences)))

    def _id(self, word: str) -> int:
        if word not in self.words_:
            word = _composed(word)
        known = self.words_.get(word) or self.words_.get(word.lower())
        return known or next(filter(None, map(self.endings_.get, _endings(word))), _UNKNOWN)


def _counted(sentences: list[list[str]]) -> Counter[str]:
    return Counter(map(_composed, chain.from_iterable(sentences)))


def _bag_hashes(sentences: list[list[str]]) -> Longs:
    return hash_strings([" ".join(sorted(map(_composed, words))) for words in sentences])


def _endings(word: str) -> list[str]:
    """A word's last 3, 2, 1 and 0 characters, each marked as capitalised, numeric or neither."""
    kind = "A" if word[:1].isupper() else "0" if word[:1].isdigit() else "a"
    return [kind + word[len(word) - length :] for length in (3, 2, 1, 0) if length <= len(word)]
