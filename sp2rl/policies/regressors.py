"""The policy that takes the action whose cost scikit-learn regressors put lowest."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Longs, owners
from sp2rl.classifiers.matrices import ColumnChoice, SlotFeatures
from sp2rl.rollouts.policy import ScoringPolicy
from sp2rl.scorers.base import Scorer
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.contract import Layout

_UNKNOWN_COST = 1e6
"""Regressors are trained on costs of about 1."""


class LeastCost(Scorer, ScoringPolicy):
    """`members` are fitted regressors and `columns` their inputs, both by `regression_inputs`' keys.

    An action that training never met is taken only if no other is legal.
    """

    members: list[Any]
    columns: list[ColumnChoice | None]

    def scorer(self, layout: Layout) -> Scorer:
        return self

    def scores(self, decisions: Decisions) -> Doubles:
        return -self.predicted_costs(decisions)

    def predicted_costs(self, decisions: Decisions) -> Doubles:
        costs = np.full(len(decisions.actions), _UNKNOWN_COST)
        for key, slots, matrix in regression_inputs(decisions):
            if (columns := self.columns[key]) is not None:
                costs[slots] = np.ravel(
                    self.members[key].predict(columns.present(columns.select(matrix)))
                )
        return costs


def regression_inputs(decisions: Decisions) -> Iterator[tuple[int, Longs, Any]]:
    """Each regressor's key, its slots and their features.

    With state features alone each action has a regressor. With action features one serves all.
    """
    if decisions.layout.n_shared:
        slots = np.arange(len(decisions.actions))
        yield 0, slots, SlotFeatures(decisions).of(slots)
        return
    features, states = decisions.state_matrix(), owners(decisions.starts)
    order = np.argsort(decisions.actions, kind="stable")
    actions, firsts = np.unique(decisions.actions[order], return_index=True)
    for action, slots in zip(actions.tolist(), np.split(order, firsts[1:]), strict=False):
        yield action, slots, features[states[slots]]
