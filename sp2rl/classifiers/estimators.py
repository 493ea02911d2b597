"""What sp2rl needs to know of a scikit-learn classifier or pipeline. Imports stay in the functions."""

from typing import Any

import numpy as np

from sp2rl.arrays import Array, Doubles
from sp2rl.classifiers.forests import binned, is_plain_boosting
from sp2rl.errors import InputError

_LEAST_CHANCE = 0.01
"""Forests and neighbours say 0 and 1 where they only mean "very likely"."""


def boosted_trees() -> Any:
    """scikit-learn's boosted trees, with the settings that `classifier="trees"` uses."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        learning_rate=0.2,
        max_iter=60,
        max_leaf_nodes=63,
        l2_regularization=1.0,
        early_stopping=False,
    )


def check_estimator(estimator: Any) -> None:
    if isinstance(estimator, type) or not (
        hasattr(estimator, "fit") and hasattr(estimator, "predict")
    ):
        raise InputError(
            f"classifier must be a built-in name or an object with fit and predict, not {estimator!r}"
        )


def weight_parameter(estimator: Any) -> str | None:
    """The argument of `fit` that takes sample weights, if there is one."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def is_linear(estimator: Any) -> bool:
    """Whether its fitted `coef_` is all that its decisions depend on, bar an intercept."""
    from sklearn.svm import LinearSVC

    module = type(estimator).__module__
    return type(estimator) is LinearSVC or module.startswith("sklearn.linear_model.")


def is_tree_model(estimator: Any) -> bool:
    """Whether it has a tree's parameters, as LightGBM's and XGBoost's classifiers also do."""
    return hasattr(estimator, "get_params") and any(
        name.endswith("max_depth") for name in estimator.get_params()
    )


def input_needs(estimator: Any) -> tuple[bool, bool]:
    """Whether it needs a dense matrix, and whether it needs values that are not negative."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils import get_tags

    if not hasattr(estimator, "__sklearn_tags__"):
        return False, False
    steps = (
        [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]
    )
    tags = [get_tags(step).input_tags for step in steps if hasattr(step, "__sklearn_tags__")]
    return not all(tag.sparse for tag in tags), any(tag.positive_only for tag in tags)


def fit_copy(
    estimator: Any, X: Any, y: Array, weights: Array | None, rng: np.random.Generator
) -> Any:
    """Fit a clone. Its unset seeds come from `rng`; one class alone gives a constant classifier."""
    from sklearn.base import clone
    from sklearn.dummy import DummyClassifier

    if len(np.unique(y)) < 2:
        return DummyClassifier(strategy="most_frequent").fit(X, y)
    copy = clone(estimator, safe=False)
    for name, value in copy.get_params().items() if hasattr(copy, "get_params") else ():
        if name.rpartition("__")[2] == "random_state" and value is None:
            copy.set_params(**{name: int(rng.integers(1 << 31))})
    parameter = None if weights is None else weight_parameter(copy)
    if parameter and is_plain_boosting(copy, X) and X.dtype == np.float32:
        X = binned(X, copy.max_bins)
    copy.fit(X, y, **({parameter: weights} if parameter else {}))
    return copy


def as_log_odds(members: list[Any], mean_margins: Doubles) -> Doubles:
    """The mean `margins` of some classifiers on the scale of a decision function."""
    if any(hasattr(member, "decision_function") for member in members):
        return mean_margins
    chances = np.clip(mean_margins + 0.5, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return np.log(chances / (1 - chances))


def margins(fitted: Any, X: Any) -> Doubles:
    """A binary classifier's confidence in class 1: above 0 where it predicts 1."""
    if hasattr(fitted, "decision_function"):
        return np.asarray(fitted.decision_function(X), np.float64).ravel()
    if hasattr(fitted, "predict_proba") and len(getattr(fitted, "classes_", ())) == 2:
        return np.asarray(fitted.predict_proba(X), np.float64)[:, 1] - 0.5
    return np.asarray(fitted.predict(X), np.float64) - 0.5
