"""The policy that takes the action with the highest linear score."""

from sp2rl.rollouts.policy import ScoringPolicy
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.contract import Layout


class LinearPolicy(ScoringPolicy):
    """The policy of a linear model.

    Parameters
    ----------
    weights : Weights
    """

    weights: Weights

    def scorer(self, layout: Layout) -> Weights:
        return self.weights

    def __repr__(self) -> str:
        return f"<LinearPolicy with {self.weights.per_action.size + self.weights.shared.size:,} weights>"
