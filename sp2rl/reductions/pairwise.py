"""Train a scikit-learn classifier on pairs of actions."""

from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Flags, Longs
from sp2rl.classifiers.estimators import fit_copy, input_needs, is_linear, is_tree_model
from sp2rl.classifiers.forests import portable
from sp2rl.classifiers.matrices import ColumnChoice, SlotFeatures, linear_size, weights_from_columns
from sp2rl.classifiers.pair_inputs import Differences, PairInputs, StateAndActions
from sp2rl.policies import LinearPolicy, Policy
from sp2rl.policies.tournament import Tournament
from sp2rl.reductions.base import CostSensitiveLearner
from sp2rl.reductions.pairs import Pairs
from sp2rl.scorers.decisions import Decisions
from sp2rl.scorers.linear.weights import Weights, blend, zero_weights

_DENSE_CELLS = 20_000_000
"""Dense input is thinned to about this many numbers, over all of Costing's members."""


def fit_on_pairs(
    learner: CostSensitiveLearner, decisions: Decisions, samples: list[Pairs]
) -> Policy:
    """Fit one copy of the classifier to each sample, and combine them."""
    if not len(samples[0].weights):
        return LinearPolicy(weights=zero_weights(learner.layout))
    features = SlotFeatures(decisions)
    if is_linear(learner.classifier):
        members = ((1 / len(samples), _fit_linear(learner, features, pairs)) for pairs in samples)
        return LinearPolicy(weights=blend(members, learner.layout))
    inputs, fitted = _pair_inputs(learner), []
    for number, pairs in enumerate(samples):
        if number == 0:
            inputs.fit(features, *_oriented(learner, pairs), pairs.weights)
        if inputs.dense_width():
            pairs = pairs.thinned(
                max(_DENSE_CELLS // inputs.dense_width() // len(samples), 1000), learner.rng
            )
        first, second, forward = _oriented(learner, pairs)
        matrix = inputs.matrix(features, first, second)
        fitted.append(portable(_fit(learner, matrix, forward, pairs.weights), matrix))
    return Tournament(members=fitted, inputs=inputs)


def _pair_inputs(learner: CostSensitiveLearner) -> PairInputs:
    if is_tree_model(learner.classifier) and not learner.layout.n_shared:
        return StateAndActions()
    dense, positive = input_needs(learner.classifier)
    return Differences(columns=ColumnChoice(dense=dense, positive=positive))


def _fit_linear(learner: CostSensitiveLearner, features: SlotFeatures, pairs: Pairs) -> Weights:
    """Without its intercept, which random orientation keeps near 0, the tournament is an argmax."""
    first, second, forward = _oriented(learner, pairs, at_random=True)
    matrix = (features.of(first) - features.of(second))[:, : linear_size(learner.layout)]
    columns = ColumnChoice().fit(matrix, forward, pairs.weights)
    if len(forward) < 2 or not matrix.nnz:
        return weights_from_columns(
            columns.columns_, columns.select(matrix).sum(axis=0), learner.layout
        )
    fitted = _fit(learner, columns.present(columns.select(matrix)), forward, pairs.weights)
    return weights_from_columns(columns.columns_, np.ravel(fitted.coef_), learner.layout)


def _oriented(
    learner: CostSensitiveLearner, pairs: Pairs, at_random: bool = False
) -> tuple[Longs, Longs, Flags]:
    """The first and second slots, and whether the first is the cheaper.

    A tournament shows a pair in slot order, but the order of candidates must teach nothing.
    """
    forward = pairs.better < pairs.worse
    if at_random or learner.layout.n_shared:
        forward = learner.rng.permutation(len(forward)) % 2 == 0  # So both classes occur.
    first, second = np.where(forward, (pairs.better, pairs.worse), (pairs.worse, pairs.better))
    return first, second, forward


def _fit(learner: CostSensitiveLearner, matrix: Any, forward: Flags, weights: Doubles) -> Any:
    relative = weights / weights.mean() if learner.weighted and not learner.costing else None
    return fit_copy(learner.classifier, matrix, forward.astype(np.int64), relative, learner.rng)
