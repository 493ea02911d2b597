"""Turn gradients of scores into a sparse gradient of the weights."""

import numpy as np

from sp2rl.arrays import Floats, Ints, Longs
from sp2rl.compiling import Record
from sp2rl.compiling.kernels import inner_loop
from sp2rl.features.rows import Vector
from sp2rl.scorers.linear.iterate import flat_zeros
from sp2rl.scorers.linear.weights import padded_width
from sp2rl.search.contract import Layout, State
from sp2rl.search.problem import Problem

_TRACE = np.float32(1e-30)
"""Stands for 0 in a direction's listed places, so that 0 can mean that a place is not listed."""


class Direction(Record):
    """A sparse vector over the places of `Iterate.values`. `places` lists where `sums` is not 0."""

    sums: Floats
    places: Ints
    used: Longs
    width: int
    first_shared: int

    def add(self, place: int, value: float) -> None:
        old = self.sums[place]
        self.places[self.used[0]] = place
        self.used[0] += old == 0
        self.set(place, old + np.float32(value))

    def set(self, place: int, value: float) -> None:
        """Change a place that is listed."""
        self.sums[place] = value if value != 0 else _TRACE

    def add_gradient(
        self, problem: Problem, state: State, own: Vector, action: int, factor: float
    ) -> None:
        """Add `factor` times the gradient of an action's score. `own` is `problem.own_features`."""
        for features in (problem.row_features(state), own):
            self.add_row_gradient(features, action, factor)
        if problem.layout.n_shared:
            self.add_shared_gradient(problem.action_features(state, action), factor)

    def add_row_gradient(self, features: Vector, action: int, factor: float) -> None:
        """The same, for the part of an action's score that some state features give."""
        for entry in range(len(features.ids)):
            self.add(features.ids[entry] * self.width + action, factor * features.value(entry))

    def add_shared_gradient(self, features: Vector, factor: float) -> None:
        """The same, for the part that action features give."""
        for entry in range(len(features.ids)):
            self.add(self.first_shared + features.ids[entry], factor * features.value(entry))

    def list_rows(self, feature_ids: Ints, n_actions: int) -> None:
        """List the weights of some state features, with sums of 0."""
        for feature in feature_ids:
            if self.sums[feature * self.width] == 0:
                for action in range(n_actions):
                    self.add(feature * self.width + action, 0.0)


def new_direction(layout: Layout) -> Direction:
    sums = flat_zeros(layout)
    places, used = np.empty(len(sums) + 1, np.int32), np.zeros(1, np.int64)
    return Direction(sums, places, used, padded_width(layout), len(sums) - layout.n_shared)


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
    if amount == 0:
        return
    for place in direction.places[: direction.used[0]]:
        if direction.sums[place] != _TRACE:
            values[place] += np.float32(amount) * direction.sums[place]
