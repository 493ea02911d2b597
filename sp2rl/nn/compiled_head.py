"""A network's head inside the compiled loops, so that a search makes no call to PyTorch.

`head.ScoreHead` computes the same scores, for their gradients.
"""

from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Floats, Ints
from sp2rl.compiling import Record
from sp2rl.compiling.lanes import add_scaled, dot
from sp2rl.compiling.simd import add_rows
from sp2rl.nn.row_finder import RowFinder
from sp2rl.scorers.base import CompiledScorer
from sp2rl.scorers.linear.weights import LinearScorer


class HeadArrays(Record):
    """A head's weights, with the table of some encoded items. See `ScoreHead`."""

    table: Floats
    state_features: Floats
    action_features: Floats
    output: Floats
    output_bias: Floats


class HeadScorer(CompiledScorer):
    """Scores the states of a `Problem`, and adds the scores of `linear` if it `adds_linear`.

    The other fields are buffers: `sums` has the state's, an action's, and either after the ReLU.
    `ones` is empty, which `add_rows` reads as ones.
    """

    arrays: HeadArrays
    finder: RowFinder
    linear: LinearScorer
    adds_linear: bool
    state_rows: Ints
    action_rows: Ints
    sums: Floats
    ones: Floats

    def score(self, states: Any, state: Any, actions: Ints, out: Doubles) -> None:
        arrays, space, width = self.arrays, states.space, self.sums.shape[1]
        if self.adds_linear:
            self.linear.score(states, state, actions, out)
        else:
            out[: len(actions)] = 0
        of_state, of_action, active = self.sums[0], self.sums[1], self.sums[2]
        of_state[:] = 0
        self.finder.state_rows(space, state, self.state_rows)
        add_rows(of_state, arrays.table, self.state_rows, self.ones)
        if len(arrays.state_features):
            for features in (states.row_features(state), states.own_features(state)):
                add_rows(of_state, arrays.state_features, features.ids, features.values)
        actions_differ = len(self.action_rows) > 0 or len(arrays.action_features) > 0
        for slot in range(len(actions)):
            output = self.finder.action_rows(space, state, actions[slot], self.action_rows)
            if actions_differ or slot == 0:
                of_action[:] = 0
                add_scaled(of_action, 0, of_state, 0, 1, width)
                add_rows(of_action, arrays.table, self.action_rows, self.ones)
                if len(arrays.action_features):
                    features = states.action_features(state, actions[slot])
                    add_rows(of_action, arrays.action_features, features.ids, features.values)
                for unit in range(width):
                    active[unit] = max(of_action[unit], np.float32(0))
            if len(arrays.output):
                out[slot] += dot(active, 0, arrays.output, output * width, width)
                out[slot] += arrays.output_bias[output]
            else:
                out[slot] += of_action[output]

    def start_layer(self) -> None:
        self.linear.start_layer()
