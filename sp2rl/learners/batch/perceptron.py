"""The averaged structured perceptron (Collins, 2002)."""

from typing import ClassVar

import numpy as np

from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.learners.batch.training_set import TrainingSet
from sp2rl.scorers.linear.sgd import Rule


class PerceptronRule(Rule):
    def update(self, model: StructuredModel, rate: float, decay: float) -> float:
        loss = model.against_gold(0.0)
        model.shrink(decay)
        model.move(rate)
        return loss


class StructuredPerceptron(BatchTrainer):
    """The averaged structured perceptron.

    Where the best-scoring output is wrong, it adds the gold output's features to the weights and subtracts
    that output's. From weights of 0, the learning rate changes their scale and nothing else.

    It has the parameters of `BatchTrainer`.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=1.0)
    augments: ClassVar[bool] = False

    def rule(self, training: TrainingSet, rng: np.random.Generator) -> Rule:
        return PerceptronRule()
