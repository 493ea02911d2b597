"""How a reduction, or a policy gradient, says in which way a state's scores should change."""

import numpy as np

from sp2rl.arrays import Doubles, Longs
from sp2rl.classifiers.online import StepSize
from sp2rl.compiling import Record, jitable
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.contract import Layout


class Workspace(Record):
    """Buffers for one state.

    `scores` and `steps` have a place for each of its actions, as have `values` and `order`, which are
    free for any use. `difference` has one per action feature, and is left all zeros.
    """

    scores: Doubles
    steps: Doubles
    values: Doubles
    order: Longs
    difference: Doubles

    def step_on_pair(
        self,
        step_size: StepSize,
        decisions: Decisions,
        state: int,
        better: int,
        worse: int,
        weight: float,
    ) -> None:
        """Learn that one action beats another. Both are counted from the state's first slot."""
        first = decisions.starts[state]
        norm = 2 * decisions.state_norm(state)
        if decisions.layout.n_shared:
            norm += self._squared_distance(decisions, first + better, first + worse)
        if norm > 0:
            step = step_size.at(self.scores[better] - self.scores[worse], weight, norm)
            self.steps[better] += step
            self.steps[worse] -= step

    def _squared_distance(self, decisions: Decisions, one: int, other: int) -> float:
        for slot, sign in ((one, 1.0), (other, -1.0)):
            vector = decisions.shared.at(slot)
            for place in range(len(vector.ids)):
                self.difference[vector.ids[place]] += sign * vector.value(place)
        total = 0.0
        for slot in (one, other):
            for feature in decisions.shared.at(slot).ids:
                total += self.difference[feature] ** 2
                self.difference[feature] = 0
        return total


@jitable
def mean_slot_norm(decisions: Decisions, state: int) -> float:
    """The mean, over a state's actions, of the squared norm of the features behind a score."""
    first, end = decisions.starts[state], decisions.starts[state + 1]
    norm = decisions.state_norm(state)
    if decisions.layout.n_shared:
        for slot in range(first, end):
            norm += decisions.shared.at(slot).squared_norm() / (end - first)
    return norm


def new_workspace(layout: Layout) -> Workspace:
    return Workspace(
        scores=np.empty(layout.n_actions),
        steps=np.zeros(layout.n_actions),
        values=np.empty(layout.n_actions),
        order=np.empty(layout.n_actions, np.int64),
        difference=np.zeros(layout.n_shared),
    )


class SurrogateLoss(Record):
    """A loss on the scores of one state's actions. It knows nothing of the weights behind them."""

    def add_steps(
        self, step_size: StepSize, decisions: Decisions, state: int, work: Workspace
    ) -> None:
        """Given `work.scores`, add minus their gradient, times the step size, to `work.steps`."""
        raise NotImplementedError
