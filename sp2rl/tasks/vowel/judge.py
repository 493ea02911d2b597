"""Losses on the two boundaries of an interval, in milliseconds.

The space gives `example(state)`, `onset(state)` and `offset(state)` (-1 until chosen), and the
`first_offset(state, onset)` and `last_offset(state, onset)` that an onset allows.
"""

from typing import Any, ClassVar, Literal

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, Longs
from sp2rl.errors import InputError, check_number
from sp2rl.search.contract import Judge, State, Tally

ONSET, OFFSET = range(2)
TOLERANCES = {"tolerance": (10, 15), "structed": (5, 10)}
"""The default tolerances of each loss in milliseconds, for the onset and the offset."""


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


def penalties(loss: str, errors: Array, frame_ms: float, tolerances: Any) -> Doubles:
    """The loss of each error in `errors`, which is in frames and has a column for each boundary."""
    check_number("frame_ms", frame_ms, 1e-9, 1e9)
    if np.shape(tolerances) != (2,):
        raise InputError(f"tolerances must be two numbers, such as [10, 15], not {tolerances!r}")
    for tolerance in tolerances:
        check_number("a tolerance", tolerance, 0)
    times = errors * float(frame_ms)
    if loss == "tolerance":
        return np.maximum(times - tolerances, 0)
    return times * (times >= tolerances)


def gold_intervals(Y: list[Any], n_frames: Array) -> Longs:
    """The gold outputs as an array (examples, 2), checked against the length of each signal."""
    try:
        gold = np.array(Y, np.float64).reshape(len(Y), 2)
    except (TypeError, ValueError):
        raise InputError("each gold output must be two numbers: (onset, offset)") from None
    onsets, ends = gold.T
    valid = (
        (onsets >= 0) & (onsets < ends) & (ends <= n_frames) & (gold == gold.round()).all(axis=1)
    )
    if not valid.all():
        index = np.argmin(valid)
        raise InputError(
            f"example {index}: expected whole frames with 0 ≤ onset < offset ≤ {n_frames[index]}, "
            f"not {Y[index]}"
        )
    return gold.astype(np.int64)
