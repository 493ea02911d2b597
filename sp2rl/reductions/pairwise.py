"""Train a scikit-learn classifier on pairs of actions."""

from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Flags, Longs
from sp2rl.classifiers.estimators import fit_copy, input_needs, is_linear, is_tree_model
from sp2rl.classifiers.forests import portable
from sp2rl.policies import LinearPolicy, Policy
from sp2rl.policies.tournament import Tournament
from sp2rl.reductions.base import Trainer
from sp2rl.reductions.pairs import Pairs
from sp2rl.scorers.decisions import Decisions
from sp2rl.scorers.joint import ColumnChoice, JointFeatures, linear_size, weights_from_columns
from sp2rl.scorers.linear.weights import Weights, blend, zero_weights
from sp2rl.scorers.pair_inputs import Differences, PairInputs, StateAndActions

_DENSE_CELLS = 20_000_000
"""Dense input is thinned to about this many numbers, over all of Costing's members."""


def fit_on_pairs(trainer: Trainer, decisions: Decisions, samples: list[Pairs]) -> Policy:
    """Fit one copy of the classifier to each sample, and combine them."""
    if not len(samples[0].weights):
        return LinearPolicy(weights=zero_weights(trainer.layout))
    features = JointFeatures(decisions)
    if is_linear(trainer.classifier):
        members = ((1 / len(samples), _fit_linear(trainer, features, pairs)) for pairs in samples)
        return LinearPolicy(weights=blend(members, trainer.layout))
    inputs, fitted = _pair_inputs(trainer), []
    for number, pairs in enumerate(samples):
        if number == 0:
            inputs.fit(features, *_oriented(trainer, pairs), pairs.weights)
        if inputs.dense_width():
            pairs = pairs.thinned(
                max(_DENSE_CELLS // inputs.dense_width() // len(samples), 1000), trainer.rng
            )
        first, second, forward = _oriented(trainer, pairs)
        matrix = inputs.matrix(features, first, second)
        fitted.append(portable(_fit(trainer, matrix, forward, pairs.weights), matrix))
    return Tournament(members=fitted, inputs=inputs)


def _pair_inputs(trainer: Trainer) -> PairInputs:
    if is_tree_model(trainer.classifier) and not trainer.layout.n_shared:
        return StateAndActions()
    dense, positive = input_needs(trainer.classifier)
    return Differences(columns=ColumnChoice(dense=dense, positive=positive))


def _fit_linear(trainer: Trainer, features: JointFeatures, pairs: Pairs) -> Weights:
    """Without its intercept, which random orientation keeps near 0, the tournament is an argmax."""
    first, second, forward = _oriented(trainer, pairs, at_random=True)
    matrix = (features.of(first) - features.of(second))[:, : linear_size(trainer.layout)]
    columns = ColumnChoice().fit(matrix, forward, pairs.weights)
    if len(forward) < 2 or not matrix.nnz:
        return weights_from_columns(
            columns.columns_, columns.select(matrix).sum(axis=0), trainer.layout
        )
    fitted = _fit(trainer, columns.present(columns.select(matrix)), forward, pairs.weights)
    return weights_from_columns(columns.columns_, np.ravel(fitted.coef_), trainer.layout)


def _oriented(
    trainer: Trainer, pairs: Pairs, at_random: bool = False
) -> tuple[Longs, Longs, Flags]:
    """The first and second slots, and whether the first is the cheaper.

    A tournament shows a pair in slot order, but the order of candidates must teach nothing.
    """
    forward = pairs.better < pairs.worse
    if at_random or trainer.layout.n_shared:
        forward = trainer.rng.permutation(len(forward)) % 2 == 0  # So both classes occur.
    first, second = np.where(forward, (pairs.better, pairs.worse), (pairs.worse, pairs.better))
    return first, second, forward


def _fit(trainer: Trainer, matrix: Any, forward: Flags, weights: Doubles) -> Any:
    relative = weights / weights.mean() if trainer.weighted and not trainer.costing else None
    return fit_copy(trainer.classifier, matrix, forward.astype(np.int64), relative, trainer.rng)
