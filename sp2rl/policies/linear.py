"""The policy that takes the action with the highest linear score."""

from sp2rl.arrays import Longs
from sp2rl.rollouts.episodes import GREEDY, Actor
from sp2rl.rollouts.policy import Policy
from sp2rl.scorers.decisions import Decisions, best_slots, slot_scores
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.contract import Layout


class LinearPolicy(Policy):
    weights: Weights

    def actor(self, layout: Layout) -> Actor:
        return Actor(GREEDY, self.linear_weights(layout))

    def choose(self, decisions: Decisions) -> Longs:
        return best_slots(decisions, slot_scores(decisions, self.linear_weights(decisions.layout)))

    def linear_weights(self, layout: Layout) -> Weights:
        self.weights.check_fits(layout)
        return self.weights

    def __repr__(self) -> str:
        return f"<LinearPolicy with {self.weights.per_action.size + self.weights.shared.size:,} weights>"
