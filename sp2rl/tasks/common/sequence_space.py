"""The search space in which tokens get their labels from left to right."""

from sp2rl.arrays import Ints, Longs
from sp2rl.features.hashing import mix
from sp2rl.features.text.history import History
from sp2rl.search.contract import ActionList, FeatureList, Space, State

POSITION, BEGIN, END, SPAN_BEGIN, LAST_SPAN, LAST_TAG = range(6)
"""The fields of a state. The first four are indices of tokens in the corpus.

From `LAST_SPAN` on, a state is the memory that `History` reads: the type of the last finished span,
then as many earlier tags as are needed. Types and tags count from 1, so that 0 means none.
"""


class Sequences(Space):
    """Each token may get any of `n_labels` labels. Sequence `i` has the tokens from `starts[i]` on."""

    starts: Longs
    history: History
    n_labels: int

    def start(self, example: int, state: State) -> None:
        state[POSITION] = state[BEGIN] = state[SPAN_BEGIN] = self.starts[example]
        state[END] = self.starts[example + 1]

    def done(self, state: State) -> bool:
        return state[POSITION] == state[END]

    def actions(self, state: State, out: ActionList) -> None:
        for label in range(self.n_labels):
            out.add(label)

    def step(self, state: State, action: int) -> None:
        self.move_on(state, action)

    def move_on(self, state: State, action: int) -> None:
        """Remember the action as the last tag, and go to the next token."""
        for place in range(len(state) - 1, LAST_TAG, -1):
            state[place] = state[place - 1]
        state[LAST_TAG] = action + 1
        state[POSITION] += 1

    def row(self, state: State) -> int:
        return state[POSITION]

    def features(self, state: State, out: FeatureList) -> None:
        token, span_token, memory = state[POSITION], state[SPAN_BEGIN], state[LAST_SPAN:]
        for template in range(len(self.history.here)):
            out.add(self.history.feature(template, token, span_token, memory), 1.0)

    def prefetch(self, state: State) -> None:
        self.history.prefetch(state[POSITION])
        self.history.prefetch(state[SPAN_BEGIN])

    def key(self, state: State) -> int:
        """A hash of what `History` reads of the state, and of the last tag, which may limit actions."""
        key = mix(state[LAST_TAG], state[SPAN_BEGIN] * self.history.reads_span)
        key = mix(key, state[LAST_SPAN] * self.history.reads_last_span)
        for tag in state[LAST_TAG + 1 :]:
            key = mix(key, tag)
        return key

    def focus(self, state: State, out: Ints) -> None:
        out[0] = state[POSITION]

    def symbols(self, state: State, out: Ints) -> None:
        for back in range(len(out)):
            out[back] = state[LAST_TAG + back]

    def position(self, state: State) -> int:
        return state[POSITION]

    def begin(self, state: State) -> int:
        return state[BEGIN]

    def end(self, state: State) -> int:
        return state[END]
