"""The pass of stochastic gradient descent that online classifiers and batch trainers share.

All that a pass leaves behind is in the model's `Iterate`. So the next may be over other examples,
in a model of its own.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Longs
from sp2rl.compiling import Record, kernel
from sp2rl.scorers.linear.iterate import Iterate, diverged


class SGDModel(Record):
    """Weights in training, with the examples that they are trained on. `current` holds one's number."""

    iterate: Iterate
    current: Longs

    def load(self, example: int) -> None:
        self.current[0] = example

    def prefetch(self, order: Longs, index: int) -> None:
        """Hint at the examples that follow `order[index]`."""


class Rule(Record):
    """One step of a trainer. It runs compiled where it and the task can, and else as Python."""

    def update(self, model: Any, rate: float, decay: float) -> float:
        """Learn from the loaded example, and return its objective for the history.

        `rate` is the step size η, and `decay` is 1 − ηλ.
        """
        raise NotImplementedError("a Rule needs update()")


def run_pass(
    model: SGDModel,
    rule: Rule,
    order: Longs,
    rates: Doubles,
    l2: float,
    slices: Iterable[slice],
    report: Callable[[int], Any] | None = None,
) -> float:
    """Update on each example of `order` at its rate, and return the sum of the objectives.

    Between `slices` of the examples Ctrl-C gets through, and `report` is told how many were done.
    """
    total = 0.0
    for part in slices:
        with np.errstate(invalid="ignore"):
            total += update_each(model, rule, order[part], rates[part], float(l2))
        if not np.isfinite(total):
            raise diverged()
        if report is not None:
            report(len(order[part]))
    return float(total)


@kernel
def update_each(model: SGDModel, rule: Rule, order: Longs, rates: Doubles, l2: float) -> float:
    total = 0.0
    for index in range(len(order)):
        model.prefetch(order, index)
        model.load(order[index])
        total += rule.update(model, rates[index], 1 - rates[index] * l2)
        model.iterate.tick(1)
    return total
