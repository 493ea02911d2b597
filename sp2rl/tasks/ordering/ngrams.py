"""An interpolated Kneser-Ney language model, stored as a trie, with a version for each fold."""

import math
from functools import cached_property
from typing import Annotated

import numpy as np

from sp2rl.arrays import Array, Doubles, Flags, Floats, Ints, Longs, offsets, owners
from sp2rl.compiling import Record
from sp2rl.constraints import Offsets, Shape

BOUNDARY = 0
"""The word before and after each sentence."""
ROOT, NO_NODE = 0, -1
ORDER = 4
_DISCOUNT = 0.8
_OWN, _BACKOFF = range(2)


class NGrams(Record):
    """A trie with a node for each n-gram. Node 0 is the root, and node `1 + w` is the word `w`.

    The children of a node are the nodes from `starts[node]` to `starts[node + 1]`, sorted by their
    last word, which is in `words`. `shares` (nodes, versions, 2) has the n-gram's discounted
    probability, and its back-off weight as a context.
    """

    starts: Annotated[Longs, Shape("words + 1"), Offsets("words", first=1)]
    words: Annotated[Ints, Shape(None)]
    shares: Annotated[Floats, Shape("words", 1, 2)]

    def child(self, node: int, word: int) -> int:
        """The node of the n-gram that is `node` followed by `word`, or `NO_NODE`. A binary search."""
        if node == NO_NODE:
            return NO_NODE
        low, size = self.starts[node], self.starts[node + 1] - self.starts[node]
        while size > 1:
            half = size >> 1
            low += half if self.words[low + half] <= word else 0
            size -= half
        return low if size == 1 and self.words[low] == word else NO_NODE

    def unigram(self, version: int, word: int) -> float:
        return self.chance(version, ROOT, word, 1 / (self.starts[1] - 1))

    def chance(self, version: int, context: int, word: int, shorter: float) -> float:
        """The chance of a word after a context, given its chance after the next shorter one."""
        if context == NO_NODE:
            return shorter
        node = self.child(context, word)
        own = 0.0 if node == NO_NODE else self.shares[node, version, _OWN]
        return own + self.shares[context, version, _BACKOFF] * shorter

    def log_ratio(self, version: int, context: int, word: int, shorter: float) -> float:
        return math.log(self.chance(version, context, word, shorter) / shorter)


def with_boundaries(starts: Longs, words: Ints) -> tuple[Longs, Ints]:
    """The sentences with `BOUNDARY` at both ends."""
    padded = offsets(np.diff(starts) + 2)
    text = np.full(padded[-1], BOUNDARY, np.int32)
    text[np.arange(len(words)) + 2 * owners(starts) + 1] = words
    return padded, text


def count_ngrams(starts: Longs, words: Ints, n_words: int) -> NGrams:
    """The model of these sentences, in one version."""
    text, depth = _with_depths(starts, words)
    ending = text.astype(np.int64) + 1
    parents, labels = [np.zeros(n_words, np.int64)], [np.arange(n_words)]
    size = 1 + n_words
    for length in range(1, ORDER):
        places = np.flatnonzero(depth >= length)
        keys, nodes = np.unique(ending[places - 1] * n_words + text[places], return_inverse=True)
        ending[places] = size + nodes
        parents.append(keys // n_words)
        labels.append(keys % n_words)
        size += len(keys)
    ngrams = NGrams(
        starts=1 + offsets(np.bincount(np.concatenate(parents), minlength=size)),
        words=np.concatenate([[BOUNDARY], *labels]).astype(np.int32),
        shares=np.empty((size, 1, 2), np.float32),
    )
    ngrams.shares[:, 0] = _Trie(ngrams).shares(np.bincount(ending[depth > 0], minlength=size))
    return ngrams


def without_sentences(ngrams: NGrams, starts: Longs, words: Ints, left_out: Flags) -> NGrams:
    """The model with a version for each row of `left_out` (versions, sentences).

    Each version is as if the sentences that its row flags had never been counted.
    """
    trie = _Trie(ngrams)
    (nodes, sentences), occurrences = trie.longest(starts, words), trie.occurrences()
    versions = [
        trie.shares(occurrences - np.bincount(nodes[row[sentences]], minlength=len(occurrences)))
        for row in left_out
    ]
    return ngrams._replace(shares=np.stack(versions, axis=1))


def has_all_ngrams(ngrams: NGrams, starts: Longs, words: Ints) -> Flags:
    """For each sentence, whether the model has all its n-grams, as it does for those it counted."""
    nodes, sentences = _Trie(ngrams).longest(starts, words)
    return np.bincount(sentences[nodes == ROOT], minlength=len(starts) - 1) == 0


def _with_depths(starts: Longs, words: Ints) -> tuple[Ints, Longs]:
    """The text with boundaries, and how far each of its places is into its sentence."""
    starts, text = with_boundaries(starts, words)
    return text, np.arange(len(text)) - starts[owners(starts)]


class _Trie:
    """Whole-array operations on a model. In these, `ROOT` stands for an n-gram that it lacks."""

    def __init__(self, ngrams: NGrams) -> None:
        self.ngrams, self.size = ngrams, len(ngrams.words)
        self.parents = np.append(ROOT, owners(ngrams.starts - 1))
        self.keys = self.parents * self.size + ngrams.words
        bounds = [1]
        for _ in range(ORDER):
            bounds.append(int(ngrams.starts[bounds[-1]]))
        self.levels = list(map(slice, bounds, bounds[1:]))
        """The nodes of the n-grams of each length."""

    def children(self, nodes: Longs, words: Ints) -> Longs:
        keys = nodes * self.size + words
        places = np.minimum(np.searchsorted(self.keys[1:], keys) + 1, self.size - 1)
        return np.where(self.keys[places] == keys, places, ROOT)

    @cached_property
    def suffixes(self) -> Longs:
        """For each n-gram, the one without its first word."""
        found = np.zeros(self.size, np.int64)
        for level in self.levels[1:]:
            found[level] = self.children(found[self.parents[level]], self.ngrams.words[level])
        return found

    def longest(self, starts: Longs, words: Ints) -> tuple[Longs, Longs]:
        """The longest n-gram that ends at each word and each sentence end, and its sentence."""
        text, depth = _with_depths(starts, words)
        ending = text.astype(np.int64) + 1
        for length in range(1, ORDER):
            places = np.flatnonzero(depth >= length)
            contexts = ending[places - 1]
            ending[places] = np.where(contexts == ROOT, ROOT, self.children(contexts, text[places]))
        return ending[depth > 0], owners(starts + np.arange(len(starts)))

    def occurrences(self) -> Doubles:
        """How often each n-gram was the longest at its place: the inverse of `shares`."""
        own, backoff = self.ngrams.shares[:, 0].astype(np.float64).T
        totals = _DISCOUNT * np.bincount(self.parents, own > 0, self.size) / backoff
        counts = np.rint(own * totals[self.parents] + _DISCOUNT) * (own > 0)
        counts[self.suffixes] = 0
        return counts

    def shares(self, occurrences: Array) -> Floats:
        """The `NGrams.shares` of one version, from how often each n-gram was the longest at its place.

        As Kneser-Ney smoothing does, a shorter n-gram counts the distinct words that came before it.
        """
        counts = np.maximum(occurrences, 0.0)
        for level in self.levels[:0:-1]:
            counts += np.bincount(self.suffixes[level], counts[level] > 0, self.size)
        counts[ROOT] = 0
        totals = np.bincount(self.parents, counts, self.size)
        freed = _DISCOUNT * np.bincount(self.parents, counts > 0, self.size)
        own = np.maximum(counts - _DISCOUNT, 0) / np.maximum(totals[self.parents], 1)
        backoff = np.where(totals > 0, freed / np.maximum(totals, 1), 1)
        return np.column_stack([own, backoff]).astype(np.float32)
