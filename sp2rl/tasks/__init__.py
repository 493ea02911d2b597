"""The built-in tasks. Each is imported when first used."""

from typing import TYPE_CHECKING, Any

from sp2rl.catalog import TASKS

if TYPE_CHECKING:
    from sp2rl.tasks.chunking import Chunking as Chunking
    from sp2rl.tasks.tagging import Tagging as Tagging

_ENTRIES = {entry.class_name: entry for entry in TASKS.values()}
__all__ = list(_ENTRIES)


def __getattr__(name: str) -> Any:
    if name not in _ENTRIES:
        raise AttributeError(f"module 'sp2rl.tasks' has no attribute {name!r}")
    return _ENTRIES[name].load()


def __dir__() -> list[str]:
    return __all__
