"""The orbit loss (Karmon and Keshet, 2015)."""

from typing import ClassVar

import numpy as np

from sp2rl.errors import check_flag
from sp2rl.learners.base import Learner
from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.learners.batch.training_set import TrainingSet
from sp2rl.scorers.linear.sgd import Rule


class OrbitRule(Rule):
    normalise: bool

    def update(self, model: StructuredModel, rate: float, decay: float) -> float:
        loss = model.against_gold(0.0)
        norm = np.sqrt(model.squared_norm()) if self.normalise else 1.0
        model.shrink(decay)
        if norm > 0:
            model.move(rate * loss / norm)
        return loss


class OrbitLoss(BatchTrainer):
    """Minimises the orbit loss: the perceptron's step, times the loss of the best-scoring output.

    It never adds the loss to a score, so it takes any loss as it is.

    It also has the parameters of `BatchTrainer`.

    Parameters
    ----------
    init : {"pa", "zeros"} or fitted linear model
        The weights to start from. The objective is not convex, so by default they are those of
        passive-aggressive training.
    normalise : bool, default=True
        Whether to scale the difference of the features to length 1, as the orbit paper does.
        StructED does not.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=0.05, l2=0.005, passes=4)
    augments: ClassVar[bool] = False

    init: str | Learner = "pa"
    normalise: bool = True

    def rule(self, training: TrainingSet, rng: np.random.Generator) -> Rule:
        check_flag("normalise", self.normalise)
        return OrbitRule(bool(self.normalise))

    def _rate_unit(self, training: TrainingSet) -> float:
        return training.norm ** (-0.5 if self.normalise else -1)
