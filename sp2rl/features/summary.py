"""The range and the moments of each column, for numbers of any size and offset."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sp2rl.arrays import Array, Doubles, Flags, Longs
from sp2rl.compiling import kernel
from sp2rl.features.rows import Rows

_COMMON, _FEWEST_WORDS, _LONG_TAIL = 0.02, 64, 6
_ROUNDING = 2 * np.finfo(np.float64).eps
SMALLEST = 1e-300
"""A smaller spread has no float64 reciprocal to speak of."""


@dataclass(frozen=True)
class Summary:
    """For each column, the statistics of its nonzero values. `shares` is how many of the rows have one."""

    counts: Longs
    shares: Doubles
    lows: Doubles
    highs: Doubles
    means: Doubles
    deviations: Doubles

    @cached_property
    def measured(self) -> Flags:
        """The columns whose tail should be treated: not the rare ones, nor most of a bag of words."""
        common = self.shares >= _COMMON
        is_bag = np.count_nonzero(~common & (self.highs > self.lows)) >= _FEWEST_WORDS
        return common & (self.largest > _LONG_TAIL * self.typical) if is_bag else common

    @cached_property
    def typical(self) -> Doubles:
        """The root mean squares."""
        return np.hypot(self.means, self.deviations)

    @cached_property
    def largest(self) -> Doubles:
        return np.maximum(-self.lows, self.highs)

    @cached_property
    def full_ranges(self) -> Doubles:
        """The ranges with the zeros counted."""
        zeros = self.shares < 1
        return np.where(zeros, self.highs.clip(0) - self.lows.clip(None, 0), self.highs - self.lows)

    @cached_property
    def full_deviations(self) -> Doubles:
        """The standard deviations with the zeros counted."""
        between = np.sqrt(1 - self.shares) * self.means
        return np.sqrt(self.shares) * np.hypot(self.deviations, between)


def varying(lows: Doubles, highs: Doubles) -> Flags:
    """Whether each range is more than rounding error."""
    return highs - lows > _ROUNDING * np.abs(highs) + SMALLEST


def moments(table: Array) -> tuple[Doubles, Doubles]:
    """The means and the standard deviations of a dense table's columns. A constant's is 0."""
    lows, highs = table.min(axis=0).astype(np.float64), table.max(axis=0).astype(np.float64)
    spans = (highs - lows) * varying(lows, highs)
    places = (table - lows) / np.where(spans > 0, spans, 1)
    return lows + spans * places.mean(axis=0), spans * places.std(axis=0)


def summarise(parts: list[Rows], n_columns: int) -> Summary:
    """The `Summary` of a table that is given in parts.

    Moments are taken after mapping each column's range to 0 to 1. Squares of the values themselves
    would overflow, or lose the deviation beside a large offset.
    """
    counts = np.zeros(n_columns, np.int64)
    lows, highs = np.full(n_columns, np.inf), np.full(n_columns, -np.inf)
    for rows in parts:
        _find_ranges(rows, counts, lows, highs)
    lows[counts == 0] = highs[counts == 0] = 0
    varies = varying(lows, highs)
    spans, sums = (highs - lows) * varies, np.zeros((n_columns, 2))
    for rows in parts:
        _add_up(rows, lows, varies / np.where(varies, spans, 1), sums)
    means, squares = sums.T / np.maximum(counts, 1)
    shares = np.minimum(counts / max(sum(len(rows.starts) - 1 for rows in parts), 1), 1)
    deviations = spans * np.sqrt(np.maximum(squares - means**2, 0))
    return Summary(counts, shares, lows, highs, lows + spans * means, deviations)


@kernel
def _find_ranges(rows: Rows, counts: Longs, lows: Doubles, highs: Doubles) -> None:
    for place in range(len(rows.ids)):
        column, value = np.uint32(rows.ids[place]), np.float64(rows.values[place])
        if value != 0:
            counts[column] += 1
            lows[column], highs[column] = min(lows[column], value), max(highs[column], value)


@kernel
def _add_up(rows: Rows, lows: Doubles, factors: Doubles, sums: Doubles) -> None:
    for place in range(len(rows.ids)):
        column = np.uint32(rows.ids[place])
        if rows.values[place] != 0:
            value = (rows.values[place] - lows[column]) * factors[column]
            sums[column, 0] += value
            sums[column, 1] += value * value
