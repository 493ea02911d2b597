"""The compiled loops of environments. A *lane* plays one episode after another."""

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Ints, Longs
from sp2rl.compiling import Record, jitable, kernel
from sp2rl.compiling.simd import prefetch
from sp2rl.envs.pinning import Pinned
from sp2rl.errors import TaskError
from sp2rl.features.hashing import bucket, mix
from sp2rl.policies.blocks import Blocks
from sp2rl.policies.observations import Observer, legal_action
from sp2rl.search.batch import SearchBatch
from sp2rl.search.problem import Problem

NEXT_EXAMPLE, SAME_EXAMPLE, LOOK, SKIP = -1, -2, -3, -4
"""A command is an action, or: start the lane's next or present example, only observe, do nothing."""

COMMAND, EXAMPLE, STEPS, TAKEN, REPLACED, ENDED, SEED, STARTED = range(8)
"""The columns of `Lanes.status`. They share an array, so that Python reads them at once."""

NO_ACTION = -1
_FEISTEL_ROUNDS = 6
_LOOK_AHEAD, _MOVES_AHEAD = 2, 6
_IDS_PER_CACHE_LINE, _IDS_AHEAD = 16, 1024


class Lanes(Record):
    """A row per lane. `paths` holds its actions so far; `losses` is 0 until its episode ends.

    Each `group_size` neighbouring lanes take the same examples, given the same `SEED`.
    """

    status: Longs
    states: Array
    tallies: Doubles
    paths: Ints
    masks: Array
    ids: Ints
    losses: Doubles
    blocks: Blocks
    n_examples: int
    shuffle: bool
    group_size: int

    def start(self, problem: Problem, lane: int) -> None:
        status = self.status[lane]
        if status[COMMAND] == NEXT_EXAMPLE:
            status[EXAMPLE] = self.next_example(lane)
            status[STARTED] += 1
        status[STEPS], status[TAKEN], status[REPLACED], status[ENDED] = 0, NO_ACTION, 0, 0
        self.losses[lane] = 0
        problem.start(status[EXAMPLE], self.states[lane], self.tallies[lane])

    def next_example(self, lane: int) -> int:
        started = self.status[lane, STARTED]
        if not self.shuffle:
            return (started * len(self.status) + lane) // self.group_size % self.n_examples
        key = mix(self.status[lane, SEED], started // self.n_examples)
        return shuffled(started % self.n_examples, self.n_examples, key)

    def move(self, problem: Problem, lane: int) -> None:
        status, state, tally = self.status[lane], self.states[lane], self.tallies[lane]
        status[TAKEN] = legal_action(self.masks[lane], status[COMMAND])
        status[REPLACED] = status[TAKEN] != status[COMMAND]
        if not problem.space.done(state):
            if status[STEPS] == self.paths.shape[1]:
                raise TaskError("endless episode: the task took more steps than its max_steps")
            self.paths[lane, status[STEPS]] = status[TAKEN]
            problem.step(state, tally, self.paths[lane, status[STEPS]])
            status[STEPS] += 1
        if problem.space.done(state):
            status[ENDED] = 1
            self.losses[lane] = problem.judge.loss(problem.space, state, tally)

    def prepare(self, problem: Problem, lane: int, values: Floats) -> None:
        """Clear a lane's observation and fetch its features, a little before `observe` needs them.

        Lanes are far apart in the data, so waiting for memory would take most of a step.
        """
        if not problem.space.done(self.states[lane]):
            problem.space.prefetch(self.states[lane])
            row = problem.row_features(self.states[lane])
            for place in range(0, min(len(row.ids), _IDS_AHEAD), _IDS_PER_CACHE_LINE):
                prefetch(row.ids, place)
                if len(row.values):
                    prefetch(row.values, place)
        _clear(values)
        _clear(self.masks[lane])
        _clear(self.ids[lane])

    def observe(self, problem: Problem, lane: int, values: Floats) -> None:
        state, mask, ids = self.states[lane], self.masks[lane], self.ids[lane]
        if problem.space.done(state):
            # An episode cannot end at reset, so an empty example takes one step that does nothing.
            mask[0] = 1 - self.status[lane, ENDED]
            return
        if self.blocks.state_size:
            self.blocks.show_state(problem, state, values, ids)
        for action in problem.scratch.actions.items[: problem.list_actions(state)]:
            mask[action] = 1
            if self.blocks.slot_size:
                self.blocks.show_action(problem, state, action, values, ids)


def new_lanes(
    batch: SearchBatch, observer: Observer, count: int, shuffle: bool, group_size: int
) -> Lanes:
    return Lanes(
        status=np.zeros((count, STARTED + 1), np.int64),
        states=batch.new_states(count),
        tallies=batch.new_tallies(count),
        paths=np.zeros((count, batch.inputs.max_steps.max()), np.int32),
        masks=np.zeros((count, observer.layout.n_actions), np.int8),
        ids=observer.new_ids(count),
        losses=np.zeros(count),
        blocks=observer.blocks,
        n_examples=len(batch),
        shuffle=bool(shuffle),
        group_size=int(group_size),
    )


@kernel
def play(pinned: Pinned, values: Floats) -> bool:
    """Carry out each lane's command, and write the observations one after another to `values`.

    Returns whether all losses are numbers from 0 up.
    """
    problem, lanes = pinned.items
    count, sound = len(lanes.status), True
    for lane in range(count):
        soon = lane + _MOVES_AHEAD
        if soon < count and not problem.space.done(lanes.states[soon]):
            problem.judge.prefetch(problem.space, lanes.states[soon], lanes.tallies[soon])
        command = lanes.status[lane, COMMAND]
        if command >= 0:
            lanes.move(problem, lane)
        elif command >= SAME_EXAMPLE:
            lanes.start(problem, lane)
        sound &= 0 <= lanes.losses[lane] < np.inf
        if not problem.space.done(lanes.states[lane]):
            prefetch(problem.rows.starts, problem.space.row(lanes.states[lane]))
    width = len(values) // count
    for ahead in range(count + _LOOK_AHEAD):
        if ahead < count and lanes.status[ahead, COMMAND] != SKIP:
            lanes.prepare(problem, ahead, values[ahead * width : (ahead + 1) * width])
        lane = ahead - _LOOK_AHEAD
        if lane >= 0 and lanes.status[lane, COMMAND] != SKIP:
            lanes.observe(problem, lane, values[lane * width : (lane + 1) * width])
    return sound


@kernel
def judge_actions(pinned: Pinned, out: Doubles) -> None:
    """Write the regret of each legal action to `out` (lanes, actions)."""
    problem, lanes = pinned.items
    for lane in range(len(out)):
        state = lanes.states[lane]
        if not problem.space.done(state):
            actions = problem.scratch.actions.items[: problem.list_actions(state)]
            regrets = problem.scratch.regrets[: len(actions)]
            problem.regrets(state, lanes.tallies[lane], actions, regrets)
            for slot in range(len(actions)):
                out[lane, actions[slot]] = regrets[slot]


@kernel
def show_raw(pinned: Pinned) -> None:
    """Write what changes with each step in the lanes' raw observations."""
    space, lanes, out = pinned.items
    for lane in range(len(lanes.status)):
        status = lanes.status[lane]
        out.write(lane, space, lanes.states[lane], status[EXAMPLE], lanes.masks[lane])
        out.write_path(lane, lanes.paths[lane, : status[STEPS]])


@jitable
def shuffled(place: int, size: int, key: int) -> int:
    """Item `place` of a random order of `range(size)`, with no table: a Feistel network over the
    next square of a power of two, applied until it lands in range."""
    bits = 1
    while 1 << 2 * bits < size:
        bits += 1
    half = 1 << bits
    while True:
        left, right = place >> bits, place & (half - 1)
        for turn in range(_FEISTEL_ROUNDS):
            left, right = right, left ^ bucket(mix(mix(key, turn), right), half)
        place = left << bits | right
        if place < size:
            return place


@jitable
def _clear(row: Array) -> None:
    for place in range(len(row)):
        row[place] = 0
