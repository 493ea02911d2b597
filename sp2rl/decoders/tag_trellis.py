"""Run the trellis on `TagScores`, and take a more precise route where float32 would not do."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np

from sp2rl.arrays import Array, Doubles, Flags, Ints, Longs
from sp2rl.compiling import Record, jitable, kernel
from sp2rl.decoders.log_space import add_in_log_space
from sp2rl.decoders.tag_scores import END, TagScores, Totals
from sp2rl.decoders.trellis import ChainTables, Trellis, new_tables, new_trellis
from sp2rl.search.chain import markov_chain

_LOWEST = -1e30
"""Stands for -inf in forward-backward, so that it is rounded up, and `rounded_mass` is a bound."""
_TOLERANCE, _DOUBLE_TOLERANCE = 1e-7, 1e-16
"""The most probability that rounding factors up may add."""
_LARGE = 256.0
"""Between two recentrings, float32 sums of scores past this size would lose the third decimal."""


class TagTrellis(Record):
    """A trellis with the tables of one sequence at a time, the `places` of its steps and a `path`."""

    trellis: Trellis
    scores: ChainTables
    marginals: ChainTables
    places: Longs
    path: Ints

    def load_transitions(self, given: TagScores, lowest: float) -> None:
        least = given.transitions.dtype.type(lowest)
        for node in range(len(self.scores.transitions)):
            source, target = given.transitions[node], self.scores.transitions[node]
            for tag in range(len(source)):
                target[tag] = max(source[tag], least)

    def load_steps(self, given: TagScores, sequence: int, lowest: float) -> tuple[int, float]:
        """Return the number of steps, and what was taken from the score of every path.

        The scores of the end join the last step's, less their peak, which keeps them precise.
        """
        length, least = given.list_steps(sequence, self.places), given.emissions.dtype.type(lowest)
        for step in range(length - 1):
            source, target = (
                given.emissions[sequence, self.places[step]],
                self.scores.emissions[step],
            )
            for tag in range(len(source)):
                target[tag] = max(source[tag], least)
        last, ends = given.emissions[sequence, self.places[length - 1]], given.transitions[END]
        peak = _LOWEST
        for tag in range(len(last)):
            peak = max(peak, np.float64(last[tag]) + ends[tag])
        for tag in range(len(last)):
            score = np.float64(last[tag]) + ends[tag] - peak
            self.scores.emissions[length - 1, tag] = max(score, lowest)
        return length, peak

    def add_marginals(
        self, sequence: int, length: int, sign: float, noise: float, totals: Totals
    ) -> None:
        """A marginal of at most `noise` counts as 0, which is what a forbidden one must be."""
        real, n_tags = totals.emissions.dtype.type, totals.emissions.shape[2]
        factor, least, table = (
            real(sign),
            real(noise),
            totals.transitions[totals.table_of(sequence)],
        )
        for step in range(length):
            target = totals.emissions[sequence, self.places[step]]
            _add_above(target, self.marginals.emissions[step], factor, least)
        _add_above(table[n_tags + 1], self.marginals.emissions[length - 1], factor, least)
        for node in range(self.trellis.nodes_in_use(length)):
            _add_above(table[node], self.marginals.transitions[node], factor, least)


@jitable
def _add_above(target: Array, source: Array, factor: Any, least: Any) -> None:
    for tag in range(len(target)):
        target[tag] += factor * source[tag] if source[tag] > least else target.dtype.type(0)


def trellis_for(scores: TagScores) -> TagTrellis:
    """This thread's, with room for the scores."""
    _, n_places, n_tags = scores.emissions.shape
    room = max(512, 1 << (n_places - 1).bit_length())
    return _new_trellis(n_tags, room, scores.emissions.dtype, threading.get_ident())


@lru_cache(maxsize=16)
def _new_trellis(n_tags: int, room: int, dtype: np.dtype[Any], thread: int) -> TagTrellis:
    chain, _ = markov_chain(np.array([0, room]), np.ones((1 + n_tags, n_tags), bool), 1)
    trellis = new_trellis(chain, dtype)
    scores = new_tables(trellis)
    scores.transitions[:] = trellis.barriers
    return TagTrellis(
        trellis, scores, new_tables(trellis), np.empty(room, np.int64), np.empty(room, np.int32)
    )


def add_log_partitions(scores: TagScores, sign: float, totals: Totals) -> None:
    """Add `sign` times log Z, whose gradient is the marginals. It is -inf where no path is allowed."""
    left = np.zeros(len(scores.mask), bool)
    if _add_scaled_sums(trellis_for(scores), scores, sign, totals, left):
        add_in_log_space(scores, np.flatnonzero(left), sign, totals)


@kernel
def _add_scaled_sums(
    work: TagTrellis, given: TagScores, sign: float, totals: Totals, left: Flags
) -> bool:
    """Mark as `left` the sequences for which rounding factors up mattered. Return whether any are."""
    tolerance = _TOLERANCE if given.emissions.itemsize == 4 else _DOUBLE_TOLERANCE
    work.load_transitions(given, _LOWEST)
    per_step, any_left = work.trellis.set_factors(work.scores.transitions, 1.0), False
    for sequence in range(len(left)):
        length, taken = work.load_steps(given, sequence, _LOWEST)
        log_z = work.trellis.sum_paths(work.scores, length, 1.0, work.marginals)
        error = work.trellis.rounded_mass(work.scores, length, work.marginals)
        if error <= tolerance and taken > _LOWEST:
            totals.values[sequence] += sign * (log_z + length * per_step + taken)
            work.add_marginals(sequence, length, sign, 2 * error, totals)
        else:
            left[sequence] = any_left = True
    return any_left


def best_tags(scores: TagScores) -> tuple[Longs, Doubles]:
    """The best tags (sequences, places), with -1 where masked, and their scores.

    A score of -inf says that no path is allowed.
    """
    tags, totals = np.empty(scores.mask.shape, np.int64), np.empty(len(scores.mask))
    largest = _viterbi_each(trellis_for(scores), scores, tags, totals)
    if largest > _LARGE and scores.emissions.dtype == np.float32:
        return best_tags(scores.in_double())
    return tags, totals


@kernel
def _viterbi_each(work: TagTrellis, given: TagScores, tags: Longs, totals: Doubles) -> float:
    """Return the size of the largest score on any of the best paths."""
    work.load_transitions(given, -np.inf)
    tags[:] = -1
    largest = 0.0
    for sequence in range(len(tags)):
        length, total = work.load_steps(given, sequence, -np.inf)
        work.trellis.viterbi(work.scores, work.scores.emissions, 0.0, work.path[:length])
        node = 0
        for step in range(length):
            tag = work.path[step]
            emission = np.float64(work.scores.emissions[step, tag])
            transition = np.float64(work.scores.transitions[node, tag])
            total += emission + transition
            largest = max(largest, max(abs(emission), abs(transition)))
            tags[sequence, work.places[step]], node = tag, 1 + tag
        totals[sequence] = total
    return largest
