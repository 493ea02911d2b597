"""Direct loss minimisation (McAllester, Hazan and Keshet, 2010)."""

from typing import ClassVar

import numpy as np

from sp2rl.errors import InputError, check_number
from sp2rl.learners.base import Learner
from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.learners.batch.training_set import TrainingSet
from sp2rl.scorers.linear.sgd import Rule


class DirectRule(Rule):
    epsilon: float

    def update(self, model: StructuredModel, rate: float, decay: float) -> float:
        change = model.between(0.0, self.epsilon)
        model.shrink(decay)
        model.move(rate / self.epsilon)
        return abs(change)


class DirectLoss(BatchTrainer):
    """Direct loss minimisation.

    It compares the best-scoring output with the one that has the most score + `epsilon` × loss, and steps
    along the difference of their features, over `epsilon`.

    It also has the parameters of `BatchTrainer`.

    Parameters
    ----------
    init : {"pa", "zeros"} or fitted linear model
        The weights to start from. The objective is not convex, so by default they are those of
        passive-aggressive training.
    epsilon : float, default=-1
        Below 0 it moves towards better outputs, and above 0 away from worse ones.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=0.2, passes=4)
    needs_gold: ClassVar[bool] = False

    init: str | Learner = "pa"
    epsilon: float = -1.0

    def rule(self, training: TrainingSet, rng: np.random.Generator) -> Rule:
        check_number("epsilon", self.epsilon, -1e30, 1e30)
        if self.epsilon == 0:
            raise InputError("epsilon must not be 0: the step divides by it")
        return DirectRule(float(self.epsilon))
