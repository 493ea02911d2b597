"""Structured prediction as reinforcement learning. Names are imported when first used."""

from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sp2rl import envs as envs  # Importing it registers the environments.
from sp2rl.catalog import LEARNERS
from sp2rl.errors import InputError, TaskError
from sp2rl.version import __version__ as __version__

if TYPE_CHECKING:
    from sp2rl.learners.search.classifier import SequentialClassifier as SequentialClassifier
    from sp2rl.learners.search.cpi import CPI as CPI

_EXPORTS = {
    "arrays": ["offsets"],
    "checking": ["check_task"],
    "compiling": ["Record", "jitable"],
    "decoders.joint_task": ["JointTask"],
    "diagnosis": ["diagnose"],
    "envs.registration": ["register"],
    "features.hashing": ["bucket", "mix"],
    "features.rows": ["matrix_rows"],
    "policies.agent": ["as_policy"],
    "search.contract": ["Judge", "Space"],
    "search.objects": ["Task"],
    "search.task": ["ArrayTask", "Inputs"],
    "storage.model_file": ["load"],
}
_TARGETS = {
    **{entry.class_name: entry.target for entry in LEARNERS.values()},
    **{
        name: f"sp2rl.{name}"
        for name in ("classifiers", "decoders", "policies", "reductions", "tasks")
    },
    **{name: f"sp2rl.{module}:{name}" for module, names in _EXPORTS.items() for name in names},
}
__all__ = ["InputError", "TaskError", "envs", *_TARGETS]


def __getattr__(name: str) -> Any:
    if name not in _TARGETS:
        raise AttributeError(f"module 'sp2rl' has no attribute {name!r}")
    target = _TARGETS[name]
    return resolve_name(target) if ":" in target else import_module(target)


def __dir__() -> list[str]:
    return __all__
