"""Smaller sets of decisions, cut from larger ones."""

import numpy as np

from sp2rl.arrays import Array, Longs, offsets, ranges
from sp2rl.features.rows import Rows
from sp2rl.scorers.decisions import Decisions, regrets_of


def slots_of(decisions: Decisions, states: Array) -> Longs:
    return ranges(decisions.starts[states], np.diff(decisions.starts)[states])


def take_states(decisions: Decisions, states: Array) -> Decisions:
    """Some of the states, with all their actions."""
    starts = offsets(np.diff(decisions.starts)[states])
    return _take(decisions, states, starts, slots_of(decisions, states))


def take_duels(decisions: Decisions, first: Array, second: Array) -> Decisions:
    """For each pair of slots of one state, that state with these two actions alone."""
    states = decisions.states_of(first)
    slots = np.column_stack([first, second]).ravel()
    duels = _take(decisions, states, np.arange(0, len(slots) + 1, 2), slots)
    return duels._replace(costs=regrets_of(duels, duels.costs))


def _take(decisions: Decisions, states: Array, starts: Longs, slots: Array) -> Decisions:
    return decisions._replace(
        origins=decisions.origins.take(states),
        row_indices=decisions.row_indices[states],
        own=_take_rows(decisions.own, states),
        starts=starts,
        actions=decisions.actions[slots],
        costs=decisions.costs[slots],
        shared=_take_rows(decisions.shared, slots if decisions.layout.n_shared else slots[:0]),
    )


def _take_rows(rows: Rows, which: Array) -> Rows:
    lengths = rows.starts[1:][which] - rows.starts[which]
    places = ranges(rows.starts[which], lengths)
    values = rows.values[places] if len(rows.values) else rows.values
    return Rows(offsets(lengths), rows.ids[places], values)
