"""A digest of all the code and constants that a kernel is compiled from.

numba's cache watches only the file of the outermost function, so an edit to a task, or to a helper
that it imports, would go unseen. This digest is part of the cache entry's name instead.
"""

import hashlib
import inspect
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


def fingerprint(*roots: object) -> str:
    description = _Description()
    description.add(roots, ())
    text = "\0".join(description.words) + "\0"
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:20]


class _Description:
    """Some objects, and all that they refer to, as a list of `words`."""

    def __init__(self) -> None:
        self.words: list[str] = []
        # By id, each object's number and the object, which must live on so that its id stays its own.
        self._seen: dict[int, tuple[int, Any]] = {}

    def add(self, value: Any, names: tuple[str, ...]) -> None:
        """`names` are those that the referring code uses: they select a module's attributes."""
        say = self.words.append
        if type(value) in _LITERALS:  # The commonest case, by far.
            say(repr(value))
        elif isinstance(value, Enum):
            self.add([type(value), value.name], names)
        elif isinstance(value, np.ndarray | np.generic):
            say(f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}")
        elif isinstance(value, tuple | list):
            say(str(len(value)))
            self.add(type(value), names)
            for item in value:
                self.add(item, names)
        elif id(value) in self._seen:
            say(f"object {self._seen[id(value)][0]}")
        elif isinstance(value, numba.types.ClassType):  # A jitclass's, whose name holds an address.
            say(repr(value.struct))
        elif isinstance(value, _TOLD_BY_REPR):
            say(repr(value))
        elif isinstance(value, set | frozenset):
            say(repr(sorted(map(repr, value))))
        elif isinstance(value, CodeType):
            say(value.co_code.hex() + value.co_exceptiontable.hex())
            # The names of the arguments matter to a call with keywords.
            arguments = value.co_varnames[: value.co_argcount + value.co_kwonlyargcount]
            self.add((arguments, value.co_names, value.co_consts), names)
        elif isinstance(value, ModuleType):
            say(value.__name__)
            if not _from_library(value.__name__):
                for name in names:
                    self.add(
                        vars(value).get(name), tuple(other for other in names if other != name)
                    )
        else:
            self._seen[id(value)] = len(self._seen), value
            say(f"{getattr(value, '__module__', '')} {getattr(value, '__qualname__', '')}")
            self.add(_parts(value), _names(value))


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
