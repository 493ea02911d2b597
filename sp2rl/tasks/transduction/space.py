"""The search space of transduction: rewrite each input symbol in turn as a run of tokens."""

import numpy as np

from sp2rl.arrays import Ints
from sp2rl.features.hashing import mix
from sp2rl.search.contract import ActionList, FeatureList, Space, State
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import FocusLayout
from sp2rl.tasks.transduction.features import (
    EXAMPLE,
    POSITION,
    RUNS,
    STATE_SIZE,
    TOKENS,
    VOWEL_RUNS,
    Contexts,
    remembered,
)
from sp2rl.tasks.transduction.rewrites import RewriteTable

_SYMBOLS = (
    (RUNS, 0),
    (RUNS, 1),
    (TOKENS, 0),
    (TOKENS, 1),
    (TOKENS, 2),
    (VOWEL_RUNS, 0),
    (VOWEL_RUNS, 1),
)
"""What a network is told of the past, each as a field of the state and how far back in it."""


class Rewriting(Space):
    """One step for each input symbol. Action `k` writes the symbol's `k`-th commonest run."""

    table: RewriteTable
    contexts: Contexts

    def start(self, example: int, state: State) -> None:
        state[EXAMPLE], state[POSITION] = example, self.table.starts[example]

    def done(self, state: State) -> bool:
        return state[POSITION] == self.table.starts[state[EXAMPLE] + 1]

    def actions(self, state: State, out: ActionList) -> None:
        for choice in range(self.table.n_choices(state[POSITION])):
            out.add(choice)

    def step(self, state: State, action: int) -> None:
        self.contexts.remember(state, self.table, self.table.run(state[POSITION], action))
        state[POSITION] += 1

    def action_features(self, state: State, action: int, out: FeatureList) -> None:
        self.contexts.write(state, action, self.table.run(state[POSITION], action), out)

    def key(self, state: State) -> int:
        key = 0
        for place in range(RUNS, STATE_SIZE):
            key = mix(key, state[place])
        return key

    def focus(self, state: State, out: Ints) -> None:
        if not self.done(state):
            out[0] = state[POSITION]

    def symbols(self, state: State, out: Ints) -> None:
        for place in range(len(_SYMBOLS)):
            field, back = _SYMBOLS[place]
            out[place] = remembered(state, field, back)

    def action_symbol(self, state: State, action: int) -> int:
        return self.table.run(state[POSITION], action)

    def example(self, state: State) -> int:
        return state[EXAMPLE]

    def position(self, state: State) -> int:
        return state[POSITION]


def search_inputs(table: RewriteTable, contexts: Contexts) -> Inputs:
    """The space of the inputs in `table`, whose features are `contexts`."""
    n_actions = int(np.diff(table.choice_starts).max())
    n_runs, n_tokens = len(table.run_starts) - 1, int(table.tokens.max(initial=-1)) + 1
    sizes = tuple(2 + (n_tokens if field == TOKENS else n_runs) for field, _ in _SYMBOLS)
    return Inputs(
        space=Rewriting(table, contexts),
        max_steps=np.diff(table.starts),
        state_size=STATE_SIZE,
        n_actions=n_actions,
        n_shared=contexts.n_buckets + n_actions,
        max_features=contexts.n_features(),
        focus=FocusLayout(places=1, symbols=sizes, action_symbols=n_runs),
    )
