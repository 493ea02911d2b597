"""Hashes that are the same in every process and release: model files depend on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sp2rl.arrays import Array, Longs, lengths_of, offsets
from sp2rl.compiling import Record, jitable, kernel

_ODD = np.uint64(0x9E3779B97F4A7C15)
_OTHER_ODD = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)
_WHOLE_STRING = 1 << 62


@jitable
def mix(key: Any, value: Any) -> int:
    """Hash two integers into one. Chain it for more: `mix(mix(template, word), tag)`."""
    state = (np.uint64(np.int64(key)) * _ODD + np.uint64(np.int64(value)) + _ODD) * _OTHER_ODD
    return np.int64(state ^ (state >> _HALF))  # type: ignore[return-value]


@jitable
def bucket(key: int, size: int) -> int:
    """Map a result of `mix` to `range(size)`, for a size below 2**32."""
    high = (np.uint64(np.int64(key)) * _ODD) >> _HALF
    return np.int64((high * np.uint64(size)) >> _HALF)  # type: ignore[return-value]


@jitable
def uniform(key: int) -> float:
    """Map a result of `mix` to [0, 1)."""
    return bucket(key, 1 << 31) / (1 << 31)


class Strings(Record):
    """Many strings as one array of code points."""

    starts: Longs
    points: Array

    def hashes(
        self, first: int = _WHOLE_STRING, last: int = _WHOLE_STRING, squeeze: bool = False
    ) -> Longs:
        """Hash each string, or its `first` or `last` characters; `squeeze` skips repeats."""
        result = np.empty(len(self.starts) - 1, np.int64)
        _hash_strings(self, first, last, squeeze, result)
        return result


def pack_strings(strings: Sequence[str]) -> Strings:
    """Join strings into the form that compiled code can hash."""
    encoded = "".join(strings).encode("utf-32-le", "surrogatepass")
    return Strings(offsets(lengths_of(strings)), np.frombuffer(encoded, "<u4").copy())


def hash_strings(strings: Sequence[str]) -> Longs:
    """A 64-bit hash of each string."""
    return pack_strings(strings).hashes()


@kernel
def _hash_strings(strings: Strings, first: int, last: int, squeeze: bool, out: Longs) -> None:
    for index in range(len(out)):
        begin, end = strings.starts[index], strings.starts[index + 1]
        key, previous = 1, -1
        for point in strings.points[max(begin, end - last) : min(end, begin + first)]:
            if not (squeeze and point == previous):
                key = mix(key, point)
            previous = point
        out[index] = key
