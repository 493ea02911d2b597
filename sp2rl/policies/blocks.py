"""The compiled code that writes features into an observation."""

import numpy as np

from sp2rl.arrays import Floats, Ints
from sp2rl.compiling import Record, jitable
from sp2rl.errors import InputError
from sp2rl.features.rows import Vector
from sp2rl.search.contract import FeatureList, Layout, State
from sp2rl.search.problem import Problem

LARGEST = np.finfo(np.float32).max
_HARMLESS = np.float32(1e30)
"""Adding less than this to a finite `float32` leaves it finite."""


class Block(Record):
    """The part of an observation that shows the state or one action. It starts as zeros.

    In the sparse form, features are listed in `ids` and `values`. In the dense form `ids` is empty, and
    features are added up in `values`. If they all fit, each id below `n_plain` has its own column. If not,
    the ids below `n_folded` are hashed into the columns. At most one of those two numbers is not 0. `span`
    is the block's size, rounded up to a power of two.
    """

    values: Floats
    ids: Ints
    n_plain: int
    n_folded: int
    span: int

    def write(self, vector: Vector, listed: int) -> None:
        """Add features, after `listed` earlier ones."""
        if len(self.ids):
            self._list(vector, listed)
        elif not len(vector.values):
            for place in range(len(vector.ids)):
                self.fold(vector.ids[place], 1.0)
        elif self.n_plain:
            for place in range(len(vector.ids)):
                self._add_within_bounds(np.uint32(vector.ids[place]), vector.values[place])
        else:
            for place in range(len(vector.ids)):
                column, sign = self._place(vector.ids[place])
                self._add_within_bounds(column, sign * vector.values[place])

    def fold(self, feature: int, value: float) -> None:
        column, sign = self._place(feature)
        self.values[column] += sign * np.float32(value)

    def _place(self, feature: int) -> tuple[np.uint64, np.float32]:
        """Ids are dense, so their low bits spread them evenly and keep the first ones apart: those
        are a task's real-valued columns. The next bit is a sign, so collisions cancel on average."""
        column = np.uint64(np.int64(feature) & (self.span - 1))
        wrapped = min(column, column - np.uint64(len(self.values)))  # Below 0 is huge.
        return wrapped, np.float32(-1) if np.int64(feature) & self.span else np.float32(1)

    def _add_within_bounds(self, column: np.unsignedinteger, value: float) -> None:
        self.values[column] = min(max(self.values[column] + value, -LARGEST), LARGEST)

    def _list(self, vector: Vector, listed: int) -> None:
        if listed + len(vector.ids) > len(self.ids):
            raise InputError(
                "a state has more features than fit: raise observation_size or slot_size"
            )
        ids, values = self.ids[listed:], self.values[listed:]
        for place in range(len(vector.ids)):
            ids[place], values[place] = vector.ids[place], vector.value(place)


class _Shortcut(FeatureList):
    """Adds a task's features straight to a block. Only those that need more care are collected."""

    block: Block

    def add(self, feature: int, value: float) -> None:
        number, harmless = np.uint64(np.int64(feature)), abs(value) < _HARMLESS
        if harmless and number < np.uint64(self.block.n_plain):
            self.block.values[number] += np.float32(value)
        elif harmless and number < np.uint64(self.block.n_folded):
            self.block.fold(feature, value)
        else:
            _collect(self, feature, value)


_collect = FeatureList.add


class Blocks(Record):
    """An observation is `state_size` numbers for the state, then `slot_size` for each action.

    It is written to a row of `values` and one of `ids`, which is empty unless features are listed.
    `show_*` ask a task for the features, and `write_*` take ready ones.
    """

    state_size: int
    slot_size: int
    layout: Layout

    def show_state(self, problem: Problem, state: State, values: Floats, ids: Ints) -> None:
        block, row = self._of_state(values, ids), problem.row_features(state)
        block.write(row, 0)
        out = _shortcut(problem.scratch.features, block)
        problem.space.features(state, out)
        block.write(out.vector(), len(row.ids))

    def show_action(
        self, problem: Problem, state: State, action: int, values: Floats, ids: Ints
    ) -> None:
        out = _shortcut(problem.scratch.action_features, self._of_action(action, values, ids))
        problem.space.action_features(state, action, out)
        if out.used[0]:
            out.block.write(out.vector(), 0)

    def write_state(self, row: Vector, own: Vector, values: Floats, ids: Ints) -> None:
        block = self._of_state(values, ids)
        block.write(row, 0)
        block.write(own, len(row.ids))

    def write_action(self, action: int, features: Vector, values: Floats, ids: Ints) -> None:
        self._of_action(action, values, ids).write(features, 0)

    def _of_state(self, values: Floats, ids: Ints) -> Block:
        return _block(values, ids, 0, self.state_size, self.layout.n_features)

    def _of_action(self, action: int, values: Floats, ids: Ints) -> Block:
        first = self.state_size + action * self.slot_size
        return _block(values, ids, first, self.slot_size, self.layout.n_shared)


@jitable
def _block(values: Floats, ids: Ints, first: int, size: int, n_ids: int) -> Block:
    low_bits = size - 1
    for shift in (1, 2, 4, 8, 16):
        low_bits |= low_bits >> shift
    n_added = 0 if len(ids) else n_ids
    n_plain, n_folded = (n_added, 0) if n_ids <= size else (0, n_added)
    part = slice(first, first + size)
    return Block(values[part], ids[part], n_plain, n_folded, low_bits + 1)


@jitable
def _shortcut(scratch: FeatureList, block: Block) -> _Shortcut:
    scratch.used[0] = 0
    return _Shortcut(scratch.ids, scratch.values, scratch.used, scratch.limit, block)
