"""The two inner operations of scoring, spelt out in LLVM's portable vector types.

LLVM's own vectoriser leaves a row of 24 weights to its scalar remainder loop.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sp2rl.arrays import Array, Floats, Ints
from sp2rl.compiling.records import compiled_as

LANES = 8
"""Rows given to `add_rows` have a multiple of this many columns."""

_CACHE_LINE = 64
_MOST_PREFETCHED = 256
"""Longer lists of rows are mostly consecutive, and the processor foresees them by itself."""
_BLOCK = 4
"""Vectors that are summed side by side."""
VECTOR, LANE = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)


def aligned_zeros(n_rows: int, n_columns: int) -> Floats:
    """A matrix for `add_rows`: columns padded to `LANES`, and starting on a cache line."""
    width = -(-n_columns // LANES) * LANES
    memory = np.zeros(n_rows * width + _CACHE_LINE // 4, np.float32)
    first = -memory.ctypes.data % _CACHE_LINE // 4
    return memory[first : first + n_rows * width].reshape(n_rows, width)


def add_rows(total: Floats, matrix: Floats, ids: Ints, values: Floats) -> None:
    """Add the rows `ids` of `matrix`, times `values`, to `total`. Empty `values` mean ones."""
    total += values @ matrix[ids] if len(values) else matrix[ids].sum(axis=0)


@compiled_as(add_rows)
def _add_rows(total: Floats, matrix: Floats, ids: Ints, values: Floats) -> None:
    _add_row_vectors(total, matrix, ids, values)


@intrinsic
def _add_row_vectors(_: Any, total: Any, matrix: Any, ids: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        arrays = [
            context.make_array(t)(context, builder, a)
            for t, a in zip(signature.args, args, strict=True)
        ]
        width = builder.extract_value(arrays[1].shape, 1)
        block = width.type(_BLOCK * LANES)
        with cgutils.for_range_slice(builder, width.type(0), width, block) as (column, _):
            left = builder.sub(width, column)
            for count in range(1, _BLOCK + 1):
                comparison = ">=" if count == _BLOCK else "=="
                fits = builder.icmp_signed(comparison, left, left.type(count * LANES))
                with builder.if_then(fits):
                    _emit_block(builder, arrays, width, column, count)

    return types.void(total, matrix, ids, values), generate


def _emit_block(builder: Any, arrays: list[Any], width: Any, column: Any, count: int) -> None:
    """Sum `count` vectors of columns over all the rows, in registers.

    LLVM would take one vector of 24 lanes apart and rebuild it at every row.
    """
    total, matrix, ids, values = arrays

    def vectors_at(array: Any, place: Any) -> list[Any]:
        first = builder.bitcast(builder.gep(array.data, [place]), VECTOR.as_pointer())
        return [builder.gep(first, [LANE(part)], source_etype=VECTOR) for part in range(count)]

    load = partial(load_vector, builder)
    sums = [cgutils.alloca_once_value(builder, load(part)) for part in vectors_at(total, column)]
    with builder.if_else(cgutils.is_not_null(builder, values.nitems)) as branches:
        for branch, scaled in zip(branches, (True, False), strict=True):
            with branch, _plain_loop(builder, ids.nitems) as index:
                row = builder.sext(builder.load(builder.gep(ids.data, [index])), width.type)
                terms = map(load, vectors_at(matrix, builder.add(builder.mul(row, width), column)))
                scale = (
                    spread(builder, builder.load(builder.gep(values.data, [index])))
                    if scaled
                    else None
                )
                for running, term in zip(sums, terms, strict=True):
                    term = builder.fmul(term, scale) if scaled else term
                    builder.store(builder.fadd(builder.load(running), term), running)
    for running, part in zip(sums, vectors_at(total, column), strict=True):
        builder.store(builder.load(running), part, align=4)


def load_vector(builder: Any, pointer: Any) -> Any:
    return builder.load(pointer, align=4, typ=VECTOR)


def spread(builder: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""
    first = builder.insert_element(VECTOR(None), value, LANE(0))
    return builder.shuffle_vector(first, first, ir.VectorType(LANE, LANES)(None))


@contextmanager
def _plain_loop(builder: Any, count: Any) -> Iterator[Any]:
    """A loop that LLVM does not unroll, which on short rows would only add mispredicted branches."""
    with cgutils.for_range(builder, count) as loop:
        yield loop.index
        last_block = builder.block
    hint = builder.module.add_metadata(
        [ir.MetaDataString(builder.module, "llvm.loop.unroll.disable")]
    )
    # LLVM wants a loop's metadata to name itself first, and llvmlite merges equal nodes.
    node = builder.module.add_metadata([ir.MetaDataString(builder.module, last_block.name), hint])
    node.operands = (node, hint)
    last_block.terminator.set_metadata("llvm.loop", node)


def prefetch(array: Array, place: int) -> None:
    """Hint that `array.flat[place]` is about to be read. Any `place` is safe."""


@compiled_as(prefetch)
def _prefetch(array: Array, place: int) -> None:
    _prefetch_item(array, place)


def prefetch_rows(matrix: Floats, ids: Ints) -> None:
    """Hint that the rows `ids` of `matrix` are about to be read."""


@compiled_as(prefetch_rows)
def _prefetch_rows(matrix: Floats, ids: Ints) -> None:
    width = matrix.shape[1]
    for row in ids[:_MOST_PREFETCHED]:
        prefetch(matrix, row * width)
        prefetch(matrix, row * width + width - 1)


@intrinsic
def _prefetch_item(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, flag(0), flag(3), flag(1)])  # Read, keep close, data.

    return types.void(array, types.intp), generate
