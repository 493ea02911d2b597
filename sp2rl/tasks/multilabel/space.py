"""The search space of multilabel classification: take or leave each label in turn."""

import numpy as np

from sp2rl.arrays import Ints
from sp2rl.features.hashing import mix
from sp2rl.features.rows import Rows
from sp2rl.search.contract import ActionList, FeatureList, Space, State
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import FocusLayout

EXAMPLE, LABEL, KEY, N_CHOSEN, CHOSEN = range(5)
"""The fields of a state. `LABEL` is the next to decide, and those taken stand from `CHOSEN` on."""

_COUNTS = 4
"""The features for how many labels are taken so far: 0, 1, 2, and 3 or more."""
_MOST_ENUMERATED = 20
_REMEMBERED = 6
"""How many of the labels taken last are symbols for a network."""


class LabelSets(Space):
    """Action 2i leaves label i out, and action 2i + 1 takes it.

    With `chain`, a state also has features of the labels taken so far, with ids from `first_id` on.
    """

    n_labels: int
    chain: bool
    first_id: int

    def start(self, example: int, state: State) -> None:
        state[EXAMPLE] = example

    def done(self, state: State) -> bool:
        return state[LABEL] == self.n_labels

    def actions(self, state: State, out: ActionList) -> None:
        out.add(2 * state[LABEL])
        out.add(2 * state[LABEL] + 1)

    def step(self, state: State, action: int) -> None:
        if action % 2:
            state[CHOSEN + state[N_CHOSEN]] = state[LABEL]
            state[N_CHOSEN] += 1
            state[KEY] = mix(state[KEY], action)
        state[LABEL] += 1

    def row(self, state: State) -> int:
        return state[EXAMPLE]

    def features(self, state: State, out: FeatureList) -> None:
        """How many labels are chosen, and which."""
        if self.chain:
            out.add(self.first_id + min(state[N_CHOSEN], _COUNTS - 1), 1.0)
            for place in range(state[N_CHOSEN]):
                out.add(self.first_id + _COUNTS + state[CHOSEN + place], 1.0)

    def key(self, state: State) -> int:
        return state[KEY] if self.chain else 0

    def focus(self, state: State, out: Ints) -> None:
        out[0] = state[EXAMPLE]

    def symbols(self, state: State, out: Ints) -> None:
        """The label to decide. With `chain`, also how many are taken, and which, the latest first."""
        if not self.done(state):
            out[0] = state[LABEL]
        if self.chain:
            out[1] = min(state[N_CHOSEN], _COUNTS - 1)
            for back in range(min(state[N_CHOSEN], _REMEMBERED)):
                out[2 + back] = state[CHOSEN + state[N_CHOSEN] - 1 - back]

    def label(self, state: State) -> int:
        return state[LABEL]

    def n_chosen(self, state: State) -> int:
        return state[N_CHOSEN]

    def chosen(self, state: State, place: int) -> int:
        return state[CHOSEN + place]


def n_chain_features(n_labels: int) -> int:
    """How many features tell a decision about the earlier ones."""
    return _COUNTS + n_labels


def search_inputs(rows: Rows, n_labels: int, chain: bool, n_features: int) -> Inputs:
    """The space of the examples whose features are `rows`, with ids below `n_features`."""
    widest = 2**n_labels if n_labels <= _MOST_ENUMERATED else None
    past = (_COUNTS, *[n_labels] * _REMEMBERED) if chain else ()
    return Inputs(
        space=LabelSets(n_labels, chain, n_features),
        max_steps=np.full(len(rows.starts) - 1, n_labels),
        state_size=CHOSEN + n_labels,
        n_actions=2 * n_labels,
        n_features=n_features + (n_chain_features(n_labels) if chain else 0),
        max_features=n_labels if chain else 0,
        rows=rows,
        max_width=widest if chain else 1,
        focus=FocusLayout(places=1, symbols=(n_labels, *past)),
    )
