"""Sequences of actions, stored flat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sp2rl.arrays import Array, Doubles, Ints, Longs, lengths_of, offsets, ranges


@dataclass(frozen=True)
class Paths:
    """Path `i` belongs to example `examples[i]` and is `actions[starts[i]:starts[i + 1]]`.

    `losses` are the judge's, or NaN without one; `Batch.losses` also knows a user's loss function.
    """

    examples: Longs
    starts: Longs
    actions: Ints
    losses: Doubles

    @classmethod
    def empty(cls, examples: Array) -> "Paths":
        """Paths that have not left the start state."""
        size = len(examples)
        starts = np.zeros(size + 1, np.int64)
        return cls(
            np.array(examples, np.int64), starts, np.empty(0, np.int32), np.full(size, np.nan)
        )

    @classmethod
    def single(cls, actions: Array, example: int = 0) -> "Paths":
        starts = offsets([len(actions)])
        return cls(np.array([example]), starts, np.asarray(actions), np.full(1, np.nan))

    @classmethod
    def from_lists(cls, examples: Array, paths: list[Ints], losses: ArrayLike) -> "Paths":
        actions = np.concatenate([np.empty(0, np.int32), *paths])
        return cls(examples, offsets(lengths_of(paths)), actions, np.asarray(losses, np.float64))

    @classmethod
    def join(cls, parts: Sequence["Paths"]) -> "Paths":
        if len(parts) == 1:
            return parts[0]
        parts = [cls.empty(np.empty(0)), *parts]
        return cls(
            np.concatenate([part.examples for part in parts]),
            offsets(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.actions for part in parts]),
            np.concatenate([part.losses for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> Ints:
        return self.actions[self.starts[index] : self.starts[index + 1]]

    @property
    def lengths(self) -> Longs:
        return self.starts[1:] - self.starts[:-1]

    @property
    def steps(self) -> Longs:
        """For each of `actions`, how many came before it in its path."""
        return ranges(np.zeros(len(self), np.int64), self.lengths)

    def take(self, which: Array | slice, lengths: Array | None = None) -> "Paths":
        """Some of the paths, whole or cut to `lengths`."""
        firsts = self.starts[:-1][which]
        lengths = self.starts[1:][which] - firsts if lengths is None else lengths
        actions = self.actions[ranges(firsts, lengths)]
        return Paths(self.examples[which], offsets(lengths), actions, self.losses[which])
