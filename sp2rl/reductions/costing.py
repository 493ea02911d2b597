"""Costing: from weighted examples to unweighted ones (Zadrozny, Langford and Abe, 2003)."""

from dataclasses import field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sp2rl.arrays import Array, Longs
from sp2rl.classifiers.estimators import check_estimator, fit_copy, input_needs
from sp2rl.component import Component
from sp2rl.errors import InputError, NotFittedError, check_integer


def costing_sample(weights: ArrayLike, rng: np.random.Generator | int | None = None) -> Longs:
    """The indices of the examples kept, each with probability weight / largest weight."""
    weights = np.asarray(weights, np.float64)
    if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("weights must be a vector of finite numbers from 0 up")
    chances = np.random.default_rng(rng).random(len(weights))
    return np.flatnonzero(chances * weights.max(initial=0) < weights)


class Costing(Component):
    """Lets any scikit-learn classifier learn from weighted examples: copies vote, each fit on a sample.

    Parameters
    ----------
    classifier : estimator
        The classifier to copy.
    rounds : int, default=10
        How many copies there are.
    random_state : int or None, default=0
        The seed.

    Attributes
    ----------
    kept_ : float
        The mean share of the examples that a copy saw.
    """

    classifier: Any = field(kw_only=False)
    rounds: int = 10
    random_state: int | None = 0
    members_: list[Any] = field(init=False)
    classes_: Array = field(init=False)
    kept_: float = field(init=False)

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        from sklearn.utils import _safe_indexing, check_consistent_length

        check_estimator(self.classifier)
        check_integer("rounds", self.rounds, 1)
        check_consistent_length(X, y, sample_weight)
        self.classes_, labels = np.unique(y, return_inverse=True)
        weights = np.ones(len(labels)) if sample_weight is None else sample_weight
        rng = np.random.default_rng(self.random_state)
        samples = [costing_sample(weights, rng) for _ in range(self.rounds)]
        if not len(samples[0]):
            raise InputError("Costing needs an example of weight above 0")
        self.members_ = [
            fit_copy(self.classifier, _safe_indexing(X, kept), labels[kept], None, rng)
            for kept in samples
        ]
        self.kept_ = float(np.mean([len(kept) for kept in samples]) / len(labels))
        return self

    def predict(self, X: Any) -> Array:
        if not hasattr(self, "members_"):
            raise NotFittedError("call fit before predict")
        votes = sum(
            np.equal.outer(member.predict(X), np.arange(len(self.classes_)))
            for member in self.members_
        )
        return np.asarray(self.classes_[np.argmax(votes, axis=1)])

    def score(self, X: Any, y: ArrayLike, sample_weight: Any = None) -> float:
        """The weighted share of right predictions."""
        return float(np.average(self.predict(X) == np.asarray(y), weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        dense, positive = input_needs(self.classifier)
        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(sparse=not dense, positive_only=positive),
        )
