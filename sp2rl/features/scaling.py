"""Bring columns to one scale without making sparse data dense."""

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs
from sp2rl.compiling import Record, kernel
from sp2rl.features.rows import Rows, check_finite

_MOSTLY = 0.8


class Scaling(Record):
    """A value becomes (value - mean) × factor. Only the `centred` columns have a mean."""

    means: Doubles
    factors: Doubles
    centred: Ints


def learn_scaling(parts: list[Rows], n_columns: int, size: float) -> Scaling:
    """Scale columns alike, so that a row's mean squared norm is `size`.

    A column that is mostly nonzero is centred and divided by twice its deviation, which gives it
    the spread of a 0/1 column. Any other keeps its zeros and is divided by its largest value.
    """
    n_rows = sum(len(rows.starts) - 1 for rows in parts)
    sums = _Sums(*np.zeros((4, n_columns)))
    for rows in parts:
        _add_up(rows, sums)
    dense = sums.counts > _MOSTLY * n_rows
    means = np.where(dense, sums.values / n_rows, 0)
    squares = np.maximum(sums.squares / n_rows - means**2, 0)
    varies = squares > 1e-12 * means**2  # Below this, the deviation is rounding error.
    factors = np.zeros(n_columns)
    factors[varies] = 1 / np.where(dense, 2 * np.sqrt(squares), sums.largest)[varies]
    factors *= np.sqrt(size / ((squares * factors**2).sum() or 1))
    return Scaling(means, factors, np.flatnonzero(dense & varies).astype(np.int32))


def extended_scaling(
    old: Scaling, moves: Longs, parts: list[Rows], n_columns: int, size: float
) -> Scaling:
    """Also scale the columns that are new in `parts`, or were constant before.

    `moves` has the new place of each old column. Those that varied are scaled as they were.
    """
    kept, n_rows = old.factors != 0, sum(len(rows.starts) - 1 for rows in parts)
    constant = np.flatnonzero(~kept & (old.means != 0))
    earlier = Rows(  # As many rows again, with what the earlier data had in those columns.
        np.arange(n_rows + 1) * len(constant),
        np.tile(moves[constant].astype(np.int32), n_rows),
        np.tile(old.means[constant], n_rows),
    )
    fresh = learn_scaling([*parts, earlier], n_columns, size)
    fresh.means[moves[kept]], fresh.factors[moves[kept]] = old.means[kept], old.factors[kept]
    centred = np.union1d(moves[old.centred], np.setdiff1d(fresh.centred, moves[kept]))
    return fresh._replace(centred=centred.astype(np.int32))


def scaled(rows: Rows, scaling: Scaling) -> Rows:
    n_columns, n_centred = len(scaling.factors), len(scaling.centred)
    slots = np.full(n_columns, -1)
    slots[scaling.centred] = np.arange(n_centred)
    room = len(rows.ids) + (len(rows.starts) - 1) * n_centred
    out = Rows(np.zeros_like(rows.starts), np.empty(room, np.int32), np.empty(room, np.float32))
    zeros = (-scaling.means * scaling.factors)[scaling.centred]
    size = _scale(rows, scaling, slots, zeros, out)
    out = Rows(out.starts, out.ids[:size], out.values[:size])
    check_finite(out)
    return out


class _Sums(Record):
    counts: Doubles
    values: Doubles
    squares: Doubles
    largest: Doubles


@kernel
def _add_up(rows: Rows, sums: _Sums) -> None:
    for place in range(len(rows.ids)):
        column, value = rows.ids[place], np.float64(rows.values[place])
        sums.counts[column] += value != 0
        sums.values[column] += value
        sums.squares[column] += value * value
        sums.largest[column] = max(sums.largest[column], abs(value))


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
            if slots[column] >= 0:
                out.values[begin + slots[column]] = value
            elif value != 0:
                out.ids[size], out.values[size] = column, value
                size += 1
        out.starts[row + 1] = size
    return size
