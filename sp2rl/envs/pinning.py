"""Arguments that numba unpacks once, however often a kernel is called with them.

Unpacking the thirty arrays of a problem and its lanes takes longer than most steps.
"""

from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox


class Pinned(NamedTuple):
    """A kernel reads `items`: records, arrays and numbers. From its first call on, `memory` holds
    their addresses, so it must not be copied or pickled."""

    items: tuple[Any, ...]
    memory: bytearray

    @staticmethod
    def unpack(kind: Any, pinned: Any, c: Any) -> Any:
        """Generates numba's unboxing. As a member it is part of the compile cache's key."""
        builder, plain = c.builder, types.NamedTuple(kind.types, Pinned)
        if c.context.enable_nrt:  # A kernel that allocates releases its arrays after each call.
            return c.unbox(plain, pinned)

        def on_memory(name: str, returns: Any, *more: Any) -> Any:
            args = c.pyapi.tuple_getitem(pinned, 1), *more
            signature = ir.FunctionType(returns, [arg.type for arg in args])
            function = cgutils.get_or_insert_function(builder.module, signature, name)
            return builder.call(function, args)

        struct = c.context.get_value_type(plain)
        size = c.pyapi.py_ssize_t(c.context.get_abi_sizeof(struct))
        with builder.if_then(cgutils.is_null(builder, on_memory("PyByteArray_Size", size.type))):
            value = c.unbox(plain, pinned).value
            on_memory("PyByteArray_Resize", ir.IntType(32), size)
            builder.store(value, on_memory("PyByteArray_AsString", struct.as_pointer()))
        return NativeValue(builder.load(on_memory("PyByteArray_AsString", struct.as_pointer())))


def pin(*items: Any) -> Pinned:
    return Pinned(items, bytearray())


class _PinnedType(types.NamedTuple):
    pass


@typeof_impl.register(Pinned)
def _type_of(pinned: Pinned, _: Any) -> _PinnedType:
    return _PinnedType([numba.typeof(pinned.items), types.none], Pinned)


register_model(_PinnedType)(models.TupleModel)
unbox(_PinnedType)(Pinned.unpack)
