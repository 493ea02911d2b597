"""The filter tree, in its all-pairs form (Beygelzimer, Langford and Ravikumar, 2009)."""

from collections.abc import Iterable

import numpy as np

from sp2rl.classifiers.online import StepSize
from sp2rl.classifiers.surrogates import SurrogateLoss, Workspace
from sp2rl.policies import LinearPolicy, Policy
from sp2rl.policies.knockout import Bracket, Knockout
from sp2rl.reductions.base import CostSensitiveLearner, Reduction
from sp2rl.reductions.wap import WAP
from sp2rl.scorers.decision_subsets import take_duels
from sp2rl.scorers.decisions import Decisions, join_decisions
from sp2rl.scorers.linear.weights import zero_weights


class FilterTree(Reduction):
    """A knock-out among the legal actions, in which each match is a binary example.

    A match is between the actions that the classifier let through, and is weighted by the difference of
    their costs. A compiled classifier learns all rounds at once and gives a linear policy. Any other, or
    one under Costing, is fit once per round, from the first round up.

    Parameters
    ----------
    costing_rounds : int, default=10
        How many classifiers Costing trains and combines.
    max_pairs : int, default=500000
        The most pairs that a scikit-learn classifier is fit on; a member of Costing gets a fifth.
        Beyond that, pairs are sampled by weight.
    """

    costing_rounds: int = 10
    max_pairs: int = 500_000

    def train(
        self, learner: CostSensitiveLearner, chunks: Iterable[Decisions], n_states: int
    ) -> Policy:
        if not learner.online or learner.costing:
            return self._round_by_round(learner, join_decisions(chunks))
        return learner.descend(chunks, lambda chunk: Matches(learner.cost_unit(chunk)), n_states)

    def _round_by_round(self, learner: CostSensitiveLearner, decisions: Decisions) -> Policy:
        # Between two actions, WAP is one binary example weighted by the difference of the costs.
        binary = WAP(costing_rounds=self.costing_rounds, max_pairs=self.max_pairs)
        bracket, referees, kept = Bracket(decisions), [], []
        while not bracket.decided:
            first, second = bracket.matches()
            unequal = decisions.costs[first] != decisions.costs[second]
            duels = take_duels(decisions, first[unequal], second[unequal])
            referees.append(binary.train(learner, [duels], duels.size()))
            kept.append(learner.report.get("costing_kept", 0.0))
            bracket.play(referees[-1], decisions)
        if not referees:
            return LinearPolicy(weights=zero_weights(learner.layout))
        if learner.costing:
            learner.report["costing_kept"] = float(np.mean(kept))
        return Knockout(referees=referees)


class Matches(SurrogateLoss):
    """The matches of a state's knock-out under the current scores.

    A match's weight is divided by `unit`; a `unit` of 0 gives every match weight 1.
    """

    unit: float

    def add_steps(
        self, step_size: StepSize, decisions: Decisions, state: int, work: Workspace
    ) -> None:
        costs = decisions.costs[decisions.starts[state] : decisions.starts[state + 1]]
        alive, size = work.order, len(costs)
        for place in range(size):
            alive[place] = place
        while size > 1:
            for match in range(size // 2):
                one, other = alive[2 * match], alive[2 * match + 1]
                alive[match] = one if work.scores[one] >= work.scores[other] else other
                better, worse = (one, other) if costs[one] < costs[other] else (other, one)
                saving = costs[worse] - costs[better]
                if saving > 0 and not step_size.satisfied(work.scores[better] - work.scores[worse]):
                    weight = saving / self.unit if self.unit else 1.0
                    work.step_on_pair(step_size, decisions, state, better, worse, weight)
            if size % 2:
                alive[size // 2] = alive[size - 1]
            size = (size + 1) // 2
