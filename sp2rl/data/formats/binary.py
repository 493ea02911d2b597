"""Arrays in binary files, read a few items at a time."""

import math
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from sp2rl.arrays import Array
from sp2rl.errors import InputError

MAX_BYTES = 4 << 30
_READ_SIZE = 1 << 21


def item_blocks(stream: IO[bytes], shape: Sequence[int], kind: np.dtype[Any]) -> Iterator[Array]:
    """Read the rest of `stream`, one array in C order, as blocks of whole items of its first axis."""
    item_size = math.prod(shape[1:]) * kind.itemsize
    declared = f"its header declares {shape[0] * item_size:,} bytes"
    if not (min(shape) > 0 and 0 < shape[0] * item_size <= MAX_BYTES):
        raise InputError(f"{declared}, not 1 to {MAX_BYTES:,}")
    at_once = max(_READ_SIZE // item_size, 1)
    for first in range(0, shape[0], at_once):
        size, data = min(at_once, shape[0] - first) * item_size, bytearray()
        while len(data) < size:  # In pieces, so that a false header takes no memory.
            if not (piece := stream.read(min(size - len(data), _READ_SIZE))):
                raise InputError(f"{declared}, but it holds fewer")
            data += piece
        block = np.frombuffer(data, kind).reshape(-1, *shape[1:])
        yield block.astype(kind.newbyteorder("="), copy=False)
    if stream.read(1):
        raise InputError(f"{declared}, but it holds more")
