"""The state of a transition-based parser: a few counters, then a stack of partial trees.

Words count from 1 within their sentence. The buffer runs from `FRONT` to the last word, and ends
with the root. Only its first word can have dependents; its item lies just above the stack.
"""

from sp2rl.arrays import Array, Ints, Longs
from sp2rl.compiling import jitable, kernel

SHIFT, LEFT_ARC, RIGHT_ARC, FIRST_LABEL = range(4)

OFFSET, LENGTH, FRONT, DEPTH, PENDING, _HEADER = range(6)
"""The counters. Word `i` is at `OFFSET + i` in the corpus, the sentence has `LENGTH` words, and the
stack has `DEPTH` items. `PENDING` is the arc that awaits a label, or `SHIFT` if there is none."""

WORD, LEFT, RIGHT, LABEL_SETS, _ITEM_SIZE = range(5)
"""The fields of an item. `LEFT` and `RIGHT` each pack into one integer how many dependents the word
has on that side, and the outermost two of them: `valency` and `child` unpack them."""

_WORD_BITS, _LABEL_BITS, _SET_BITS = 14, 12, 31
_CHILD_BITS = _WORD_BITS + _LABEL_BITS
_MOST_COUNTED = 7
MAX_WORDS, MAX_LABELS = 10_000, 4_000
N_GAPS = 8


def state_size(longest: int) -> int:
    return _HEADER + _ITEM_SIZE * (longest + 1)


@jitable
def item_at(state: Array, level: int) -> int:
    """Where an item begins: level 0 is the top of the stack, and -1 the front of the buffer."""
    return _HEADER + _ITEM_SIZE * (state[DEPTH] - 1 - level)


@jitable
def field_at(state: Array, level: int, field: int) -> int:
    """A field of an item, or 0 below the bottom of the stack."""
    return state[item_at(state, level) + field] if level < state[DEPTH] else 0


@jitable
def head_level(arc: int) -> int:
    """The level of the item that this kind of arc attaches the top of the stack to."""
    return -1 if arc == LEFT_ARC else 1


@jitable
def begin(state: Array, first: int, end: int) -> None:
    """Turn zeros into the start state of the words from `first` to `end` in the corpus."""
    state[OFFSET], state[LENGTH] = first - 1, end - first
    state[FRONT] = state[item_at(state, -1) + WORD] = 1


@jitable
def take(state: Array, action: int) -> None:
    """Change the state by a legal action."""
    if action == SHIFT:
        state[DEPTH] += 1
        state[FRONT] += 1
        state[item_at(state, -1) + WORD] = state[FRONT]
    elif action < FIRST_LABEL:
        state[PENDING] = action
    else:
        _attach(state, action - FIRST_LABEL)


@jitable
def _attach(state: Array, label: int) -> None:
    """Finish the pending arc, and pop its dependent."""
    top, head = item_at(state, 0), item_at(state, head_level(state[PENDING]))
    side = LEFT if state[PENDING] == LEFT_ARC else RIGHT
    count = min(valency(state[head + side]) + 1, _MOST_COUNTED)
    inner = state[head + side] & ((1 << _CHILD_BITS) - 1)
    outer = (label + 1) << _WORD_BITS | state[top + WORD]
    state[head + side] = (count << _CHILD_BITS | inner) << _CHILD_BITS | outer
    state[head + LABEL_SETS] |= 1 << ((side - LEFT) * _SET_BITS + label % _SET_BITS)
    for place in range(top, top + _ITEM_SIZE):
        state[place], state[place + _ITEM_SIZE] = state[place + _ITEM_SIZE], 0
    state[DEPTH] -= 1
    state[PENDING] = SHIFT


@jitable
def valency(side: int) -> int:
    """How many dependents a side has, counted up to `_MOST_COUNTED`."""
    return side >> 2 * _CHILD_BITS


@jitable
def child(side: int, rank: int) -> tuple[int, int]:
    """The word and the label of a side's outermost dependent (rank 0) or of the next one (rank 1).

    Both count from 1, and are 0 if there is no such dependent.
    """
    packed = side >> rank * _CHILD_BITS
    return packed & ((1 << _WORD_BITS) - 1), packed >> _WORD_BITS & ((1 << _LABEL_BITS) - 1)


@jitable
def label_sets(packed: int) -> tuple[int, int]:
    """The labels of the dependents on the left and on the right, as bit sets. Labels may share a bit."""
    return packed & ((1 << _SET_BITS) - 1), packed >> _SET_BITS


@jitable
def gap(one: int, other: int) -> int:
    """The distance between two words, with the long ones in three classes; 0 if there is no `one`."""
    distance = abs(one - other) if one else 0
    return distance if distance < 5 else 5 + (distance > 6) + (distance > 10)


@kernel
def replay(starts: Longs, path_starts: Longs, actions: Ints, state: Longs, out: Longs) -> None:
    """Follow a path for each sentence; `out` (2, words) gets the heads and labels that it builds."""
    for tree in range(len(starts) - 1):
        state[:] = 0
        begin(state, starts[tree], starts[tree + 1])
        for action in actions[path_starts[tree] : path_starts[tree + 1]]:
            if action >= FIRST_LABEL:
                place = state[OFFSET] + field_at(state, 0, WORD)
                head = field_at(state, head_level(state[PENDING]), WORD)
                out[0, place] = head if head <= state[LENGTH] else 0
                out[1, place] = action - FIRST_LABEL
            take(state, action)
