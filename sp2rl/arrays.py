"""Array types, and helpers for ragged data: one flat array with an offset per item."""

from collections.abc import Iterator, Sequence, Sized
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]

Item = TypeVar("Item")
Label = str | int | float

LARGEST = float(np.finfo(np.float32).max)
"""The largest value that a feature may have."""


def within(values: ArrayLike, low: int, end: int) -> bool:
    """Whether all the values are in `range(low, end)`."""
    values = np.asarray(values)
    return not values.size or bool(low <= values.min() and values.max() < end)


def offsets(lengths: ArrayLike) -> Longs:
    """Where each item starts in a flat array, and last where the array ends."""
    lengths = np.asarray(lengths)
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=starts[1:])  # `cumsum` takes longer to start.
    return starts


def lengths_of(items: Sequence[Sized]) -> Longs:
    return np.fromiter(map(len, items), np.int64, len(items))


def ranges(firsts: Array, lengths: Array) -> Longs:
    """`arange(first, first + length)` for each pair, joined."""
    starts = offsets(lengths)
    return np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(lengths)


def owners(starts: Longs) -> Longs:
    """For each place in a flat array, the item that it belongs to."""
    return np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1])


def places_among(ids: Array, n_ids: int) -> Longs:
    """For each id below `n_ids`, its place in `ids`, or -1."""
    places = np.full(n_ids, -1)
    places[ids] = np.arange(len(ids))
    return places


def unflatten(flat: list[Item], starts: Longs) -> list[list[Item]]:
    return [flat[begin:end] for begin, end in pairwise(starts.tolist())]


def slices_by_size(sizes: Array, budget: int) -> Iterator[slice]:
    """Cut items into runs whose sizes sum to at most `budget`; a larger item runs alone."""
    starts = offsets(sizes)
    first = 0
    while first < len(sizes):
        last = max(first + 1, int(starts.searchsorted(starts[first] + budget, "right")) - 1)
        yield slice(first, last)
        first = last
