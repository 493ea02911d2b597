"""The search space of word ordering: take the next word of the sentence out of the bag."""

import numpy as np

from sp2rl.arrays import Longs
from sp2rl.features.hashing import mix
from sp2rl.search.contract import ActionList, FeatureList, Space, State
from sp2rl.search.inputs import Inputs
from sp2rl.tasks.ordering.features import (
    COUNTS,
    EXAMPLE,
    LAST,
    LEFT,
    LENGTH,
    N_DENSE,
    N_FIXED,
    Bags,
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
    )
