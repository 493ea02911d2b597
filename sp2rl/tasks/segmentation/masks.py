"""Check a user's masks, and turn their values into actions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sp2rl.arrays import Array, Ints
from sp2rl.data.formats.images import image_files as image_files
from sp2rl.data.formats.images.image_files import as_mask

UNSEEN, VOID = -1, -2
"""In place of a gold action: a label that training never saw, and a pixel that has no label."""


def checked_masks(Y: list[Any], sizes: list[tuple[int, ...]]) -> list[Array]:
    """The masks as arrays of integers, each checked to have its height and width in `sizes`."""
    pairs = enumerate(zip(Y, sizes, strict=True))
    return [as_mask(y, size, f"example {index}") for index, (y, size) in pairs]


def masks_of(images: list[Any], Y: list[Any]) -> list[Array]:
    """The gold masks of some images, checked against their sizes."""
    return checked_masks(Y, [np.shape(image)[:2] for image in images])


def values_in(masks: Sequence[Any]) -> set[Any]:
    return {int(value) for mask in masks for value in np.unique(mask).tolist()}


def mask_actions(masks: list[Array], labels: list[int], void: int | None) -> list[Ints]:
    """For each mask, each pixel's place in `labels`, or else `UNSEEN` or `VOID`."""
    order = np.argsort(labels).astype(np.int32)
    known = np.array(labels)[order]

    def actions_of(mask: Array) -> Ints:
        places = np.minimum(np.searchsorted(known, mask), len(known) - 1)
        actions = np.where(known[places] == mask, order[places], np.int32(UNSEEN))
        return np.where(mask == void, np.int32(VOID), actions)

    return list(map(actions_of, masks))
