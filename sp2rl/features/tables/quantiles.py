"""A second feature for a column whose usual values scaling would squeeze together: their quantile.

That happens under a long tail, beside outliers, and to times and other numbers with a large offset
that stand among zeros.
"""

from typing import Annotated

import numpy as np

from sp2rl.arrays import Doubles, Flags, Ints, Longs, offsets, owners, places_among
from sp2rl.compiling import Record, jitable, kernel
from sp2rl.constraints import Finite, Shape
from sp2rl.features.rows import Rows
from sp2rl.features.summary import Summary, varying

_STEPS, _SAMPLE, _FEWEST_VALUES = 32, 256, 8
_MOST_GAIN, _FEWEST_NORMALISED = 6.0, 16
_GAP = 0.2
"""Sets the least of a column's positive values apart from its zeros."""


class Quantiles(Record):
    """For each of the `columns`, a row of `knots`: evenly spaced quantiles of its nonzero values."""

    columns: Annotated[Ints, Shape(None)]
    knots: Annotated[Doubles, Shape("columns", _STEPS + 1), Finite()]


NO_QUANTILES = Quantiles(np.empty(0, np.int32), np.empty((0, _STEPS + 1)))


def learn_quantiles(parts: list[Rows], summary: Summary, wanted: Flags) -> Quantiles:
    """Choose among the `wanted` columns those whose usual values are close beside their deviation."""
    eligible = wanted & (summary.counts >= _FEWEST_VALUES) & varying(summary.lows, summary.highs)
    columns = np.flatnonzero(eligible).astype(np.int32)
    knots = _knots(parts, summary.counts * eligible)
    knots[:, 0], knots[:, -1] = summary.lows[columns], summary.highs[columns]
    deviations = summary.full_deviations[columns] / np.sqrt(summary.shares[columns])
    squeezed = (_usual_ranges(knots) < deviations) & ~_are_normalised(knots, summary)
    return Quantiles(columns[squeezed], knots[squeezed])


def tail_gains(quantiles: Quantiles, summary: Summary) -> Doubles:
    """How far a tail has raised each column's deviation above its interquartile range.

    Scaling shrinks the column by as much. Unless that is given back, learners prefer the quantile
    even where the value itself is what matters.
    """
    deviations = summary.deviations[quantiles.columns]
    middles = quantiles.knots[:, 3 * _STEPS // 4] - quantiles.knots[:, _STEPS // 4]
    return np.maximum(deviations / np.maximum(middles, deviations / _MOST_GAIN), 1)


def with_quantiles(rows: Rows, quantiles: Quantiles, n_columns: int) -> Rows:
    """The rows with their quantile features, whose ids start at `n_columns`.

    The quantile of 0 is subtracted from each, so that sparse rows stay sparse.
    """
    if not len(quantiles.columns):
        return rows
    slots = places_among(quantiles.columns, n_columns)
    size = len(rows.ids) + np.count_nonzero((slots >= 0)[rows.ids])
    out = Rows(
        np.zeros_like(rows.starts), np.empty(size, np.int32), np.empty(size, rows.values.dtype)
    )
    _add_quantiles(rows, slots, quantiles.knots, out)
    return out


def _are_normalised(knots: Doubles, summary: Summary) -> Flags:
    """Whether each column often reaches a top that many share, as when each query is scaled to 1.

    Such a column has no tail, and a second feature would only slow learning down.
    """
    highs, tops = np.sort(summary.highs), knots[:, -1]
    n_sharing = np.searchsorted(highs, tops, "right") - np.searchsorted(highs, tops)
    return (knots[:, -2] == tops) & (n_sharing >= _FEWEST_NORMALISED)


def _usual_ranges(knots: Doubles) -> Doubles:
    """How widely each column's usual values spread, without its tails. Ties count once.

    For a normal column this is about 3 deviations, and for an exponential one 2. It is the larger of
    two measures: what the knots would span if every gap were the median one, which is wide for small
    whole numbers, and a part of what the middle knots span, which is wide for two clusters. Neither
    kind of column gains from a quantile.
    """
    gaps = np.diff(knots)
    n_gaps, places = (gaps > 0).sum(axis=1, keepdims=True), (gaps > 0).cumsum(axis=1)
    medians = np.take_along_axis(np.sort(gaps), (2 * _STEPS - 1 - n_gaps) // 2, axis=1)[:, 0]
    inner = (places > np.ceil(0.1 * n_gaps)) & (places <= 0.9 * n_gaps)
    return np.maximum(_STEPS * medians, 0.7 * (gaps * inner).sum(axis=1))


def _knots(parts: list[Rows], counts: Longs) -> Doubles:
    """The knots of each column whose count is not 0, from an even sample of its values."""
    sizes = np.minimum(counts, _SAMPLE)
    starts = offsets(sizes)
    sample, seen = np.empty(starts[-1]), np.zeros_like(counts)
    for rows in parts:
        _take_sample(rows, sizes / np.maximum(counts, 1), starts, seen, sample)
    sample = sample[np.lexsort((sample, owners(starts)))]
    places = np.rint(np.outer(sizes[sizes > 0] - 1, np.linspace(0, 1, _STEPS + 1)))
    return sample[starts[:-1][sizes > 0, None] + places.astype(np.int64)]


@kernel
def _take_sample(rows: Rows, rates: Doubles, starts: Longs, seen: Longs, sample: Doubles) -> None:
    """Each place in the sample keeps the last of the values that fall on it."""
    for place in range(len(rows.ids)):
        column = np.uint32(rows.ids[place])
        if rates[column] > 0 and rows.values[place] != 0:
            sample[starts[column] + int((seen[column] + 0.5) * rates[column])] = rows.values[place]
            seen[column] += 1


@kernel
def _add_quantiles(rows: Rows, slots: Longs, knots: Doubles, out: Rows) -> None:
    size = 0
    for row in range(len(rows.starts) - 1):
        for place in range(rows.starts[row], rows.starts[row + 1]):
            column, value = rows.ids[place], rows.values[place]
            out.ids[size], out.values[size] = column, value
            size += 1
            if slots[column] >= 0:
                own = knots[slots[column]]
                out.ids[size] = len(slots) + slots[column]
                out.values[size] = _quantile(own, value) - _quantile(own, 0.0)
                out.values[size] += _GAP * (own[0] > 0 and value > 0)
                size += 1
        out.starts[row + 1] = size


@jitable
def _quantile(knots: Doubles, value: float) -> float:
    """A value's quantile, interpolated between the knots. One that equals several gets their middle."""
    below = reached = 0
    for knot in knots:
        below += knot < value
        reached += knot <= value
    if below < reached:
        return (below + reached - 1) / (2 * _STEPS)
    if below == 0 or below == len(knots):
        return 1.0 * (below > 0)
    return (below - (knots[below] - value) / (knots[below] - knots[below - 1])) / _STEPS
