"""Losses of a set of labels, for spaces that decide each label in turn.

The space gives `row(state)`, `label(state)` (the next to decide) and `chosen(state, place)` for
each place below `n_chosen(state)`. An odd action takes the label.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from sp2rl.arrays import Doubles, Flags, Ints, Longs
from sp2rl.losses.f_measure import precision_recall_f1
from sp2rl.search.contract import Judge, State, Tally

LOSSES = ("f1", "hamming", "subset")
F1, HAMMING, SUBSET = range(3)


class SetLoss(Judge):
    """One of the `LOSSES`, whose place is `kind`.

    `gold` is (examples, labels). For each example, `sizes` counts its gold labels, and `unseen` those
    of them that training never saw, which no action can take. The oracle is exact because, under each
    loss, the best completion takes exactly the gold labels that are still to come.
    """

    oracle: ClassVar[Literal["exact"]] = "exact"
    gold: Flags
    sizes: Longs
    unseen: Longs
    kind: int

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        return self.least(space, state, 0, 0)

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        for slot in range(len(actions)):
            out[slot] = self.least_after(space, state, actions[slot])

    def least_after(self, space: Any, state: State, action: int) -> float:
        wanted, taken = int(self.gold[space.row(state), space.label(state)]), action % 2
        return self.least(space, state, taken * (1 - wanted), wanted * (1 - taken))

    def least(self, space: Any, state: State, extra: int, missed: int) -> float:
        """The least loss with this many wrong and missed labels on top of the state's own."""
        example = space.row(state)
        missed += self.unseen[example]
        for label in range(space.label(state)):
            missed += self.gold[example, label]
        for place in range(space.n_chosen(state)):
            right = int(self.gold[example, space.chosen(state, place)])
            missed, extra = missed - right, extra + 1 - right
        if self.kind == F1:
            return (extra + missed) / max(2 * self.sizes[example] - missed + extra, 1)
        if self.kind == HAMMING:
            return (extra + missed) / (self.gold.shape[1] + self.unseen[example])
        return 1.0 * (extra + missed > 0)


class SummedSetLoss(SetLoss):
    """The same loss as a sum over steps: each action adds what it raises the least loss by.

    This is valid only if a state's key tells which labels were taken, or under Hamming loss.
    """

    def step_loss(self, space: Any, state: State, action: int) -> float:
        before = self.least(space, state, 0, 0) * (space.label(state) > 0)
        return self.least_after(space, state, action) - before


def set_scores(gold: Flags, predicted: Flags, names: Sequence[str]) -> dict[str, Any]:
    """Example F1 is 1 where both sets are empty. Elsewhere a ratio of 0 to 0 counts as 0."""
    right = gold & predicted
    sizes = gold.sum(axis=1) + predicted.sum(axis=1)
    counts = np.array([each.sum(axis=0) for each in (right, predicted, gold)])
    rows = [precision_recall_f1(*column) for column in counts.T.tolist()]
    return {
        "example_f1": float(np.where(sizes, 2 * right.sum(axis=1) / sizes.clip(1), 1).mean()),
        "micro_f1": precision_recall_f1(*counts.sum(axis=1).tolist())["f1"],
        "macro_f1": sum(row["f1"] for row in rows) / max(len(rows), 1),
        "hamming_loss": int((gold != predicted).sum()) / max(gold.size, 1),
        "subset_accuracy": float((gold == predicted).all(axis=1).mean()),
        "by_label": dict(zip(names, rows, strict=True)),
    }
