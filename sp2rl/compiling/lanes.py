"""Operations on stretches of float32 or float64 arrays, in vector registers.

Places are flat, and `size` is a multiple of `LANES`. LLVM's own vectoriser would leave stretches
as short as these to its scalar remainder loop.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sp2rl.arrays import Array, Longs
from sp2rl.compiling.records import compiled_as
from sp2rl.compiling.simd import LANE, LANES, _plain_loop
from sp2rl.compiling.vector_code import VectorCode, multiply_add

_BLOCKS = (4 * LANES, 2 * LANES, LANES)
"""Columns that are kept in registers while rows are combined, two such blocks at a time."""
_ROWS = 4
"""Dot products that are summed side by side."""


def add_scaled(target: Array, at: int, source: Array, start: int, factor: Any, size: int) -> None:
    """Add `source` from `start` on, times `factor`, to `target` from `at` on."""
    _part(target, at, size)[:] += _part(source, start, size) * target.dtype.type(factor)


def assign(target: Array, at: int, source: Array, start: int, factor: Any, size: int) -> None:
    """Write `source` from `start` on, times `factor`, to `target` from `at` on."""
    _part(target, at, size)[:] = _part(source, start, size) * target.dtype.type(factor)


def multiply(target: Array, at: int, source: Array, start: int, factor: Any, size: int) -> None:
    """Multiply `target` from `at` on by `source` from `start` on, times `factor`."""
    _part(target, at, size)[:] *= _part(source, start, size) * target.dtype.type(factor)


def keep_above(target: Array, at: int, source: Array, start: int, limit: Any, size: int) -> None:
    """Clear `target` from `at` on, except where `source` from `start` on is above `limit`."""
    _part(target, at, size)[~(_part(source, start, size) > limit)] = 0


def exponentiate(target: Array, peak: Any, scale: Any, floor: Any, source: Array) -> None:
    """Write exp(`scale` × (`source` − `peak`)), with exponents held between `floor` and 0.

    An exponent of -inf gives 0.
    """
    real = target.dtype.type
    gaps = (source - real(peak)) * real(scale)
    target[:] = np.where(gaps == -np.inf, 0, np.exp(gaps.clip(real(floor), 0)))


def dot(one: Array, at: int, other: Array, start: int, size: int) -> Any:
    return _part(one, at, size) @ _part(other, start, size)


def largest(values: Array, count: int) -> Any:
    """The largest of the first `count` values, which need not fill whole vectors."""
    return np.fmax.reduce(values.ravel()[:count], initial=-np.inf)


def sum_where_low(values: Array, keys: Array, limit: Any) -> Any:
    """The sum of the `values` whose `keys` are at most `limit`."""
    return values[keys <= values.dtype.type(limit)].sum()


def sum_of_rows(
    target: Array, matrix: Array, first: int, rows: Longs, weights: Array, start: int, places: Longs
) -> None:
    """Write the sum of the rows `first + rows`, each times its weight, at `start + places`.

    The matrix is read as rows of the target's length.
    """
    target[:] = weights.ravel()[start + places] @ matrix.reshape(-1, len(target))[first + rows]


def max_of_rows(
    target: Array, matrix: Array, first: int, rows: Longs, shifts: Array, start: int, places: Longs
) -> None:
    """As `sum_of_rows`, with a maximum for the sum and a sum for each product."""
    shifted = matrix.reshape(-1, len(target))[first + rows] + shifts.ravel()[start + places, None]
    target[:] = np.fmax.reduce(shifted, initial=-np.inf)


def dots_of_rows(target: Array, matrix: Array, rows: Longs, vector: Array, places: Longs) -> None:
    """Write the products of the `rows` of `matrix` with `vector` to `target[places]`."""
    target[places] = matrix[rows] @ vector


def _part(array: Array, at: int, size: int) -> Array:
    return array.ravel()[at : at + size]


def _at_most(builder: Any, index: Any, last: Any) -> Any:
    return builder.select(builder.icmp_signed("<", index, last), index, last)


def _add(builder: Any, one: Any, other: Any) -> Any:
    return builder.fadd(one, other)


def _max(builder: Any, old: Any, new: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", new, old), new, old)


def _scaled(builder: Any, _: Any, new: Any, factor: Any) -> Any:
    return builder.fmul(new, factor)


def _product(builder: Any, old: Any, new: Any, factor: Any) -> Any:
    return builder.fmul(old, builder.fmul(new, factor))


def _kept(builder: Any, old: Any, new: Any, limit: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", new, limit), old, old.type(None))


def _larger(builder: Any, old: Any, new: Any, shift: Any) -> Any:
    return _max(builder, old, builder.fadd(new, shift))


def _in_place(combine: Callable[..., Any]) -> Any:
    """A compiled body that stores `combine(builder, target, source, number)` in the target."""

    @intrinsic
    def operation(_: Any, target: Any, at: Any, source: Any, start: Any, x: Any, size: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            vectors = VectorCode(context, builder, signature)
            target, at, source, start, x, size = vectors.unpack(args)
            number = vectors.spread(x)
            with vectors.each(size) as (place, _):
                old, new = vectors.load(target, at, place), vectors.load(source, start, place)
                vectors.store(combine(builder, old, new, number), target, at, place)

        place = types.intp
        return types.void(target, place, source, place, target.dtype, place), generate

    def body(target: Array, at: int, source: Array, start: int, x: Any, size: int) -> None:
        operation(target, at, source, start, x, size)

    return body


def _over_rows(combine: Callable[..., Any], initial: float) -> Any:
    """A compiled body that folds rows into the target by `combine(builder, total, row, number)`."""

    def emit_blocks(vectors: VectorCode, args: Any) -> None:
        target, matrix, first_row, rows, numbers, start, places = vectors.unpack(args)
        builder, width = vectors.builder, target.nitems
        block = width.type(vectors.type.count)
        last = builder.sub(width, block)
        step = builder.add(block, block)
        with cgutils.for_range_slice(builder, width.type(0), width, step) as (column, _):
            # A block that would pass the end is moved back, and writes some columns again.
            columns = [
                _at_most(builder, first, last) for first in (column, builder.add(column, block))
            ]
            totals = [
                cgutils.alloca_once_value(builder, vectors.constant(initial)) for _ in columns
            ]
            with _plain_loop(builder, rows.nitems) as index:
                row = builder.mul(vectors.item(rows, index), width)
                number = vectors.spread(vectors.item(numbers, start, vectors.item(places, index)))
                for total, first in zip(totals, columns, strict=True):
                    new = vectors.load(matrix, builder.mul(first_row, width), first, row)
                    builder.store(combine(builder, builder.load(total), new, number), total)
            for total, first in zip(totals, columns, strict=True):
                vectors.store(builder.load(total), target, first)

    @intrinsic
    def operation(
        _: Any, target: Any, matrix: Any, first: Any, rows: Any, xs: Any, start: Any, places: Any
    ) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            width = VectorCode(context, builder, signature).unpack(args)[0].nitems
            done = builder.append_basic_block()
            for lanes in _BLOCKS:
                least = LANES if lanes == LANES else lanes + LANES
                with builder.if_then(builder.icmp_signed(">=", width, width.type(least))):
                    emit_blocks(VectorCode(context, builder, signature, lanes), args)
                    builder.branch(done)
            builder.branch(done)
            builder.position_at_end(done)

        return types.void(target, matrix, types.intp, rows, xs, types.intp, places), generate

    def body(
        target: Array, matrix: Array, first: int, rows: Longs, xs: Array, start: int, places: Longs
    ) -> None:
        operation(target, matrix, first, rows, xs, start, places)

    return body


compiled_as(add_scaled)(_in_place(multiply_add))
compiled_as(assign)(_in_place(_scaled))
compiled_as(keep_above)(_in_place(_kept))
compiled_as(multiply)(_in_place(_product))
compiled_as(sum_of_rows)(_over_rows(multiply_add, 0.0))
compiled_as(max_of_rows)(_over_rows(_larger, -math.inf))


@compiled_as(exponentiate)
def _exponentiate(target: Array, peak: Any, scale: Any, floor: Any, source: Array) -> None:
    _exponentiate_vectors(target, peak, scale, floor, source)


@intrinsic
def _exponentiate_vectors(
    _: Any, target: Any, peak: Any, scale: Any, floor: Any, source: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vectors = VectorCode(context, builder, signature)
        target, *numbers, source = vectors.unpack(args)
        peak, scale, floor = map(vectors.spread, numbers)
        zero = vectors.constant(0)
        with vectors.each(target.nitems) as (place, _):
            gap = builder.fmul(builder.fsub(vectors.load(source, place), peak), scale)
            held = builder.select(builder.fcmp_ordered(">", gap, zero), zero, gap)
            factor = vectors.exp(_max(builder, held, floor))
            barred = builder.fcmp_ordered("==", gap, vectors.constant(-math.inf))
            vectors.store(builder.select(barred, zero, factor), target, place)

    real = target.dtype
    return types.void(target, real, real, real, source), generate


@compiled_as(dot)
def _dot(one: Array, at: int, other: Array, start: int, size: int) -> Any:
    return _dot_vectors(one, at, other, start, size)


@intrinsic
def _dot_vectors(_: Any, one: Any, at: Any, other: Any, start: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = VectorCode(context, builder, signature)
        one, at, other, start, size = vectors.unpack(args)

        def term(place: Any) -> Any:
            return builder.fmul(vectors.load(one, at, place), vectors.load(other, start, place))

        return vectors.fold(size, 0, _add, term)

    return one.dtype(one, types.intp, other, types.intp, types.intp), generate


@compiled_as(dots_of_rows)
def _dots_of_rows(target: Array, matrix: Array, rows: Longs, vector: Array, places: Longs) -> None:
    _dot_row_vectors(target, matrix, rows, vector, places)


@intrinsic
def _dot_row_vectors(_: Any, target: Any, matrix: Any, rows: Any, vector: Any, places: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vectors = VectorCode(context, builder, signature)
        target, matrix, rows, vector, places = vectors.unpack(args)
        count, width = rows.nitems, vector.nitems
        last = builder.sub(count, count.type(1))
        with cgutils.for_range_slice(builder, count.type(0), count, count.type(_ROWS)) as (
            first,
            _,
        ):
            # Past the end, the last row is done again.
            indexes = [
                _at_most(builder, builder.add(first, first.type(i)), last) for i in range(_ROWS)
            ]
            starts = [builder.mul(vectors.item(rows, index), width) for index in indexes]
            totals = [cgutils.alloca_once_value(builder, vectors.constant(0)) for _ in indexes]
            with vectors.each(width) as (place, _):
                factor = vectors.load(vector, place)
                for total, start in zip(totals, starts, strict=True):
                    row = vectors.load(matrix, start, place)
                    builder.store(multiply_add(builder, builder.load(total), row, factor), total)
            for total, index in zip(totals, indexes, strict=True):
                product = vectors.merge_lanes(builder.load(total), _add)
                builder.store(product, vectors.address(target, vectors.item(places, index)))

    return types.void(target, matrix, rows, vector, places), generate


@compiled_as(largest)
def _largest(values: Array, count: int) -> Any:
    return _largest_of_vectors(values, count)


@intrinsic
def _largest_of_vectors(_: Any, values: Any, count: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = VectorCode(context, builder, signature)
        values, count = vectors.unpack(args)

        def term(place: Any) -> Any:
            left = vectors.spread(builder.trunc(builder.sub(count, place), LANE))
            counts = builder.icmp_signed("<", left.type(list(range(LANES))), left)
            return builder.select(counts, vectors.load(values, place), vectors.constant(-math.inf))

        return vectors.fold(count, -math.inf, _max, term)

    return values.dtype(values, types.intp), generate


@compiled_as(sum_where_low)
def _sum_where_low(values: Array, keys: Array, limit: Any) -> Any:
    return _sum_low_vectors(values, keys, limit)


@intrinsic
def _sum_low_vectors(_: Any, values: Any, keys: Any, limit: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = VectorCode(context, builder, signature)
        values, keys, limit = vectors.unpack(args)

        def term(place: Any) -> Any:
            low = builder.fcmp_ordered("<=", vectors.load(keys, place), vectors.spread(limit))
            return builder.select(low, vectors.load(values, place), vectors.constant(0))

        return vectors.fold(values.nitems, 0, _add, term)

    return values.dtype(values, keys, values.dtype), generate
