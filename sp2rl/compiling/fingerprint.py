"""A digest of all the code and constants that a kernel is compiled from.

numba's cache watches only the file of the outermost function, so an edit to a task, or to a helper
that it imports, would go unseen. This digest is part of the cache entry's name instead.
"""

import hashlib
import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = {"builtins", "collections", "llvmlite", "math", "numba", "numpy", "typing"}
_CONSTANTS = (bool, int, float, complex, str, bytes, np.generic, np.dtype, type(None))


def fingerprint(*roots: object) -> str:
    digest = hashlib.sha256()
    for part in _describe(roots, {}, ()):
        digest.update(part.encode(errors="backslashreplace") + b"\0")
    return digest.hexdigest()[:20]


def _describe(value: Any, seen: dict[int, Any], names: tuple[str, ...]) -> Iterator[str]:
    """`names` are those that the referring code uses: they select a module's attributes."""
    if isinstance(value, _CONSTANTS):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, tuple | list):
        yield from _describe(type(value), seen, names)
        for item in value:
            yield from _describe(item, seen, names)
    elif isinstance(value, CodeType):
        yield value.co_code.hex()
        yield from _describe((value.co_names, value.co_consts), seen, names)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if not _from_library(value.__name__):
            for name in names:
                rest = tuple(other for other in names if other != name)
                yield from _describe(vars(value).get(name), seen, rest)
    elif id(value) in seen:
        yield getattr(value, "__qualname__", "")
    else:
        seen[id(value)] = value
        yield getattr(value, "__qualname__", "")
        yield from _describe(_parts(value), seen, _names(value))


def _parts(value: Any) -> list[Any]:
    if isinstance(value, type):
        if _from_library(value.__module__):
            return []
        members = inspect.getmembers(value, lambda v: isinstance(v, (FunctionType, *_CONSTANTS)))
        own = [member for member in members if not member[0].startswith("__")]
        return [getattr(value, "_fields", ()), own]
    if not isinstance(value, FunctionType):
        # numba's dispatchers and intrinsics wrap the function that defines them.
        return [getattr(value, "__wrapped__", None)]
    if _from_library(value.__module__):
        return []
    return [
        value.__code__,
        value.__defaults__,
        getattr(value, "compiled_body", None),
        [cell.cell_contents for cell in value.__closure__ or ()],
        [value.__globals__.get(name) for name in _names(value)],
    ]


def _names(value: Any) -> tuple[str, ...]:
    code = value.__code__ if isinstance(value, FunctionType) else value
    if not isinstance(code, CodeType):
        return ()
    return code.co_names + tuple(name for inner in code.co_consts for name in _names(inner))


def _from_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES
