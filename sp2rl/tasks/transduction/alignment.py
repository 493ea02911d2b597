"""Find by expectation-maximisation which run of output tokens each input symbol stands for."""

from collections.abc import Iterator

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, slices_by_size
from sp2rl.compiling import Record, kernel
from sp2rl.features.hashing import bucket, mix

_ROUNDS = 8
_SPARE_TOKENS = 2
"""A run may be this much longer than its example's mean."""
_LENGTH_PRIOR = 0.1
"""Long runs fit rare symbols by chance, so each token more or fewer than one costs this factor."""
_UNSEEN = 1e-9
_BUCKETS_PER_SYMBOL, _MOST_BUCKETS = 16, 1 << 23
_CELLS_AT_ONCE = 1 << 20


class ParallelCorpus(Record):
    """Pairs of an input and an output sequence.

    Pair `i` has the `symbols` from `starts[i]` on, and the `tokens` from `token_starts[i]` on.
    """

    starts: Longs
    symbols: Ints
    token_starts: Longs
    tokens: Ints


class _Aligner(Record):
    """The forward-backward algorithm over the ways to cut an output into a run for each symbol.

    `chances` and the expected `counts` are indexed by a hash of a symbol and a run. `sums`
    (2, symbols + 1, tokens + 1) has the forward and the backward sums of one example. Each row of
    them is divided by its entry in `scales`, to avoid underflow.
    """

    corpus: ParallelCorpus
    chances: Doubles
    counts: Doubles
    sums: Doubles
    scales: Doubles

    def sizes(self, example: int) -> tuple[int, int, int]:
        """The lengths of the input, the output and the longest run."""
        n = self.corpus.starts[example + 1] - self.corpus.starts[example]
        m = self.corpus.token_starts[example + 1] - self.corpus.token_starts[example]
        return n, m, -(-m // max(n, 1)) + _SPARE_TOKENS

    def edge(self, example: int, symbol: int, first: int, end: int) -> tuple[int, float]:
        """The bucket and the weight of a symbol that writes the tokens from `first` to `end`."""
        position, base = self.corpus.starts[example] + symbol, self.corpus.token_starts[example]
        key, prior = mix(0, self.corpus.symbols[position]), _LENGTH_PRIOR if first == end else 1.0
        for place in range(first, end):
            key = mix(key, self.corpus.tokens[base + place])
            prior *= _LENGTH_PRIOR if place > first else 1.0
        found = bucket(key, len(self.chances))
        return found, prior * self.chances[found]

    def forward(self, example: int, best_only: bool) -> None:
        """Fill the forward sums or, if `best_only`, the weights of the best alignments."""
        n, m, longest = self.sizes(example)
        sums = self.sums[0]
        sums[0, : m + 1] = 0
        sums[0, 0] = 1
        for symbol in range(n):
            sums[symbol + 1, : m + 1] = 0
            scale = 1e-300
            for end in range(max(m - (n - symbol - 1) * longest, 0), m + 1):
                total = 0.0
                for first in range(max(end - longest, 0), end + 1):
                    if sums[symbol, first] > 0:
                        weight = sums[symbol, first] * self.edge(example, symbol, first, end)[1]
                        total = max(total, weight) if best_only else total + weight
                sums[symbol + 1, end], scale = total, max(scale, total)
            self.scales[symbol] = scale
            for end in range(m + 1):
                sums[symbol + 1, end] /= scale

    def count_backward(self, example: int) -> None:
        """Fill the backward sums, and add the example's expected counts to `counts`."""
        n, m, longest = self.sizes(example)
        before, after = self.sums[0], self.sums[1]
        if before[n, m] < 1e-250:  # No symbols, or too unlikely for floating point.
            return
        after[n, : m + 1] = 0
        after[n, m] = 1 / before[n, m]
        for symbol in range(n - 1, -1, -1):
            after[symbol, : m + 1] = 0
            for first in range(m + 1):
                if before[symbol, first] < 1e-250:
                    continue
                for end in range(first, min(first + longest, m) + 1):
                    found, weight = self.edge(example, symbol, first, end)
                    weight *= after[symbol + 1, end] / self.scales[symbol]
                    after[symbol, first] += weight
                    self.counts[found] += before[symbol, first] * weight


def align(corpus: ParallelCorpus) -> Longs:
    """For each symbol, the places in `tokens` where its run begins and ends: shape (symbols, 2)."""
    longest = [
        np.diff(starts).max(initial=0) + 1 for starts in (corpus.starts, corpus.token_starts)
    ]
    size = min(_BUCKETS_PER_SYMBOL * len(corpus.symbols) + (1 << 16), _MOST_BUCKETS)
    aligner = _Aligner(
        corpus, np.ones(size), np.zeros(size), np.empty((2, *longest)), np.empty(longest[0])
    )
    parts = [aligner._replace(corpus=some) for some in _in_parts(corpus)]
    for _ in range(_ROUNDS):
        for part in parts:
            _count_runs(part)
        # Every alignment uses each symbol once, so counts need no normalising by symbol.
        aligner.chances[:] = aligner.counts / max(len(corpus.symbols), 1) + _UNSEEN
        aligner.counts[:] = 0
    runs = np.empty((len(corpus.symbols), 2), np.int64)
    for part in parts:
        _best_runs(part, runs)
    return runs


def _in_parts(corpus: ParallelCorpus) -> Iterator[ParallelCorpus]:
    """The corpus in slices of bounded work, so that Ctrl-C gets through between them."""
    for part in slices_by_size(
        np.diff(corpus.starts) * np.diff(corpus.token_starts), _CELLS_AT_ONCE
    ):
        ends = slice(part.start, part.stop + 1)
        yield corpus._replace(starts=corpus.starts[ends], token_starts=corpus.token_starts[ends])


@kernel
def _count_runs(aligner: _Aligner) -> None:
    for example in range(len(aligner.corpus.starts) - 1):
        aligner.forward(example, False)
        aligner.count_backward(example)


@kernel
def _best_runs(aligner: _Aligner, runs: Longs) -> None:
    for example in range(len(aligner.corpus.starts) - 1):
        aligner.forward(example, True)
        n, end, longest = aligner.sizes(example)
        base = aligner.corpus.token_starts[example]
        for symbol in range(n - 1, -1, -1):
            best, best_weight = end, 0.0
            for first in range(max(end - longest, 0), end + 1):
                weight = (
                    aligner.sums[0, symbol, first] * aligner.edge(example, symbol, first, end)[1]
                )
                if weight > best_weight * (1 + 1e-9):  # Rounding must not decide ties.
                    best, best_weight = first, weight
            position = aligner.corpus.starts[example] + symbol
            runs[position, 0], runs[position, 1], end = base + best, base + end, best
