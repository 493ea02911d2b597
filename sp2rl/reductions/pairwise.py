"""Train a scikit-learn classifier on pairs of actions."""

from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Flags
from sp2rl.classifiers.estimators import fit_copy, input_needs, is_linear
from sp2rl.linear.decisions import Decisions
from sp2rl.linear.joint import ColumnChoice, JointFeatures, linear_size, weights_from_columns
from sp2rl.linear.weights import Weights, blend, zero_weights
from sp2rl.policies import LinearPolicy, Policy
from sp2rl.policies.tournament import Tournament
from sp2rl.reductions.base import Trainer
from sp2rl.reductions.pairs import Pairs


def fit_on_pairs(trainer: Trainer, decisions: Decisions, samples: list[Pairs]) -> Policy:
    """Fit one copy of the classifier to each sample, and combine them."""
    if not len(samples[0].weights):
        return LinearPolicy(weights=zero_weights(trainer.layout))
    features = JointFeatures(decisions)
    if is_linear(trainer.classifier):
        members = ((1 / len(samples), _fit_linear(trainer, features, pairs)) for pairs in samples)
        return LinearPolicy(weights=blend(members, trainer.layout))
    dense, positive = input_needs(trainer.classifier)
    columns = ColumnChoice(dense=dense, positive=positive)
    fitted: list[Any] = []
    for pairs in samples:
        # A tournament shows a pair in slot order. Candidates' slots may follow the gold order.
        forward = (
            _coin_flips(trainer, pairs) if trainer.layout.n_shared else pairs.better < pairs.worse
        )
        matrix = _differences(features, pairs, forward)
        if not fitted:
            columns.fit(matrix, np.where(forward, 1, -1), pairs.weights)
        fitted.append(
            _fit(trainer, columns.present(columns.select(matrix)), forward, pairs.weights)
        )
    return Tournament(members=fitted, columns=columns)


def _fit_linear(trainer: Trainer, features: JointFeatures, pairs: Pairs) -> Weights:
    """Without its intercept, which random orientation keeps near 0, the tournament is an argmax."""
    forward = _coin_flips(trainer, pairs)
    matrix = _differences(features, pairs, forward)[:, : linear_size(trainer.layout)]
    columns = ColumnChoice().fit(matrix, forward, pairs.weights)
    if len(forward) < 2 or not matrix.nnz:
        return weights_from_columns(
            columns.columns_, columns.select(matrix).sum(axis=0), trainer.layout
        )
    fitted = _fit(trainer, columns.present(columns.select(matrix)), forward, pairs.weights)
    return weights_from_columns(columns.columns_, np.ravel(fitted.coef_), trainer.layout)


def _coin_flips(trainer: Trainer, pairs: Pairs) -> Flags:
    """Exactly half are true, so that both classes occur."""
    return np.asarray(trainer.rng.permutation(len(pairs.weights)) % 2 == 0)


def _differences(features: JointFeatures, pairs: Pairs, forward: Flags) -> Any:
    first, second = (
        np.where(forward, pairs.better, pairs.worse),
        np.where(forward, pairs.worse, pairs.better),
    )
    return features.of(first) - features.of(second)


def _fit(trainer: Trainer, matrix: Any, forward: Flags, weights: Doubles) -> Any:
    relative = weights / weights.mean() if trainer.weighted and not trainer.costing else None
    return fit_copy(trainer.classifier, matrix, forward.astype(np.int64), relative, trainer.rng)
