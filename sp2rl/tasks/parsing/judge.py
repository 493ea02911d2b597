"""Attachment errors, with the dynamic oracle of the arc-hybrid system (Goldberg and Nivre, 2013)."""

from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, owners
from sp2rl.search.contract import Judge, State, Tally
from sp2rl.tasks.parsing import stacks
from sp2rl.tasks.parsing.stacks import (
    DEPTH,
    FIRST_LABEL,
    FRONT,
    LEFT_ARC,
    LENGTH,
    OFFSET,
    PENDING,
    SHIFT,
    WORD,
)
from sp2rl.tasks.parsing.trees import has_crossing_arcs

ANY_LABEL, NO_LABEL = -1, -2
"""In place of a gold label's action: every label is right, or the parser has none that is."""
RIGHT_WORDS, LOST_WORDS = range(2)
"""The tally counts the words that are attached rightly, and those that no longer can be."""


class Attachment(Judge):
    """The share of words with a wrong head or label.

    Any arcs of a projective tree that can each still be built can be built together, so an action
    costs the arcs that it cuts off. With crossing arcs or several roots, that is an estimate.

    Attributes
    ----------
    heads
        Each word's gold head. The root has the number after the last word's. It is 0 if the arc
        cannot be built, because its label is not allowed there.
    labels
        The action of each word's gold label, or `ANY_LABEL` or `NO_LABEL`.
    last_dependents
        Each word's rightmost gold dependent, or 0.
    projective
        Whether every tree is projective and has one root, which makes the oracle exact.
    whole
        Whether the loss is instead 1 for a tree with any mistake.
    """

    heads: Ints
    labels: Ints
    last_dependents: Ints
    projective: bool
    whole: bool

    @property
    def oracle(self) -> str:  # type: ignore[override]
        return "exact" if self.projective else "approximate"

    def tally_size(self) -> int:
        return 2

    def start(self, space: Any, state: State, tally: Tally) -> None:
        for word in range(1, state[LENGTH] + 1):
            tally[LOST_WORDS] += self._head(state, word) == 0

    def track(self, space: Any, state: State, action: int, tally: Tally) -> None:
        lost = self._lost(state, action)
        tally[LOST_WORDS] += lost
        tally[RIGHT_WORDS] += action >= FIRST_LABEL and not lost and self._head_is_right(state)

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        return self._scaled(state, state[LENGTH] - tally[RIGHT_WORDS])

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        if state[PENDING] == SHIFT:
            for slot in range(len(actions)):
                out[slot] = self._scaled(
                    state, tally[LOST_WORDS] + self._lost(state, actions[slot])
                )
            return
        wanted = self._wanted_label(state)
        right = self._scaled(state, tally[LOST_WORDS])
        wrong = self._scaled(state, tally[LOST_WORDS] + (wanted != ANY_LABEL))
        for slot in range(len(actions)):
            out[slot] = right if actions[slot] == wanted else wrong

    def _scaled(self, state: State, mistakes: float) -> float:
        return min(mistakes, 1.0) if self.whole else mistakes / max(state[LENGTH], 1)

    def _head(self, state: State, word: int) -> int:
        return self.heads[state[OFFSET] + word]

    def _head_is_right(self, state: State) -> bool:
        head = stacks.field_at(state, stacks.head_level(state[PENDING]), WORD)
        return self._head(state, stacks.field_at(state, 0, WORD)) == head

    def _wanted_label(self, state: State) -> int:
        """The gold label of the pending arc. If its head is wrong, no label is worse than another."""
        place = state[OFFSET] + stacks.field_at(state, 0, WORD)
        return self.labels[place] if self._head_is_right(state) else ANY_LABEL

    def _lost(self, state: State, action: int) -> int:
        """How many words could be right before the action, and cannot after it."""
        if action >= FIRST_LABEL:
            wanted = self._wanted_label(state)
            return int(wanted != ANY_LABEL and wanted != action)
        return self._lost_by_shift(state) if action == SHIFT else self._lost_by_arc(state, action)

    def _lost_by_shift(self, state: State) -> int:
        front = state[FRONT]
        head = self._head(state, front)
        # Only the bottom of the stack can be attached to the root.
        lost = int(head > state[LENGTH] and state[DEPTH] > 0)
        for level in range(state[DEPTH]):
            word = stacks.field_at(state, level, WORD)
            lost += int(self._head(state, word) == front) + int(level > 0 and head == word)
        return lost

    def _lost_by_arc(self, state: State, arc: int) -> int:
        top, front = stacks.field_at(state, 0, WORD), state[FRONT]
        head = self._head(state, top)
        ahead = head >= front and (head <= state[LENGTH] or state[DEPTH] == 1)
        if arc == LEFT_ARC:
            below = state[DEPTH] > 1 and head == stacks.field_at(state, 1, WORD)
            lost = int(below or (ahead and head != front))
        else:
            lost = int(ahead)
        for word in range(front, self.last_dependents[state[OFFSET] + top] + 1):
            lost += self._head(state, word) == top
        return lost


def attachment(starts: Longs, heads: Ints, labels: Ints, whole: bool) -> Attachment:
    """Build the judge of a corpus of valid trees, in which `heads` has 0 for the root."""
    sentences = owners(starts)
    firsts = starts[sentences]
    positions = (np.arange(len(heads)) - firsts + 1).astype(np.int32)
    last_dependents = np.zeros(len(heads), np.int32)
    np.maximum.at(last_dependents, (firsts + heads - 1)[heads > 0], positions[heads > 0])
    ends = np.where(heads == 0, np.diff(starts)[sentences] + 1, heads)
    buildable = np.where(labels == NO_LABEL, 0, ends).astype(np.int32)
    one_root = np.count_nonzero(heads == 0) == np.count_nonzero(np.diff(starts))
    projective = bool(one_root and not has_crossing_arcs(starts, heads).any())
    return Attachment(buildable, labels, last_dependents, projective, bool(whole))
