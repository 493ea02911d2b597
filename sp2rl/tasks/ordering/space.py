"""The search space of word ordering: take the next word of the sentence out of the bag."""

import numpy as np

from sp2rl.arrays import Ints, Longs
from sp2rl.features.hashing import mix
from sp2rl.search.contract import ActionList, FeatureList, Space, State
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import FocusLayout
from sp2rl.tasks.ordering.features import (
    COUNTS,
    EXAMPLE,
    LAST,
    LEFT,
    LENGTH,
    N_DENSE,
    N_FIXED,
    N_ROUGH,
    THIRD_LAST,
    Bags,
    rough,
)


class Orders(Space):
    """Action `k` places the bag's `k`-th distinct word, in alphabetical order."""

    bags: Bags

    def start(self, example: int, state: State) -> None:
        self.bags.begin(example, state)

    def done(self, state: State) -> bool:
        return state[LEFT] == 0

    def actions(self, state: State, out: ActionList) -> None:
        for slot in range(1, self.bags.size(state[EXAMPLE])):
            if state[COUNTS + slot]:
                out.add(slot - 1)

    def step(self, state: State, action: int) -> None:
        self.bags.take(state, action + 1)

    def action_features(self, state: State, action: int, out: FeatureList) -> None:
        self.bags.write(state, action + 1, out)

    def key(self, state: State) -> int:
        key = 0
        for place in range(LAST, COUNTS + self.bags.size(state[EXAMPLE])):
            key = mix(key, state[place])
        return key

    def focus(self, state: State, out: Ints) -> None:
        """The last words placed, the latest first."""
        for back in range(len(out)):
            if state[LAST + back]:
                out[back] = self.item(state, state[LAST + back])

    def symbols(self, state: State, out: Ints) -> None:
        out[0], out[1] = rough(self.position(state)), rough(state[LEFT])

    def action_focus(self, state: State, action: int, out: Ints) -> None:
        out[0] = self.item(state, action + 1)

    def action_symbol(self, state: State, action: int) -> int:
        return 0

    def item(self, state: State, slot: int) -> int:
        """The item of the word in a slot. Each bag's first slot, the boundary, is no item."""
        return self.bags.starts[state[EXAMPLE]] - state[EXAMPLE] + slot - 1

    def example(self, state: State) -> int:
        return state[EXAMPLE]

    def position(self, state: State) -> int:
        return state[LENGTH] - state[LEFT]


def search_inputs(bags: Bags, lengths: Longs) -> Inputs:
    """The space of some bags. `lengths` has the number of words in each, with repeats."""
    widest = int(np.diff(bags.starts).max(initial=1)) - 1
    return Inputs(
        space=Orders(bags),
        max_steps=lengths,
        state_size=COUNTS + 1 + widest,
        n_actions=max(widest, 1),
        n_shared=N_DENSE + bags.n_buckets,
        max_features=N_FIXED + 3 * widest,
        focus=FocusLayout(
            places=THIRD_LAST - LAST + 1,
            symbols=(N_ROUGH, N_ROUGH),
            action_places=1,
            action_symbols=1,
        ),
    )
