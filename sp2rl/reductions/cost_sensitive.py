"""A reduction on a plain matrix of features and one of costs."""

from dataclasses import field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sp2rl.arrays import Ints
from sp2rl.errors import InputError, NotFittedError
from sp2rl.reductions.base import ReductionOptions
from sp2rl.rollouts.policy import Policy
from sp2rl.scorers.decisions import from_matrices
from sp2rl.search.contract import Layout


class CostSensitiveClassifier(ReductionOptions):
    """Learns to pick the cheapest action, from a cost per example and action.

    It also has the parameters of `ReductionOptions`.

    Parameters
    ----------
    random_state : int or None, default=0
        The seed.
    """

    random_state: int | None = 0
    policy_: Policy = field(init=False)
    layout_: Layout = field(init=False)
    report_: dict[str, float] = field(init=False)

    def fit(self, X: Any, costs: ArrayLike) -> Self:
        """`X` is dense or sparse; `costs` is (examples, actions), infinite for an illegal action."""
        decisions = from_matrices(X, costs)
        learner = self._cost_sensitive_learner(
            decisions.layout, np.random.default_rng(self.random_state), warm=False
        )
        self.policy_ = learner.train([decisions], decisions.size())
        self.layout_, self.report_ = decisions.layout, learner.report
        return self

    def predict(self, X: Any, legal: ArrayLike | None = None) -> Ints:
        """An action per row, among those that the mask `legal` (examples, actions) allows."""
        if not hasattr(self, "policy_"):
            raise NotFittedError("call fit before predict")
        mask = np.ones((np.shape(X)[0], self.layout_.n_actions), bool) if legal is None else legal
        decisions = from_matrices(X, np.where(mask, 0, np.inf))
        if decisions.layout != self.layout_:
            raise InputError(
                f"expected {self.layout_.n_features - 1} features and {self.layout_.n_actions} actions"
            )
        return decisions.actions[self.policy_.choose(decisions)]

    def score(self, X: Any, costs: ArrayLike) -> float:
        """Minus the mean cost of the predicted actions."""
        table = np.asarray(costs, np.float64)
        return -float(table[np.arange(len(table)), self.predict(X, table != np.inf)].mean())

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(None, TargetTags(required=True))
