"""Chunking as a search space: the actions O, B and I, and the spans that a path builds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sp2rl.arrays import Ints, Longs
from sp2rl.compiling import jitable
from sp2rl.search.contract import ActionList, State
from sp2rl.tasks.chunking.spans import Spans
from sp2rl.tasks.common.sequence_space import LAST_SPAN, LAST_TAG, POSITION, SPAN_BEGIN, Sequences

OUTSIDE = 0
"""The action O. After it come B and I of the first type, B and I of the second, and so on."""


@jitable
def type_of(action: Any) -> Any:
    """The span type of an action, or of each in an array. It is -1 for O."""
    return (action - 1) >> 1


@jitable
def begins_span(action: Any) -> Any:
    return action & 1 == 1


@jitable
def continues_span(action: Any) -> Any:
    return (action > 0) & (action & 1 == 0)


class Chunks(Sequences):
    """A token may get O, B of any type, or I of the open span's type, so no path is ill-formed."""

    def actions(self, state: State, out: ActionList) -> None:
        out.add(OUTSIDE)
        previous = state[LAST_TAG] - 1
        for begin in range(1, self.n_labels, 2):
            out.add(begin)
            if type_of(begin) == type_of(previous):
                out.add(begin + 1)

    def step(self, state: State, action: int) -> None:
        previous = state[LAST_TAG] - 1
        if not continues_span(action):
            state[SPAN_BEGIN] = state[POSITION]
            if begins_span(previous) or continues_span(previous):
                state[LAST_SPAN] = type_of(previous) + 1
        self.move_on(state, action)


def spans_of_actions(actions: Ints, starts: Longs, names: Sequence[str]) -> Spans:
    """The spans that legal paths build; `starts` says where each path begins in `actions`."""
    begins = np.flatnonzero(begins_span(actions))
    goes_on = np.append(continues_span(actions[1:]), False)[: len(actions)]
    ends = np.flatnonzero((actions != OUTSIDE) & ~goes_on) + 1
    return Spans(starts, begins, ends, type_of(actions[begins].astype(np.int64)), names)
