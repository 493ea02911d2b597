"""The orbit loss (Karmon and Keshet, 2015)."""

from typing import ClassVar

import numpy as np

from sp2rl.errors import check_flag
from sp2rl.learners.base import Learner
from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import Rule, Trainee
from sp2rl.learners.batch.training import Training


class OrbitRule(Rule):
    normalise: bool

    def update(self, model: Trainee, rate: float, decay: float) -> float:
        loss = model.against_gold(0.0)
        norm = np.sqrt(model.squared_norm()) if self.normalise else 1.0
        model.shrink(decay)
        if norm > 0:
            model.move(rate * loss / norm)
        return loss


class OrbitLoss(BatchTrainer):
    """Shrinks, and adds η × loss(ŷ) × Δ(gold, ŷ). It takes any loss as it is.

    normalise: scale Δ to length 1, as the orbit paper does; StructED does not.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=0.05, l2=0.005, passes=4)
    augments: ClassVar[bool] = False

    init: str | Learner = "pa"
    normalise: bool = True

    def rule(self, training: Training, rng: np.random.Generator) -> Rule:
        check_flag("normalise", self.normalise)
        return OrbitRule(bool(self.normalise))

    def _rate_unit(self, training: Training) -> float:
        return training.norm ** (-0.5 if self.normalise else -1)
