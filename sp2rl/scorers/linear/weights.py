"""The weights of a linear policy, which are also those of a batch model."""

from collections.abc import Iterable

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Ints
from sp2rl.compiling import Record, jitable
from sp2rl.compiling.simd import LANES, add_rows, aligned_zeros, prefetch
from sp2rl.errors import InputError
from sp2rl.features.rows import Vector
from sp2rl.limits import check_weight_count
from sp2rl.search.contract import Layout
from sp2rl.search.growth import Growth

_MOST_PREFETCHED = 256
"""Longer vectors are mostly dense, and the processor foresees their rows by itself."""


class Weights(Record):
    """`per_action` (state features, padded actions) and `shared` (action features,)."""

    per_action: Floats
    shared: Floats

    def score_state(
        self, row: Vector, own: Vector, actions: Ints, columns: Floats, scores: Doubles
    ) -> None:
        """Write what the state's features, in two parts, give each action; `columns` is scratch."""
        if 0 < self.per_action.shape[1] <= len(actions) * LANES:
            columns[:] = 0
            for part in (row, own):
                add_rows(columns, self.per_action, part.ids, part.values)
            for slot in range(len(actions)):
                scores[slot] = columns[actions[slot]]
        else:  # Few actions are legal, so whole rows are not worth reading.
            scores[: len(actions)] = 0
            for part in (row, own):
                for place in range(len(part.ids)):
                    for slot in range(len(actions)):
                        scores[slot] += self.per_action[
                            part.ids[place], actions[slot]
                        ] * part.value(place)

    def prefetch(self, vector: Vector) -> None:
        """Start loading the rows that scoring `vector` will read."""
        width = self.per_action.shape[1]
        for feature in vector.ids[:_MOST_PREFETCHED]:
            prefetch(self.per_action, feature * width)
            prefetch(self.per_action, feature * width + width - 1)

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
    for table, heirs in ((new.per_action, growth.feature_heirs), (new.shared, growth.shared_heirs)):
        if heirs is not None:
            table[heirs[0]] = table[heirs[1]]
    return new


def _places(moves: Array | None, count: int) -> Array:
    return np.arange(count) if moves is None else moves


NO_WEIGHTS = zero_weights(Layout(0, 0, 0))


@jitable
def best_slot(scores: Doubles) -> int:
    """The one tie rule of every policy: the first of the best."""
    best, best_score = 0, scores[0]
    for slot in range(1, len(scores)):
        if scores[slot] > best_score:
            best, best_score = slot, scores[slot]
    return best
