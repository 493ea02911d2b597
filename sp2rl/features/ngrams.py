"""An interpolated Kneser-Ney language model, stored as a trie, with a version for each fold."""

import math

import numpy as np

from sp2rl.arrays import Array, Floats, Ints, Longs, offsets, owners, within
from sp2rl.compiling import Record

BOUNDARY = 0
"""The word before and after each sentence."""
ROOT, NO_NODE = 0, -1
ORDER = 4
_DISCOUNT = 0.8
_OWN, _BACKOFF = range(2)


class NGrams(Record):
    """Node `1 + w` is word `w`. A node's children run from `starts[node]` on, sorted by `words`.

    `shares` (nodes, versions, 2) has an n-gram's discounted chance, and the share that it leaves to
    shorter contexts when it is a context itself.
    """

    starts: Longs
    words: Ints
    shares: Floats

    def child(self, node: int, word: int) -> int:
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


def is_trie(ngrams: NGrams, n_words: int) -> bool:
    """Whether every word has a node, and every node its children and one version of its shares."""
    size = len(ngrams.words)
    shapes = ngrams.starts.shape, ngrams.words.shape, ngrams.shares.shape
    return (
        shapes == ((size + 1,), (size,), (size, 1, 2))
        and n_words < size
        and within(ngrams.starts, 1, size + 1)
        and bool((np.diff(ngrams.starts) >= 0).all())
    )


def with_boundaries(starts: Longs, words: Ints) -> tuple[Longs, Ints]:
    """The sentences with `BOUNDARY` at both ends."""
    padded = offsets(np.diff(starts) + 2)
    text = np.full(padded[-1], BOUNDARY, np.int32)
    text[np.arange(len(words)) + 2 * owners(starts) + 1] = words
    return padded, text


def count_ngrams(starts: Longs, words: Ints, n_words: int, kept: Array) -> NGrams:
    """A version for each row of `kept` (versions, sentences), which says what that version counts."""
    starts, text = with_boundaries(starts, words)
    sentences = owners(starts)
    depth = np.arange(len(text)) - starts[sentences]
    # `ending[k][i]` is the node of the k + 1 words that end at place i.
    ending = [text.astype(np.int64) + 1]
    parents, labels = [np.zeros(n_words, np.int64)], [np.arange(n_words)]
    size = 1 + n_words
    for length in range(1, ORDER):
        places = np.flatnonzero(depth >= length)
        keys, nodes = np.unique(
            ending[-1][places - 1] * n_words + text[places], return_inverse=True
        )
        ending.append(np.full(len(text), NO_NODE))
        ending[-1][places] = size + nodes
        parents.append(keys // n_words)
        labels.append(keys % n_words)
        size += len(keys)
    parent = np.concatenate(parents)
    shares = [_shares(ending, parent, depth, row[sentences] & (depth > 0)) for row in kept]
    return NGrams(
        starts=1 + offsets(np.bincount(parent, minlength=size)),
        words=np.concatenate([[BOUNDARY], *labels]).astype(np.int32),
        shares=np.stack(shares, axis=1),
    )


def _shares(ending: list[Longs], parent: Longs, depth: Longs, counted: Array) -> Floats:
    """An n-gram counts its distinct left neighbours; one that can have none, its occurrences."""
    size = len(parent) + 1
    counts = np.zeros(size)
    for length, nodes in enumerate(ending):
        extended = counted & (depth > length) & (length + 1 < ORDER)
        counts += np.bincount(nodes[counted & (depth >= length) & ~extended], minlength=size)
        if length + 1 < ORDER:
            shorter = np.zeros(size, np.int64)
            shorter[ending[length + 1][extended]] = nodes[extended]
            counts += np.bincount(shorter, minlength=size)
    counts = counts[1:]
    totals = np.bincount(parent, counts, minlength=size)
    shares = np.zeros((size, 2), np.float32)
    shares[1:, _OWN] = np.maximum(counts - _DISCOUNT, 0) / np.maximum(totals[parent], 1)
    freed = _DISCOUNT * np.bincount(parent, counts > 0, minlength=size)
    shares[:, _BACKOFF] = np.where(totals > 0, freed / np.maximum(totals, 1), 1)
    return shares
