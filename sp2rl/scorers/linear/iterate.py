"""Weights in training, and the direction of a step. A step costs only the weights that it touches."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from sp2rl.arrays import Doubles, Floats, Ints, Longs
from sp2rl.compiling import Record, kernel
from sp2rl.compiling.records import compiled_as
from sp2rl.compiling.simd import aligned_zeros
from sp2rl.features.rows import Vector
from sp2rl.scorers.linear.averaging import diverged
from sp2rl.scorers.linear.weights import Weights, padded_width, zero_weights
from sp2rl.search.contract import Layout

Function = TypeVar("Function", bound=Callable[..., Any])

SCALE, CLOCK, TICKS = range(3)
_SMALLEST_SCALE = 0.05
"""Below it the scale is multiplied out, as `values` and `drift` would lose precision."""
_TRACE = np.float32(1e-30)
"""Stands for 0 in a direction's listed places, so that 0 can mean that a place is not listed."""


def inner_loop(function: Function) -> Function:
    """A loop that is inlined in compiled code, and is a kernel of its own where Python calls it."""
    compiled = kernel(function)

    @wraps(function)
    def call(*args: Any) -> Any:
        return compiled(*args)

    compiled_as(call)(function)
    return cast(Function, call)


class Iterate(Record):
    """The weights are `counters[SCALE]` times `values`, so that shrinking them is one product.

    `weights` are views of `values`. The sum of the weights over all ticks is `counters[CLOCK]` times
    `values`, minus `drift`, which is empty where no average is kept.
    """

    weights: Weights
    values: Floats
    drift: Floats
    counters: Doubles

    def scale(self) -> float:
        return float(self.counters[SCALE])

    def tick(self) -> None:
        """Count the weights as they stand into the average."""
        if len(self.drift):
            self.counters[CLOCK] += self.counters[SCALE]
            self.counters[TICKS] += 1

    def shrink(self, factor: float) -> None:
        self.counters[SCALE] *= factor
        if self.counters[SCALE] < _SMALLEST_SCALE:
            _multiply_out(self.values, self.drift, self.counters)


@inner_loop
def _multiply_out(values: Floats, drift: Floats, counters: Doubles) -> None:
    scale, clock = np.float32(counters[SCALE]), np.float32(counters[CLOCK])
    for place in range(len(drift)):
        drift[place] -= clock * values[place]
    for place in range(len(values)):
        values[place] *= scale
    counters[SCALE], counters[CLOCK] = 1, 0


def flat_zeros(layout: Layout) -> Floats:
    """A place for each weight: `Weights.per_action` row by row, then `Weights.shared`."""
    size = layout.n_features * padded_width(layout) + layout.n_shared
    return aligned_zeros(1, size)[0, :size]


def as_weights(values: Floats, layout: Layout) -> Weights:
    size = len(values) - layout.n_shared
    return Weights(values[:size].reshape(layout.n_features, padded_width(layout)), values[size:])


def new_iterate(layout: Layout, start: Weights | None = None, average: bool = False) -> Iterate:
    zero_weights(layout)  # Refuses a layout that is too large; the pages are never touched.
    values = flat_zeros(layout)
    weights = as_weights(values, layout)
    if start is not None:
        start.check_fits(layout)
        weights.per_action[...], weights.shared[...] = start.per_action, start.shared
    return Iterate(
        weights, values, flat_zeros(layout) if average else values[:0], np.array([1.0, 0.0, 0.0])
    )


def snapshot(iterate: Iterate, layout: Layout) -> Weights:
    """A copy of the weights as they stand, or their average if one is kept."""
    scale, clock, ticks = iterate.counters.tolist()
    share, drift_share = (clock / ticks, 1 / ticks) if ticks else (scale, 0.0)
    values, drift = flat_zeros(layout), iterate.drift if ticks else iterate.values
    if not _combine(iterate.values, drift, np.float32(share), np.float32(drift_share), values):
        raise diverged()
    return as_weights(values, layout)


@kernel
def _combine(values: Floats, drift: Floats, share: Any, drift_share: Any, out: Floats) -> bool:
    """Returns whether every result is small enough that sums of them stay finite."""
    fine = True
    for place in range(len(out)):
        out[place] = values[place] * share - drift[place] * drift_share
        fine &= abs(out[place]) < np.float32(1e30)
    return fine


class Direction(Record):
    """A sparse vector over the places of `Iterate.values`. `places` lists where `sums` is not 0."""

    sums: Floats
    places: Ints
    used: Longs

    def add(self, place: int, value: float) -> None:
        old = self.sums[place]
        self.places[self.used[0]] = place
        self.used[0] += old == 0
        self.set(place, old + np.float32(value))

    def set(self, place: int, value: float) -> None:
        """Change a place that is listed."""
        self.sums[place] = value if value != 0 else _TRACE

    def add_vector(self, vector: Vector, stride: int, offset: int, factor: float) -> None:
        for entry in range(len(vector.ids)):
            self.add(vector.ids[entry] * stride + offset, factor * vector.value(entry))


def new_direction(layout: Layout) -> Direction:
    sums = flat_zeros(layout)
    return Direction(sums, np.empty(len(sums) + 1, np.int32), np.zeros(1, np.int64))


@inner_loop
def clear(direction: Direction) -> None:
    for place in direction.places[: direction.used[0]]:
        direction.sums[place] = 0
    direction.used[0] = 0


@inner_loop
def dot(direction: Direction, values: Floats) -> float:
    total = 0.0
    for place in direction.places[: direction.used[0]]:
        if direction.sums[place] != _TRACE:
            total += np.float64(direction.sums[place]) * values[place]
    return total


@inner_loop
def add_to(direction: Direction, values: Floats, amount: float) -> None:
    for place in direction.places[: direction.used[0] if amount != 0 else 0]:
        if direction.sums[place] != _TRACE:
            values[place] += np.float32(amount) * direction.sums[place]
