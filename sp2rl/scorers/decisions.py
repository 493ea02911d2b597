"""Recorded states: what scorers are asked about and, with costs, what reductions learn from."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sp2rl.arrays import Array, Doubles, Ints, Longs, offsets, owners, ranges
from sp2rl.compiling import Record, jitable, kernel
from sp2rl.errors import InputError
from sp2rl.features.rows import NO_ROWS, Rows, Vector, join_rows, matrix_rows
from sp2rl.search.contract import Layout
from sp2rl.search.paths import Paths


class Origins(Record):
    """Which state each decision is: that of example `examples[i]` after the actions `taken(i)`.

    The actions are a view of the paths that were followed. Copies of the states themselves would
    take memory that is quadratic in the length of a path; `rollouts.episodes.paused_after` rebuilds
    them from `paths`.
    """

    examples: Longs
    steps: Longs
    firsts: Longs
    actions: Ints

    def taken(self, state: int) -> Ints:
        return self.actions[self.firsts[state] : self.firsts[state] + self.steps[state]]

    def take(self, states: Array) -> "Origins":
        return Origins(self.examples[states], self.steps[states], self.firsts[states], self.actions)

    def paths(self) -> Paths:
        """The path that leads to each state."""
        actions = self.actions[ranges(self.firsts, self.steps)]
        return Paths(self.examples, offsets(self.steps), actions, np.full(len(self.steps), np.nan))


def start_states(examples: Longs) -> Origins:
    zeros = np.zeros(len(examples), np.int64)
    return Origins(examples, zeros, zeros, np.empty(0, np.int32))


class Decisions(Record):
    """States, each with its features, its legal actions and their costs.

    A *slot* is a place in a list of legal actions: here, the flat list of all these states' actions.

    Attributes
    ----------
    origins : Origins
        Each state's example, and the actions that led to it.
    rows, row_indices, own
        A state's features are row `row_indices[state]` of `rows`, which is never copied, and its
        row of `own`. `state_matrix()` joins them.
    starts : array of shape (states + 1,)
        A state has the slots from `starts[state]` up to `starts[state + 1]`.
    actions, costs : arrays of shape (slots,)
        Each slot's action and its cost. Costs are 0 while decoding.
    shared : Rows
        Each slot's action features, if the layout has any.
    """

    layout: Layout
    origins: Origins
    rows: Rows
    row_indices: Longs
    own: Rows
    starts: Longs
    actions: Ints
    costs: Doubles
    shared: Rows

    def size(self) -> int:
        return len(self.row_indices)

    def row_index(self, state: int) -> int:
        return self.row_indices[state]

    def own_features(self, state: int) -> Vector:
        return self.own.at(state)

    def slot_features(self, state: int, slot: int, action: int) -> Vector:
        return self.shared.at(self.starts[state] + slot)

    def is_searching(self) -> bool:
        return False

    def states_of(self, slots: Any) -> Any:
        """The state that each slot belongs to."""
        return np.searchsorted(self.starts, slots, "right") - 1

    def state_vectors(self, state: int) -> tuple[Vector, Vector]:
        """The two parts of the state's features."""
        return self.rows.at(self.row_indices[state]), self.own.at(state)

    def state_norm(self, state: int) -> float:
        """The squared norm of the state's features."""
        row, own = self.state_vectors(state)
        return row.squared_norm() + own.squared_norm()

    def weights_per_state(self) -> int:
        """About how many weights scoring one state reads; at least 1."""
        size = max(self.size(), 1)
        n_features = (
            len(self.rows.ids) / max(len(self.rows.starts) - 1, 1) + len(self.own.ids) / size
        )
        return int((n_features * len(self.actions) + len(self.shared.ids)) / size) + 1

    def mean_cost(self) -> float:
        """The mean of the costs above 0, or 1 if there is none."""
        return float(self.costs.sum() / max(np.count_nonzero(self.costs > 0), 1)) or 1.0

    def state_matrix(self) -> Any:
        """The state features as a SciPy matrix of shape (states, n_features)."""
        table_sizes = self.rows.starts[self.row_indices + 1] - self.rows.starts[self.row_indices]
        starts = offsets(np.where(self.row_indices >= 0, table_sizes, 0) + np.diff(self.own.starts))
        rows = Rows(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32))
        _copy_states(self, rows)
        return rows.to_scipy(self.layout.n_features)


def from_matrices(features: Any, costs: ArrayLike, bias: bool = True) -> Decisions:
    """From `features` (examples, columns) and `costs` (examples, actions), infinite where illegal."""
    table, costs = matrix_rows(features, bias), np.asarray(costs, np.float64)
    size = len(table.starts) - 1
    if costs.ndim != 2 or len(costs) != size:
        raise InputError(
            f"costs need a row for each of the {size} examples, but have shape {costs.shape}"
        )
    legal = costs != np.inf
    if not np.isfinite(costs[legal]).all() or not legal.any(axis=1).all():
        raise InputError(
            "each example needs a finite cost, and no cost may be NaN or minus infinity"
        )
    return Decisions(
        layout=Layout(costs.shape[1], np.shape(features)[1] + bias, 0),
        origins=start_states(np.arange(size)),
        rows=table,
        row_indices=np.arange(size),
        own=NO_ROWS._replace(starts=np.zeros(size + 1, np.int64)),
        starts=offsets(legal.sum(axis=1)),
        actions=np.nonzero(legal)[1].astype(np.int32),
        costs=(costs - costs.min(axis=1, keepdims=True))[legal],
        shared=NO_ROWS,
    )


def join_decisions(chunks: Iterable[Decisions]) -> Decisions:
    """Join chunks of one batch."""
    parts = list(chunks)
    if len(parts) == 1:
        return parts[0]
    return parts[0]._replace(
        origins=join_origins([part.origins for part in parts]),
        row_indices=np.concatenate([part.row_indices for part in parts]),
        own=join_rows([part.own for part in parts]),
        starts=offsets(np.concatenate([np.diff(part.starts) for part in parts])),
        actions=np.concatenate([part.actions for part in parts]),
        costs=np.concatenate([part.costs for part in parts]),
        shared=join_rows([part.shared for part in parts]),
    )


def join_origins(parts: Sequence[Origins]) -> Origins:
    shifts = offsets([len(part.actions) for part in parts])[:-1]
    moved = (
        part._replace(firsts=part.firsts + shift) for part, shift in zip(parts, shifts, strict=True)
    )
    return Origins(*map(np.concatenate, zip(*moved, strict=True)))


@jitable
def best_slot(scores: Doubles) -> int:
    """The one tie rule of every policy: the first of the best."""
    best, best_score = 0, scores[0]
    for slot in range(1, len(scores)):
        if scores[slot] > best_score:
            best, best_score = slot, scores[slot]
    return best


def best_slots(decisions: Decisions, scores: Doubles) -> Longs:
    """Each state's slot with the highest score."""
    best = np.empty(decisions.size(), np.int64)
    _pick_best(decisions.starts, scores, best)
    return best


def regrets_of(decisions: Decisions, losses: Doubles) -> Doubles:
    """Each slot's loss minus the least of its state."""
    return losses - losses[best_slots(decisions, -losses)][owners(decisions.starts)]


@kernel
def _copy_states(decisions: Decisions, out: Rows) -> None:
    size = 0
    for state in range(decisions.size()):
        for vector in decisions.state_vectors(state):
            for place in range(len(vector.ids)):
                out.ids[size], out.values[size] = vector.ids[place], vector.value(place)
                size += 1


@kernel
def _pick_best(starts: Longs, scores: Doubles, best: Longs) -> None:
    for state in range(len(best)):
        best[state] = starts[state] + best_slot(scores[starts[state] : starts[state + 1]])
