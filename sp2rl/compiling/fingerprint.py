"""A digest of all the code and constants that a kernel is compiled from.

numba's cache watches only the file of the outermost function, so an edit to a task, or to a helper
that it imports, would go unseen. This digest is part of the cache entry's name instead.
"""

import hashlib
import inspect
from collections.abc import Iterator
from enum import Enum, EnumType
from functools import partial
from types import CodeType, EllipsisType, FunctionType, ModuleType, NoneType
from typing import Any

import numba
import numpy as np
from numba.core.typing.templates import _OverloadFunctionTemplate, builtin_registry

from sp2rl.compiling.internals import numba_internals

_LIBRARIES = {"builtins", "collections", "enum", "llvmlite", "math", "numba", "numpy", "typing"}
_LITERALS = (bool, int, float, complex, str, bytes, range, slice, EllipsisType, NoneType)
_TOLD_BY_REPR = (*_LITERALS, np.dtype, np.ufunc, numba.types.Type)
_CLASS_CONSTANTS = (*_TOLD_BY_REPR, np.generic, np.ndarray, Enum, tuple)

Seen = dict[int, tuple[int, Any]]
"""By id, each object's number and the object, which must live on so that its id is not used again."""


def fingerprint(*roots: object) -> str:
    digest = hashlib.sha256()
    for part in _describe(roots, {}, ()):
        digest.update(part.encode(errors="backslashreplace") + b"\0")
    return digest.hexdigest()[:20]


def _describe(value: Any, seen: Seen, names: tuple[str, ...]) -> Iterator[str]:
    """`names` are those that the referring code uses: they select a module's attributes."""
    if isinstance(value, Enum):
        yield from _describe([type(value), value.name], seen, names)
    elif isinstance(value, np.ndarray | np.generic):
        yield f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, numba.types.ClassType):  # A jitclass's, whose name holds an address.
        yield repr(value.struct)
    elif isinstance(value, _TOLD_BY_REPR):
        yield repr(value)
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, tuple | list):
        yield str(len(value))
        yield from _describe(type(value), seen, names)
        for item in value:
            yield from _describe(item, seen, names)
    elif isinstance(value, CodeType):
        yield value.co_code.hex() + value.co_exceptiontable.hex()
        # The names of the arguments matter to a call with keywords.
        arguments = value.co_varnames[: value.co_argcount + value.co_kwonlyargcount]
        yield from _describe((arguments, value.co_names, value.co_consts), seen, names)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if not _from_library(value.__name__):
            for name in names:
                rest = tuple(other for other in names if other != name)
                yield from _describe(vars(value).get(name), seen, rest)
    elif id(value) in seen:
        yield f"object {seen[id(value)][0]}"
    else:
        seen[id(value)] = len(seen), value
        yield f"{getattr(value, '__module__', '')} {getattr(value, '__qualname__', '')}"
        yield from _describe(_parts(value), seen, _names(value))


def _parts(value: Any) -> list[Any]:
    if isinstance(value, type):
        return _class_parts(value)
    if isinstance(value, FunctionType):
        return [] if _from_library(value.__module__) else _function_parts(value)
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    # numba's dispatchers and intrinsics wrap the function that defines them.
    return [getattr(value, name, None) for name in ("__wrapped__", "targetoptions", "locals")]


def _class_parts(cls: type) -> list[Any]:
    if isinstance(cls, EnumType):
        members: dict[str, Enum] = dict(cls.__members__)
        return [cls.__bases__, *((name, member.value) for name, member in members.items())]
    if all(_from_library(base.__module__) for base in cls.__mro__):
        return []
    return [
        (name, member)
        for name, member in inspect.getmembers(cls)
        if isinstance(member, FunctionType)
        or (isinstance(member, _CLASS_CONSTANTS) and not name.startswith("__"))
    ]


def _function_parts(function: FunctionType) -> list[Any]:
    return [
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        getattr(function, "compiled_body", None),
        _overloads(function),
        [cell.cell_contents for cell in function.__closure__ or ()],
        [function.__globals__.get(name) for name in _names(function)],
    ]


def _overloads(function: FunctionType) -> list[Any]:
    """The bodies and options that a user has given a function with `numba.extending.overload`."""
    if (function.__module__ or "").startswith("sp2rl."):
        return []
    kinds = [kind for original, kind in builtin_registry.globals if original is function]
    with numba_internals():
        templates = [template for kind in kinds for template in kind.templates]
        overloads = [one for one in templates if issubclass(one, _OverloadFunctionTemplate)]
        return [(one._overload_func, one._jit_options) for one in overloads]


def _names(value: Any) -> tuple[str, ...]:
    code = value.__code__ if isinstance(value, FunctionType) else value
    if not isinstance(code, CodeType):
        return ()
    return code.co_names + tuple(name for inner in code.co_consts for name in _names(inner))


def _from_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES
