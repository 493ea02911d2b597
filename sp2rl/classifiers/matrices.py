"""φ(state, action) as a SciPy matrix, for classifiers that know nothing of `Weights`."""

from dataclasses import field
from functools import cached_property
from typing import Any, Self

import numpy as np

from sp2rl.arrays import Array, Longs
from sp2rl.component import Component
from sp2rl.scorers.decisions import Decisions
from sp2rl.scorers.linear.weights import Weights, zero_weights
from sp2rl.search.contract import Layout

MAX_DENSE_COLUMNS = 512
"""A classifier that needs dense input gets this many columns, or all where a quarter are in use."""
_CANDIDATES_PER_COLUMN = 6
_TOO_ALIKE = 0.8


class SlotFeatures:
    """Columns: state feature × action, then the action features, then which action it is."""

    def __init__(self, decisions: Decisions) -> None:
        self.decisions = decisions

    @cached_property
    def states(self) -> Any:
        return self.decisions.state_matrix()

    @cached_property
    def _shared(self) -> Any:
        return self.decisions.shared.to_scipy(self.decisions.layout.n_shared)

    def of(self, slots: Array) -> Any:
        from scipy import sparse

        decisions, layout = self.decisions, self.decisions.layout
        blocks = []
        if layout.n_features:
            rows, actions = self.states[decisions.states_of(slots)], decisions.actions[slots]
            columns = rows.indices.astype(np.int64) * layout.n_actions + np.repeat(
                actions, np.diff(rows.indptr)
            )
            blocks.append(
                sparse.csr_array(
                    (rows.data, columns, rows.indptr), (len(slots), _per_action_size(layout))
                )
            )
        if layout.n_shared:
            blocks.append(self._shared[slots])
        if layout.n_features:
            blocks.append(
                sparse.eye_array(layout.n_actions, dtype=np.float32, format="csr")[actions]
            )
        return sparse.hstack(blocks, format="csr")


def weights_from_columns(columns: Longs, values: Array, layout: Layout) -> Weights:
    """The weights that give some columns of `SlotFeatures` these values; not the last block's."""
    weights, size = zero_weights(layout), _per_action_size(layout)
    per_action = columns < size
    weights.per_action[np.divmod(columns[per_action], layout.n_actions)] = values[per_action]
    weights.shared[columns[~per_action] - size] = values[~per_action]
    return weights


def _per_action_size(layout: Layout) -> int:
    return layout.n_features * layout.n_actions


def linear_size(layout: Layout) -> int:
    """How many columns of `SlotFeatures` have a place in `Weights`."""
    return _per_action_size(layout) + layout.n_shared


def telling_columns(matrix: Any, strengths: Array, most: int) -> Longs:
    """The strongest columns of a sparse matrix, passing over those nearly parallel to a stronger one."""
    candidates = np.argsort(-strengths, kind="stable")[: most * _CANDIDATES_PER_COLUMN]
    columns = matrix[:, candidates]
    products = (columns.T @ columns).toarray()
    norms = np.sqrt(products.diagonal(), dtype=np.float64) + 1e-30
    picks: list[int] = []
    for place, row in enumerate(products):
        if len(picks) < most and (abs(row[picks]) < _TOO_ALIKE * norms[place] * norms[picks]).all():
            picks.append(place)
    return np.sort(candidates[picks])


class ColumnChoice(Component):
    """The columns of a very wide matrix that a classifier is given, in the form that it needs."""

    dense: bool = False
    positive: bool = False
    columns_: Longs = field(init=False)

    def fit(self, matrix: Any, targets: Array, weights: Array) -> Self:
        """Keep the columns in use; for dense input, those that correlate most with `targets`."""
        self.columns_ = np.flatnonzero(np.bincount(matrix.indices, minlength=1))
        crowded = 4 * matrix.nnz >= matrix.shape[0] * len(self.columns_)
        if self.dense and not crowded and len(self.columns_) > MAX_DENSE_COLUMNS:
            used = self.select(matrix)
            strength = abs(used.T @ (weights * targets)) / np.sqrt(
                used.power(2).T @ weights + 1e-30
            )
            self.columns_ = self.columns_[telling_columns(used, strength, MAX_DENSE_COLUMNS)]
            del self._places
        return self

    def select(self, matrix: Any) -> Any:
        """The chosen columns, still sparse."""
        from scipy.sparse import csr_array

        if not hasattr(self, "_places"):
            lookup = np.full(matrix.shape[1], -1, np.int32)
            lookup[self.columns_] = np.arange(len(self.columns_))
            self._places = lookup  # Set only when whole: threads may share this object.
        places = self._places[matrix.indices]
        kept = np.flatnonzero(places >= 0)
        # Many estimators refuse int64.
        starts = np.searchsorted(kept, matrix.indptr).astype(np.int32)
        return csr_array(
            (matrix.data[kept], places[kept], starts), (matrix.shape[0], len(self.columns_))
        )

    def present(self, selected: Any) -> Any:
        """Selected columns as the classifier takes them."""
        from scipy import sparse

        if self.positive:
            selected = sparse.hstack([selected.maximum(0), (-selected).maximum(0)], format="csr")
        return selected.toarray() if self.dense else sparse.csr_matrix(selected)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_places"}
