"""A task's space, judge and precomputed features as one argument for compiled loops."""

import numpy as np

from sp2rl.arrays import Doubles, Ints
from sp2rl.compiling import Record
from sp2rl.errors import TaskError
from sp2rl.features.rows import Rows, Vector
from sp2rl.search.contract import ActionList, FeatureList, Judge, Layout, Space, State, Tally

TIE = 1e-9
"""Regrets below this are rounding error."""


class Scratch(Record):
    """Buffers for the work on one state. What a method returns in them lasts until its next call."""

    actions: ActionList
    features: FeatureList
    action_features: FeatureList
    scores: Doubles
    regrets: Doubles


def new_scratch(layout: Layout, max_features: int) -> Scratch:
    def feature_list(limit: int) -> FeatureList:
        ids, values = np.empty(max_features, np.int32), np.empty(max_features, np.float32)
        return FeatureList(ids, values, np.zeros(1, np.int64), limit)

    return Scratch(
        actions=ActionList(np.empty(layout.n_actions, np.int32), np.zeros(1, np.int64)),
        features=feature_list(layout.n_features),
        action_features=feature_list(layout.n_shared),
        scores=np.empty(layout.n_actions),
        regrets=np.empty(layout.n_actions),
    )


class Problem(Record):
    """The operations on one state that all loops share. Each thread needs its own `scratch`.

    Scorers read a state's features through it, as `scorers.base.StateFeatures`.
    """

    space: Space
    judge: Judge
    rows: Rows
    layout: Layout
    scratch: Scratch

    def start(self, example: int, state: State, tally: Tally) -> None:
        state[:] = 0
        tally[:] = 0
        self.space.start(example, state)
        self.judge.start(self.space, state, tally)

    def step(self, state: State, tally: Tally, action: int) -> None:
        self.judge.track(self.space, state, action, tally)
        self.space.step(state, action)

    def list_actions(self, state: State) -> int:
        """Put the legal actions at the start of `scratch.actions.items`, and count them."""
        out = self.scratch.actions
        out.used[0] = 0
        self.space.actions(state, out)
        if out.used[0] == 0:
            raise TaskError("dead end: the task reached a state that is not done and has no action")
        return out.used[0]

    def row_index(self, state: State) -> int:
        row = self.space.row(state)
        if not -1 <= row < len(self.rows.starts) - 1:
            raise TaskError(
                "the task named a row past the end of its precomputed rows, or below -1"
            )
        return row

    def row_features(self, state: State) -> Vector:
        return self.rows.at(self.row_index(state))

    def own_features(self, state: State) -> Vector:
        out = self.scratch.features
        out.used[0] = 0
        self.space.features(state, out)
        return out.vector()

    def action_features(self, state: State, action: int) -> Vector:
        out = self.scratch.action_features
        out.used[0] = 0
        self.space.action_features(state, action, out)
        return out.vector()

    def slot_features(self, state: State, slot: int, action: int) -> Vector:
        return self.action_features(state, action)

    def is_searching(self) -> bool:
        return True

    def regrets(self, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        """Write each action's least reachable loss minus the best action's; `out` fits exactly."""
        self.judge.costs(self.space, state, tally, actions, out)
        least = out[0]
        for cost in out:
            least = min(least, cost)
        for slot in range(len(out)):
            out[slot] = 0.0 if out[slot] - least < TIE else out[slot] - least
