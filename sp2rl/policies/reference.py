"""The two policies that need no training."""

from sp2rl.rollouts.episodes import ORACLE, RANDOM, Actor
from sp2rl.rollouts.policy import Policy
from sp2rl.scorers.linear.weights import NO_WEIGHTS, Weights, zero_weights
from sp2rl.search.contract import Layout


class RandomPolicy(Policy):
    """Takes a uniformly random legal action."""

    def actor(self, layout: Layout) -> Actor:
        return Actor(RANDOM, NO_WEIGHTS)

    def linear_weights(self, layout: Layout) -> Weights:
        return zero_weights(layout)


class OraclePolicy(Policy):
    """Takes one of the actions that the judge finds best, at random. It needs the gold outputs."""

    def actor(self, layout: Layout) -> Actor:
        return Actor(ORACLE, NO_WEIGHTS)
