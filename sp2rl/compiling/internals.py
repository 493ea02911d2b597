"""The undocumented parts of numba that sp2rl uses. Importing this checks that they are there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name

import numba

from sp2rl.errors import InputError

_USED = {
    "numba.core.base": ["BaseContext.enable_nrt", "BaseContext.get_abi_sizeof"],
    "numba.core.caching": [
        "InTreeCacheLocator",
        "UserProvidedCacheLocator",
        "UserWideCacheLocator",
    ],
    "numba.core.cgutils": ["get_or_insert_function", "is_null"],
    "numba.core.compiler": ["CompileResult._rebuild", "CompileResult._reduce"],
    "numba.core.cpu": ["CPUTargetOptions._nrt", "CPUTargetOptions.no_cfunc_wrapper"],
    "numba.core.errors": ["UnsupportedBytecodeError"],
    "numba.core.event": ["Listener", "install_listener"],
    "numba.core.pythonapi": ["PythonAPI.tuple_getitem", "_UnboxContext.unbox"],
    "numba.core.serialize": ["dumps"],
    "numba.core.typing.templates": [
        "AbstractTemplate",
        "AttributeTemplate",
        "_OverloadFunctionTemplate",
        "builtin_registry.globals",
        "infer_getattr",
    ],
    "numba.extending": ["models.TupleModel"],
}


class UnsupportedNumbaError(InputError):
    """An installed numba whose internals differ from those that sp2rl was written for."""


def unsupported_numba(cause: object) -> UnsupportedNumbaError:
    return UnsupportedNumbaError(
        f"sp2rl cannot work with numba {numba.__version__}, whose internals have changed "
        f"({cause}): install sp2rl again, so that pip chooses a numba that it supports"
    )


@contextmanager
def numba_internals() -> Iterator[None]:
    """Blame numba's version for a name that is missing, or a call that no longer fits."""
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        raise unsupported_numba(error) from error


with numba_internals():
    for _module, _names in _USED.items():
        for _name in _names:
            resolve_name(f"{_module}:{_name}")
