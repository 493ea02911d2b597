"""Bring the real values among sparse features to the size of the indicators beside them.

Tables are scaled otherwise, by `tables.scaling`, since there a zero is a measurement. Here a zero
may be a feature that is absent, so it must stay zero, and indicators must stay as they are.
"""

from dataclasses import field
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from sp2rl.arrays import Array, Doubles, Flags, Ints, Longs, offsets, places_among
from sp2rl.compiling import Record, kernel
from sp2rl.component import Component
from sp2rl.constraints import Constraint, Finite, Indices, Shape
from sp2rl.errors import TaskError
from sp2rl.features.hashing import mix, uniform
from sp2rl.features.rows import Rows

_SAMPLE = 600
"""About how many of a feature's values its quantiles are taken from."""
_FAR, _FEWEST_FOR_OFFSET = 5.0, 8
"""A feature has an offset if its median is this many of its usual deviations from zero."""
_PEAK = 3.0
"""A feature's unit is its root mean square, or more if its largest value would be above this."""
_REACH, _REACH_WITH_OFFSET = 10.0, 2.0
"""The bounds, in units. Times soon drift far from those of the training data."""
_SKEWED = 4.0
"""A feature is skewed if its unit is this many times its median size."""
_KNEE_QUANTILE, _TOP_QUANTILE, _TOP = 0.1, 0.99, 2.0
"""A skewed feature is cut at the top quantile. That, and its largest logarithm, are `_TOP` units."""
_TAIL = 50.0
"""Values past this many medians, such as a code for "unknown", do not flatten the logarithm."""
_SIZE, _TOTAL = 0.35, 2.0
"""What a unit becomes, and the most mean squared norm of a few real features together."""
_FEW = 64
"""Past this many a row, that norm grows with the root of their number. Two long vectors of one
label are so little alike that, at a fixed norm, the indicators would be learned by heart first."""
_SMALLEST_MODERATE, _LARGEST_MODERATE = 0.1, 3.0
_SMALLEST_UNSCALED, _LARGEST_UNSCALED = 1e-4, 1e3

_OFFSET, _UNIT, _BOUND, _KNEE, _FACTOR, _LOG_FACTOR, _PRESENCE = _FIELDS = range(7)
"""The columns of `Magnitudes.table_`."""
_TABLE_SHAPE = Shape("ids_", len(_FIELDS))


class _PositiveScales(Constraint):
    """Values are divided by their unit and their knee, and clipped at their bound."""

    def fault(self, value: Any, owner: object) -> str:
        positive = (value[:, [_UNIT, _BOUND, _KNEE]] > 0).all()
        return "" if positive else "holds a unit, a bound or a knee that is not above 0"


class Magnitudes(Component):
    """The scale of each real-valued feature, learned from training data.

    A value v becomes (v - offset) / unit, times a factor. A feature may bring two derived ones, whose
    ids follow all the others. If it is skewed, asinh((v - offset) / knee) tells its small values
    apart. If it has an offset and may be absent, an indicator marks its presence.

    Parameters
    ----------
    bounded : bool, default=True
        Whether to clip values that lie far outside those of the training data.
    keep_moderate : bool, default=False
        Whether to leave alone the features that are near 1 in size already.

    Attributes
    ----------
    n_features_ : int
        The number of features, without the derived ones.
    ids_ : ndarray of shape (n_scaled,)
        The features that are scaled.
    table_ : ndarray of shape (n_scaled, 7)
        For each of those: its offset, unit, bound and knee, and the factors of its value, its
        logarithm and its presence. A factor of 0 means that there is no such derived feature.
    blank_ : ndarray of shape (n_blank,)
        The features that have had no value but 0. Later training data may still set their scale.
    """

    bounded: bool = True
    keep_moderate: bool = False
    n_features_: int = field(init=False)
    ids_: Annotated[Longs, Shape(None), Indices("n_features_")] = field(init=False)
    table_: Annotated[Doubles, _TABLE_SHAPE, Finite(), _PositiveScales()] = field(init=False)
    blank_: Annotated[Longs, Shape(None), Indices("n_features_")] = field(init=False)

    def __post_init__(self) -> None:
        self.n_features_, self.table_ = 0, np.empty((0, len(_FIELDS)))
        self.ids_ = self.blank_ = np.empty(0, np.int64)

    @classmethod
    def unscaled(cls, n_features: int) -> Self:
        """Magnitudes that leave all of `n_features` features as they are."""
        magnitudes = cls()
        magnitudes.n_features_ = n_features
        return magnitudes

    @property
    def n_derived(self) -> int:
        return int(np.count_nonzero(self.table_[:, _LOG_FACTOR:]))

    def extended(self, rows: Rows, n_features: int, starts: Longs) -> Self:
        """A copy that has also learned the scales of the new features in `rows`. Old scales stay.

        The values of `rows` are float64 and not 0. Example `i` has the rows from `starts[i]` on.
        """
        unsettled = np.arange(n_features) >= self.n_features_
        unsettled[self.blank_] = True
        counts, real = np.zeros(n_features, np.int64), np.zeros(n_features, bool)
        _count(rows, counts, real)
        grown = type(self)(**self.get_params())
        grown.n_features_, grown.blank_ = n_features, np.flatnonzero(unsettled & (counts == 0))
        grown.ids_, grown.table_ = self.ids_, self.table_
        if (real := real & unsettled).any():
            ids, table = self._learn(rows, starts, real, counts[real])
            grown.ids_, grown.table_ = np.append(self.ids_, ids), np.vstack([self.table_, table])
        return grown

    def scaled(self, rows: Rows) -> Rows:
        """Scale rows of float64 values. The result is float32, and has the derived features too."""
        if not len(self.ids_):
            with np.errstate(over="ignore"):
                return rows._replace(values=rows.values.astype(np.float32))
        if not len(rows.values):
            rows = rows._replace(values=np.ones(len(rows.ids)))
        scales = self._scales
        room = len(rows.ids) + _count_derived(rows.ids, scales)
        out = Rows(np.zeros_like(rows.starts), np.empty(room, np.int32), np.empty(room, np.float32))
        _scale(rows, scales, out)
        return out

    @cached_property
    def _scales(self) -> "_Scales":
        used = self.table_[:, _LOG_FACTOR:] != 0
        derived = np.where(used, self.n_features_ - 1 + used.cumsum().reshape(used.shape), -1)
        slots = places_among(self.ids_, self.n_features_)
        return _Scales(slots, np.array(self.table_, order="C"), derived, bool(self.bounded))

    def _learn(
        self, rows: Rows, starts: Longs, real: Flags, counts: Longs
    ) -> tuple[Longs, Doubles]:
        """The ids to scale among the `real` features, which occur `counts` times, and their table."""
        ids, n_rows = np.flatnonzero(real), len(rows.starts) - 1
        table, slots = np.zeros((len(ids), len(_FIELDS))), places_among(ids, len(real))
        chosen, lengths = np.empty(len(rows.ids), bool), np.maximum(np.diff(starts), 1)
        chances = np.append(_SAMPLE / counts, 0)[slots]
        _choose(
            rows.ids, rows.starts[starts], lengths.mean() / lengths, chances, real.copy(), chosen
        )
        groups, sample = slots[rows.ids[chosen]], rows.values[chosen]

        (medians,) = _quantiles(groups, sample, len(ids), [0.5])
        (spreads,) = _quantiles(groups, abs(sample - medians[groups]), len(ids), [0.5])
        far = (abs(medians) > _FAR * spreads) & (spreads > 0) & (counts >= _FEWEST_FOR_OFFSET)
        table[:, _OFFSET] = centres = np.where(far, medians, 0)

        largest, squares = np.zeros((2, len(ids)))
        _measure(rows, slots, centres, largest, squares)
        typical = largest * np.sqrt(squares / counts)
        units = np.maximum(typical, largest / _PEAK)
        bounds = np.where(far, np.maximum(largest / units, _REACH_WITH_OFFSET), _REACH)

        sizes = abs(sample - centres[groups])
        knees, middles, tops = _quantiles(
            groups, sizes, len(ids), [_KNEE_QUANTILE, 0.5, _TOP_QUANTILE]
        )
        skewed = units > _SKEWED * middles
        # A feature that is large in one long sequence alone makes stochastic descent diverge.
        cut = skewed & self.bounded
        table[:, _UNIT] = np.where(cut, tops / _TOP, units)
        table[:, _BOUND] = np.where(cut, _TOP, bounds)
        table[:, _KNEE], table[:, _FACTOR] = knees, 1
        table[:, _LOG_FACTOR] = (
            skewed * _TOP / np.arcsinh(np.minimum(largest, _TAIL * middles) / knees)
        )
        table[:, _PRESENCE] = far & (counts != n_rows)

        moderate = (typical >= _SMALLEST_MODERATE) & (typical <= _LARGEST_MODERATE)
        kept = ~(self.keep_moderate & moderate & ~far & ~skewed)
        total = (counts * np.count_nonzero(table[:, _FACTOR:], axis=1))[kept].sum() / n_rows
        norm = _TOTAL * np.sqrt(max(total / _FEW, 1))
        table[:, _FACTOR:] *= min(_SIZE, np.sqrt(norm / (total or 1)))
        return ids[kept], table[kept]


def check_moderate(rows: Rows) -> None:
    """Refuse rows that nothing has scaled, if a feature's size would wreck the training."""
    if not len(rows.values):
        return
    counts = np.bincount(rows.ids, rows.values != 0)
    sizes = np.bincount(rows.ids, abs(rows.values)) / np.maximum(counts, 1)
    extreme = (sizes > _LARGEST_UNSCALED) | (sizes < _SMALLEST_UNSCALED)
    wrong = np.flatnonzero(extreme & (counts >= max(len(rows.starts) / 10, _FEWEST_FOR_OFFSET)))
    if len(wrong):
        raise TaskError(
            f"feature {wrong[0]} of the task's rows has values of about {sizes[wrong[0]]:.2g}, and "
            "learners need them near 1: build the rows with sp2rl.VectorFeatures, which scales them"
        )


class _Scales(Record):
    """`Magnitudes` as compiled code reads it.

    `slots` has each feature's row of `table`, or -1. For each row, `derived` has the ids of the
    feature's logarithm and of its presence, or -1.
    """

    slots: Longs
    table: Doubles
    derived: Longs
    bounded: bool

    def slot(self, feature: int) -> int:
        return self.slots[feature] if feature < len(self.slots) else -1


def _quantiles(groups: Longs, values: Array, n_groups: int, shares: list[float]) -> Doubles:
    """The quantiles of each group's values other than 0, as (shares, groups). An empty group has 0."""
    groups, values = groups[values != 0], values[values != 0]
    by_value = np.argsort(values)
    # This is `lexsort`, several times sooner: NumPy sorts narrow integers by their digits.
    by_group = np.argsort(groups.astype(np.min_scalar_type(n_groups))[by_value], kind="stable")
    ordered = np.append(values[by_value[by_group]], 0)
    counts = np.bincount(groups, minlength=n_groups)
    places = offsets(counts)[:-1] + np.outer(shares, counts).astype(np.int64)
    return np.where(counts, ordered[places], 0)


@kernel
def _count(rows: Rows, counts: Longs, real: Flags) -> None:
    """Count the entries of each feature, and mark as `real` those with a value other than 1."""
    for feature in rows.ids:
        counts[feature] += 1
    for place in range(len(rows.values)):
        if rows.values[place] != 1:
            real[rows.ids[place]] = True


@kernel
def _choose(
    ids: Ints, starts: Longs, weights: Doubles, chances: Doubles, lacking: Flags, chosen: Flags
) -> None:
    """Mark a sample of the entries as `chosen`, so that each example counts alike, however long.

    The first entry of each feature that is `lacking` is always chosen.
    """
    for example in range(len(weights)):
        for place in range(starts[example], starts[example + 1]):
            feature = ids[place]
            drawn = uniform(mix(place, 0)) < chances[feature] * weights[example]
            chosen[place], lacking[feature] = drawn or lacking[feature], False


@kernel
def _measure(
    rows: Rows, slots: Longs, centres: Doubles, largest: Doubles, squares: Doubles
) -> None:
    """Find each feature's `largest` deviation from its centre, and the sum of the squared ones.

    The `squares` are in units of the largest deviation, so that they cannot overflow.
    """
    for place in range(len(rows.ids)):
        slot = slots[rows.ids[place]]
        size = abs(rows.values[place] - centres[slot]) if slot >= 0 else 0.0
        if size > largest[slot]:
            squares[slot] *= (largest[slot] / size) ** 2
            largest[slot] = size
        if size:
            squares[slot] += (size / largest[slot]) ** 2


@kernel
def _count_derived(ids: Ints, scales: _Scales) -> int:
    """How many derived entries these ids bring."""
    count = 0
    for feature in ids:
        slot = scales.slot(feature)
        if slot >= 0:
            count += (scales.derived[slot, 0] >= 0) + (scales.derived[slot, 1] >= 0)
    return count


@kernel
def _scale(rows: Rows, scales: _Scales, out: Rows) -> None:
    """Write the scaled rows to `out`, which must have room for the derived entries."""
    size = 0
    for row in range(1, len(rows.starts)):
        for place in range(rows.starts[row - 1], rows.starts[row]):
            slot, value = scales.slot(rows.ids[place]), rows.values[place]
            if slot >= 0:
                logarithm, presence = scales.derived[slot, 0], scales.derived[slot, 1]
                scale = scales.table[slot]
                deviation = value - scale[_OFFSET]
                reach = scale[_BOUND] * scale[_UNIT] if scales.bounded else np.inf
                clipped = min(max(deviation, -reach), reach)
                value = clipped / scale[_UNIT] * scale[_FACTOR]
                if logarithm >= 0:
                    out.ids[size] = logarithm
                    out.values[size] = np.arcsinh(deviation / scale[_KNEE]) * scale[_LOG_FACTOR]
                    size += 1
                if presence >= 0:
                    out.ids[size], out.values[size] = presence, scale[_PRESENCE]
                    size += 1
            out.ids[size], out.values[size] = rows.ids[place], value
            size += 1
        out.starts[row] = size
