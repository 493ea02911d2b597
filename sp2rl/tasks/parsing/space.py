"""The arc-hybrid transition system as a search space, and the trees that its paths build."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sp2rl.arrays import Ints, Label, Longs
from sp2rl.features.hashing import mix
from sp2rl.search.contract import ActionList, FeatureList, Space, State
from sp2rl.tasks.parsing import stacks
from sp2rl.tasks.parsing.features import ArcFeatures
from sp2rl.tasks.parsing.focus import write_focus, write_symbols
from sp2rl.tasks.parsing.stacks import (
    DEPTH,
    FIRST_LABEL,
    FRONT,
    LEFT_ARC,
    LENGTH,
    PENDING,
    RIGHT_ARC,
    SHIFT,
)

STEPS_PER_WORD = 3
TRANSITION_NAMES = ("SHIFT", "LEFT", "RIGHT")


class ArcHybrid(Space):
    """Each word takes three steps: its shift, its arc, and the arc's label.

    Transitions have action features and labels have state features, so that the many features of
    transitions need no weight for each label. An arc from the root may take the actions in
    `root_labels`, and any other arc those in `other_labels`.
    """

    starts: Longs
    for_transitions: ArcFeatures
    for_labels: ArcFeatures
    root_labels: Ints
    other_labels: Ints

    def start(self, example: int, state: State) -> None:
        stacks.begin(state, self.starts[example], self.starts[example + 1])

    def done(self, state: State) -> bool:
        return state[FRONT] > state[LENGTH] and state[DEPTH] == 0

    def actions(self, state: State, out: ActionList) -> None:
        at_root = state[FRONT] > state[LENGTH]
        if state[PENDING] != SHIFT:
            for action in self.root_labels if at_root and state[DEPTH] == 1 else self.other_labels:
                out.add(action)
            return
        if not at_root:
            out.add(SHIFT)
        if state[DEPTH] == 1 or (state[DEPTH] > 1 and not at_root):
            out.add(LEFT_ARC)
        if state[DEPTH] > 1:
            out.add(RIGHT_ARC)

    def step(self, state: State, action: int) -> None:
        stacks.take(state, action)

    def features(self, state: State, out: FeatureList) -> None:
        if state[PENDING] != SHIFT:
            self.for_labels.write(state, 0, out)

    def action_features(self, state: State, action: int, out: FeatureList) -> None:
        if action < FIRST_LABEL:
            self.for_transitions.write(state, action, out)

    def key(self, state: State) -> int:
        key = 0
        for place in range(FRONT, stacks.item_at(state, -2)):
            key = mix(key, state[place])
        return key

    def focus(self, state: State, out: Ints) -> None:
        write_focus(state, out)

    def symbols(self, state: State, out: Ints) -> None:
        write_symbols(state, out)


def built_arcs(
    starts: Longs, path_starts: Longs, actions: Ints, labels: Sequence[Label]
) -> list[tuple[int, Any]]:
    """The (head, label) that paths give each word of a corpus. An unattached word has the head -1.

    Sentence `i` has the words from `starts[i]` on, and the actions from `path_starts[i]` on.
    """
    arcs = np.full((2, starts[-1]), -1, np.int64)
    state = np.empty(stacks.state_size(int(np.diff(starts).max(initial=0))), np.int64)
    stacks.replay(starts, path_starts, np.array(actions, np.int32), state, arcs)
    return list(zip(arcs[0].tolist(), np.array(labels, object)[arcs[1]].tolist(), strict=True))


def describe_state(x: Any, actions: Ints, arcs: list[Any]) -> str:
    """Show the stack and the buffer after some actions, and a line for each of the `arcs` so far."""
    words = ["ROOT", *(str(token if isinstance(token, str) else token[0]) for token in x)]
    shifted = list(actions).count(SHIFT)
    stack = [word for word, arc in zip(words[1 : shifted + 1], arcs, strict=False) if not arc]
    lines = [
        f"stack: {' '.join(stack)}",
        f"buffer: {' '.join([*words[shifted + 1 :], 'ROOT'])}",
    ]
    if len(actions) and actions[-1] in (LEFT_ARC, RIGHT_ARC):
        lines.append(f"to label: the {TRANSITION_NAMES[actions[-1]]} arc of {stack[-1]}")
    pairs = zip(words[1:], arcs, strict=True)
    return "\n".join(lines + [f"{arc[1]}({words[arc[0]]}, {word})" for word, arc in pairs if arc])
