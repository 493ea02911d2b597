"""Intersection over union, for spaces that label pixels in turn.

An image's IoU is the mean over the labels that its gold or predicted mask holds, bar the
background, and 1 if there is none. With two labels it is the IoU of the figure. Void
pixels count nowhere, whatever is predicted for them.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, Longs, offsets, owners
from sp2rl.compiling import jitable
from sp2rl.search.contract import Judge, State, Tally
from sp2rl.tasks.segmentation.masks import UNSEEN, VOID

BACKGROUND = 0
"""The background's action."""


class IoU(Judge):
    """1 − IoU. The space gives `position(state)`, a place in `gold`, and `image(state)`.

    `gold` has each pixel's action, `UNSEEN` or `VOID`. `areas` (images, actions) counts the
    gold pixels, and `n_unseen` each image's distinct unseen labels. The tally counts each action's
    missed pixels, then each one's false pixels.
    """

    oracle: ClassVar[Literal["exact"]] = "exact"
    gold: Ints
    areas: Longs
    n_unseen: Longs

    def tally_size(self) -> int:
        return 2 * self.areas.shape[1]

    def track(self, space: Any, state: State, action: int, tally: Tally) -> None:
        gold = self.gold[space.position(state)]
        if _is_wrong(action, gold):
            tally[max(gold, BACKGROUND)] += 1
            tally[self.areas.shape[1] + action] += 1

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        total, present = self.totals(space.image(state), tally)
        return max(1 - total / present, 0.0) if present else 0.0

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        """The best completion copies the gold mask, so only the mistakes so far count."""
        image, gold = space.image(state), self.gold[space.position(state)]
        total, present = self.totals(image, tally)
        missed = 0.0
        if gold > BACKGROUND:
            missed = 1 / self.union(image, gold, tally)
        for slot in range(len(actions)):
            action, after, counted = actions[slot], total, present
            if _is_wrong(action, gold):
                after -= missed
                if action != BACKGROUND:
                    union = self.union(image, action, tally)
                    counted += union == 0
                    after -= (self.areas[image, action] - tally[action]) / max(
                        union * (union + 1), 1
                    )
            out[slot] = 1 - after / counted if counted else 0.0

    def union(self, image: int, action: int, tally: Tally) -> float:
        return self.areas[image, action] + tally[self.areas.shape[1] + action]

    def totals(self, image: int, tally: Tally) -> tuple[float, int]:
        """The sum of the labels' IoU if no more mistakes are made, and how many labels count."""
        total, present = 0.0, self.n_unseen[image]
        for action in range(BACKGROUND + 1, self.areas.shape[1]):
            union = self.union(image, action, tally)
            if union:
                total += (self.areas[image, action] - tally[action]) / union
                present += 1
        return total, present


class IoUWithoutBackground(IoU):
    """For masks whose best completion needs the background, where that is no legal action."""

    oracle: ClassVar[Literal["approximate"]] = "approximate"  # type: ignore[assignment]


class WrongPixels(Judge):
    """The share of wrong pixels among an image's `counted` ones, those that are not void."""

    oracle: ClassVar[Literal["exact"]] = "exact"
    gold: Ints
    counted: Longs

    def tally_size(self) -> int:
        return 1

    def track(self, space: Any, state: State, action: int, tally: Tally) -> None:
        tally[0] += self.is_wrong(space, state, action)

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        return tally[0] / max(self.counted[space.image(state)], 1)

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        for slot in range(len(actions)):
            out[slot] = self.step_loss(space, state, actions[slot])

    def step_loss(self, space: Any, state: State, action: int) -> float:
        return self.is_wrong(space, state, action) / max(self.counted[space.image(state)], 1)

    def is_wrong(self, space: Any, state: State, action: int) -> bool:
        return _is_wrong(action, self.gold[space.position(state)])


@jitable
def _is_wrong(action: int, gold: int) -> bool:
    return (action != gold) & (gold != VOID)


def iou_loss(masks: list[Array], actions: list[Ints], n_labels: int, has_background: bool) -> IoU:
    """The judge for some gold masks and their `mask_actions`."""
    gold, sizes = _joined(actions), np.array([each.size for each in actions], np.int64)
    areas = np.zeros((len(masks), n_labels), np.int64)
    np.add.at(areas, (owners(offsets(sizes)), gold.clip(0)), gold >= 0)
    pairs = zip(masks, actions, strict=True)
    n_unseen = np.array([len(np.unique(mask[each == UNSEEN])) for mask, each in pairs], np.int64)
    reachable = has_background or not np.isin(gold, (BACKGROUND, UNSEEN)).any()
    return (IoU if reachable else IoUWithoutBackground)(gold, areas, n_unseen)


def wrong_pixels(actions: list[Ints]) -> WrongPixels:
    """The judge under Hamming loss, for the `mask_actions` of some gold masks."""
    counted = np.array([(each != VOID).sum() for each in actions], np.int64)
    return WrongPixels(_joined(actions), counted)


def _joined(actions: list[Ints]) -> Ints:
    return np.concatenate([np.empty(0, np.int32), *(each.ravel() for each in actions)])


def iou_scores(
    Y: Sequence[Array], predictions: Sequence[Array], background: int, void: int | None
) -> dict[str, Any]:
    """`iou` is the mean over images; `pooled_iou` and the table count pixels over all images."""
    per_image, pooled = [], dict[int, Array]()
    for gold, predicted in zip(Y, predictions, strict=True):
        counted = np.ravel(gold) != void
        counts = _counts(np.ravel(gold)[counted], np.ravel(predicted)[counted])
        if counts:
            per_image.append(_mean_iou(counts, background))
        for label, row in counts.items():
            pooled[label] = pooled.get(label, 0) + row
    right, pixels, _ = sum(pooled.values(), np.zeros(3))
    return {
        "iou": float(np.mean(per_image)) if per_image else 1.0,
        "pooled_iou": _mean_iou(pooled, background),
        "accuracy": float(right / pixels) if pixels else 1.0,
        "per_label": {
            str(label): {"iou": _iou(row), "pixels": int(row[1])}
            for label, row in sorted(pooled.items())
        },
    }


def _counts(gold: Array, predicted: Array) -> dict[int, Array]:
    """By label: its right, gold and predicted pixels."""
    labels, codes = np.unique(np.concatenate([gold, predicted]), return_inverse=True)
    golds, guesses = np.split(codes, 2)
    parts = (golds[golds == guesses], golds, guesses)
    table = np.stack([np.bincount(part, minlength=len(labels)) for part in parts], axis=1)
    return dict(zip(map(int, labels), table, strict=True))


def _iou(counts: Array) -> float:
    right, gold, predicted = counts
    return float(right / (gold + predicted - right))


def _mean_iou(counts: dict[int, Array], background: int) -> float:
    scores = [_iou(row) for label, row in counts.items() if label != background]
    return float(np.mean(scores)) if scores else 1.0
