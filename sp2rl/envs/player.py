"""Episodes in progress: lanes, with the compiled loops that play and judge them."""

from collections.abc import Iterator
from dataclasses import dataclass
from threading import RLock
from typing import Any
from uuid import UUID

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Longs, offsets
from sp2rl.envs.lanes import (
    COMMAND,
    ENDED,
    EXAMPLE,
    LOOK,
    SEED,
    STARTED,
    STEPS,
    judge_actions,
    new_lanes,
    play,
    show_raw,
)
from sp2rl.envs.pinning import pin
from sp2rl.envs.scenario import Scenario
from sp2rl.errors import InputError
from sp2rl.policies.raw import Parts, RawBuffers
from sp2rl.rollouts.recording import observe
from sp2rl.scorers.decisions import Decisions, Origins
from sp2rl.search.paths import Paths

_empty, _FLOAT32 = np.empty, np.dtype(np.float32)
"""Looked up once, which a single step notices."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A moment of an environment, from `save_state`. It can be restored any number of times."""

    identity: UUID
    arrays: tuple[Array, ...]


class Player:
    """Compiled code trusts the lanes. So use them under `lock`, and step them only while `ready`.

    `paid` is how much of each lane's loss its dense rewards have paid out.
    """

    def __init__(self, scenario: Scenario, count: int, shuffle: bool, group_size: int) -> None:
        self.scenario, self.batch, self.count = scenario, scenario.batch, count
        self.lanes = new_lanes(self.batch, scenario.observer, count, shuffle, group_size)
        self.paid, self.ready = np.zeros(count), False
        self.lock, self.problem = RLock(), self.batch.problem()
        self._size = count * scenario.observer.width
        self._python_loss = self.batch.task.output_loss() is not None
        self._pinned = pin(self.problem, self.lanes)
        self._play = play.bind(self._pinned, np.empty(0, _FLOAT32))
        self._judge: Any = None
        if scenario.raw:
            self._raw = RawBuffers(scenario.raw, *self.lanes.masks.shape)
            self._raw_pinned = pin(self.problem.space, self.lanes, self._raw.states)
            self._show_raw = show_raw.bind(self._raw_pinned)
            self._examples = self.lanes.status[:, EXAMPLE]

    def __reduce__(self) -> tuple[Any, ...]:
        with self.lock:
            state = self.save(), self.lanes.masks.copy(), self.ready
        return Player, (self.scenario, self.count, self.lanes.shuffle, self.lanes.group_size), state

    def __setstate__(self, state: tuple[Snapshot, Array, bool]) -> None:
        snapshot, self.lanes.masks[:], self.ready = state
        self._load(snapshot)

    def run(self, values: Floats | None = None) -> Floats:
        """Carry out the command in each lane's status. Returns the observations' values, flat."""
        if values is None:
            values = _empty(self._size, _FLOAT32)
        self.ready = False  # An error may leave a lane between two states, or without its mask.
        if not self._play(self._pinned, values) or self._python_loss:
            self._settle_losses()
        self.ready = True
        return values

    def command(self, commands: Longs | int, values: Floats | None = None) -> Floats:
        self.lanes.status[:, COMMAND] = commands
        return self.run(values)

    def raw_observations(self, which: Any) -> Parts:
        """Those of one lane, or of several."""
        self.ready = False
        self._show_raw(self._raw_pinned)
        self._raw.show_items(self._examples)
        self.ready = True
        return self._raw.copies(which)

    def judge(self, costs: Doubles) -> None:
        """Write the regret of each legal action to `costs` (lanes, actions)."""
        # Bound at first use, as most agents never ask and need not wait for it to compile.
        self._judge = self._judge or judge_actions.bind(self._pinned, costs)
        self._judge(self._pinned, costs)

    def seed(self, lanes: int | slice, rng: np.random.Generator) -> None:
        self.lanes.status[lanes, [SEED, STARTED]] = rng.integers(1 << 62), 0

    def deciding(self) -> Longs:
        """The lanes that have neither ended nor drawn an empty example."""
        done = map(self.problem.space.done, self.lanes.states)
        return np.flatnonzero(~np.fromiter(done, bool, self.count))

    def decisions(self) -> Iterator[tuple[Longs, Decisions]]:
        """The states of the lanes that are `deciding`, in chunks, each with its lanes."""
        status, paths = self.lanes.status, self.lanes.paths
        firsts = np.arange(self.count) * paths.shape[1]
        origins = Origins(status[:, EXAMPLE], status[:, STEPS], firsts, paths.ravel())
        return observe(self.batch, self.problem, self.lanes.states, origins, self.deciding())

    def paths(self, which: Longs) -> Paths:
        """The actions so far of some lanes."""
        status = self.lanes.status[which]
        lengths = status[:, STEPS]
        rows = self.lanes.paths[which, : lengths.max(initial=0)]
        actions = rows[np.arange(rows.shape[1]) < lengths[:, None]]
        return Paths(status[:, EXAMPLE].copy(), offsets(lengths), actions, self.lanes.losses[which])

    def outputs(self, which: Longs) -> list[Any]:
        return self.batch.outputs(self.paths(which))

    def save(self) -> Snapshot:
        status, states, tallies, paths, losses, paid = self._changing()
        arrays = status, states, tallies, paths[:, : status[:, STEPS].max()], losses, paid
        return Snapshot(self.scenario.identity, tuple(array.copy() for array in arrays))

    def restore(self, snapshot: Snapshot) -> Floats:
        if not isinstance(snapshot, Snapshot) or snapshot.identity != self.scenario.identity:
            raise InputError("restore_state needs a result of save_state on the same examples")
        if len(snapshot.arrays[0]) != self.count:
            raise InputError("this state was saved with another number of environments")
        self._load(snapshot)
        return self.command(LOOK)

    def _load(self, snapshot: Snapshot) -> None:
        for target, saved in zip(self._changing(), snapshot.arrays, strict=True):
            target[tuple(map(slice, saved.shape))] = saved

    def _changing(self) -> tuple[Array, ...]:
        lanes = self.lanes
        return lanes.status, lanes.states, lanes.tallies, lanes.paths, lanes.losses, self.paid

    def _settle_losses(self) -> None:
        """Where an episode has just ended, use the task's Python loss, and refuse a false loss."""
        status = self.lanes.status
        ended = np.flatnonzero((status[:, ENDED] == 1) & (status[:, COMMAND] >= 0))
        if len(ended) and self.batch.Y is None:  # An agent is only predicting.
            self.lanes.losses[ended] = 0
        elif len(ended):
            self.lanes.losses[ended] = self.batch.losses(self.paths(ended))
