"""Features for rewriting a symbol: what surrounds it, and what has been written."""

import numpy as np

from sp2rl.arrays import Array, Ints, Longs, offsets, owners
from sp2rl.compiling import Record, jitable
from sp2rl.features.hashing import bucket, mix
from sp2rl.search.contract import FeatureList
from sp2rl.tasks.transduction.rewrites import RewriteTable

EXAMPLE, POSITION, RUNS, TOKENS, VOWEL_RUNS, STATE_SIZE = range(6)
"""From `RUNS` on, a field packs the last three of its kind, the latest lowest."""

_BITS = 20
_MOST_CLASSED = 200
_ODD = np.uint64(0x9E3779B97F4A7C15)

# The first columns of `Contexts.keys`, which the features of what was written are joined with.
_NOTHING, _SHAPE, _SYMBOL, _WITH_NEXT, _WITH_LAST, _WITH_BOTH, _WITH_SHAPE, _WITH_TWO = range(8)
_HISTORIES = np.array(
    [
        # A field of the state, how many of its items, and a context.
        *[(TOKENS, count, _NOTHING) for count in (1, 2, 3)],
        *[(TOKENS, count, _SYMBOL) for count in (1, 2, 3)],
        *[(RUNS, count, _SYMBOL) for count in (1, 2, 3)],
        *[
            (RUNS, 1, context)
            for context in (_SHAPE, _WITH_NEXT, _WITH_LAST, _WITH_BOTH, _WITH_TWO)
        ],
        *[(RUNS, 2, context) for context in (_WITH_NEXT, _WITH_LAST, _WITH_BOTH)],
        *[(VOWEL_RUNS, 1, context) for context in (_SYMBOL, _WITH_NEXT, _WITH_SHAPE)],
        (VOWEL_RUNS, 2, _SYMBOL),
    ]
)


class Contexts(Record):
    """The features of rewriting a symbol, hashed into `n_buckets` ids.

    `keys` (positions, contexts) has hashes of the input around each position, and `vowels` flags the
    positions that hold vowels. Each row of `histories` joins a context with what was last written.
    """

    keys: Ints
    vowels: Ints
    histories: Longs
    n_buckets: int

    def n_features(self) -> int:
        return self.keys.shape[1] + len(self.histories)

    def write(self, state: Array, choice: int, run: int, out: FeatureList) -> None:
        """Add the features of a choice that writes `run`. Ids are below `n_buckets` plus the choices."""
        keys = self.keys[state[POSITION]]
        for context in range(len(keys)):
            out.add(self._id(keys[context], context, choice, run), 1.0)
        for row in range(len(self.histories)):
            field, count, context = self.histories[row]
            written = state[field] & ((1 << _BITS * count) - 1)
            out.add(self._id(mix(mix(row, keys[context]), written), context, choice, run), 1.0)

    def _id(self, key: int, context: int, choice: int, run: int) -> int:
        """The id of a feature under a choice.

        If the context holds the symbol, the ids of its choices are adjacent, to share a cache line.
        """
        if context < _SYMBOL:
            return bucket(mix(key, run), self.n_buckets)
        return bucket(key, self.n_buckets) + choice

    def remember(self, state: Array, table: RewriteTable, run: int) -> None:
        """Record in the state that `run` was written at its position."""
        state[RUNS] = self._pushed(state[RUNS], run)
        for place in range(table.run_starts[run], table.run_starts[run + 1]):
            state[TOKENS] = self._pushed(state[TOKENS], table.tokens[place])
        if self.vowels[state[POSITION]] and table.run_starts[run] < table.run_starts[run + 1]:
            state[VOWEL_RUNS] = self._pushed(state[VOWEL_RUNS], run) & ((1 << 2 * _BITS) - 1)

    def _pushed(self, packed: int, item: int) -> int:
        return (packed & ((1 << 2 * _BITS) - 1)) << _BITS | (item + 2) & ((1 << _BITS) - 1)


@jitable
def remembered(state: Array, field: int, back: int) -> int:
    """What a field held `back` entries before its latest: a run or a token plus 2, or 0 for none."""
    return state[field] >> _BITS * back & ((1 << _BITS) - 1)


def find_vowels(starts: Longs, symbols: Ints, n_symbols: int) -> Ints:
    """1 for each symbol of the smaller of two groups that tend to alternate: roughly, the vowels.

    The groups are the signs of the last eigenvector of the normalised counts of neighbours.
    """
    common = np.argsort(-np.bincount(symbols, minlength=n_symbols), kind="stable")[:_MOST_CLASSED]
    ranks = np.full(n_symbols, len(common))
    ranks[common] = np.arange(len(common))
    sequences = owners(starts)
    inside = sequences[1:] == sequences[:-1]
    counts = np.zeros((len(common) + 1,) * 2)
    np.add.at(counts, (ranks[symbols[:-1][inside]], ranks[symbols[1:][inside]]), 1)
    counts = (counts + counts.T)[:-1, :-1]
    np.fill_diagonal(counts, 0)
    scale = (counts.sum(axis=1) + counts.sum() / 1000 + 1) ** -0.5
    vector = np.linalg.eigh(counts * scale * scale[:, None])[1][:, 0]
    side = vector > 1e-9 if vector[0] > 0 else vector < -1e-9
    vowels = np.zeros(n_symbols, np.int32)
    vowels[common] = side if _is_narrow(side, scale**-2) else ~side
    return vowels


def _is_narrow(side: Array, weights: Array) -> bool:
    """Whether a group has fewer symbols in common use than the rest."""
    spread = [
        weights[group].sum() ** 2 / max((weights[group] ** 2).sum(), 1) for group in (side, ~side)
    ]
    return bool(spread[0] <= spread[1])


def contexts(table: RewriteTable, vowels: Ints, n_buckets: int, features: Array | None) -> Contexts:
    """Hash the contexts of each position. `features` are the `feature_hashes` of framed inputs."""
    around = _Surroundings(table, vowels[table.symbols], features is not None)
    columns = around.columns()
    seeds = list(range(1, len(columns) + 1))
    if features is not None:
        bundles, *tags = features[owners(table.starts)].T
        columns[_NOTHING], columns[_SHAPE] = around.shared_by_symbols(bundles)
        columns += [[bundles, *parts] for parts in around.for_all_features()]
        seeds = list(range(1, len(columns) + 1))
        for seed, parts in enumerate(around.for_each_feature(), len(seeds) + 1):
            columns += [[tag, *parts] for tag in tags]
            seeds += [seed] * len(tags)  # A feature means the same wherever it is in the list.
    keys = np.empty((len(table.symbols), len(columns)), np.int32)
    for column, (seed, parts) in enumerate(zip(seeds, columns, strict=True)):
        key = np.full(len(keys), seed, np.uint64)
        for part in parts:
            key = (key * _ODD + part) * _ODD
            key ^= key >> np.uint64(32)
        keys[:, column] = key
    return Contexts(keys, around.vowels, _HISTORIES, n_buckets)


class _Surroundings:
    """Builds the parts of contexts, such as the symbol two places on.

    A part is an array with a value for each position, which is 0 past the ends of its sequence.
    """

    def __init__(self, table: RewriteTable, vowels: Ints, framed: bool) -> None:
        self.symbols, self.vowels = table.symbols, vowels
        sequences = owners(table.starts)
        self.here = np.arange(len(sequences))
        self.first, self.end = table.starts[sequences], table.starts[sequences + 1]
        if framed:  # To their neighbours all frames look alike, as the end of a sequence does.
            inner = (self.first < self.here) & (self.here < self.end - 1)
            self.symbols = np.where(inner, self.symbols, -1)
        self.near = {offset: self.at(self.symbols, self.here + offset) for offset in range(-5, 7)}
        self.near[0] = self.at(table.symbols, self.here)
        self.kinds = {offset: self.at(vowels, self.here + offset) for offset in range(-2, 5)}

    def at(self, values: Array, places: Array) -> Array:
        inside = (self.first <= places) & (places < self.end)
        return np.where(inside, values.take(places, mode="clip") + 1, 0).astype(np.uint64)

    def span(self, left: int, right: int) -> list[Array]:
        return [self.near[offset] for offset in range(-left, right + 1)]

    def shape(self, left: int, right: int) -> list[Array]:
        """Which symbols of a span are vowels."""
        return [self.kinds[offset] for offset in range(-left, right + 1)]

    def columns(self) -> list[list[Array]]:
        """The parts of each context. From `_SYMBOL` on, all hold the symbol itself."""
        span, shape, near, own = self.span, self.shape, self.near, self.span(0, 0)
        columns = [[], shape(1, 3), own, span(0, 1), span(1, 0), span(1, 1)]
        columns += [own + shape(1, 3), span(0, 2)]
        widths = [(left, right) for left in range(6) for right in range(7) if left + right <= 6]
        columns += [span(left, right) for left, right in widths if left > 1 or left + right > 2]
        columns += [[*own, near[offset]] for offset in (-3, -2, 2, 3, 4)]
        columns += [[*own, near[offset], near[offset + 1]] for offset in (-3, 2, 3)]
        columns += [own + shape(0, right) for right in range(1, 5)]
        columns += [own + shape(2, 0), own + shape(2, 2)]
        columns += [span(0, 1) + shape(0, 3), span(1, 0) + shape(2, 2), span(0, 2) + shape(0, 4)]
        columns += [span(0, 1) + shape(1, 2), span(1, 1) + shape(2, 3)]
        return columns + self._by_syllable()

    def shared_by_symbols(self, bundles: Array) -> tuple[list[Array], list[Array]]:
        """For framed inputs, the two contexts that do not tell the symbol."""
        depth = np.minimum(self.here - self.first, 5).astype(np.uint64)
        letters = [self.at(self.symbols, self.here + offset) for offset in range(4)]
        return [bundles, depth], letters

    def for_all_features(self) -> list[list[Array]]:
        """The contexts that are joined with an input's features as a whole."""
        widths = (0, 0), (1, 0), (2, 0), (3, 0), (4, 0), (0, 1), (0, 2), (1, 1), (2, 1), (3, 1)
        return [*(self.span(*width) for width in widths), *self._by_syllable()[:1]]

    def for_each_feature(self) -> list[list[Array]]:
        return [self.span(0, 0), self.span(1, 1), self.span(3, 0)]

    def _by_syllable(self) -> list[list[Array]]:
        """Contexts that count and name the syllables around a symbol, where a syllable is a run of vowels.

        Stress and vowel harmony reach further than any window.
        """
        span, shape, own = self.span, self.shape, self.span(0, 0)
        begins = (self.vowels == 1) & (self.kinds[-1] != 2)
        counts = offsets(begins)
        passed = counts[self.here + 1]
        before = np.minimum(passed - counts[self.first], 4).astype(np.uint64)
        after = np.minimum(counts[self.end] - passed, 4).astype(np.uint64)
        nuclei = np.append(np.flatnonzero(begins), [-9, -9])
        following = [self.at(self.symbols, nuclei[passed] + k) for k in range(2)]
        preceding = [self.at(self.symbols, nuclei[passed - 1 - begins])]
        ending = [self.at(self.symbols, self.end - 1 - k) for k in range(4)]
        opening = [self.at(self.symbols, self.first + k) for k in range(3)]
        return [
            [*own, before, after],
            [*span(0, 1), after],
            [*span(0, 2), after],
            [*span(1, 0), before],
            [*span(1, 1), before],
            [*own, *shape(0, 3), before, after],
            [*own, *shape(0, 3), following[0]],
            [*span(0, 1), following[0]],
            [*own, *following, after],
            [*own, *preceding, before],
            [*own, *ending[:2], after],
            [*own, *ending[:3], after],
            [*own, *ending, after],
            [*own, *opening[:2], before],
            [*own, *opening, before],
        ]
