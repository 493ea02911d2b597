"""The two policies that need no training."""

from sp2rl.rollouts.actors import ORACLE_ACTOR, RANDOM_ACTOR, Actor
from sp2rl.rollouts.policy import Policy
from sp2rl.scorers.linear.weights import Weights, zero_weights
from sp2rl.search.contract import Layout


class RandomPolicy(Policy):
    """Takes a uniformly random legal action."""

    def actor(self, layout: Layout) -> Actor:
        return RANDOM_ACTOR

    def scorer(self, layout: Layout) -> Weights:
        return zero_weights(layout)


class OraclePolicy(Policy):
    """Takes one of the actions that the judge finds best, at random. It needs the gold outputs."""

    def actor(self, layout: Layout) -> Actor:
        return ORACLE_ACTOR
