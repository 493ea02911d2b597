"""The two inner operations of scoring, spelt out in LLVM's portable vector types.

LLVM's own vectoriser leaves a row of 24 weights to its scalar remainder loop.
"""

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
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(4 * LANES)) as (
            column,
            _,
        ):
            left = builder.sub(width, column)
            for lanes in range(LANES, 5 * LANES, LANES):
                fits = builder.icmp_signed(
                    ">=" if lanes == 4 * LANES else "==", left, left.type(lanes)
                )
                with builder.if_then(fits):
                    _emit_block(builder, arrays, width, column, lanes)

    return types.void(total, matrix, ids, values), generate


def _emit_block(builder: Any, arrays: list[Any], width: Any, column: Any, lanes: int) -> None:
    """Sum `lanes` columns over all the rows, in registers."""
    total, matrix, ids, values = arrays
    vector = ir.VectorType(ir.FloatType(), lanes)
    lane = ir.IntType(32)

    def vector_at(array: Any, place: Any) -> Any:
        return builder.bitcast(builder.gep(array.data, [place]), vector.as_pointer())

    running = cgutils.alloca_once_value(
        builder, builder.load(vector_at(total, column), align=4, typ=vector)
    )
    with builder.if_else(cgutils.is_not_null(builder, values.nitems)) as branches:
        for branch, scaled in zip(branches, (True, False), strict=True):
            with branch, cgutils.for_range(builder, ids.nitems) as loop:
                row = builder.sext(builder.load(builder.gep(ids.data, [loop.index])), width.type)
                place = builder.add(builder.mul(row, width), column)
                term = builder.load(vector_at(matrix, place), align=4, typ=vector)
                if scaled:
                    value = builder.load(builder.gep(values.data, [loop.index]))
                    first = builder.insert_element(vector(None), value, lane(0))
                    spread = builder.shuffle_vector(first, first, ir.VectorType(lane, lanes)(None))
                    term = builder.fmul(term, spread)
                builder.store(builder.fadd(builder.load(running), term), running)
    builder.store(builder.load(running), vector_at(total, column), align=4)


def prefetch(array: Array, place: int) -> None:
    """Hint that `array.flat[place]` is about to be read. Any `place` is safe."""


@compiled_as(prefetch)
def _prefetch(array: Array, place: int) -> None:
    _prefetch_item(array, place)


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
