"""Losses on the two boundaries of an interval, in milliseconds.

The space gives `example(state)`, `onset(state)` and `offset(state)` (-1 until chosen), and the
`first_offset(state, onset)` and `last_offset(state, onset)` that an onset allows.
"""

from typing import Any, ClassVar, Literal

from sp2rl.arrays import Doubles, Ints, Longs
from sp2rl.search.contract import Judge, State, Tally

ONSET, OFFSET = range(2)


class BoundaryLoss(Judge):
    """`gold` is (examples, 2). `penalties[boundary, n]` is the loss for missing it by n frames."""

    oracle: ClassVar[Literal["exact"]] = "exact"
    gold: Longs
    penalties: Doubles

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        example, onset, offset = space.example(state), space.onset(state), space.offset(state)
        return self.penalty(example, ONSET, onset) + self.penalty(example, OFFSET, offset)

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        example = space.example(state)
        for slot in range(len(actions)):
            out[slot] = self.step_loss(space, state, actions[slot])
            if space.onset(state) < 0:  # Penalties never fall, so the nearest offset is the best.
                nearest = max(self.gold[example, OFFSET], space.first_offset(state, actions[slot]))
                nearest = min(nearest, space.last_offset(state, actions[slot]))
                out[slot] += self.penalty(example, OFFSET, nearest)

    def step_loss(self, space: Any, state: State, action: int) -> float:
        boundary = ONSET if space.onset(state) < 0 else OFFSET
        return self.penalty(space.example(state), boundary, action)

    def penalty(self, example: int, boundary: int, frame: int) -> float:
        return self.penalties[boundary, abs(frame - self.gold[example, boundary])]
