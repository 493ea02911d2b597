"""What a learner asks of a reduction."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sp2rl import catalog
from sp2rl.classifiers.descent import Descent, count_passes
from sp2rl.classifiers.estimators import check_estimator, weight_parameter
from sp2rl.classifiers.online import OnlineClassifier
from sp2rl.component import Component
from sp2rl.errors import InputError, check_flag
from sp2rl.rollouts.policy import Policy
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.contract import Layout


@dataclass
class Trainer:
    """A reduction with its base learner. If `warm`, an online classifier lasts from round to round."""

    reduction: "Reduction"
    classifier: Any
    costing: bool
    weighted: bool
    warm: bool
    layout: Layout
    rng: np.random.Generator
    report: dict[str, float] = field(default_factory=dict)
    """Figures of the last round, for a learner's history."""

    def train(self, chunks: Iterable[Decisions], n_states: int) -> Policy:
        """One round, on chunks that hold about `n_states` states in all."""
        self.report = {}
        return self.reduction.train(self, chunks, n_states)

    @property
    def online(self) -> bool:
        return isinstance(self.classifier, OnlineClassifier)

    def sees_states_once(self, n_states: int) -> bool:
        """Whether a round is a single pass that goes on from the last round's weights."""
        lasting = self.online and self.warm and not self.costing
        return lasting and count_passes(self.classifier, n_states, warm=True) == 1

    def resting_margin(self, n_states: int) -> float:
        """States whose best action leads by more than this may be left out of the next round."""
        return self._lasting.resting_margin() if self.sees_states_once(n_states) else np.inf

    def descent(self, fresh: bool = False) -> Descent:
        return (
            self._lasting
            if self.warm and not fresh
            else Descent(self.classifier, self.layout, self.rng)
        )

    @cached_property
    def _lasting(self) -> Descent:
        return self.descent(fresh=True)


class Reduction(Component):
    def train(self, trainer: Trainer, chunks: Iterable[Decisions], n_states: int) -> Policy:
        raise NotImplementedError


class Reducing(Component):
    """The parameters of everything that trains a classifier through a reduction.

    classifier: `pa`, `perceptron`, `logistic`, `winnow`, `trees`, or an object: one from
        `sp2rl.classifiers`, or any scikit-learn classifier or pipeline.
    reduction: `wap`, or an object from `sp2rl.reductions`.
    costing: learn the weights by rejection sampling; by default only if the classifier takes none.
    weighted: false drops the weights, so the classifier learns the order of costs alone.
    """

    classifier: Any = "pa"
    reduction: str | Reduction = "wap"
    costing: bool | None = None
    weighted: bool = True

    def _trainer(self, layout: Layout, rng: np.random.Generator, warm: bool) -> Trainer:
        classifier = catalog.build("classifier", self.classifier, catalog.CLASSIFIERS)
        reduction = catalog.build("reduction", self.reduction, catalog.REDUCTIONS)
        if not isinstance(reduction, Reduction):
            raise InputError(f"reduction must be a built-in name or a Reduction, not {reduction!r}")
        check_flag("weighted", self.weighted)
        takes_weights = isinstance(classifier, OnlineClassifier)
        if not takes_weights:
            check_estimator(classifier)
            takes_weights = weight_parameter(classifier) is not None
        costing = self.weighted and not takes_weights if self.costing is None else self.costing
        check_flag("costing", costing)
        if costing and not self.weighted:
            raise InputError("Costing samples by weight, so costing=True needs weighted=True")
        return Trainer(reduction, classifier, bool(costing), bool(self.weighted), warm, layout, rng)
