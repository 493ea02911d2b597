"""Cross-entropy: all of a state's actions compete in one softmax."""

import math
from collections.abc import Iterable

import numpy as np

from sp2rl.classifiers.online import StepSize
from sp2rl.classifiers.surrogates import SurrogateLoss, Workspace, mean_slot_norm
from sp2rl.errors import InputError
from sp2rl.reductions.base import CostSensitiveLearner, Reduction
from sp2rl.rollouts.policy import SHARPNESS, Policy
from sp2rl.scorers.decisions import Decisions

_NEGLIGIBLE = 1e-4


class Softmax(Reduction):
    """Maximises the probability of the cheapest actions: the usual loss of a neural tagger.

    Each other action's odds are multiplied by its cost, relative to the mean cost, so with costs of 0
    and 1 this is plain cross-entropy. It needs a network or a compiled classifier, which lends its
    learning rate and passes.
    """

    def train(
        self, learner: CostSensitiveLearner, chunks: Iterable[Decisions], n_states: int
    ) -> Policy:
        if not learner.online or learner.costing:
            raise InputError("reduction='softmax' needs a compiled classifier without Costing")
        return learner.descend(
            chunks,
            lambda chunk: CrossEntropy(learner.cost_unit(chunk)),
            n_states,
        )


class CrossEntropy(SurrogateLoss):
    """−log p(a cheapest action), where p is in proportion to weight × exp(`SHARPNESS` × score).

    A cheapest action has the weight 1, and any other its cost over `unit`, or 1 if `unit` is 0.
    """

    unit: float

    def add_steps(
        self, step_size: StepSize, decisions: Decisions, state: int, work: Workspace
    ) -> None:
        first = decisions.starts[state]
        costs = decisions.costs[first : decisions.starts[state + 1]]
        top = cheapest_top = -np.inf
        for place in range(len(costs)):
            top = max(top, work.scores[place])
            if costs[place] == 0:
                cheapest_top = max(cheapest_top, work.scores[place])
        total = cheapest_total = 0.0
        for place in range(len(costs)):
            weight = costs[place] / self.unit if self.unit and costs[place] else 1.0
            work.values[place] = weight * math.exp(SHARPNESS * (work.scores[place] - top))
            total += work.values[place]
            if costs[place] == 0:
                cheapest_total += math.exp(SHARPNESS * (work.scores[place] - cheapest_top))
        norm = mean_slot_norm(decisions, state)
        for place in range(len(costs)):
            slope = -work.values[place] / total
            if costs[place] == 0:
                slope += math.exp(SHARPNESS * (work.scores[place] - cheapest_top)) / cheapest_total
            if norm > 0 and abs(slope) > _NEGLIGIBLE:
                work.steps[place] += step_size.rate * slope / (2 * norm)
