"""Structured prediction as reinforcement learning. Names are imported when first used."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sp2rl import envs as envs  # Importing it registers the environments.
from sp2rl.catalog import LEARNERS
from sp2rl.errors import InputError as InputError
from sp2rl.errors import TaskError as TaskError
from sp2rl.version import __version__ as __version__

if TYPE_CHECKING:
    from sp2rl import classifiers as classifiers
    from sp2rl import constraints as constraints
    from sp2rl import decoders as decoders
    from sp2rl import nn as nn
    from sp2rl import policies as policies
    from sp2rl import reductions as reductions
    from sp2rl import tasks as tasks
    from sp2rl.arrays import offsets as offsets
    from sp2rl.checking import check_task as check_task
    from sp2rl.compiling import Record as Record
    from sp2rl.compiling import jitable as jitable
    from sp2rl.diagnosis import diagnose as diagnose
    from sp2rl.envs.registration import register as register
    from sp2rl.features.hashing import bucket as bucket
    from sp2rl.features.hashing import mix as mix
    from sp2rl.features.rows import matrix_rows as matrix_rows
    from sp2rl.features.tables.vectors import VectorFeatures as VectorFeatures
    from sp2rl.learners.batch.crf import CRF as CRF
    from sp2rl.learners.batch.direct import DirectLoss as DirectLoss
    from sp2rl.learners.batch.orbit import OrbitLoss as OrbitLoss
    from sp2rl.learners.batch.pa import StructuredPA as StructuredPA
    from sp2rl.learners.batch.perceptron import StructuredPerceptron as StructuredPerceptron
    from sp2rl.learners.batch.probit import ProbitLoss as ProbitLoss
    from sp2rl.learners.batch.ramp import RampLoss as RampLoss
    from sp2rl.learners.batch.ssvm import SSVM as SSVM
    from sp2rl.learners.search.aggrevate import AggreVaTe as AggreVaTe
    from sp2rl.learners.search.classifier import SequentialClassifier as SequentialClassifier
    from sp2rl.learners.search.cpi import CPI as CPI
    from sp2rl.learners.search.dagger import DAgger as DAgger
    from sp2rl.learners.search.laso import LaSO as LaSO
    from sp2rl.learners.search.lols import LOLS as LOLS
    from sp2rl.learners.search.reinforce import REINFORCE as REINFORCE
    from sp2rl.learners.search.searn import SEARN as SEARN
    from sp2rl.nn.settings import Network as Network
    from sp2rl.policies.agent import as_policy as as_policy
    from sp2rl.search.contract import Judge as Judge
    from sp2rl.search.contract import Space as Space
    from sp2rl.search.growth import Growth as Growth
    from sp2rl.search.inputs import Inputs as Inputs
    from sp2rl.search.items import FocusLayout as FocusLayout
    from sp2rl.search.items import Items as Items
    from sp2rl.search.joint_task import JointTask as JointTask
    from sp2rl.search.python.task import Task as Task
    from sp2rl.search.task import ArrayTask as ArrayTask
    from sp2rl.storage.model_file import load as load

_EXPORTS = {
    "arrays": ["offsets"],
    "checking": ["check_task"],
    "compiling": ["Record", "jitable"],
    "search.joint_task": ["JointTask"],
    "diagnosis": ["diagnose"],
    "envs.registration": ["register"],
    "features.hashing": ["bucket", "mix"],
    "features.rows": ["matrix_rows"],
    "features.tables.vectors": ["VectorFeatures"],
    "search.growth": ["Growth"],
    "nn.settings": ["Network"],
    "policies.agent": ["as_policy"],
    "search.contract": ["Judge", "Space"],
    "search.python.task": ["Task"],
    "search.inputs": ["Inputs"],
    "search.items": ["FocusLayout", "Items"],
    "search.task": ["ArrayTask"],
    "storage.model_file": ["load"],
}
_TARGETS = {
    **{entry.class_name: entry.target for entry in LEARNERS.values()},
    **{
        name: f"sp2rl.{name}"
        for name in (
            "classifiers",
            "constraints",
            "decoders",
            "nn",
            "policies",
            "reductions",
            "tasks",
        )
    },
    **{name: f"sp2rl.{module}:{name}" for module, names in _EXPORTS.items() for name in names},
}
__all__ = ["InputError", "TaskError", "envs", *_TARGETS]


if not TYPE_CHECKING:  # Or a type checker would take any misspelt name.

    def __getattr__(name: str) -> Any:
        if name not in _TARGETS:
            raise AttributeError(f"module 'sp2rl' has no attribute {name!r}")
        return resolve_name(_TARGETS[name])


def __dir__() -> list[str]:
    return __all__
