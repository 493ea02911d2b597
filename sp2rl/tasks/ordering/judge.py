"""The losses of word ordering: words out of place here, with an exact oracle, and BLEU in `bleu`."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, ClassVar, Literal

import numpy as np

from sp2rl.arrays import Doubles, Ints, lengths_of, offsets
from sp2rl.search.contract import State, Tally
from sp2rl.tasks.ordering.bleu import Bleu, Reordering

MISTAKES, SURPLUS = range(2)


class Misplaced(Reordering):
    """The share of places with a wrong word or, if `whole`, 1 for a sentence with any.

    From `SURPLUS` on, a tally has how many more of each word the bag holds than the rest of the gold
    sentence wants. Each spare word is a mistake to come, and the others can all be put right.
    """

    oracle: ClassVar[Literal["exact"]] = "exact"
    whole: bool

    def tally_size(self) -> int:
        return SURPLUS + self.longest

    def track(self, space: Any, state: State, action: int, tally: Tally) -> None:
        wanted = self._wanted(space, state)
        tally[MISTAKES] += self._added(tally, action, wanted)
        tally[SURPLUS + action] -= 1
        tally[SURPLUS + wanted] += 1

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        return self._scaled(space.example(state), tally[MISTAKES])

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        wanted = self._wanted(space, state)
        for slot in range(len(actions)):
            mistakes = tally[MISTAKES] + self._added(tally, actions[slot], wanted)
            out[slot] = self._scaled(space.example(state), mistakes)

    def _wanted(self, space: Any, state: State) -> int:
        return self.gold[self.starts[space.example(state)] + space.position(state)]

    def _added(self, tally: Tally, action: int, wanted: int) -> int:
        """The mistakes, now and later, that an action makes unavoidable."""
        if action == wanted:
            return 0
        return int(tally[SURPLUS + action] <= 0) + int(tally[SURPLUS + wanted] >= 0)

    def _scaled(self, example: int, mistakes: float) -> float:
        return min(mistakes, 1.0) if self.whole else mistakes / max(self.sentence_size(example), 1)


def order_loss(loss: object, sentences: list[list[str]]) -> Reordering:
    """The judge for these gold sentences. Under a user's loss function, BLEU guides the oracle."""
    lengths = lengths_of(sentences)
    starts, longest = offsets(lengths), int(lengths.max(initial=0))
    gold = np.fromiter(chain.from_iterable(map(_gold_actions, sentences)), np.int32)
    if loss in ("hamming", "zero_one"):
        return Misplaced(starts, gold, longest, whole=loss == "zero_one")
    return Bleu(starts, gold, longest)


def _gold_actions(sentence: list[str]) -> Iterator[int]:
    actions = {word: action for action, word in enumerate(sorted(set(sentence)))}
    return map(actions.__getitem__, sentence)
