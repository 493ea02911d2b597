"""Operations on a stretch of two float32 arrays, in vector registers.

Places are flat, and `size` is a multiple of `LANES`. LLVM's own vectoriser would leave stretches
as short as these to its scalar remainder loop.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sp2rl.arrays import Floats
from sp2rl.compiling.records import compiled_as
from sp2rl.compiling.simd import LANE, LANES, VECTOR, load_vector, spread


def add_scaled(target: Floats, at: int, source: Floats, start: int, factor: Any, size: int) -> None:
    """Add `source` from `start` on, times `factor`, to `target` from `at` on."""
    target.ravel()[at : at + size] += source.ravel()[start : start + size] * np.float32(factor)


def raise_to(target: Floats, at: int, source: Floats, start: int, shift: Any, size: int) -> None:
    """Raise `target` from `at` on to `source` from `start` on, plus `shift`, where that is more."""
    part = target.ravel()[at : at + size]
    np.maximum(part, source.ravel()[start : start + size] + np.float32(shift), out=part)


def dot(one: Floats, at: int, other: Floats, start: int, size: int) -> Any:
    return one.ravel()[at : at + size] @ other.ravel()[start : start + size]


def _each_vector(context: Any, builder: Any, signature: Any, args: Any, body: Any) -> None:
    """Call `body` with a pointer into each of the two arrays, for every vector of the stretch."""
    firsts = [
        builder.gep(
            context.make_array(signature.args[i])(context, builder, args[i]).data, [args[i + 1]]
        )
        for i in (0, 2)
    ]
    size = args[-1]
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(LANES)) as (place, _):
        body(*(builder.bitcast(builder.gep(at, [place]), VECTOR.as_pointer()) for at in firsts))


def _in_place(combine: Callable[..., Any]) -> Any:
    """A compiled body that stores `combine(builder, target, source, number)` in the target."""

    @intrinsic
    def operation(_: Any, target: Any, at: Any, source: Any, start: Any, x: Any, size: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            number = spread(builder, args[4])

            def body(old: Any, new: Any) -> None:
                result = combine(
                    builder, load_vector(builder, old), load_vector(builder, new), number
                )
                builder.store(result, old, align=4)

            _each_vector(context, builder, signature, args, body)

        place = types.intp
        return types.void(target, place, source, place, types.float32, place), generate

    def body(target: Floats, at: int, source: Floats, start: int, x: Any, size: int) -> None:
        operation(target, at, source, start, np.float32(x), size)

    return body


def _sum(builder: Any, old: Any, new: Any, factor: Any) -> Any:
    return builder.fadd(old, builder.fmul(new, factor))


def _larger(builder: Any, old: Any, new: Any, shift: Any) -> Any:
    shifted = builder.fadd(new, shift)
    return builder.select(builder.fcmp_ordered(">", shifted, old), shifted, old)


compiled_as(add_scaled)(_in_place(_sum))
compiled_as(raise_to)(_in_place(_larger))


@compiled_as(dot)
def _dot(one: Floats, at: int, other: Floats, start: int, size: int) -> Any:
    return _dot_vectors(one, at, other, start, size)


@intrinsic
def _dot_vectors(_: Any, one: Any, at: Any, other: Any, start: Any, size: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = cgutils.alloca_once_value(builder, VECTOR(None))

        def body(left: Any, right: Any) -> None:
            terms = builder.load(total), load_vector(builder, left), load_vector(builder, right)
            builder.store(_sum(builder, *terms), total)

        _each_vector(context, builder, signature, args, body)
        lanes, half = builder.load(total), LANES
        while half := half // 2:
            turned = ir.VectorType(LANE, LANES)([(i + half) % LANES for i in range(LANES)])
            lanes = builder.fadd(lanes, builder.shuffle_vector(lanes, lanes, turned))
        return builder.extract_element(lanes, LANE(0))

    return types.float32(one, types.intp, other, types.intp, types.intp), generate
