"""The averaged structured perceptron (Collins, 2002)."""

from typing import ClassVar

import numpy as np

from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import Rule, Trainee
from sp2rl.learners.batch.training import Training


class PerceptronRule(Rule):
    def update(self, model: Trainee, rate: float, decay: float) -> float:
        loss = model.against_gold(0.0)
        model.shrink(decay)
        model.move(rate)
        return loss


class StructuredPerceptron(BatchTrainer):
    """Adds η Δ(gold, ŷ). From weights of 0, η changes their scale and nothing else."""

    defaults: ClassVar[Defaults] = Defaults(rate=1.0)
    augments: ClassVar[bool] = False

    def rule(self, training: Training, rng: np.random.Generator) -> Rule:
        return PerceptronRule()
