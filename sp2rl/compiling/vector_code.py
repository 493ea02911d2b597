"""The LLVM code that the operations of `lanes` are built from: loads, loops, folds and exp."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from sp2rl.compiling.simd import LANE, LANES


class VectorCode:
    """Emits code on vectors of `lanes` numbers, of the type of an intrinsic's first argument."""

    def __init__(self, context: Any, builder: Any, signature: Any, lanes: int = LANES) -> None:
        self.context, self.builder, self.kinds = context, builder, signature.args
        self.type = ir.VectorType(context.get_value_type(self.kinds[0].dtype), lanes)

    def unpack(self, args: Any) -> list[Any]:
        return [
            self.context.make_array(kind)(self.context, self.builder, value)
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(self.kinds, args, strict=True)
        ]

    def constant(self, value: float) -> Any:
        return self.type([value] * self.type.count)

    def spread(self, value: Any) -> Any:
        count = self.type.count
        first = self.builder.insert_element(ir.VectorType(value.type, count)(None), value, LANE(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(LANE, count)(None))

    def item(self, array: Any, *offsets: Any) -> Any:
        return self.builder.load(self.address(array, *offsets))

    def load(self, array: Any, *offsets: Any) -> Any:
        return self.builder.load(self._pointer(array, offsets), align=4, typ=self.type)

    def store(self, value: Any, array: Any, *offsets: Any) -> None:
        self.builder.store(value, self._pointer(array, offsets), align=4)

    def address(self, array: Any, *offsets: Any) -> Any:
        pointer = array.data
        for offset in offsets:
            pointer = self.builder.gep(pointer, [offset])
        return pointer

    def _pointer(self, array: Any, offsets: Any) -> Any:
        return self.builder.bitcast(self.address(array, *offsets), self.type.as_pointer())

    def each(self, size: Any) -> Any:
        """A loop over the first place of each vector."""
        return cgutils.for_range_slice(self.builder, size.type(0), size, size.type(self.type.count))

    def fold(self, size: Any, initial: float, merge: Any, term: Callable[[Any], Any]) -> Any:
        """Merge the vectors `term(place)`, and then their lanes, into one number."""
        builder = self.builder
        total = cgutils.alloca_once_value(builder, self.constant(initial))
        with self.each(size) as (place, _):
            builder.store(merge(builder, builder.load(total), term(place)), total)
        return self.merge_lanes(builder.load(total), merge)

    def merge_lanes(self, lanes: Any, merge: Any) -> Any:
        builder, half = self.builder, LANES
        while half := half // 2:
            turned = ir.VectorType(LANE, LANES)([(i + half) % LANES for i in range(LANES)])
            lanes = merge(builder, lanes, builder.shuffle_vector(lanes, lanes, turned))
        return builder.extract_element(lanes, LANE(0))

    def exp(self, x: Any) -> Any:
        """For exponents from -87 to 0 in float32, where the error is within rounding."""
        builder, constant = self.builder, self.constant
        if isinstance(self.type.element, ir.DoubleType):
            kind = ir.FunctionType(self.type, [self.type])
            name = f"llvm.exp.v{self.type.count}f64"
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [x])
        # exp(x) = 2ⁿ exp(x − n log 2). Adding 1.5 × 2²³ rounds n, and leaves it in the low bits.
        rounder = constant(1.5 * 2**23)
        shifted = multiply_add(builder, rounder, x, constant(1 / math.log(2)))
        n = builder.fsub(shifted, rounder)
        coarse = round(math.log(2) * 512) / 512  # So few bits that its product with n is exact.
        for piece in (coarse, math.log(2) - coarse):
            x = multiply_add(builder, x, n, constant(-piece))
        series = constant(1 / math.factorial(7))
        for power in range(6, -1, -1):
            series = multiply_add(builder, constant(1 / math.factorial(power)), series, x)
        whole = ir.VectorType(LANE, self.type.count)
        exponent = builder.shl(builder.bitcast(shifted, whole), self.spread(LANE(23)))
        bits = builder.add(exponent, builder.bitcast(constant(1), whole))
        return builder.fmul(series, builder.bitcast(bits, self.type))


def multiply_add(builder: Any, old: Any, new: Any, factor: Any) -> Any:
    return builder.fadd(old, builder.fmul(new, factor))
