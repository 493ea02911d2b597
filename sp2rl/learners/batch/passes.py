"""Passes of an update rule over examples, which can stop and go on with other examples."""

from dataclasses import dataclass

import numpy as np

from sp2rl import progress
from sp2rl.arrays import Doubles, Longs, slices_by_size
from sp2rl.errors import InputError
from sp2rl.learners.batch.training_set import TrainingSet
from sp2rl.scorers.linear.direction import new_direction
from sp2rl.scorers.linear.iterate import new_iterate
from sp2rl.scorers.linear.sgd import Rule, run_pass
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.contract import Layout

SCHEDULES = ("constant", "sqrt", "inverse", "linear")
_SLICE_STEPS = 1 << 14


@dataclass(frozen=True)
class Schedule:
    """The step size of each update, in a run of `n_passes` over `n_examples`. See `BatchTrainer`."""

    kind: str
    first_rate: float
    n_examples: int
    n_passes: int

    def rates(self, n_done: int, count: int) -> Doubles:
        """Those of the `count` updates that follow the first `n_done`."""
        updates = np.arange(n_done, n_done + count)
        shares = {
            "constant": np.ones(count),
            "sqrt": 1 / np.sqrt(updates + 1),
            "inverse": 1 / (1 + updates / self.n_examples),
            "linear": np.maximum(1 - updates / (self.n_passes * self.n_examples), 0),
        }
        return self.first_rate * shares[self.kind]


class Optimiser:
    """All that a batch trainer carries from one example to the next. It holds no examples.

    Each `run` may have a batch of its own, if the same prepared task encoded it.
    """

    def __init__(
        self,
        rule: Rule,
        schedule: Schedule,
        l2: float,
        layout: Layout,
        start: Weights | None = None,
    ) -> None:
        if schedule.first_rate * l2 >= 1:
            raise InputError(
                f"the learning rate {schedule.first_rate:.3g} times l2 must be below 1, "
                "or each step erases the weights"
            )
        self._rule, self._schedule, self._l2, self._layout = rule, schedule, l2, layout
        self.iterate, self._direction = new_iterate(layout, start), new_direction(layout)
        self.n_updates = 0

    def run(self, training: TrainingSet, order: Longs) -> float:
        """Update on the examples `order`, and return their mean objective."""
        self.iterate.weights.check_fits(training.layout)
        model = training.model(self.iterate, self._direction)
        rates = self._schedule.rates(self.n_updates, len(order))
        slices = slices_by_size(training.batch.typical_steps[order] + 1, _SLICE_STEPS)
        with progress.bar("updates", len(order)) as advance:
            total = run_pass(model, self._rule, order, rates, self._l2, slices, advance)
        self.n_updates += len(order)
        return total / len(order)

    def weights(self) -> Weights:
        """The model so far: the average of the weights, if `iterate` keeps one."""
        return self.iterate.snapshot(self._layout)
