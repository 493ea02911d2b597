"""Structured prediction as reinforcement learning. Names are imported when first used."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sp2rl.catalog import LEARNERS
from sp2rl.errors import InputError

if TYPE_CHECKING:
    from sp2rl.learners.search.classifier import SequentialClassifier as SequentialClassifier
    from sp2rl.learners.search.cpi import CPI as CPI

__version__ = "0.1.0"

_TARGETS = {
    **{entry.class_name: entry.target for entry in LEARNERS.values()},
    **{name: f"sp2rl.{name}" for name in ("classifiers", "policies", "reductions", "tasks")},
    "ArrayTask": "sp2rl.search.task:ArrayTask",
    "Task": "sp2rl.search.objects:Task",
    "check_task": "sp2rl.checking:check_task",
    "load": "sp2rl.storage.model_file:load",
}
__all__ = ["InputError", *_TARGETS]


def __getattr__(name: str) -> Any:
    if name not in _TARGETS:
        raise AttributeError(f"module 'sp2rl' has no attribute {name!r}")
    return resolve_name(_TARGETS[name])


def __dir__() -> list[str]:
    return __all__
