"""Bring the places of a joint feature vector to one size.

A task's own decoder takes one weight per place, so the change must be linear. Learning sees only
differences between the outputs of one input, so sizes are measured on those.
"""

from collections.abc import Sequence
from dataclasses import field
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from sp2rl.arrays import Array, Doubles, Flags, Longs, lengths_of, offsets
from sp2rl.component import Component
from sp2rl.constraints import Finite, Indices, Shape

Sparse = tuple[Longs, Doubles]
"""Places in φ, each at most once, and their values."""

_SMALLEST_MODERATE, _LARGEST_MODERATE = 0.1, 10.0
_LARGEST_COUNT, _FEWEST_FOR_OFFSET = 100.0, 8
_PARALLEL, _ROUNDING = 0.98, 1e-13
"""The cosine from which a place is nearly a multiple of another; the share that is then noise."""


class JointScale(Component):
    """A linear change of φ that brings its places to a moderate size. Others stay as they are.

    From place `places_[i]` it subtracts `offsets_[i]` times place `counts_[i]`, and then multiplies it
    by `factors_[i]`. The subtraction is for a place such as a sum of timestamps, which is nearly a
    multiple of the place that counts them. `settled_` flags each place of φ whose scale is fixed; the
    others have had no value but 0 so far.
    """

    places_: Annotated[Longs, Shape(None), Indices("settled_")] = field(init=False)
    counts_: Annotated[Longs, Shape("places_"), Indices("settled_")] = field(init=False)
    offsets_: Annotated[Doubles, Shape("places_"), Finite()] = field(init=False)
    factors_: Annotated[Doubles, Shape("places_"), Finite()] = field(init=False)
    settled_: Annotated[Flags, Shape(None)] = field(init=False)

    @classmethod
    def unscaled(cls, settled: Flags) -> Self:
        """The scale that changes nothing."""
        scale = cls()
        scale.places_ = scale.counts_ = np.empty(0, np.int64)
        scale.offsets_ = scale.factors_ = np.empty(0)
        scale.settled_ = settled
        return scale

    def extended(self, differences: list[Sparse], vectors: list[Sparse]) -> Self:
        """A copy that also scales the places that are not settled.

        Sizes are measured on `differences` between the φ of two outputs of one input or, for a place
        that is 0 in all of those, on the `vectors` themselves.
        """
        size, table = len(self.settled_), _table(differences, len(self.settled_))
        counts, shifts = _offsets(table, ~self.settled_)
        sizes = _sizes(table - table[:, counts].multiply(shifts))
        sizes = np.where(sizes, sizes, _sizes(_table(vectors, size)))
        moderate = (sizes >= _SMALLEST_MODERATE) & (sizes <= _LARGEST_MODERATE) & (shifts == 0)
        places = np.flatnonzero(~self.settled_ & ~moderate & (sizes > 0))
        grown = type(self)()
        grown.places_ = np.append(self.places_, places)
        grown.counts_ = np.append(self.counts_, counts[places])
        grown.offsets_ = np.append(self.offsets_, shifts[places])
        grown.factors_ = np.append(self.factors_, 1 / sizes[places])
        grown.settled_ = self.settled_ | (sizes > 0)
        return grown

    def own_weights(self, weights: Array) -> Doubles:
        """Weights for the task's own φ that give the same scores as `weights` give the scaled φ."""
        own = weights * self._all_factors
        if len(self.places_):
            np.subtract.at(own, self.counts_, self.offsets_ * own[self.places_])
        return own

    def scaled_sum(self, vectors: Sequence[Sparse], shares: Any) -> Sparse:
        """The `weighted_sum`, scaled. Summing comes first, so that shared parts cancel before rounding."""
        places, values = weighted_sum(vectors, shares)
        if np.count_nonzero(self.offsets_):
            counts = np.bincount(places, values, len(self.settled_))[self.counts_]
            taken = self.places_, self.offsets_ * counts
            places, values = weighted_sum([(places, values), taken], [1, -1])
        return places, values * self._all_factors[places]

    @cached_property
    def _all_factors(self) -> Doubles:
        factors = np.ones(len(self.settled_))
        factors[self.places_] = self.factors_
        return factors


def weighted_sum(vectors: Sequence[Sparse], shares: Any) -> Sparse:
    """The sum of sparse vectors, each multiplied by its share."""
    places, values = zip(*vectors, strict=True)
    if len({each.tobytes() for each in places}) == 1:  # Dense vectors need no sorting.
        return places[0], np.add.reduce(np.multiply(np.transpose(values), shares), axis=1)
    distinct, slots = np.unique(np.concatenate(places), return_inverse=True)
    terms = np.concatenate(values) * np.repeat(shares, lengths_of(places))
    return distinct, np.bincount(slots, terms, len(distinct)).astype(np.float64)


def _table(vectors: list[Sparse], size: int) -> Any:
    from scipy import sparse

    places, values = zip(*vectors, strict=True)
    parts = np.concatenate(values), np.concatenate(places), offsets(lengths_of(places))
    table = sparse.csr_array(parts, (len(vectors), size)).tocsc()
    table.eliminate_zeros()
    return table


def _sizes(table: Any) -> Doubles:
    """Each column's root mean square, over the values that are not 0."""
    return np.sqrt(table.power(2).sum(axis=0) / np.maximum((table != 0).sum(axis=0), 1))


def _offsets(table: Any, wanted: Flags) -> tuple[Longs, Doubles]:
    """For each `wanted` column, a column of counts of which it is nearly a multiple, and that multiple."""
    counts, shifts = np.arange(len(wanted)), np.zeros(len(wanted))
    fractions, n_values = table.copy(), np.diff(table.indptr)
    fractions.data %= 1
    counting = (fractions.sum(axis=0) == 0) & (_sizes(table) <= _LARGEST_COUNT)
    common = n_values >= _FEWEST_FOR_OFFSET
    real, whole = np.flatnonzero(common & wanted & ~counting), np.flatnonzero(common & counting)
    squares = table.power(2).sum(axis=0)
    products = (table[:, real].T @ table[:, whole]).tocoo()
    real, whole = real[products.row], whole[products.col]
    cosines = abs(products.data) / np.sqrt(squares[real] * squares[whole])
    for pair in np.argsort(cosines)[np.sort(cosines) > _PARALLEL].tolist():  # The best comes last.
        counts[real[pair]], shifts[real[pair]] = (
            whole[pair],
            products.data[pair] / squares[whole[pair]],
        )
    rests = (table - table[:, counts].multiply(shifts)).power(2).sum(axis=0)
    return counts, np.where(rests > _ROUNDING**2 * squares, shifts, 0)
