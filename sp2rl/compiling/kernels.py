"""Compile a loop for the arguments that it is given, and keep the result on disk."""

import logging
import re
import sys
import threading
from collections.abc import Callable, Hashable, Iterator
from functools import cache, update_wrapper, wraps
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from sp2rl.compiling.cache import KernelCache
from sp2rl.compiling.fingerprint import fingerprint
from sp2rl.compiling.internals import UnsupportedNumbaError, unsupported_numba
from sp2rl.compiling.records import compiled_as

Function = TypeVar("Function", bound=Callable[..., Any])
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

logger = logging.getLogger("sp2rl")
_compiling = threading.RLock()
_CANNOT_COMPILE = (NumbaError, UnsupportedBytecodeError)
_C_ORDER, _F_ORDER, _WRITEABLE = 0x1, 0x2, 0x400
"""Bits of an array's flags, as in NumPy's C interface."""
_COLOURS = re.compile(r"\x1b\[\d+m")
_CAUSE = re.compile("Untyped|Unknown attribute|Unsupported|Use of unsupported|Cannot")

python_reasons: dict[type, str] = {}
"""For each user's record class that a kernel ran as Python, why it was not compiled."""


class kernel(Generic[Arguments, Result]):  # noqa: N801  (a decorator)
    """Decorate a loop that Python calls with arrays, numbers and records.

    It runs compiled, without the GIL. It must not allocate: the caller passes buffers, so numba
    need count no references, which would cost more than most steps do. A user's record may
    allocate, at that cost. If numba cannot compile a user's record, the loop runs as Python.
    """

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self.function = function
        self._versions: dict[Hashable, Callable[Arguments, Result]] = {}
        update_wrapper(self, function)

    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self.bind(*args)(*args, **kwargs)

    def bind(self, *args: Any) -> Callable[Arguments, Result]:
        """The version for arguments of exactly these types. It does not check them again."""
        key = _type_key(args)
        if key not in self._versions:
            with _compiling:
                if key not in self._versions:
                    self._versions[key] = self._specialise(args)
        return self._versions[key]

    def _specialise(self, args: tuple[Any, ...]) -> Callable[Arguments, Result]:
        records = list(dict.fromkeys(_record_classes(args)))
        foreign = list(filter(_is_foreign, records))
        if numba.config.DISABLE_JIT or any(getattr(cls, "interpreted", False) for cls in records):
            return self._as_python()
        try:
            signature = tuple(map(numba.typeof, args))
            try:
                return _compile(self.function, signature, records, allocates=False)
            except _CANNOT_COMPILE:
                if not foreign:
                    raise
                return _compile(self.function, signature, records, allocates=True)
        except (*_CANNOT_COMPILE, ValueError) as error:
            if not foreign or isinstance(error, UnsupportedNumbaError):
                raise
            _report_python_path(foreign, error)
            return self._as_python()

    def _as_python(self) -> Callable[Arguments, Result]:
        return np.errstate(over="ignore")(self.function)  # Hashes wrap around by design.


def inner_loop(function: Function) -> Function:
    """A loop that is inlined in compiled code, and is a kernel of its own where Python calls it."""
    compiled = kernel(function)

    @wraps(function)
    def call(*args: Any) -> Any:
        return compiled(*args)

    compiled_as(call)(function)
    return cast(Function, call)


def _type_key(values: tuple[Any, ...]) -> Hashable:
    """What decides numba's type for a tuple; many times quicker than `numba.typeof`."""
    key: list[Any] = [type(values)]
    for value in values:
        if isinstance(value, np.ndarray):
            flags = value.flags.num
            key += value.dtype, value.ndim, flags & _WRITEABLE, flags & _C_ORDER or flags & _F_ORDER
        else:
            key.append(_type_key(value) if isinstance(value, tuple) else type(value))
    return tuple(key)


def _record_classes(value: Any) -> Iterator[type]:
    if isinstance(value, tuple):
        if hasattr(value, "_fields"):
            yield type(value)
        for item in value:
            yield from _record_classes(item)


def _compile(
    function: Any, signature: tuple[Any, ...], records: list[type], allocates: bool
) -> Any:
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}
    settings = (str(signature), options, numba.config.BOUNDSCHECK)
    # A name of its own gives each version its own cache entry: no stale code, and no race
    # between processes that compile different tasks.
    version = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    version.__qualname__ = f"{function.__name__}_{fingerprint(function, records, settings)}"
    dispatcher = numba.njit(**options)(version)
    local = ", ".join(cls.__name__ for cls in records if not _importable(cls))
    entry = KernelCache(version, not any(map(_is_foreign, records)))
    if not local:
        dispatcher._cache = entry
    with event.install_listener("numba:compile", _Announcer(local)):
        compiled = dispatcher.compile(signature)
    if not local and not entry.paths:
        raise unsupported_numba("a dispatcher no longer asks its _cache")
    return compiled


def _is_foreign(cls: type) -> bool:
    return not cls.__module__.startswith("sp2rl.")


def _importable(cls: type) -> bool:
    """Whether another process can find the class by name, as a cache entry needs."""
    module = sys.modules.get(cls.__module__)
    return cls.__module__ != "__main__" and getattr(module, cls.__qualname__, None) is cls


class _Announcer(event.Listener):
    """`local` names the classes that keep the result off the disk."""

    def __init__(self, local: str) -> None:
        self._local = local

    def on_start(self, _: Any) -> None:
        _announce(self._local)

    def on_end(self, _: Any) -> None:
        pass


@cache
def _announce(local: str) -> None:
    if local:
        logger.warning(
            "Compiling %s. Import it from a module to reuse the result in later runs.", local
        )
    else:
        logger.warning(
            "Compiling for this machine. This takes some seconds, once: later runs reuse it."
        )


def _report_python_path(classes: list[type], error: Exception) -> None:
    lines = [line.strip() for line in _COLOURS.sub("", str(error)).splitlines()]
    causes = [line for line in lines if _CAUSE.match(line)] or [
        line for line in lines if line and not line.startswith("Failed in")
    ]
    places = [line.rstrip(":") for line in lines if line.startswith("File ")]
    reason = " ".join([*causes[:1], *(f"({place})" for place in places[:1])])
    if any(cls not in python_reasons for cls in classes):
        names = ", ".join(cls.__name__ for cls in classes)
        logger.warning("%s runs as Python, which is slower. numba says: %s", names, reason)
    python_reasons.update(dict.fromkeys(classes, reason))
