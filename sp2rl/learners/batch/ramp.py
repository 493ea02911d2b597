"""The structured ramp loss (Do and others, 2008)."""

from typing import ClassVar

import numpy as np

from sp2rl.learners.base import Learner
from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.learners.batch.training_set import TrainingSet
from sp2rl.scorers.linear.sgd import Rule


class RampRule(Rule):
    def update(self, model: StructuredModel, rate: float, decay: float) -> float:
        extra_loss = model.between(0.0, 1.0)
        ramp = extra_loss - model.margin()
        model.shrink(decay)
        model.move(rate)
        return ramp


class RampLoss(BatchTrainer):
    """Minimises the structured ramp loss.

    It steps towards the features of the best-scoring output, and away from those of the output with the
    most score plus loss.

    It also has the parameters of `BatchTrainer`.

    Parameters
    ----------
    init : {"pa", "zeros"} or fitted linear model
        The weights to start from. The objective is not convex, so by default they are those of
        passive-aggressive training.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=0.2, l2=0.005, passes=4)

    init: str | Learner = "pa"

    def rule(self, training: TrainingSet, rng: np.random.Generator) -> Rule:
        return RampRule()
