"""Direct loss minimisation (McAllester, Hazan and Keshet, 2010)."""

from typing import ClassVar

import numpy as np

from sp2rl.errors import InputError, check_number
from sp2rl.learners.base import Learner
from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import Rule, Trainee
from sp2rl.learners.batch.training import Training


class DirectRule(Rule):
    epsilon: float

    def update(self, model: Trainee, rate: float, decay: float) -> float:
        change = model.between(0.0, self.epsilon)
        model.shrink(decay)
        model.move(rate / self.epsilon)
        return abs(change)


class DirectLoss(BatchTrainer):
    """Adds η Δ(ŷ, ŷᵉ) / e.

    epsilon: e. Below 0 it moves towards better outputs, and above 0 away from worse ones.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=0.2, passes=4)
    needs_gold: ClassVar[bool] = False

    init: str | Learner = "pa"
    epsilon: float = -1.0

    def rule(self, training: Training, rng: np.random.Generator) -> Rule:
        check_number("epsilon", self.epsilon, -1e30, 1e30)
        if self.epsilon == 0:
            raise InputError("epsilon must not be 0: the step divides by it")
        return DirectRule(float(self.epsilon))
