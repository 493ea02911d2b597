"""The filter tree, in its all-pairs form (Beygelzimer, Langford and Ravikumar, 2009)."""

from collections.abc import Iterable

import numpy as np

from sp2rl.classifiers.descent import Objective, Workspace
from sp2rl.classifiers.online import Rule
from sp2rl.policies import LinearPolicy, Policy
from sp2rl.policies.knockout import Bracket, Knockout
from sp2rl.reductions.base import Reduction, Trainer
from sp2rl.reductions.wap import WAP
from sp2rl.scorers.decisions import Decisions, join_decisions
from sp2rl.scorers.linear.weights import zero_weights
from sp2rl.scorers.subsets import take_duels


class FilterTree(Reduction):
    """A knock-out among the legal actions. Each match is a binary example, weighted by the
    difference of the two costs, between the actions that the classifier let through.

    A compiled classifier learns all rounds at once and gives a linear policy. Any other, or one
    under Costing, is fit once per round, from the first round up.

    costing_rounds, max_pairs: as for `WAP`, for each round.
    """

    costing_rounds: int = 10
    max_pairs: int = 500_000

    def train(self, trainer: Trainer, chunks: Iterable[Decisions], n_states: int) -> Policy:
        if not trainer.online or trainer.costing:
            return self._round_by_round(trainer, join_decisions(chunks))
        weights = trainer.descent().train(
            chunks,
            lambda chunk: Matches(chunk.mean_cost() if trainer.weighted else 0.0),
            n_states,
            trainer.warm,
        )
        return LinearPolicy(weights=weights)

    def _round_by_round(self, trainer: Trainer, decisions: Decisions) -> Policy:
        # Between two actions, WAP is one binary example weighted by the difference of the costs.
        binary = WAP(costing_rounds=self.costing_rounds, max_pairs=self.max_pairs)
        bracket, referees, kept = Bracket(decisions), [], []
        while not bracket.decided:
            first, second = bracket.matches()
            unequal = decisions.costs[first] != decisions.costs[second]
            duels = take_duels(decisions, first[unequal], second[unequal])
            referees.append(binary.train(trainer, [duels], duels.size()))
            kept.append(trainer.report.get("costing_kept", 0.0))
            bracket.play(referees[-1], decisions)
        if not referees:
            return LinearPolicy(weights=zero_weights(trainer.layout))
        if trainer.costing:
            trainer.report["costing_kept"] = float(np.mean(kept))
        return Knockout(referees=referees)


class Matches(Objective):
    """The matches of a state's knock-out under the current scores.

    A match's weight is divided by `unit`; a `unit` of 0 gives every match weight 1.
    """

    unit: float

    def add_steps(self, rule: Rule, decisions: Decisions, state: int, work: Workspace) -> None:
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
                if saving > 0 and not rule.satisfied(work.scores[better] - work.scores[worse]):
                    weight = saving / self.unit if self.unit else 1.0
                    work.step_on_pair(rule, decisions, state, better, worse, weight)
            if size % 2:
                alive[size // 2] = alive[size - 1]
            size = (size + 1) // 2
