"""Features for picking the next word out of a bag.

A bag's distinct words fill its *slots* from 1 on; slot 0 is the sentence boundary.
"""

import math
from collections import Counter
from itertools import chain

import numpy as np

from sp2rl.arrays import (
    Array,
    Doubles,
    Floats,
    Ints,
    Longs,
    lengths_of,
    offsets,
    owners,
    slices_by_size,
)
from sp2rl.compiling import Record, jitable, kernel
from sp2rl.features.hashing import bucket, mix
from sp2rl.search.contract import FeatureList
from sp2rl.tasks.ordering.lexicon import Lexicon
from sp2rl.tasks.ordering.ngrams import BOUNDARY, NO_NODE, NGrams

EXAMPLE, LENGTH, LEFT, LAST, SECOND_LAST, THIRD_LAST, BIGRAM, TRIGRAM, COUNTS = range(9)
"""`LEFT` counts the words to go. The last words are slots, and `BIGRAM` and `TRIGRAM` their nodes
among the n-grams. From `COUNTS` on, a state has how many of each slot are left."""

ID, COARSE, FINE, COUNT, NGRAM_ID, N_COLUMNS = range(6)
"""The columns of a slot. A word that was learned after the n-grams has another id among them."""
_CHANCE, _LIFT, _LINK = range(3)
_BALANCING_ROUNDS = 8
_PAIRS_AT_ONCE = 1 << 20
N_DENSE, N_FIXED, N_ROUGH = 11, 48, 9
_FLOOR = 1e-6
_SCALE, _PAIR = 0.5, 0.3
"""The values of logarithms, and of the many features that pair a word with another in the bag."""


class Bags(Record):
    """Some bags of words, with the bigram statistics of each pair of words in a bag.

    Bag `e` has the rows of `slots` from `starts[e]` on, and uses version `versions[e]` of the
    `ngrams`. From `pair_starts[e]` on, `pairs` has a row for each ordered pair of its slots, with:

    - the *chance* of the second word after the first;
    - the *lift*: the log ratio of that chance to the second word's chance in general;
    - the *link*: that chance, rescaled so that each word of the bag has one word before it and one
      after it.
    """

    starts: Longs
    slots: Ints
    pair_starts: Longs
    pairs: Floats
    ngrams: NGrams
    versions: Longs
    n_buckets: int

    def size(self, example: int) -> int:
        return self.starts[example + 1] - self.starts[example]

    def get(self, state: Array, slot: int, column: int) -> int:
        return self.slots[self.starts[state[EXAMPLE]] + slot, column]

    def pair(self, state: Array, first: int, second: int, column: int) -> float:
        example = state[EXAMPLE]
        return self.pairs[self.pair_starts[example] + first * self.size(example) + second, column]

    def begin(self, example: int, state: Array) -> None:
        state[EXAMPLE], state[BIGRAM], state[TRIGRAM] = example, NO_NODE, NO_NODE
        for slot in range(1, self.size(example)):
            state[COUNTS + slot] = self.get(state, slot, COUNT)
            state[LENGTH] += state[COUNTS + slot]
        state[LEFT] = state[LENGTH]

    def take(self, state: Array, slot: int) -> None:
        word = self.get(state, slot, NGRAM_ID)
        state[TRIGRAM] = self.ngrams.child(state[BIGRAM], word)
        state[BIGRAM] = self.ngrams.child(1 + self.get(state, state[LAST], NGRAM_ID), word)
        state[THIRD_LAST], state[SECOND_LAST], state[LAST] = state[SECOND_LAST], state[LAST], slot
        state[COUNTS + slot] -= 1
        state[LEFT] -= 1

    def write(self, state: Array, slot: int, out: FeatureList) -> None:
        """Add the features of placing the word in `slot` next."""
        follower = self._write_prospects(state, slot, out)
        self._write_fluency(state, slot, follower, out)
        self._write_ngrams(state, slot, follower, out)

    def _add(self, out: FeatureList, template: int, one: int, other: int, value: float) -> None:
        key = mix((template << 32) + np.int64(one), other)
        out.add(N_DENSE + bucket(key, self.n_buckets), value)

    def _write_prospects(self, state: Array, slot: int, out: FeatureList) -> int:
        """Add features of the word and those still in the bag. Returns its likeliest follower."""
        follower, onward, rival, rivals, options = 0, 0.0, 0.0, _FLOOR, _FLOOR
        word, coarse = self.get(state, slot, ID), self.get(state, slot, COARSE)
        fine = self.get(state, slot, FINE)
        example, size = state[EXAMPLE], self.size(state[EXAMPLE])
        # Views and unsigned indices spare most of the arithmetic in this, the hottest loop.
        slots, pairs = self.slots[self.starts[example] :], self.pairs[self.pair_starts[example] :]
        for other in range(1, size):
            count = state[np.uint64(COUNTS + other)] - (other == slot)
            if count == 0:
                continue
            partner, link = slots[np.uint64(other)], pairs[np.uint64(slot * size + other), _LINK]
            back = pairs[np.uint64(other * size + slot)]
            if link > onward:
                follower, onward = other, link
            options += count * link
            rivals += count * back[_LINK]
            rival = max(rival, back[_LIFT])
            self._add(out, 0, coarse, partner[COARSE], _PAIR)
            self._add(out, 1, fine, partner[FINE], _PAIR)
            self._add(out, 2, word, partner[ID], _PAIR)
        link, copies = self.pair(state, state[LAST], slot, _LINK), state[COUNTS + slot]
        share = copies * link / (link + rivals)
        out.add(0, _SCALE * math.log(link + _FLOOR))
        out.add(1, _SCALE * math.log(share + _FLOOR))
        out.add(2, _SCALE * math.log(options + 0.01))
        out.add(3, _SCALE * rival)
        out.add(4, link)
        out.add(5, min(share, 1.0))
        self._add(out, 3, coarse, _level(math.log(share + _FLOOR)), 1.0)
        self._add(out, 4, coarse, _level(math.log(options + 0.01)), 1.0)
        self._add(out, 5, word, copies, 1.0)
        return follower

    def _write_fluency(self, state: Array, slot: int, follower: int, out: FeatureList) -> None:
        """Add what each longer context adds to the chance of the word, and of its follower."""
        ngrams, version, last = self.ngrams, self.versions[state[EXAMPLE]], state[LAST]
        word, coarse = self.get(state, slot, NGRAM_ID), self.get(state, slot, COARSE)
        two = self.pair(state, last, slot, _CHANCE)
        three = ngrams.chance(version, state[BIGRAM], word, two)
        four = ngrams.chance(version, state[TRIGRAM], word, three)
        context = ngrams.child(1 + self.get(state, last, NGRAM_ID), word)
        plain = self.pair(state, slot, follower, _CHANCE)
        onward = ngrams.log_ratio(version, context, self.get(state, follower, NGRAM_ID), plain)
        lift, longer = self.pair(state, last, slot, _LIFT), math.log(three / two)
        out.add(6, _SCALE * lift)
        out.add(7, _SCALE * longer)
        out.add(8, _SCALE * math.log(four / three))
        out.add(9, _SCALE * onward)
        out.add(10, _SCALE * self.pair(state, slot, follower, _LIFT))
        self._add(out, 6, coarse, _level(lift), 1.0)
        self._add(out, 7, _level(lift), _level(2 * longer), 1.0)

    def _write_ngrams(self, state: Array, slot: int, follower: int, out: FeatureList) -> None:
        """Add features that join the word, and each of its classes, with its neighbours and its place."""
        place, left = rough(state[LENGTH] - state[LEFT]), rough(state[LEFT])
        for column in range(COUNT):
            first = 16 * (column + 1)
            word, next_word = self.get(state, slot, column), self.get(state, follower, column)
            one, two = (
                self.get(state, state[LAST], column),
                self.get(state, state[SECOND_LAST], column),
            )
            three = self.get(state, state[THIRD_LAST], column)
            self._add(out, first, word, one, 1.0)
            self._add(out, first + 1, word, mix(one, two), 1.0)
            self._add(out, first + 2, word, two, 1.0)
            self._add(out, first + 3, word, place, 1.0)
            self._add(out, first + 4, word, left, 1.0)
            self._add(out, first + 5, word, mix(one, next_word), 1.0)
            self._add(out, first + 6, word, next_word, 1.0)
            if column != ID:
                self._add(out, first + 7, word, mix(mix(one, two), three), 1.0)
                self._add(out, first + 8, word, self.get(state, state[LAST], ID), 1.0)
                self._add(out, first + 9, self.get(state, slot, ID), one, 1.0)
                self._add(out, first + 10, word, mix(one, place), 1.0)


@jitable
def _level(value: float) -> int:
    return math.floor(value)


@jitable
def rough(count: int) -> int:
    """A count as one of `N_ROUGH` classes."""
    return count if count < 6 else 6 + (count > 7) + (count > 10)


def encode_bags(
    inputs: list[list[str]], lexicon: Lexicon, ngrams: NGrams, versions: Longs, n_buckets: int
) -> Bags:
    """`inputs` has the sorted words of each bag, and `versions` its version of the `ngrams`."""
    starts, slots = _slots(inputs, lexicon)
    sizes = np.diff(starts)
    pair_starts = offsets(sizes**2)
    pairs = np.empty((pair_starts[-1], 3), np.float32)
    made = Bags(starts, slots, pair_starts, pairs, ngrams, versions, n_buckets)
    scales = np.empty((2, sizes.max(initial=0)))
    for part in slices_by_size(sizes**2, _PAIRS_AT_ONCE):  # Ctrl-C gets through between them.
        rest = made._replace(starts=starts[part.start :], pair_starts=pair_starts[part.start :])
        _fill_pairs(rest._replace(versions=versions[part]), scales)
    return made


def _slots(inputs: list[list[str]], lexicon: Lexicon) -> tuple[Longs, Ints]:
    """The `starts` and the `slots` of `Bags`."""
    counted = list(map(Counter, inputs))
    sizes, words = lengths_of(counted), list(chain.from_iterable(counted))
    starts, ids = offsets(sizes + 1), lexicon.ids(words)
    rows = np.arange(len(words)) + owners(offsets(sizes)) + 1
    slots = np.full((starts[-1], N_COLUMNS), BOUNDARY, np.int32)
    slots[rows, NGRAM_ID] = ids
    slots[rows, ID] = lexicon.feature_ids(words, ids)
    slots[:, COUNT] = 1
    slots[rows, COUNT] = list(chain.from_iterable(map(Counter.values, counted)))
    slots[:, [COARSE, FINE]] = lexicon.classes_[slots[:, NGRAM_ID]]
    return starts, slots


@kernel
def _fill_pairs(bags: Bags, scales: Doubles) -> None:
    for example in range(len(bags.versions)):
        slots = bags.slots[bags.starts[example] : bags.starts[example + 1]]
        pairs = bags.pairs[bags.pair_starts[example] : bags.pair_starts[example + 1]]
        size, version = len(slots), bags.versions[example]
        for second in range(size):
            word = slots[second, NGRAM_ID]
            alone = bags.ngrams.unigram(version, word)
            for first in range(size):
                chance = bags.ngrams.chance(version, 1 + slots[first, NGRAM_ID], word, alone)
                pair = pairs[first * size + second]
                pair[_CHANCE], pair[_LIFT] = chance, math.log(chance / alone)
                pair[_LINK] = chance * (1 if first != second else _FLOOR)
        _balance(slots, pairs, scales)


@jitable
def _balance(slots: Ints, pairs: Floats, scales: Doubles) -> None:
    """Sinkhorn scaling: rescale the links until those to and from each word sum to 1."""
    size = len(slots)
    scales[:, :size] = 1
    for turn in range(2 * _BALANCING_ROUNDS):
        side = turn % 2
        for one in range(size):
            total = 0.0
            for other in range(size):
                link = pairs[other * size + one if side else one * size + other, _LINK]
                total += link * scales[1 - side, other] * slots[other, COUNT]
            scales[side, one] = 1 / total
    for first in range(size):
        for second in range(size):
            pairs[first * size + second, _LINK] *= scales[0, first] * scales[1, second]
