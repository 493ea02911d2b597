"""Scores for a policy that only compares actions two at a time."""

import numpy as np

from sp2rl.arrays import Doubles, Longs, owners
from sp2rl.rollouts.policy import Policy
from sp2rl.scorers.base import Scorer
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.contract import Layout

_LEAST_GAP = 1e-6
PAIRS_AT_ONCE = 100_000


class PairwisePolicy(Scorer, Policy):
    """The base of policies that compare two actions at a time. A subclass gives `choose` and `margins`.

    The action that it would choose scores 0, and another minus the margin by which it loses to that one.
    A margin is log odds over `SHARPNESS`, so decoders see a Bradley–Terry model. Comparisons may go round
    in a circle, so an action that beats the chosen one still scores a little below it.
    """

    def choose(self, decisions: Decisions) -> Longs:
        raise NotImplementedError

    def margins(self, decisions: Decisions, first: Longs, second: Longs) -> Doubles:
        """For pairs of slots of one state, the lower first: by how much the first looks cheaper."""
        raise NotImplementedError

    def scorer(self, layout: Layout) -> Scorer:
        return self

    def scores(self, decisions: Decisions) -> Doubles:
        scores = np.zeros(len(decisions.actions))
        winners = self.choose(decisions)[owners(decisions.starts)]
        losers = np.flatnonzero(winners != np.arange(len(scores)))
        if len(losers):
            winners = winners[losers]
            margins = self.margins(
                decisions, np.minimum(winners, losers), np.maximum(winners, losers)
            )
            scores[losers] = -np.maximum(np.where(winners < losers, margins, -margins), _LEAST_GAP)
        return scores
