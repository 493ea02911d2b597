"""Weights that know their own running average, at a cost only in the weights that change."""

from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Floats
from sp2rl.compiling import Record, kernel
from sp2rl.compiling.lanes import add_scaled
from sp2rl.errors import InputError
from sp2rl.scorers.linear.weights import Weights, zero_weights
from sp2rl.search.contract import Layout


class Averaged(Record):
    """`drift` sums each change times the `clock` at which it came: mean = now - drift / clock."""

    now: Weights
    drift: Weights
    clock: Doubles

    def change(self, feature: Any, action: Any, amount: float) -> None:
        self.now.per_action[feature, action] += amount
        self.drift.per_action[feature, action] += amount * self.clock[0]

    def change_row(self, feature: int, amounts: Floats, factor: float) -> None:
        """Change the feature's weight for every action by `amounts` (padded) times `factor`."""
        width = len(amounts)
        add_scaled(self.now.per_action, feature * width, amounts, 0, factor, width)
        add_scaled(
            self.drift.per_action, feature * width, amounts, 0, factor * self.clock[0], width
        )

    def change_shared(self, feature: int, amount: float) -> None:
        self.now.shared[feature] += amount
        self.drift.shared[feature] += amount * self.clock[0]

    def tick(self) -> None:
        """Count the weights as they stand into the average."""
        self.clock[0] += 1

    def forget(self) -> None:
        """Start the average afresh."""
        self.drift.per_action[...] = 0
        self.drift.shared[...] = 0
        self.clock[0] = 0

    def mean(self, layout: Layout) -> Weights:
        mean, rate = zero_weights(layout), np.float32(1 / max(self.clock[0], 1))
        for part in Weights._fields:
            now, drift, out = (getattr(each, part).ravel() for each in (self.now, self.drift, mean))
            if not _subtract_drift(now, drift, out, rate):
                raise diverged()
        return mean


def diverged() -> InputError:
    return InputError("training diverged: lower the learning rate, or scale the features")


def new_averaged(layout: Layout) -> Averaged:
    return Averaged(zero_weights(layout), zero_weights(layout), np.zeros(1))


@kernel
def _subtract_drift(now: Floats, drift: Floats, mean: Floats, rate: np.float32) -> bool:
    """Returns whether every result is finite."""
    finite = True
    for place in range(len(mean)):
        value = now[place] - drift[place] * rate
        mean[place] = value
        finite &= abs(value) < np.inf
    return finite
