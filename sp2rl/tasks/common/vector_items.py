"""Feature vectors as items: pictures where they are pictures, and else the user's own columns."""

import math
from typing import Any

import numpy as np

from sp2rl.arrays import Floats, Longs
from sp2rl.errors import InputError
from sp2rl.features.tables.vectors import VectorFeatures, long_axes
from sp2rl.search.items import Items, dense_if_narrow


def vector_items(
    features: VectorFeatures,
    vectors: list[Any],
    starts: Longs | None = None,
    flat_shape: tuple[int, int] | None = None,
) -> Items:
    """An item for each of `vectors`, which `features` has encoded before.

    Without `starts`, each is an example. Flat rows of pixels are read in `flat_shape` if they have
    its size, and else as squares.
    """
    starts = np.arange(len(vectors) + 1) if starts is None else starts
    matrix = features.plain_columns(vectors)
    if features.axes_:
        _check_axes(vectors, features.axes_)
    if shape := _image_shape(features, flat_shape):
        return Items(starts=starts, images=_channels_first(matrix.toarray().reshape(-1, *shape)))
    return Items(starts=starts, vectors=dense_if_narrow(matrix))


def _image_shape(features: VectorFeatures, flat_shape: tuple[int, int] | None) -> list[int]:
    """The axes of one picture in the order of its pixels, or [] if the vectors are no pictures."""
    width = features.schema_.n_ids
    shapes = [features.axes_]
    if not features.axes_ and features.has_only_pixels:
        shapes = [list(flat_shape or ()), [math.isqrt(width)] * 2]
    return next((s for s in shapes if len(s) in (2, 3) and math.prod(s) == width), [])


def _channels_first(images: Floats) -> Floats:
    """Of three axes, the shorter of the outer two holds the channels, and the last if they tie."""
    if images.ndim == 3:
        return images[:, None]
    if images.shape[1] < images.shape[3]:
        return images
    return np.ascontiguousarray(images.transpose(0, 3, 1, 2))


def _check_axes(vectors: list[Any], trained: list[int]) -> None:
    """Refuse arrays with the right number of cells in another arrangement. Flat rows may pass."""
    for shape in {vector.shape for vector in vectors if isinstance(vector, np.ndarray)}:
        if long_axes(shape) not in ([], trained):
            raise InputError(
                f"an image has the shape {shape}, but those of training had {tuple(trained)}"
            )
