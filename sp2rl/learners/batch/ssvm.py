"""The structural SVM with margin rescaling, by stochastic subgradient descent."""

from typing import ClassVar

import numpy as np

from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.learners.batch.training_set import TrainingSet
from sp2rl.scorers.linear.sgd import Rule


class HingeRule(Rule):
    def update(self, model: StructuredModel, rate: float, decay: float) -> float:
        loss = model.against_gold(1.0)
        hinge = max(loss - model.margin(), 0.0)
        model.shrink(decay)
        if hinge > 0:
            model.move(rate)
        return hinge


class SSVM(BatchTrainer):
    """The structural support vector machine, with margin rescaling.

    It finds the output with the most score plus loss. If the gold output does not lead that one by its
    loss, it steps towards the gold output's features and away from the other's.

    It has the parameters of `BatchTrainer`.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=4.0, l2=0.005, discount=1.0)

    def rule(self, training: TrainingSet, rng: np.random.Generator) -> Rule:
        return HingeRule()
