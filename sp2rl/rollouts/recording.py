"""Turn states into cost-sensitive examples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sp2rl.arrays import Array, Doubles, Flags, Ints, Longs
from sp2rl.compiling import Record, copy_into, jitable, kernel
from sp2rl.features.rows import Rows, Vector
from sp2rl.scorers.decisions import Decisions, Origins, start_states
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import State
from sp2rl.search.paths import Paths
from sp2rl.search.problem import Problem

_CHUNK_ENTRIES = 1 << 22
"""A chunk starts with room for this many actions, and this many features of each kind."""
_NO_ORIGINS = start_states(np.empty(0, np.int64))


@dataclass(frozen=True)
class Visits:
    """Decisions, and where each was met: on path `owners[i]` of `paths`.

    The path went on with slot `taken[i]`. A cost is the regret times the path's length.
    """

    decisions: Decisions
    paths: Paths
    owners: Longs
    taken: Longs

    @property
    def steps(self) -> Longs:
        """How many actions came before each decision."""
        return self.decisions.origins.steps

    @property
    def path_lengths(self) -> Longs:
        return self.paths.lengths[self.owners]


class _Script(Record):
    """The paths to replay, which of their states are `wanted`, and room for one state and tally."""

    examples: Longs
    starts: Longs
    actions: Ints
    wanted: Flags
    states: Array
    tallies: Doubles


class _Notes(Record):
    """For each recorded state: its path, its step, and the slot that was taken."""

    owners: Longs
    steps: Longs
    taken: Longs


def record(batch: SearchBatch, paths: Paths, wanted: Flags | None = None) -> Iterator[Visits]:
    """Replay paths, and yield their states with the oracle's costs.

    `wanted` says for each of `paths.actions` whether to record the state that it was taken in.
    Chunks hold whole paths, and are small enough that memory does not grow with the data.
    """
    wanted = np.ones(len(paths.actions), bool) if wanted is None else wanted
    buffers = batch.new_states(1), batch.new_tallies(1)
    script = _Script(paths.examples, paths.starts, paths.actions, wanted, *buffers)
    problem, first, room = batch.problem(), 0, _CHUNK_ENTRIES
    while first < len(paths):
        out = _new_decisions(batch, int(np.count_nonzero(wanted[paths.starts[first] :])), room)
        notes = _Notes(*np.empty((3, out.size()), np.int64))
        last, size = _replay(problem, script, first, out, notes)
        if last == first:
            room *= 2
        elif size:
            owners, steps = notes.owners[:size], notes.steps[:size]
            origins = Origins(paths.examples[owners], steps, paths.starts[owners], paths.actions)
            yield Visits(_trimmed(out, origins), paths, owners, notes.taken[:size])
        first = last


def observe(
    batch: SearchBatch,
    problem: Problem,
    states: Array,
    origins: Origins,
    which: Longs | None = None,
) -> Iterator[tuple[Longs, Decisions]]:
    """The features and legal actions of `states`, or of `which` of them, with costs of 0.

    They come in chunks, each with its part of `which`. `origins` has an entry for each of `states`.
    """
    which, room = np.arange(len(states)) if which is None else which, _CHUNK_ENTRIES
    while len(which):
        out = _new_decisions(batch, len(which), room)
        count = _observe(problem, states, which, out)
        if count == 0:
            room *= 2
            continue
        decisions = _trimmed(out, origins.take(which[:count]))
        decisions.costs[:] = 0
        yield which[:count], decisions
        which = which[count:]


def _new_decisions(batch: SearchBatch, n_states: int, room: int) -> Decisions:
    layout, width = batch.layout, batch.inputs.max_features
    n_slots = min(n_states * layout.n_actions, room)

    def new_rows(n_rows: int) -> Rows:
        size = min(n_rows * width, room)
        return Rows(_new_starts(n_rows), np.empty(size, np.int32), np.empty(size, np.float32))

    return Decisions(
        layout=layout,
        origins=_NO_ORIGINS,
        rows=batch.inputs.rows,
        row_indices=np.empty(n_states, np.int64),
        own=new_rows(n_states),
        starts=_new_starts(n_states),
        actions=np.empty(n_slots, np.int32),
        costs=np.empty(n_slots),
        shared=new_rows(n_slots if layout.n_shared else 0),
    )


def _new_starts(count: int) -> Longs:
    starts = np.empty(count + 1, np.int64)
    starts[0] = 0
    return starts


def _trimmed(out: Decisions, origins: Origins) -> Decisions:
    """The part of `out` that was filled: a state for each of `origins`."""

    def head(rows: Rows, count: int) -> Rows:
        end = rows.starts[count]
        return Rows(rows.starts[: count + 1], rows.ids[:end], rows.values[:end])

    n_states = len(origins.examples)
    n_slots = out.starts[n_states]
    return out._replace(
        origins=origins,
        row_indices=out.row_indices[:n_states],
        own=head(out.own, n_states),
        starts=out.starts[: n_states + 1],
        actions=out.actions[:n_slots],
        costs=out.costs[:n_slots],
        shared=head(out.shared, n_slots if out.layout.n_shared else 0),
    )


@kernel
def _replay(
    problem: Problem, script: _Script, first: int, out: Decisions, notes: _Notes
) -> tuple[int, int]:
    """Returns the first path that did not fit, and the number of states before it."""
    state, tally, size = script.states[0], script.tallies[0], 0
    for index in range(first, len(script.examples)):
        begin, end, size_before = script.starts[index], script.starts[index + 1], size
        problem.start(script.examples[index], state, tally)
        for step, action in enumerate(script.actions[begin:end]):
            if script.wanted[begin + step]:
                if not _write_state(problem, state, out, size):
                    return index, size_before
                low, high = out.starts[size], out.starts[size + 1]
                problem.regrets(state, tally, out.actions[low:high], out.costs[low:high])
                for slot in range(low, high):
                    out.costs[slot] *= end - begin
                    if out.actions[slot] == action:
                        notes.taken[size] = slot
                notes.owners[size], notes.steps[size] = index, step
                size += 1
            problem.step(state, tally, action)
    return len(script.examples), size


@kernel
def _observe(problem: Problem, states: Array, which: Longs, out: Decisions) -> int:
    for index in range(len(which)):
        if not _write_state(problem, states[which[index]], out, index):
            return index
    return len(which)


@jitable
def _write_state(problem: Problem, state: State, out: Decisions, index: int) -> bool:
    """False if `out` is full."""
    actions = problem.scratch.actions.items[: problem.list_actions(state)]
    first = out.starts[index]
    if first + len(actions) > len(out.actions) or not _write_row(
        out.own, index, problem.own_features(state)
    ):
        return False
    out.row_indices[index] = problem.row_index(state)
    out.starts[index + 1] = first + len(actions)
    copy_into(out.actions[first:], actions)
    if out.layout.n_shared:
        for slot in range(len(actions)):
            if not _write_row(
                out.shared, first + slot, problem.action_features(state, actions[slot])
            ):
                return False
    return True


@jitable
def _write_row(rows: Rows, row: int, vector: Vector) -> bool:
    begin = rows.starts[row]
    if begin + len(vector.ids) > len(rows.ids):
        return False
    copy_into(rows.ids[begin:], vector.ids)
    copy_into(rows.values[begin:], vector.values)
    rows.starts[row + 1] = begin + len(vector.ids)
    return True
