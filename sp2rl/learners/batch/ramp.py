"""The structured ramp loss (Do and others, 2008)."""

from typing import ClassVar

import numpy as np

from sp2rl.learners.base import Learner
from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import Rule, Trainee
from sp2rl.learners.batch.training import Training


class RampRule(Rule):
    def update(self, model: Trainee, rate: float, decay: float) -> float:
        ramp = model.between(0.0, 1.0) - model.margin()
        model.shrink(decay)
        model.move(rate)
        return ramp


class RampLoss(BatchTrainer):
    """Shrinks, and adds η Δ(ŷ, ŷ¹). The objective is not convex, so it starts from `pa`."""

    defaults: ClassVar[Defaults] = Defaults(rate=0.2, l2=0.005, passes=4)

    init: str | Learner = "pa"

    def rule(self, training: Training, rng: np.random.Generator) -> Rule:
        return RampRule()
