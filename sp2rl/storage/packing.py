"""Weights without their zeros: a bit per weight, and the values that are not 0."""

import numpy as np

from sp2rl.arrays import Array, Floats
from sp2rl.compiling import kernel
from sp2rl.compiling.simd import LANES, aligned_zeros


def pack(matrix: Floats) -> tuple[Array, Floats]:
    """A bit for each weight that says whether it is nonzero, and the nonzero weights in order.

    The bits have a row of bytes for each row of `matrix`, whose width is a multiple of 8.
    """
    present = matrix != 0
    values = np.empty(np.count_nonzero(present) + 1, np.float32)
    _gather(matrix.ravel(), values)
    bits = np.packbits(present.ravel(), bitorder="little")
    return bits.reshape(len(matrix), matrix.shape[1] // LANES), values[:-1]


def unpack(bits: Array, values: Floats) -> Floats:
    """The inverse of `pack`."""
    if bits.dtype != np.uint8 or bits.ndim != 2 or values.shape != (np.bitwise_count(bits).sum(),):
        raise ValueError("the weights and their places disagree")
    matrix = aligned_zeros(len(bits), bits.shape[1] * LANES)
    _scatter(bits.ravel(), np.append(values.astype(np.float32), np.float32(0)), matrix.ravel())
    return matrix


@kernel
def _gather(flat: Floats, values: Floats) -> None:
    size = 0
    for value in flat:
        values[size] = value
        size += value != 0


@kernel
def _scatter(bits: Array, values: Floats, flat: Floats) -> None:
    size = 0
    for byte in range(len(bits)):
        if bits[byte]:
            for bit in range(8):
                present = (bits[byte] >> bit) & 1
                flat[8 * byte + bit] = values[size] * present
                size += present
