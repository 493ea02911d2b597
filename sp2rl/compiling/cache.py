"""numba's disk cache, made safe against damage and quick to load from."""

import pickle
import zlib
from contextlib import suppress
from typing import Any

from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys


class _Checksummed(CompileResultCacheImpl):
    """Damaged machine code would otherwise be run as it is."""

    def reduce(self, result: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(result))
        return zlib.crc32(content), content

    def rebuild(self, context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, content = payload
        if zlib.crc32(content) != checksum:
            raise ValueError("the cache entry is damaged")
        return super().rebuild(context, pickle.loads(content))


class KernelCache(FunctionCache):
    """Raises `RuntimeError` where no cache folder is writable.

    Before it loads anything, numba imports all of its compiler and SciPy's linear algebra, which
    takes a third of a short command. Code that is `self_contained` needs neither.
    """

    _impl_class = _Checksummed

    def __init__(self, function: Any, self_contained: bool) -> None:
        super().__init__(function)
        self._self_contained = self_contained

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self._self_contained:
            rtsys.initialize(context)
        else:
            context.refresh()
        try:
            return self._load_overload(signature, context)
        except Exception:  # A damaged pickle can fail in any way.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # A full disk, or an index that could not be replaced.
            super().save_overload(signature, result)
