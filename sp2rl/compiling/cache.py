"""Compiled kernels on disk: one checksummed file each, whose name covers all that it depends on.

numba's own cache writes an index and then numbered files. If it is interrupted between the two, the
index points at what another CPU or another numba left under that number. It also passes over a
folder that it cannot write to, however warm.
"""

import inspect
import os
import pickle
import secrets
import sysconfig
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize

from sp2rl.compiling.fingerprint import fingerprint
from sp2rl.compiling.internals import numba_internals
from sp2rl.version import __version__

_RUNTIME_PREFIX = b"NRT_"
"""Machine code that calls numba's runtime has the names of those functions in it."""


class KernelCache:
    """Takes the place of a dispatcher's cache, for a function whose name holds its fingerprint.

    Before it loads anything, numba imports all of its compiler and SciPy's linear algebra, and compiles
    its runtime, which takes a third of a short command. Code that is `self_contained` needs none of that.
    `paths` are the files that were looked for, once numba has asked for the code.
    """

    def __init__(self, function: Any, self_contained: bool) -> None:
        self._function, self._self_contained = function, self_contained
        self.paths: list[Path] = []

    def load_overload(self, signature: Any, context: Any) -> Any:
        with numba_internals():
            name = f"{self._function.__qualname__}-{_platform(context)}.nbc"
            self.paths = [folder / name for folder in _folders(self._function)]
            for path in self.paths:
                if content := _read(path):
                    if not self._self_contained or _RUNTIME_PREFIX in content:
                        context.refresh()
                    return compiler.CompileResult._rebuild(context, *pickle.loads(content))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with numba_internals():
            # Code that holds addresses, as of a ctypes function, is only right in this process.
            if not result.library.has_dynamic_globals and not result.lifted:
                _write(self.paths[-1], serialize.dumps(result._reduce()))


def _platform(context: Any) -> str:
    """A digest of the system, the CPU's name and features, and the versions that made the code."""
    versions = numba.__version__, llvmlite.__version__, np.__version__, __version__
    python = sysconfig.get_config_var("EXT_SUFFIX")
    return fingerprint(context.codegen().magic_tuple(), versions, python)


def _folders(function: Any) -> list[Path]:
    """numba's cache folders in its order of preference, as far as the first that is writable."""
    source, folders = inspect.getfile(function), []
    for kind, applies in (
        (caching.UserProvidedCacheLocator, numba.config.CACHE_DIR),
        (caching.InTreeCacheLocator, os.path.exists(source)),
        (caching.UserWideCacheLocator, True),
    ):
        if applies:
            locator = kind(function, source)
            folders.append(Path(locator.get_cache_path()))
            with suppress(OSError):
                locator.ensure_cache_path()
                break
    return folders


def _read(path: Path) -> bytes | None:
    """None if the file is missing or damaged: damaged machine code would be run as it is."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    return stored[4:] if stored[:4] == _checksum(stored[4:]) else None


def _write(path: Path, content: bytes) -> None:
    """A full disk or a read-only folder only costs the next run its time."""
    draft = path.with_suffix(f".{secrets.token_hex(8)}.tmp")
    with suppress(OSError):
        try:
            draft.write_bytes(_checksum(content) + content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
