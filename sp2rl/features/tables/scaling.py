"""Bring columns to one scale without making sparse data dense."""

from typing import Annotated

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, places_among
from sp2rl.compiling import Record, kernel
from sp2rl.constraints import Finite, Indices, Shape
from sp2rl.features.rows import Rows
from sp2rl.features.summary import SMALLEST, Summary, summarise

FARTHEST = 1e12
"""Scaled values are cut off here, so that their squares fit in float32."""
_MOSTLY, _TAIL = 0.8, 2.5


class Scaling(Record):
    """A value becomes (value - mean) × factor. Only the `centred` columns have a mean."""

    means: Annotated[Doubles, Shape(None), Finite()]
    factors: Annotated[Doubles, Shape("means"), Finite()]
    centred: Annotated[Ints, Shape(None), Indices("means")]


def learn_scaling(summary: Summary, size: float, bounded: bool = False) -> Scaling:
    """Scale columns alike, so that a row's mean squared norm is `size`.

    A column that is mostly nonzero is centred and divided by twice its deviation, which gives it
    the spread of a 0/1 column. Any other keeps its zeros, and is divided by its largest value or,
    if that is far out in a tail, by the root mean square of its nonzero values. `bounded`
    columns, such as pixels, have no tail.
    """
    dense, deviations = summary.shares > _MOSTLY, summary.full_deviations
    tailed = (summary.largest > _TAIL * summary.typical) & summary.measured & (not bounded)
    usual = np.where(tailed, summary.typical, summary.largest)
    factors, varies = np.zeros(len(dense)), deviations > SMALLEST
    factors[varies] = 1 / np.where(dense, 2 * deviations, usual)[varies]
    means = summary.shares * summary.means
    norms = np.hypot(deviations, means * ~dense) * factors
    factors *= np.sqrt(size / ((norms**2).sum() or 1))
    return Scaling(means * dense, factors, np.flatnonzero(dense & varies).astype(np.int32))


def extended_scaling(
    old: Scaling, moves: Longs, parts: list[Rows], n_columns: int, size: float
) -> Scaling:
    """Also scale the columns that are new in `parts`, or were constant before.

    `moves` has the new place of each old column. Those that varied are scaled as they were.
    """
    kept = old.factors != 0
    fresh = learn_scaling(summarise([*parts, earlier_rows(old, moves, parts)], n_columns), size)
    fresh.means[moves[kept]], fresh.factors[moves[kept]] = old.means[kept], old.factors[kept]
    centred = np.union1d(moves[old.centred], np.setdiff1d(fresh.centred, moves[kept]))
    return fresh._replace(centred=centred.astype(np.int32))


def earlier_rows(old: Scaling, moves: Longs, parts: list[Rows]) -> Rows:
    """As many rows as `parts`, to stand for the earlier data in its constant and absent columns."""
    constant = np.flatnonzero((old.factors == 0) & (old.means != 0))
    n_rows = sum(len(rows.starts) - 1 for rows in parts)
    ids, values = moves[constant].astype(np.int32), old.means[constant]
    return Rows(np.arange(n_rows + 1) * len(ids), np.tile(ids, n_rows), np.tile(values, n_rows))


def scaled(rows: Rows, scaling: Scaling) -> Rows:
    """The rows after scaling, in float32."""
    n_columns, n_centred = len(scaling.factors), len(scaling.centred)
    slots = places_among(scaling.centred, n_columns)
    room = len(rows.ids) + (len(rows.starts) - 1) * n_centred
    out = Rows(np.zeros_like(rows.starts), np.empty(room, np.int32), np.empty(room, np.float32))
    zeros = (-scaling.means * scaling.factors)[scaling.centred].clip(-FARTHEST, FARTHEST)
    size = _scale(rows, scaling, slots, zeros, out)
    return Rows(out.starts, out.ids[:size], out.values[:size])


@kernel
def _scale(rows: Rows, scaling: Scaling, slots: Longs, zeros: Doubles, out: Rows) -> int:
    """Each row starts with all the centred columns; `zeros` is what a 0 in them becomes."""
    size = 0
    for row in range(len(rows.starts) - 1):
        begin = size
        for slot in range(len(zeros)):
            out.ids[begin + slot], out.values[begin + slot] = scaling.centred[slot], zeros[slot]
        size += len(zeros)
        for place in range(rows.starts[row], rows.starts[row + 1]):
            column = rows.ids[place]
            value = (rows.values[place] - scaling.means[column]) * scaling.factors[column]
            value = min(max(value, -FARTHEST), FARTHEST)
            if slots[column] >= 0:
                out.values[begin + slots[column]] = value
            elif value != 0:
                out.ids[size], out.values[size] = column, value
                size += 1
        out.starts[row + 1] = size
    return size
