"""Every task as a Gymnasium environment. Importing this registers them, and loads no numba."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sp2rl.envs.registration import register, register_built_in

if TYPE_CHECKING:
    from sp2rl.envs.evaluation import evaluate as evaluate
    from sp2rl.envs.evaluation import predict as predict
    from sp2rl.envs.single import StructuredEnv as StructuredEnv
    from sp2rl.envs.vector import StructuredVectorEnv as StructuredVectorEnv
    from sp2rl.envs.wrappers import DenseReward as DenseReward
    from sp2rl.envs.wrappers import EachExampleOnce as EachExampleOnce
    from sp2rl.envs.wrappers import MaskInObservation as MaskInObservation
    from sp2rl.envs.wrappers import OracleCosts as OracleCosts
    from sp2rl.policies.agent import as_policy as as_policy

_MODULES = {
    "StructuredEnv": "sp2rl.envs.single",
    "StructuredVectorEnv": "sp2rl.envs.vector",
    "as_policy": "sp2rl.policies.agent",
    **dict.fromkeys(["evaluate", "predict"], "sp2rl.envs.evaluation"),
    **dict.fromkeys(
        ["DenseReward", "EachExampleOnce", "MaskInObservation", "OracleCosts"],
        "sp2rl.envs.wrappers",
    ),
}
__all__ = ["register", *_MODULES]

register_built_in()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'sp2rl.envs' has no attribute {name!r}")
    return resolve_name(f"{_MODULES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
