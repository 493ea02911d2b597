"""How a pair of actions is shown to a binary classifier that is not linear."""

from dataclasses import field
from typing import Annotated, Any

import numpy as np

from sp2rl.arrays import Doubles, Flags, Floats, Ints, Longs
from sp2rl.classifiers.matrices import ColumnChoice, SlotFeatures, telling_columns
from sp2rl.compiling import kernel
from sp2rl.component import Component
from sp2rl.constraints import Between
from sp2rl.limits import MAX_ACTIONS
from sp2rl.scorers.decisions import Decisions

_TREE_COLUMNS = 256


class PairInputs(Component):
    """`first` and `second` are slots; `labels` say where the first is the cheaper."""

    def fit(
        self, features: SlotFeatures, first: Longs, second: Longs, labels: Flags, weights: Doubles
    ) -> None:
        raise NotImplementedError

    def matrix(self, features: SlotFeatures, first: Longs, second: Longs) -> Any:
        raise NotImplementedError

    def dense_width(self) -> int:
        """How many columns a row has, or 0 if rows are sparse."""
        raise NotImplementedError


class Differences(PairInputs):
    """φ(state, a) - φ(state, b), which suits any classifier and any kind of features."""

    columns: ColumnChoice

    def fit(
        self, features: SlotFeatures, first: Longs, second: Longs, labels: Flags, weights: Doubles
    ) -> None:
        surprises = _surprises(features.decisions, first, second, labels, weights)
        self.columns.fit(features.of(first) - features.of(second), surprises, weights)

    def matrix(self, features: SlotFeatures, first: Longs, second: Longs) -> Any:
        slots, places = np.unique(np.concatenate([first, second]), return_inverse=True)
        selected = self.columns.select(features.of(slots))
        return self.columns.present(selected[places[: len(first)]] - selected[places[len(first) :]])

    def dense_width(self) -> int:
        return len(self.columns.columns_) if self.columns.dense else 0


class StateAndActions(PairInputs):
    """For trees, which find conjunctions themselves: the state's features, then +1 and -1 for the actions.

    Of many sparse features it keeps the most telling ones that are unlike each other.
    """

    features_: Longs = field(init=False)
    n_actions_: Annotated[int, Between(1, MAX_ACTIONS)] = field(init=False)

    def fit(
        self, features: SlotFeatures, first: Longs, second: Longs, labels: Flags, weights: Doubles
    ) -> None:
        from scipy.sparse import csr_array

        decisions, states = features.decisions, features.states
        self.n_actions_ = decisions.layout.n_actions
        counts = np.bincount(states.indices, minlength=states.shape[1])
        self.features_ = np.flatnonzero(counts)
        if len(self.features_) <= _TREE_COLUMNS or 8 * counts.sum() >= states.shape[0] * len(
            self.features_
        ):
            return
        pulls, slots = (
            weights * _surprises(decisions, first, second, labels, weights),
            np.concatenate([first, second]),
        )
        places = (decisions.states_of(slots), decisions.actions[slots])
        by_action = csr_array(
            (np.concatenate([pulls, -pulls]), places), (states.shape[0], self.n_actions_)
        )
        spread = states.power(2).sum(axis=0) - states.sum(axis=0) ** 2 / states.shape[0]
        gains = (states.T @ by_action).power(2).sum(axis=1) / (spread + 10)
        self.features_ = telling_columns(states, gains, _TREE_COLUMNS)

    def matrix(self, features: SlotFeatures, first: Longs, second: Longs) -> Any:
        decisions, rows = features.decisions, np.arange(len(first))
        if not hasattr(self, "_places"):
            places = np.full(decisions.layout.n_features, -1, np.int32)
            places[self.features_] = np.arange(len(self.features_))
            self._places = places
        matrix = np.zeros((len(first), self.dense_width()), np.float32)
        _fill_states(decisions, decisions.states_of(first), self._places, matrix)
        matrix[rows, len(self.features_) + decisions.actions[first]] = 1
        matrix[rows, len(self.features_) + decisions.actions[second]] = -1
        return matrix

    def dense_width(self) -> int:
        return len(self.features_) + self.n_actions_


def _surprises(
    decisions: Decisions, first: Longs, second: Longs, labels: Flags, weights: Doubles
) -> Doubles:
    """Each label minus what its two actions alone predict, so that no column is chosen for being common."""
    if not decisions.layout.n_features:
        return np.where(labels, 0.5, -0.5)
    kinds = (
        decisions.actions[first].astype(np.int64) * decisions.layout.n_actions
        + decisions.actions[second]
    )
    groups = np.unique(kinds, return_inverse=True)[1]
    return labels - (np.bincount(groups, weights * labels) / np.bincount(groups, weights))[groups]


@kernel
def _fill_states(decisions: Decisions, states: Longs, places: Ints, out: Floats) -> None:
    for row in range(len(states)):
        for vector in decisions.state_vectors(states[row]):
            for place in range(len(vector.ids)):
                if places[vector.ids[place]] >= 0:
                    out[row, places[vector.ids[place]]] += vector.value(place)
