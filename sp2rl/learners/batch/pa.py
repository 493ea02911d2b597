"""Structured passive-aggressive training (Crammer and others, 2006)."""

from typing import ClassVar

import numpy as np

from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import Rule, Trainee
from sp2rl.learners.batch.training import Training


class PassiveAggressiveRule(Rule):
    def update(self, model: Trainee, rate: float, decay: float) -> float:
        hinge = max(model.against_gold(1.0) - model.margin(), 0.0)
        norm = model.squared_norm()
        model.shrink(decay)
        if norm > 0:
            model.move(min(hinge / norm, rate))
        return hinge


class StructuredPA(BatchTrainer):
    """Adds τ Δ(gold, ŷ¹), where τ = hinge / ‖Δ‖² is clipped to [0, C]. C is the `learning_rate`."""

    defaults: ClassVar[Defaults] = Defaults(rate=2.5)

    def rule(self, training: Training, rng: np.random.Generator) -> Rule:
        return PassiveAggressiveRule()
