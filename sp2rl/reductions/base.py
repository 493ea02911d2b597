"""What a learner asks of a reduction."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sp2rl import catalog
from sp2rl.arrays import Longs
from sp2rl.classifiers.descent import Descent, count_passes
from sp2rl.classifiers.estimators import check_estimator, weight_parameter
from sp2rl.classifiers.online import OnlineClassifier
from sp2rl.classifiers.surrogates import SurrogateLoss
from sp2rl.component import Component
from sp2rl.errors import InputError, check_flag
from sp2rl.policies import LinearPolicy, Policy
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.contract import Layout


@dataclass
class CostSensitiveLearner:
    """A reduction with its base learner: it turns decisions with costs into a policy, round after round.

    If it is `warm`, an online classifier keeps its weights between rounds. A round's decisions may come
    from any batches that one prepared task has encoded.
    """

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

    @property
    def linear(self) -> bool:
        """Whether the base learner has linear weights of its own, and not a network's."""
        return True

    @property
    def points_at_items(self) -> bool:
        """Whether it is a network whose actions are items of the input.

        No candidate is then right even half the time at first, so the hardest pair alone would drive all
        the scores to one value.
        """
        return False

    @property
    def keeps_weights(self) -> bool:
        """Whether each round goes on from the last round's weights."""
        return self.online and self.warm and not self.costing

    def sees_states_once(self, n_states: int) -> bool:
        """Whether a round is a single pass that goes on from the last round's weights."""
        return self.keeps_weights and count_passes(self.classifier, n_states, warm=True) == 1

    def cost_unit(self, decisions: Decisions) -> float:
        """What a surrogate loss divides costs by, or 0 if it is to ignore their sizes."""
        return decisions.mean_cost() if self.weighted else 0.0

    def acting(self, policy: Policy) -> Policy:
        """The form of an earlier round's policy whose states the next round learns from."""
        return policy

    def minibatches(self, examples: Longs) -> Iterator[tuple[Longs, np.random.Generator]] | None:
        """A network's minibatches of these examples, each with a random generator. Else None."""
        return None

    def descend(
        self,
        chunks: Iterable[Decisions],
        loss_of: Callable[[Decisions], SurrogateLoss],
        n_states: int,
    ) -> Policy:
        """One round of an online classifier, on the surrogate loss of each chunk."""
        return LinearPolicy(weights=self.descent().train(chunks, loss_of, n_states, self.warm))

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
    """Turns cost-sensitive examples into examples for a base learner, and its answers into a policy."""

    def train(
        self, learner: CostSensitiveLearner, chunks: Iterable[Decisions], n_states: int
    ) -> Policy:
        raise NotImplementedError


class ReductionOptions(Component):
    """The parameters of everything that trains a classifier through a reduction.

    Parameters
    ----------
    classifier : {"pa", "perceptron", "logistic", "winnow", "trees"} or object
        The base learner: one from `sp2rl.classifiers`, or any scikit-learn classifier or pipeline.
    reduction : {"wap", "regression", "filter_tree", "sampled_pairs", "softmax"} or Reduction
        How costs become examples for the classifier.
    costing : bool, optional
        Whether to learn the weights of examples by rejection sampling. By default only if the
        classifier takes no weights.
    weighted : bool, default=True
        False drops the weights, so that the classifier learns only the order of the costs.
    """

    classifier: Any = "pa"
    reduction: str | Reduction = "wap"
    costing: bool | None = None
    weighted: bool = True

    def _cost_sensitive_learner(
        self, layout: Layout, rng: np.random.Generator, warm: bool
    ) -> CostSensitiveLearner:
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
        return CostSensitiveLearner(
            reduction=reduction,
            classifier=classifier,
            costing=bool(costing),
            weighted=bool(self.weighted),
            warm=warm,
            layout=layout,
            rng=rng,
        )
