"""The linear scorer. Its weights serve as a policy and as a model of whole outputs."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Ints, Longs
from sp2rl.compiling import Record, copy_into
from sp2rl.compiling.simd import LANES, add_rows, aligned_zeros, prefetch_rows
from sp2rl.errors import InputError
from sp2rl.features.rows import Vector
from sp2rl.limits import check_weight_count
from sp2rl.scorers.base import CompiledScorer, Scorer, StateFeatures
from sp2rl.search.contract import Layout
from sp2rl.search.growth import Growth

_NO_ROW, _NO_BEAM = -2, -3
"""What `summed_row` holds at the start of a layer, and outside a beam. Row -1 is the empty one."""


class Weights(Record, Scorer):
    """A linear model: an action's score is the sum of the weights of the features that it has.

    Attributes
    ----------
    per_action : array of shape (state features, actions)
        The columns are padded with zeros to a multiple of 8.
    shared : array of shape (action features,)
    """

    per_action: Floats
    shared: Floats

    def compiled(self, layout: Layout) -> "LinearScorer":
        self.check_fits(layout)
        sums, row_sums = np.empty((2, self.per_action.shape[1]), np.float32)
        return LinearScorer(self, sums, row_sums, np.array([_NO_BEAM]))

    def check_fits(self, layout: Layout) -> None:
        """Compiled code checks no bounds, so weights are checked before they meet data."""
        rows, width = self.per_action.shape
        if (
            (rows, width, self.shared.shape)
            != (layout.n_features, padded_width(layout), (layout.n_shared,))
            or not self.per_action.flags.c_contiguous
            or {self.per_action.dtype, self.shared.dtype} != {np.dtype(np.float32)}
        ):
            raise InputError(
                "these weights were trained on other features or actions than this task has"
            )


class LinearScorer(CompiledScorer):
    """`Weights` with buffers that have a column per action.

    The states of a beam mostly share their row of features, so `row_sums` keeps the scores of the
    row `summed_row`.
    """

    adds_rows: ClassVar[bool] = True

    weights: Weights
    sums: Floats
    row_sums: Floats
    summed_row: Longs

    def score(self, states: StateFeatures, state: Any, actions: Ints, out: Doubles) -> None:
        # Each level of calls adds to the time of compiling, so this calls the primitives itself.
        row, own = states.row_index(state), states.own_features(state)
        table, in_beam = self.weights.per_action, self.summed_row[0] != _NO_BEAM
        if states.is_searching():
            prefetch_rows(table, own.ids)
            if not in_beam and 0 <= row < len(states.rows.starts) - 2:
                prefetch_rows(table, states.rows.at(row + 1).ids)
        if 0 < len(self.sums) <= len(actions) * LANES:
            if row == self.summed_row[0]:
                copy_into(self.sums, self.row_sums)
            else:
                known = states.rows.at(row)
                self.sums[:] = 0
                add_rows(self.sums, table, known.ids, known.values)
                if in_beam:
                    copy_into(self.row_sums, self.sums)
                    self.summed_row[0] = row
            add_rows(self.sums, table, own.ids, own.values)
            for slot in range(len(actions)):
                out[slot] = self.sums[actions[slot]]
        else:  # Few actions are legal, so whole rows of weights are not worth reading.
            self._sum_some_columns(states.rows.at(row), own, actions, out)
        if states.layout.n_shared:
            for slot in range(len(actions)):
                out[slot] += states.slot_features(state, slot, actions[slot]).dot(
                    self.weights.shared
                )

    def start_layer(self) -> None:
        self.summed_row[0] = _NO_ROW

    def add_row_scores(self, features: Vector, out: Floats) -> None:
        add_rows(out, self.weights.per_action, features.ids, features.values)

    def prefetch(self, features: Vector) -> None:
        prefetch_rows(self.weights.per_action, features.ids)

    def _sum_some_columns(self, row: Vector, own: Vector, actions: Ints, out: Doubles) -> None:
        out[: len(actions)] = 0
        for features in (row, own):
            for place in range(len(features.ids)):
                for slot in range(len(actions)):
                    weight = self.weights.per_action[features.ids[place], actions[slot]]
                    out[slot] += weight * features.value(place)


def padded_width(layout: Layout) -> int:
    return -(-layout.n_actions // LANES) * LANES if layout.n_features else 0


def zero_weights(layout: Layout) -> Weights:
    count = layout.n_features * padded_width(layout) + layout.n_shared
    check_weight_count(count, layout.n_features, layout.n_actions)
    return Weights(
        aligned_zeros(layout.n_features, padded_width(layout)),
        np.zeros(layout.n_shared, np.float32),
    )


def blend(parts: Iterable[tuple[float, Weights]], layout: Layout) -> Weights:
    """The sum of each share times its weights."""
    total = zero_weights(layout)
    for share, weights in parts:
        weights.check_fits(layout)
        total.per_action[...] += np.float32(share) * weights.per_action
        total.shared[...] += np.float32(share) * weights.shared
    return total


def grown_weights(weights: Weights, growth: Growth, layout: Layout) -> Weights:
    """`weights` in the larger `layout` that `growth` leads to. What is new has weights of 0."""
    new, (n_features, width) = zero_weights(layout), weights.per_action.shape
    if n_features:
        actions = _places(growth.actions, width)  # The padding goes along; it holds zeros.
        places = np.ix_(_places(growth.features, n_features), actions)
        new.per_action[places] = weights.per_action[:, : len(actions)]
    new.shared[_places(growth.shared, len(weights.shared))] = weights.shared
    for table, copies in (
        (new.per_action, growth.feature_heirs),
        (new.shared, growth.shared_heirs),
    ):
        if copies is not None:
            heirs, sources = copies
            table[heirs] = table[sources]
    return new


def _places(moves: Array | None, count: int) -> Array:
    return np.arange(count) if moves is None else moves


NO_SCORER = zero_weights(Layout(0, 0, 0)).compiled(Layout(0, 0, 0))
"""Fills the place of a scorer. It has the linear one's type, so that loops compile once for both."""
