"""A reduction whose base learner is a network."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sp2rl.arrays import Longs
from sp2rl.classifiers.online import PassiveAggressiveStep
from sp2rl.classifiers.score_steps import score_steps
from sp2rl.classifiers.surrogates import SurrogateLoss
from sp2rl.errors import InputError
from sp2rl.nn.training import NetworkTrainer
from sp2rl.policies import Policy
from sp2rl.reductions.base import CostSensitiveLearner
from sp2rl.scorers.decisions import Decisions

_LOOSER_CAP = 5.0
"""A pair's weight caps its passive-aggressive step. Linear weights make up for a capped step the next
time, but in a network's gradient the costly pairs drown the others, so its cap is this much higher."""


@dataclass(kw_only=True)
class NetworkLearner(CostSensitiveLearner):
    """The compiled classifier says how far each score should move, and the network moves it.

    A round's chunks must come from the `minibatches` of `trainer`, one after another.
    """

    trainer: NetworkTrainer

    def __post_init__(self) -> None:
        if not self.online or not self.classifier.step_size().adds():
            raise InputError(
                "a network takes the place of the classifier's weights, so the classifier must be "
                f"pa, logistic or perceptron, not {type(self.classifier).__name__}"
            )
        if self.costing:
            raise InputError(
                "Costing trains many classifiers, and a network takes weights as they are: "
                "leave costing off"
            )
        if self.classifier.passes is not None:
            raise InputError("a network sees each state once: set max_iter, not classifier.passes")

    @property
    def linear(self) -> bool:
        return False

    @property
    def points_at_items(self) -> bool:
        return self.trainer.network.blueprint.sizes.action_places > 0

    def acting(self, policy: Policy) -> Policy:
        return self.trainer.acting(policy)

    def minibatches(self, examples: Longs) -> Iterator[tuple[Longs, np.random.Generator]]:
        return self.trainer.minibatches(examples)

    def descend(
        self,
        chunks: Iterable[Decisions],
        loss_of: Callable[[Decisions], SurrogateLoss],
        n_states: int,
    ) -> Policy:
        step_size = self.classifier.step_size()
        if isinstance(step_size, PassiveAggressiveStep):
            step_size = step_size._replace(rate=_LOOSER_CAP * step_size.rate)
        for decisions in chunks:
            if decisions.size():
                scored = self.trainer.scored(decisions)
                steps = score_steps(loss_of(decisions), step_size, decisions, scored.scores)
                self.trainer.ascend(scored, steps)
        return self.trainer.snapshot()
