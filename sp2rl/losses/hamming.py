"""Hamming loss, for spaces that label positions from left to right.

The space must give `position(state)`, `begin(state)` and `end(state)`: the indices in the corpus of
the current token, of its sequence's first, and of the one after its last.
"""

from collections.abc import Sequence
from itertools import chain
from operator import eq
from typing import Any, ClassVar, Literal

from sp2rl.arrays import Doubles, Ints
from sp2rl.search.contract import Judge, State, Tally

MISTAKES = 0


class Hamming(Judge):
    """The share of wrong labels. `gold` has each position's action, or -1 for an unseen label."""

    oracle: ClassVar[Literal["exact"]] = "exact"
    gold: Ints

    def tally_size(self) -> int:
        return 1

    def track(self, space: Any, state: State, action: int, tally: Tally) -> None:
        tally[MISTAKES] += action != self.gold[space.position(state)]

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        return tally[MISTAKES] / max(space.end(state) - space.begin(state), 1)

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        position, unit = space.position(state), 1 / (space.end(state) - space.begin(state))
        for slot in range(len(actions)):
            out[slot] = unit * self.mistakes_from(actions[slot], position, space.end(state))

    def step_loss(self, space: Any, state: State, action: int) -> float:
        return (action != self.gold[space.position(state)]) / (
            space.end(state) - space.begin(state)
        )

    def mistakes_from(self, action: int, position: int, end: int) -> int:
        """The mistakes that an action makes, or makes unavoidable."""
        return int(action != self.gold[position])


def accuracy(Y: Sequence[Sequence[Any]], predictions: Sequence[Sequence[Any]]) -> float:
    """The share of right labels, pooled over the corpus."""
    total = sum(map(len, Y))
    return (
        sum(map(eq, chain.from_iterable(Y), chain.from_iterable(predictions))) / total
        if total
        else 1.0
    )
