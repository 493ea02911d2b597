"""What a network sees of a parser's state: a few words, and a few small numbers."""

from sp2rl.arrays import Array, Ints
from sp2rl.compiling import jitable
from sp2rl.search.items import FocusLayout
from sp2rl.tasks.parsing import stacks
from sp2rl.tasks.parsing.stacks import (
    DEPTH,
    FIRST_LABEL,
    FRONT,
    LEFT,
    LENGTH,
    OFFSET,
    PENDING,
    RIGHT,
    SHIFT,
    WORD,
)

S0, S1, S2, B0, B1, FIRST_CHILD = range(6)
"""The places of the focus: the stack from its top, the buffer, and from `FIRST_CHILD` on `_CHILDREN`."""
_CHILDREN = ((0, LEFT), (0, RIGHT), (1, RIGHT), (-1, LEFT))
"""The outermost dependents that count, each as the level of its head and a side."""
DEPENDENT, HEAD, N_PLACES = range(FIRST_CHILD + len(_CHILDREN), FIRST_CHILD + len(_CHILDREN) + 3)
"""A label step has only these two places, so that labels and transitions read a word differently."""

ARC, AT_ROOT, STACK_DEPTH, FRONT_GAP, STACK_GAP, FIRST_CHILD_LABEL = range(6)
"""The symbols. The labels of `_CHILDREN` count from 1, and are 0 where there is no such dependent."""
_DEEPEST = 5


def focus_layout(n_labels: int) -> FocusLayout:
    counters = (FIRST_LABEL, 2, _DEEPEST + 1, stacks.N_GAPS, stacks.N_GAPS)
    return FocusLayout(places=N_PLACES, symbols=counters + (n_labels + 1,) * len(_CHILDREN))


@jitable
def write_focus(state: Array, out: Ints) -> None:
    if state[PENDING] != SHIFT:
        out[DEPENDENT] = _item(state, stacks.field_at(state, 0, WORD))
        out[HEAD] = _item(state, stacks.field_at(state, stacks.head_level(state[PENDING]), WORD))
        return
    for level in range(B0):
        out[S0 + level] = _item(state, stacks.field_at(state, level, WORD))
    out[B0], out[B1] = _item(state, state[FRONT]), _item(state, state[FRONT] + 1)
    for place in range(len(_CHILDREN)):
        out[FIRST_CHILD + place] = _item(state, _child(state, place)[0])


@jitable
def write_symbols(state: Array, out: Ints) -> None:
    top = stacks.field_at(state, 0, WORD)
    out[ARC], out[AT_ROOT] = state[PENDING], state[FRONT] > state[LENGTH]
    out[STACK_DEPTH] = min(state[DEPTH], _DEEPEST)
    out[FRONT_GAP] = stacks.gap(top, state[FRONT])
    out[STACK_GAP] = stacks.gap(stacks.field_at(state, 1, WORD), top)
    for place in range(len(_CHILDREN)):
        out[FIRST_CHILD_LABEL + place] = _child(state, place)[1]


@jitable
def _child(state: Array, place: int) -> tuple[int, int]:
    level, side = _CHILDREN[place]
    return stacks.child(stacks.field_at(state, level, side), 0)


@jitable
def _item(state: Array, word: int) -> int:
    """The item of a word's number in its sentence. The root has none."""
    return state[OFFSET] + word if 0 < word <= state[LENGTH] else -1
