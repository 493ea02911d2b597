"""Structured passive-aggressive training (Crammer and others, 2006)."""

from typing import ClassVar

import numpy as np

from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.learners.batch.training_set import TrainingSet
from sp2rl.scorers.linear.sgd import Rule


class PassiveAggressiveRule(Rule):
    def update(self, model: StructuredModel, rate: float, decay: float) -> float:
        loss = model.against_gold(1.0)
        hinge = max(loss - model.margin(), 0.0)
        norm = model.squared_norm()
        model.shrink(decay)
        if norm > 0:
            model.move(min(hinge / norm, rate))
        return hinge


class StructuredPA(BatchTrainer):
    """Structured passive-aggressive training.

    It steps in the direction of `SSVM`, just far enough for the gold output to lead by the other's loss.
    The `learning_rate` is the largest step, which the literature calls C.

    It has the parameters of `BatchTrainer`.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=2.5)

    def rule(self, training: TrainingSet, rng: np.random.Generator) -> Rule:
        return PassiveAggressiveRule()
