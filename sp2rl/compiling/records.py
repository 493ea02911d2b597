"""Named tuples whose methods compiled code can call."""

import inspect
from collections import namedtuple
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, dataclass_transform

from numba import types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import overload, register_model

from sp2rl.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])

# A call that is not inlined copies every field of every record that it passes.
_INLINED = {"forceinline": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
_FILLER = "filler_"
"""The field of a record that declares none: numba drops the `self` of an empty tuple."""


def jitable(function: Function) -> Function:
    """Let compiled code call a function, which stays an ordinary one for Python."""
    overload(function, jit_options=_INLINED, strict=False)(lambda *args, **kwargs: function)
    return function


def compiled_as(original: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give compiled code its own body for a NumPy one-liner that numba handles badly."""

    def register(body: Function) -> Function:
        overload(original, jit_options=_INLINED, strict=False)(lambda *args, **kwargs: body)
        original.compiled_body = body  # type: ignore[attr-defined]
        return body

    return register


class _BoundMethod(types.BoundFunction):
    def get_impl_key(self, signature: Any) -> Any:
        return self.template.function.get_impl_key(signature)


register_model(_BoundMethod)(lambda models, method: models[method.this])


@infer_getattr
class _RecordMethods(AttributeTemplate):
    """Types `record.method(...)` as a call of the class's function with the record first.

    numba's `overload_method` would claim the name on every named tuple, hiding their fields.
    """

    key = types.BaseNamedTuple

    def generic_resolve(self, record: Any, name: str) -> Any:
        method = getattr(record.instance_class, name, None)
        if not (issubclass(record.instance_class, Record) and inspect.isfunction(method)):
            return None

        class Call(AbstractTemplate):
            key = method
            function = self.context.resolve_value_type(method)

            def generic(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
                return self.function.get_call_type(
                    self.context, (record, *args), keywords
                ).as_method()

        return _BoundMethod(Call, record)


class _RecordType(type):
    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any]) -> "_RecordType":
        draft = super().__new__(
            cls, name, (), {k: v for k, v in body.items() if k != "__classcell__"}
        )
        own = [
            k for k, kind in inspect.get_annotations(draft).items() if "ClassVar" not in str(kind)
        ]
        inherited = [
            field for base in bases for field in getattr(base, "_fields", ()) if field != _FILLER
        ]
        if own:
            bases = (namedtuple(name, [*inherited, *own]), *bases)
        elif not bases:
            bases = (namedtuple(name, [_FILLER], defaults=[0]),)
        for key, value in body.items():
            if inspect.isfunction(value) and not key.startswith("__"):
                jitable(value)
        return super().__new__(cls, name, bases, {"__slots__": (), **body})


@dataclass_transform(frozen_default=True)
class _Fields:
    __slots__ = ()


if TYPE_CHECKING:

    class Record(_Fields):
        _fields: ClassVar[tuple[str, ...]]

        def _replace(self, **changes: Any) -> Self: ...

else:

    class Record(metaclass=_RecordType):
        """An immutable bundle of arrays, numbers and other records, with methods.

        Annotated class attributes are its fields, without defaults. Subclasses inherit fields and
        methods. Compiled code calls methods with all their arguments, by position.
        """


@jitable
def copy_into(target: Array, source: Array) -> None:
    """`target[:len(source)] = source` without the temporary array that numba would allocate."""
    for place in range(len(source)):
        target[place] = source[place]
