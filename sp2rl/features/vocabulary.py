"""Dense ids for the features and the values seen in training."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import field
from itertools import compress, count
from typing import Annotated, Any

import numpy as np

from sp2rl.arrays import Ints, Longs
from sp2rl.compiling import kernel
from sp2rl.compiling.simd import prefetch
from sp2rl.component import Component
from sp2rl.constraints import Between, Shape
from sp2rl.errors import InputError
from sp2rl.features.hashing import hash_strings
from sp2rl.features.rows import Rows, known_only

# A slot holds the high bits of a key above its id plus one, so a look-up reads one cache line.
_ID_BITS = 27
_ID_MASK = (1 << _ID_BITS) - 1
_LOOK_AHEAD = 48
_BLOCK = 1 << 16


def intern(values: Iterable[Hashable], size: int = -1) -> tuple[list[Any], Ints]:
    """The distinct values in order of appearance, and each value's place among them."""
    places: dict[Hashable, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(places.__getitem__, values), np.int32, size)
    return list(places), codes


class Vocabulary(Component):
    """Maps 64-bit feature keys (see `hashing`) to ids, in order of first appearance.

    Parameters
    ----------
    numbers_as_text : bool, default=False
        Whether the keys are from a release that read dates, and numbers in lists, as text.

    Attributes
    ----------
    keys_ : ndarray
        The key of each id.
    """

    numbers_as_text: bool = False
    keys_: Annotated[Longs, Shape(Between(0, _ID_MASK - 1))] = field(init=False)

    def __post_init__(self) -> None:
        self.keys_ = np.empty(0, np.int64)

    def __len__(self) -> int:
        return len(self.keys_)

    def ids(self, keys: Longs) -> Ints:
        """Each key's id, or -1 for an unknown key."""
        found = np.empty(len(keys), np.int32)
        _look_up(self._table(), keys, found, -1)
        return found

    def add(self, keys: Longs) -> Ints:
        """Each key's id, giving new ids to unknown keys."""
        found = np.empty(len(keys), np.int32)
        for first in range(0, len(keys), _BLOCK):
            block, size = slice(first, first + _BLOCK), len(self)
            self._reserve(size + len(keys[block]))
            grown = _look_up(self._slots, keys[block], found[block], size)
            _store_new(self._storage, keys[block], found[block], size)
            self.keys_ = self._storage[:grown]
        return found

    def unknown(self, names: list[str]) -> list[str]:
        """Those of the names whose hash is not a key."""
        return list(compress(names, self.ids(hash_strings(names)) < 0))

    def extended(self, other: "Vocabulary", rows: Rows, room: int) -> "Vocabulary":
        """A copy with up to `room` of the keys that only `other` has: the commonest in `rows`."""
        if not len(other):
            return self
        new, counts = np.flatnonzero(self.ids(other.keys_) < 0), other.counts(rows)
        commonest = new[np.argsort(-counts[new], kind="stable")[: max(room, 0)]]
        grown = Vocabulary(numbers_as_text=self.numbers_as_text)
        grown.keys_ = np.append(self.keys_, other.keys_[commonest])
        return grown

    def keep_frequent(self, rows: Rows, most: int) -> Rows:
        """Forget all but the `most` commonest features of `rows`, and renumber `rows` in place."""
        if len(self) <= most:
            return rows
        return self.keep(rows, np.argsort(-self.counts(rows), kind="stable")[:most])

    def keep(self, rows: Rows, kept: Longs) -> Rows:
        """Keep only the features `kept`, in that order, and renumber `rows` in place."""
        new_ids = np.full(len(self), -1, np.int32)
        new_ids[kept] = np.arange(len(kept))
        _renumber(rows.ids, new_ids)
        self.__dict__ = self.__getstate__() | {"keys_": self.keys_[kept]}
        return known_only(rows)

    def counts(self, rows: Rows) -> Ints:
        """How often each id occurs in `rows`."""
        counts = np.zeros(len(self), np.int32)
        _count(rows.ids, counts)
        return counts

    def _table(self) -> Longs:
        if not hasattr(self, "_slots"):
            self._slots = _build_table(self.keys_, 3 * len(self))
        return self._slots

    def _reserve(self, capacity: int) -> None:
        if capacity > len(getattr(self, "_storage", ())):
            if capacity >= _ID_MASK:
                raise InputError(f"the data has more than {_ID_MASK:,} distinct features")
            self._slots = _build_table(self.keys_, 3 * capacity)
            self._storage = np.empty(min(len(self._slots) // 2, _ID_MASK - 1), np.int64)
            self._storage[: len(self)] = self.keys_

    def __getstate__(self) -> dict[str, Any]:
        return {"numbers_as_text": self.numbers_as_text, "keys_": self.keys_}


def _build_table(keys: Longs, fewest_slots: int) -> Longs:
    slots = np.zeros(1 << fewest_slots.bit_length(), np.int64)
    _look_up(slots, keys, np.empty(len(keys), np.int32), 0)
    return slots


@kernel
def _look_up(slots: Longs, keys: Longs, found: Ints, size: int) -> int:
    """Write each key's id to `found`, by linear probing from its low bits. Returns the new `size`.

    Unknown keys are added with ids from `size` on or, if `size` is -1, get the id -1.
    """
    mask, last = len(slots) - 1, len(keys) - 1
    for index in range(len(keys)):
        prefetch(slots, keys[np.uint64(min(index + _LOOK_AHEAD, last))] & mask)
        key = keys[index]
        place = np.uint64(key & mask)
        # One test for "empty or equal": which of the two it is cannot be predicted.
        while min(np.uint64(slots[place]), np.uint64((slots[place] ^ key) & ~_ID_MASK)):
            place = np.uint64((np.int64(place) + 1) & mask)
        if size >= 0 and slots[place] == 0:
            size += 1
            slots[place] = key & ~_ID_MASK | size
        found[index] = (slots[place] & _ID_MASK) - 1
    return size


@kernel
def _store_new(storage: Longs, keys: Longs, found: Ints, size: int) -> None:
    for index in range(len(keys)):
        if found[index] >= size:
            storage[found[index]] = keys[index]


@kernel
def _count(ids: Ints, counts: Ints) -> None:
    for feature in ids:
        counts[feature] += 1


@kernel
def _renumber(ids: Ints, new_ids: Ints) -> None:
    for place in range(len(ids)):
        ids[place] = new_ids[ids[place]]
