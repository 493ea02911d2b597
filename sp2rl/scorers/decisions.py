"""Cost-sensitive examples: what rollouts produce and reductions consume."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sp2rl.arrays import Doubles, Floats, Ints, Longs, offsets, owners
from sp2rl.compiling import Record, kernel
from sp2rl.errors import InputError
from sp2rl.features.rows import NO_ROWS, Rows, Vector, join_rows, matrix_rows
from sp2rl.scorers.linear.weights import Weights, best_slot, padded_width
from sp2rl.search.contract import Layout


class Decisions(Record):
    """States, each with its features, its legal actions and their costs.

    A state's features are row `table_rows[state]` of `table`, which is never copied, plus its row
    of `own`. Its legal actions fill the *slots* from `starts[state]` to `starts[state + 1]` of
    `actions`, `costs` and, if the layout has action features, `shared`.
    """

    layout: Layout
    table: Rows
    table_rows: Longs
    own: Rows
    starts: Longs
    actions: Ints
    costs: Doubles
    shared: Rows

    def size(self) -> int:
        return len(self.table_rows)

    def score(self, weights: Weights, state: int, columns: Floats, scores: Doubles) -> None:
        """Write the score of each of the state's actions to the start of `scores`."""
        first, last = self.starts[state], self.starts[state + 1]
        row = self.table.at(self.table_rows[state])
        weights.score_state(row, self.own.at(state), self.actions[first:last], columns, scores)
        if self.layout.n_shared:
            for slot in range(first, last):
                scores[slot - first] += self.shared.at(slot).dot(weights.shared)

    def state_vectors(self, state: int) -> tuple[Vector, Vector]:
        """The two parts of the state's features."""
        return self.table.at(self.table_rows[state]), self.own.at(state)

    def state_norm(self, state: int) -> float:
        """The squared norm of the state's features."""
        row, own = self.state_vectors(state)
        return row.squared_norm() + own.squared_norm()

    def weights_per_state(self) -> int:
        """About how many weights scoring one state reads; at least 1."""
        size = max(self.size(), 1)
        n_features = (
            len(self.table.ids) / max(len(self.table.starts) - 1, 1) + len(self.own.ids) / size
        )
        return int((n_features * len(self.actions) + len(self.shared.ids)) / size) + 1

    def mean_cost(self) -> float:
        """The mean of the costs above 0, or 1 if there is none."""
        return float(self.costs.sum() / max(np.count_nonzero(self.costs > 0), 1)) or 1.0

    def state_matrix(self) -> Any:
        """The state features as a SciPy matrix of shape (states, n_features)."""
        table_sizes = self.table.starts[self.table_rows + 1] - self.table.starts[self.table_rows]
        starts = offsets(np.where(self.table_rows >= 0, table_sizes, 0) + np.diff(self.own.starts))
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
        table=table,
        table_rows=np.arange(size),
        own=NO_ROWS._replace(starts=np.zeros(size + 1, np.int64)),
        starts=offsets(legal.sum(axis=1)),
        actions=np.nonzero(legal)[1].astype(np.int32),
        costs=(costs - costs.min(axis=1, keepdims=True))[legal],
        shared=NO_ROWS,
    )


def join_decisions(chunks: Iterable[Decisions]) -> Decisions:
    """Join chunks that share one table."""
    parts = list(chunks)
    if len(parts) == 1:
        return parts[0]
    return parts[0]._replace(
        table_rows=np.concatenate([part.table_rows for part in parts]),
        own=join_rows([part.own for part in parts]),
        starts=offsets(np.concatenate([np.diff(part.starts) for part in parts])),
        actions=np.concatenate([part.actions for part in parts]),
        costs=np.concatenate([part.costs for part in parts]),
        shared=join_rows([part.shared for part in parts]),
    )


def slot_scores(decisions: Decisions, weights: Weights) -> Doubles:
    """The linear score of every slot."""
    weights.check_fits(decisions.layout)
    scores = np.empty(len(decisions.actions))
    _score_all(decisions, weights, np.empty(padded_width(decisions.layout), np.float32), scores)
    return scores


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
def _score_all(decisions: Decisions, weights: Weights, columns: Floats, scores: Doubles) -> None:
    for state in range(decisions.size()):
        decisions.score(weights, state, columns, scores[decisions.starts[state] :])


@kernel
def _pick_best(starts: Longs, scores: Doubles, best: Longs) -> None:
    for state in range(len(best)):
        best[state] = starts[state] + best_slot(scores[starts[state] : starts[state + 1]])
