"""The search space of vowel duration: choose the onset, and then the offset."""

import numpy as np

from sp2rl.arrays import Doubles, Floats, Ints, Longs
from sp2rl.search.contract import ActionList, FeatureList, Space, State
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import FocusLayout
from sp2rl.tasks.vowel.features import Boundaries

EXAMPLE, ONSET, OFFSET, STATE_SIZE = range(4)
"""The fields of a state. A boundary is -1 until it is chosen."""

_CLASS_WIDTH, _CLASSES_A_SIDE = 1.5, 2
"""A network sees a vowel's length as the usual one, or as one of so many classes on either side of
it. They are this many standard deviations wide, in the logarithm of the length."""


class Intervals(Space):
    """Action `k` chooses the boundary before frame `k`: first as the onset, then as the offset.

    `starts`, `edges` and `sums` are those of `Boundaries`. `priors[length]` has the features of a
    vowel's length, and lengths from `shortest` to `len(priors) - 1` are searched.
    """

    starts: Longs
    edges: Floats
    sums: Floats
    priors: Floats
    shortest: int

    def start(self, example: int, state: State) -> None:
        state[EXAMPLE], state[ONSET], state[OFFSET] = example, -1, -1

    def done(self, state: State) -> bool:
        return state[OFFSET] >= 0

    def actions(self, state: State, out: ActionList) -> None:
        first, last = 0, max(self.n_frames(state) - self.shortest, 0)
        if state[ONSET] >= 0:
            first = self.first_offset(state, state[ONSET])
            last = self.last_offset(state, state[ONSET])
        for boundary in range(first, last + 1):
            out.add(boundary)

    def step(self, state: State, action: int) -> None:
        place = ONSET if state[ONSET] < 0 else OFFSET
        state[place] = action

    def action_features(self, state: State, action: int, out: FeatureList) -> None:
        """The boundary's features. An offset also has the vowel's channel means and length."""
        begin, width = self.starts[state[EXAMPLE]], self.edges.shape[1]
        first_id = 0 if state[ONSET] < 0 else width
        for column in range(width):
            out.add(first_id + column, self.edges[begin + action, column])
        if state[ONSET] >= 0:
            length, n_channels = action - state[ONSET], self.sums.shape[1]
            share = np.float32(1 / length)
            for column in range(n_channels):
                total = self.sums[begin + action, column] - self.sums[begin + state[ONSET], column]
                out.add(2 * width + column, total * share)
            for column in range(self.priors.shape[1]):
                out.add(2 * width + n_channels + column, self.priors[length, column])

    def key(self, state: State) -> int:
        return state[ONSET] if state[OFFSET] < 0 else 0

    def focus(self, state: State, out: Ints) -> None:
        """The vowel's first frame, once it is chosen."""
        out[0] = self.frame(state, state[ONSET])

    def symbols(self, state: State, out: Ints) -> None:
        out[0] = state[ONSET] >= 0

    def action_focus(self, state: State, action: int, out: Ints) -> None:
        """The frames before and after the boundary. At either end of the signal there is only one."""
        out[0], out[1] = self.frame(state, action - 1), self.frame(state, action)

    def action_symbol(self, state: State, action: int) -> int:
        """0 for an onset. For an offset, the class of the vowel's length, counted from 1."""
        if state[ONSET] < 0:
            return 0
        unusual = int(self.priors[action - state[ONSET], 0] / _CLASS_WIDTH)
        return 1 + _CLASSES_A_SIDE + min(max(unusual, -_CLASSES_A_SIDE), _CLASSES_A_SIDE)

    def frame(self, state: State, place: int) -> int:
        """The item of a frame of the state's signal, or -1 outside it."""
        first = self.starts[state[EXAMPLE]] - state[EXAMPLE]
        return first + place if 0 <= place < self.n_frames(state) else -1

    def first_offset(self, state: State, onset: int) -> int:
        return min(onset + self.shortest, self.n_frames(state))

    def last_offset(self, state: State, onset: int) -> int:
        return min(onset + len(self.priors) - 1, self.n_frames(state))

    def n_frames(self, state: State) -> int:
        return self.starts[state[EXAMPLE] + 1] - self.starts[state[EXAMPLE]] - 1

    def example(self, state: State) -> int:
        return state[EXAMPLE]

    def onset(self, state: State) -> int:
        return state[ONSET]

    def offset(self, state: State) -> int:
        return state[OFFSET]


def search_inputs(boundaries: Boundaries, lengths: Longs, log_length: Doubles) -> Inputs:
    """The space of some signals.

    `lengths` has the shortest and the longest vowel to search. `log_length` has the mean and the
    standard deviation of the logarithm of a vowel's length in training.
    """
    starts, edges, sums = boundaries
    n_actions, (shortest, longest) = int(np.diff(starts).max(initial=1)), lengths.tolist()
    mean, deviation = log_length
    unusual = (np.log(np.arange(min(longest, n_actions) + 1).clip(1)) - mean) / deviation
    priors = np.stack([unusual, np.abs(unusual)], axis=1).astype(np.float32)
    most = edges.shape[1] + sums.shape[1] + priors.shape[1]
    return Inputs(
        space=Intervals(starts, edges, sums, priors, shortest),
        max_steps=np.full(len(starts) - 1, 2),
        state_size=STATE_SIZE,
        n_actions=n_actions,
        n_shared=edges.shape[1] + most,
        max_features=most,
        max_width=n_actions,
        focus=FocusLayout(
            places=1, symbols=(2,), action_places=2, action_symbols=2 + 2 * _CLASSES_A_SIDE
        ),
    )
