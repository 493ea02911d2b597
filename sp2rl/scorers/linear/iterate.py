"""Linear weights in training. A step, weight decay and averaging cost only the weights touched."""

from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Floats
from sp2rl.compiling import Record, kernel
from sp2rl.compiling.kernels import inner_loop
from sp2rl.compiling.lanes import add_scaled
from sp2rl.compiling.simd import aligned_zeros, prefetch
from sp2rl.errors import InputError
from sp2rl.features.rows import Vector
from sp2rl.scorers.linear.weights import Weights, padded_width, zero_weights
from sp2rl.search.contract import Layout

_SCALE, _CLOCK, _TICKS, _AVERAGING, _N_COUNTERS = range(5)
"""The places of `Iterate.counters`. `_TICKS` counts the examples in the average, if `_AVERAGING` is 1."""
_SMALLEST_SCALE = 0.05
"""Below it the scale is multiplied out, as `values` and `drift` would lose precision."""


class Iterate(Record):
    """The current weights of stochastic gradient descent, and their running average.

    The weights are `scale()` times `values`, so that decaying them is one product. `values` holds
    `Weights.per_action` row by row and then `Weights.shared`, and `weights` are views of it.

    The average is kept lazily (Bottou's method). `clock()` sums the scale over the examples so far,
    and `drift` sums each change times the clock at which it came. The sum of the weights over those
    examples is then `clock()` times `values`, minus `drift`.
    """

    weights: Weights
    values: Floats
    drift: Floats
    counters: Doubles

    def scale(self) -> float:
        return float(self.counters[_SCALE])

    def clock(self) -> float:
        return float(self.counters[_CLOCK])

    def tick(self, count: int) -> None:
        """Count the weights as they stand into the average, `count` times."""
        self.counters[_CLOCK] += count * self.counters[_AVERAGING] * self.counters[_SCALE]
        self.counters[_TICKS] += count * self.counters[_AVERAGING]

    def shrink(self, factor: float) -> None:
        """Multiply the weights by `factor`."""
        self.counters[_SCALE] *= factor
        if self.counters[_SCALE] < _SMALLEST_SCALE:
            _multiply_out(self.values, self.drift, self.counters)

    def add(self, place: Any, amount: float) -> None:
        """Change one of `values`."""
        self.values[place] += amount
        self.drift[place] += amount * self.counters[_CLOCK]

    def step_rows(self, features: Vector, gradient: Floats, amount: float) -> None:
        """Step along `gradient`, which is that of the scores that `features` give each action."""
        width, clock = len(gradient), self.counters[_CLOCK]
        for entry in range(len(features.ids)):
            at, step = features.ids[entry] * width, amount * features.value(entry)
            add_scaled(self.values, at, gradient, 0, step, width)
            if clock != 0:
                add_scaled(self.drift, at, gradient, 0, step * clock, width)

    def prefetch(self, features: Vector) -> None:
        """Hint that `step_rows` is about to get these features."""
        width = self.weights.per_action.shape[1]
        for feature in features.ids:
            for end in (0, width - 1):
                prefetch(self.values, feature * width + end)
                prefetch(self.drift, feature * width + end if self.counters[_CLOCK] != 0 else 0)

    def restart_average(self) -> None:
        """Average the weights from now on, and forget the earlier ones."""
        if self.counters[_TICKS]:
            self.drift[:] = 0
        self.counters[[_CLOCK, _TICKS, _AVERAGING]] = 0, 0, 1

    def snapshot(self, layout: Layout) -> Weights:
        """A copy of the average if one is kept, and else of the weights as they stand."""
        scale, clock, ticks = self.scale(), self.clock(), float(self.counters[_TICKS])
        share, drift_share = (clock / ticks, 1 / ticks) if ticks else (scale, 0.0)
        values, drift = flat_zeros(layout), self.drift if ticks else self.values
        if not _combine(self.values, drift, np.float32(share), np.float32(drift_share), values):
            raise diverged()
        return as_weights(values, layout)


def new_iterate(layout: Layout, start: Weights | None = None) -> Iterate:
    """It keeps no average until `restart_average`, and until then `drift` takes no memory."""
    zero_weights(layout)  # Refuses a layout that is too large; the pages are never touched.
    values = flat_zeros(layout)
    weights = as_weights(values, layout)
    if start is not None:
        start.check_fits(layout)
        weights.per_action[...], weights.shared[...] = start.per_action, start.shared
    counters = np.zeros(_N_COUNTERS)
    counters[_SCALE] = 1
    return Iterate(weights, values, flat_zeros(layout), counters)


def flat_zeros(layout: Layout) -> Floats:
    """A place for each weight: `Weights.per_action` row by row, then `Weights.shared`."""
    size = layout.n_features * padded_width(layout) + layout.n_shared
    return aligned_zeros(1, size)[0, :size]


def as_weights(values: Floats, layout: Layout) -> Weights:
    size = len(values) - layout.n_shared
    return Weights(values[:size].reshape(layout.n_features, padded_width(layout)), values[size:])


def diverged() -> InputError:
    return InputError("training diverged: lower the learning rate, or scale the features")


@inner_loop
def _multiply_out(values: Floats, drift: Floats, counters: Doubles) -> None:
    scale, clock = np.float32(counters[_SCALE]), np.float32(counters[_CLOCK])
    if clock != 0:
        for place in range(len(drift)):
            drift[place] -= clock * values[place]
    for place in range(len(values)):
        values[place] *= scale
    counters[_SCALE], counters[_CLOCK] = 1, 0


@kernel
def _combine(values: Floats, drift: Floats, share: Any, drift_share: Any, out: Floats) -> bool:
    """Returns whether every result is small enough that sums of them stay finite."""
    fine = True
    for place in range(len(out)):
        out[place] = values[place] * share - drift[place] * drift_share
        fine &= abs(out[place]) < np.float32(1e30)
    return fine
