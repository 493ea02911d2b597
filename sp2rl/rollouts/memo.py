"""Roll-outs repeat themselves, so their two expensive parts are remembered.

Branches from neighbouring states soon meet the same states, and each iteration builds many of the
outputs that the last one did.
"""

import threading
import weakref

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, Longs
from sp2rl.compiling import Record, jitable, kernel
from sp2rl.features.hashing import bucket, mix
from sp2rl.rollouts.actors import GREEDY, Actor
from sp2rl.rollouts.policy import Policy, with_greedy_actors
from sp2rl.scorers.decisions import best_slot
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import State, Tally
from sp2rl.search.paths import Paths
from sp2rl.search.problem import Problem

_PROBES = 4
_STATES_KEPT, _MOST_LOSSES_KEPT = 1 << 13, 1 << 23
_SMALL_STATE = 32
"""A larger state holds its whole past, so it never recurs and is not worth hashing."""


class Memo(Record):
    """A table of fixed size from 64-bit hashes to numbers. When crowded, it forgets."""

    keys: Longs
    values: Doubles

    def place(self, key: int) -> int:
        """Where the key is, or else where to put it. No key is 0."""
        home = bucket(key, len(self.keys) - _PROBES)
        for place in range(home, home + _PROBES):
            if self.keys[place] == key or self.keys[place] == 0:
                return place
        return home


def new_memo(size: int) -> Memo:
    return Memo(np.zeros(size + _PROBES, np.int64), np.zeros(size + _PROBES))


@jitable
def _key_of(seed: int, items: Array) -> int:
    for item in items:
        seed = mix(seed, item)
    return seed | 1


class _RememberingActor(Actor):
    memo: Memo

    def choose(
        self, problem: Problem, state: State, tally: Tally, actions: Ints, draw: int, place: int
    ) -> int:
        key = _key_of(0, state)
        entry = self.memo.place(key)
        if self.memo.keys[entry] != key:
            scores = problem.scratch.scores[: len(actions)]
            self.scorer.score(problem, state, actions, scores)
            self.memo.keys[entry], self.memo.values[entry] = key, best_slot(scores)
        return min(int(self.memo.values[entry]), len(actions) - 1)  # Safe even if hashes collide.


def remembering(batch: SearchBatch, policy: Policy) -> Policy:
    """The same policy, scoring each distinct state once. The result is for one thread and batch."""
    if batch.inputs.state_size > _SMALL_STATE or batch.inputs.space.interpreted:
        return policy
    return with_greedy_actors(
        policy,
        batch.layout,
        lambda scorer: _RememberingActor(GREEDY, scorer, new_memo(_STATES_KEPT)),
    )


_loss_memos: dict[int, Memo] = {}
_lock = threading.Lock()


def remembered_losses(batch: SearchBatch, paths: Paths) -> Doubles:
    """`batch.losses`, but a Python loss is asked about each distinct path only once."""
    keys, losses = np.empty(len(paths), np.int64), np.empty(len(paths))
    _hash_paths(paths.examples, paths.starts, paths.actions, keys)
    with _lock:
        memo = _loss_memo(batch)
        _look_up(memo, keys, losses)
    unknown = np.flatnonzero(np.isnan(losses))
    new_keys, firsts, copies = np.unique(keys[unknown], return_index=True, return_inverse=True)
    if len(unknown):
        found = batch.losses(paths.take(unknown[firsts]))
        losses[unknown] = found[copies]
        with _lock:
            _store(memo, new_keys, found)
    return losses


def _loss_memo(batch: SearchBatch) -> Memo:
    """It lasts as long as the batch."""
    if id(batch) not in _loss_memos:
        branches = int(batch.inputs.max_steps.sum()) * batch.layout.n_actions
        _loss_memos[id(batch)] = new_memo(min(4 * branches + 1, _MOST_LOSSES_KEPT))
        weakref.finalize(batch, _loss_memos.pop, id(batch))
    return _loss_memos[id(batch)]


@kernel
def _hash_paths(examples: Longs, starts: Longs, actions: Ints, keys: Longs) -> None:
    for index in range(len(keys)):
        keys[index] = _key_of(mix(0, examples[index]), actions[starts[index] : starts[index + 1]])


@kernel
def _look_up(memo: Memo, keys: Longs, values: Doubles) -> None:
    for index in range(len(keys)):
        place = memo.place(keys[index])
        values[index] = memo.values[place] if memo.keys[place] == keys[index] else np.nan


@kernel
def _store(memo: Memo, keys: Longs, values: Doubles) -> None:
    for index in range(len(keys)):
        place = memo.place(keys[index])
        memo.keys[place], memo.values[place] = keys[index], values[index]
