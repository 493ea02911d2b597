"""Cost-sensitive one-against-all: predict each action's cost, and take the cheapest."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sp2rl.arrays import Doubles
from sp2rl.classifiers.estimators import fit_copy, input_needs, weight_parameter
from sp2rl.classifiers.matrices import ColumnChoice
from sp2rl.classifiers.online import StepSize
from sp2rl.classifiers.surrogates import SurrogateLoss, Workspace
from sp2rl.compiling import jitable
from sp2rl.errors import InputError
from sp2rl.policies import Policy
from sp2rl.policies.regressors import LeastCost, regression_inputs
from sp2rl.reductions.base import CostSensitiveLearner, Reduction
from sp2rl.scorers.decisions import Decisions, join_decisions

_CLOSE_ENOUGH = 0.01
"""An error below this share of the mean cost is not worth a write to the weights."""


class CostRegression(Reduction):
    """Regresses on each legal action's cost. The regressor is the learner's `classifier`.

    That is any scikit-learn regressor or pipeline, or a compiled classifier, which lends its
    learning rate and passes to online least squares.
    """

    def train(
        self, learner: CostSensitiveLearner, chunks: Iterable[Decisions], n_states: int
    ) -> Policy:
        self._check(learner)
        if not learner.weighted:
            chunks = (chunk._replace(costs=np.sign(chunk.costs)) for chunk in chunks)
        if not learner.online:
            return _fit_regressors(learner, join_decisions(chunks))
        return learner.descend(chunks, lambda chunk: SquaredError(chunk.mean_cost()), n_states)

    def _check(self, learner: CostSensitiveLearner) -> None:
        # Costing is on by default for an estimator that takes no weights, and then does no harm.
        if learner.costing and (learner.online or weight_parameter(learner.classifier)):
            raise InputError(
                "regression has no weights for Costing to sample by: leave costing off"
            )
        if not learner.online and _is_classifier(learner.classifier):
            raise InputError(
                "reduction='regression' needs a regressor such as Ridge() or "
                f"HistGradientBoostingRegressor(), not {type(learner.classifier).__name__}"
            )


class SquaredError(SurrogateLoss):
    """Each score should be minus the action's cost over `unit`."""

    unit: float

    def add_steps(
        self, step_size: StepSize, decisions: Decisions, state: int, work: Workspace
    ) -> None:
        first, last = decisions.starts[state], decisions.starts[state + 1]
        costs, errors = decisions.costs[first:last], work.values[: last - first]
        for place in range(len(costs)):
            errors[place] = -costs[place] / self.unit - work.scores[place]
        # Action features cannot tell how good the state's best action is, so a shift is free.
        shift = _mean(errors) if decisions.layout.n_shared else 0.0
        norm = decisions.state_norm(state)
        for place in range(len(costs)):
            error = errors[place] - shift
            errors[place] = 0.0 if abs(error) < _CLOSE_ENOUGH else error
            if errors[place] != 0 and decisions.layout.n_shared:
                norm += decisions.shared.at(first + place).squared_norm()
        if norm > 0:
            for place in range(len(costs)):  # An implicit step: no rate can overshoot.
                work.steps[place] += errors[place] * step_size.rate / (1 + step_size.rate) / norm


@jitable
def _mean(values: Doubles) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


def _is_classifier(estimator: Any) -> bool:
    from sklearn.base import is_classifier

    return hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)


def _fit_regressors(learner: CostSensitiveLearner, decisions: Decisions) -> LeastCost:
    dense, positive = input_needs(learner.classifier)
    size, unit = (
        1 if decisions.layout.n_shared else decisions.layout.n_actions,
        decisions.mean_cost(),
    )
    policy = LeastCost(members=[None] * size, columns=[None] * size)
    for key, slots, matrix in regression_inputs(decisions):
        if not matrix.nnz:
            continue
        costs = decisions.costs[slots] / unit
        columns = ColumnChoice(dense=dense, positive=positive)
        columns.fit(matrix, costs - costs.mean(), np.ones(len(costs)))
        inputs = columns.present(columns.select(matrix))
        policy.members[key] = fit_copy(learner.classifier, inputs, costs, None, learner.rng)
        policy.columns[key] = columns
    return policy
