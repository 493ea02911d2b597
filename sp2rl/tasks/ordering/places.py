"""Words out of place in a reordering, with an exact oracle. The space is as for `bleu`."""

from typing import Any, ClassVar, Literal

from sp2rl.arrays import Doubles, Ints
from sp2rl.search.contract import State, Tally
from sp2rl.tasks.ordering.bleu import Reordering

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
