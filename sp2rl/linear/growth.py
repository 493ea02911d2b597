"""Carry weights over to a task that has learned more actions and features."""

from dataclasses import dataclass

import numpy as np

from sp2rl.arrays import Array
from sp2rl.linear.weights import Layout, Weights, zero_weights


@dataclass(frozen=True)
class Growth:
    """The new id of each earlier action, state feature and action feature, in order of the old ids.

    None says that the ids are as they were, and that any new ones follow them.
    """

    actions: Array | None = None
    features: Array | None = None
    shared: Array | None = None

    def moved(self, weights: Weights, layout: Layout) -> Weights:
        """`weights` in the grown `layout`. What is new has weights of 0."""
        grown, (n_features, width) = zero_weights(layout), weights.per_action.shape
        if n_features:
            actions = _places(self.actions, width)  # The padding goes along; it holds zeros.
            places = np.ix_(_places(self.features, n_features), actions)
            grown.per_action[places] = weights.per_action[:, : len(actions)]
        grown.shared[_places(self.shared, len(weights.shared))] = weights.shared
        return grown


def _places(moves: Array | None, count: int) -> Array:
    return np.arange(count) if moves is None else moves
