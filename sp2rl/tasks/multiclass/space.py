"""The search space of multiclass classification: one step, which chooses the class."""

import numpy as np

from sp2rl.arrays import Ints
from sp2rl.features.rows import Rows
from sp2rl.search.chain import single_step
from sp2rl.search.contract import ActionList, Space, State
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import FocusLayout

EXAMPLE, CHOICE, STATE_SIZE = range(3)
"""The fields of a state. `CHOICE` is the chosen class plus 1, or 0 before the choice."""


class Classes(Space):
    """Action `k` chooses class `k`."""

    n_classes: int

    def start(self, example: int, state: State) -> None:
        state[EXAMPLE] = example

    def done(self, state: State) -> bool:
        return state[CHOICE] > 0

    def actions(self, state: State, out: ActionList) -> None:
        for label in range(self.n_classes):
            out.add(label)

    def step(self, state: State, action: int) -> None:
        state[CHOICE] = action + 1

    def row(self, state: State) -> int:
        return state[EXAMPLE]

    def key(self, state: State) -> int:
        return 0

    def focus(self, state: State, out: Ints) -> None:
        out[0] = state[EXAMPLE]

    def choice(self, state: State) -> int:
        return state[CHOICE] - 1


def search_inputs(rows: Rows, n_classes: int, n_features: int) -> Inputs:
    """The space of the examples whose features are `rows`."""
    n_examples = len(rows.starts) - 1
    return Inputs(
        space=Classes(n_classes),
        max_steps=np.ones(n_examples, np.int64),
        state_size=STATE_SIZE,
        n_actions=n_classes,
        n_features=n_features,
        rows=rows,
        max_width=1,
        chain=single_step(n_examples, n_classes),
        focus=FocusLayout(places=1, node_symbols=np.zeros((1, 0), np.int32)),
    )
