"""The structural SVM with margin rescaling, by stochastic subgradient descent."""

from typing import ClassVar

import numpy as np

from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import Rule, Trainee
from sp2rl.learners.batch.training import Training


class HingeRule(Rule):
    def update(self, model: Trainee, rate: float, decay: float) -> float:
        hinge = max(model.against_gold(1.0) - model.margin(), 0.0)
        model.shrink(decay)
        if hinge > 0:
            model.move(rate)
        return hinge


class SSVM(BatchTrainer):
    """Shrinks, and adds η Δ(gold, ŷ¹)."""

    defaults: ClassVar[Defaults] = Defaults(rate=4.0, l2=0.005, discount=1.0)

    def rule(self, training: Training, rng: np.random.Generator) -> Rule:
        return HingeRule()
