"""Log Z and marginals from logarithms in float64, for scores too far apart for the trellis's products.

It takes an exponential for each pair of tags at each step, so it is the route of last resort.
"""

import numpy as np

from sp2rl.arrays import Doubles, Longs
from sp2rl.compiling import Record, copy_into, jitable, kernel
from sp2rl.decoders.tag_scores import END, START, TagScores, Totals

_NEGLIGIBLE = -50.0
"""A term this far below the largest adds nothing to a sum in float64."""


class _LogSums(Record):
    """`forward` (steps, tags) has the log sums of the paths up to each tag, less each step's peak."""

    places: Longs
    forward: Doubles
    shares: Doubles
    marginals: Doubles
    earlier: Doubles


def add_in_log_space(scores: TagScores, sequences: Longs, sign: float, totals: Totals) -> None:
    """`add_log_partitions` for some of the sequences."""
    _, n_places, n_tags = scores.emissions.shape
    work = _LogSums(
        np.empty(n_places, np.int64), np.empty((n_places, n_tags)), *np.empty((3, n_tags))
    )
    into = np.ascontiguousarray(scores.transitions[1:END].T, np.float64)
    _add_each(work, scores, into, sequences, sign, totals)


@kernel
def _add_each(
    work: _LogSums, scores: TagScores, into: Doubles, sequences: Longs, sign: float, totals: Totals
) -> None:
    """Row `tag` of `into` has the scores of the transitions to it."""
    for sequence in sequences:
        length = scores.list_steps(sequence, work.places)
        log_z = _sum_forward(work, scores, into, sequence, length)
        totals.values[sequence] += sign * log_z
        if log_z > -np.inf:
            _share_backward(work, into, sequence, length, sign, totals)


@jitable
def _sum_forward(
    work: _LogSums, scores: TagScores, into: Doubles, sequence: int, length: int
) -> float:
    """Return log Z, and leave the last step's marginals in `work`."""
    log_z = 0.0
    for step in range(length):
        row, peak = work.forward[step], -np.inf
        for tag in range(len(row)):
            if step == 0:
                row[tag] = scores.transitions[START, tag]
            else:
                row[tag] = _softmax(work.forward[step - 1], into[tag], work.shares)
            row[tag] += scores.emissions[sequence, work.places[step], tag]
            peak = max(peak, row[tag])
        if peak == -np.inf:
            return peak
        for tag in range(len(row)):
            row[tag] -= peak
        log_z += peak
    copy_into(work.earlier, scores.transitions[END])
    return log_z + _softmax(work.forward[length - 1], work.earlier, work.marginals)


@jitable
def _share_backward(
    work: _LogSums, into: Doubles, sequence: int, length: int, sign: float, totals: Totals
) -> None:
    """Share each tag's marginal among the tags before it, in proportion to what they gave it."""
    table = totals.transitions[totals.table_of(sequence)]
    for step in range(length - 1, -1, -1):
        work.earlier[:] = 0
        for tag in range(len(into)):
            marginal = work.marginals[tag]
            totals.emissions[sequence, work.places[step], tag] += sign * marginal
            if step == length - 1:
                table[END, tag] += sign * marginal
            if step == 0:
                table[START, tag] += sign * marginal
            elif marginal > 0:
                _softmax(work.forward[step - 1], into[tag], work.shares)
                for before in range(len(into)):
                    work.earlier[before] += marginal * work.shares[before]
                    table[1 + before, tag] += sign * marginal * work.shares[before]
        copy_into(work.marginals, work.earlier)


@jitable
def _softmax(one: Doubles, other: Doubles, out: Doubles) -> float:
    """Write the softmax of `one + other`, and return the log of its denominator."""
    peak, total = -np.inf, 0.0
    for tag in range(len(out)):
        peak = max(peak, one[tag] + other[tag])
    if peak == -np.inf:
        return peak
    for tag in range(len(out)):
        gap = one[tag] + other[tag] - peak
        out[tag] = np.exp(gap) if gap > _NEGLIGIBLE else 0.0
        total += out[tag]
    for tag in range(len(out)):
        out[tag] /= total
    return peak + np.log(total)
