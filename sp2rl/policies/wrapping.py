"""The wrappers that stand between an agent and an sp2rl environment.

Gymnasium's and Stable-Baselines3's are told by the names of their classes, so that neither
Stable-Baselines3 nor PyTorch is imported for an agent that does not use them.
"""

from dataclasses import dataclass, replace
from typing import Any

import gymnasium
from gymnasium.vector import VectorRewardWrapper, VectorWrapper

from sp2rl.errors import InputError

_PASSIVE = {
    *("Autoreset", "OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "DictInfoToList"),
    *("HumanRendering", "RecordEpisodeStatistics", "RecordVideo", "RenderCollection"),
    *("ClipReward", "NormalizeReward", "TransformReward"),
    *("Monitor", "VecCheckNan", "VecMonitor", "VecVideoRecorder"),
    *("DenseReward", "EachExampleOnce", "OracleCosts"),
}
"""Wrappers that change neither what an agent is shown nor what its actions do."""


@dataclass(frozen=True)
class Wrapping:
    """An environment taken apart. Wrappers are listed from the inside out, without passive ones.

    cores: the environments at the bottom; none where they are in other processes.
    single: the wrappers of each copy. Those in other processes are only names.
    vector: the wrappers around all the copies.
    """

    cores: tuple[Any, ...] = ()
    single: tuple[Any, ...] = ()
    vector: tuple[Any, ...] = ()

    @classmethod
    def of(cls, env: Any) -> "Wrapping":
        if isinstance(env, gymnasium.Wrapper):
            inner = cls.of(env.env)
            return inner if _is_passive(env) else replace(inner, single=(*inner.single, env))
        if isinstance(env, VectorWrapper) or is_a(env, "VecEnvWrapper"):
            inner = cls.of(wrapped_by(env))
            return inner if _is_passive(env) else replace(inner, vector=(*inner.vector, env))
        if is_a(env, "DummyVecEnv") or is_a(env, "SyncVectorEnv"):
            return replace(cls.of(env.envs[0]), cores=tuple(one.unwrapped for one in env.envs))
        if is_a(env, "SubprocVecEnv"):
            text = "" if env.closed else env.env_method("__str__", indices=0)[0]
            names = text.partition("<StructuredEnv")[0].split("<")[1:]  # <Outer<Inner<...>>>
            return cls(single=tuple(name for name in reversed(names) if name not in _PASSIVE))
        return cls(() if env is None else (env,))

    @classmethod
    def between(cls, agent: Any, env: Any) -> "Wrapping":
        """The wrappers of `env`, or those of a Stable-Baselines3 model's own environment."""
        given = cls.of(env)
        if env is not None and not (given.cores and hasattr(given.cores[0], "observer")):
            raise InputError(f"expected an sp2rl environment in this process, not {env!r:.80}")
        own = cls.of(agent.get_env() if hasattr(agent, "get_env") else None)
        single, vector = _fuller(own.single, given.single), _fuller(own.vector, given.vector)
        # A saved on-policy model has this only if it was normalised, and lacks the statistics.
        normalised = is_a(agent, "OnPolicyAlgorithm") and agent._last_original_obs is not None
        if normalised and not any(is_a(layer, "VecNormalize") for layer in vector):
            raise InputError(
                f"this {type(agent).__name__} was trained behind VecNormalize: "
                "pass an environment from VecNormalize.load, with its statistics"
            )
        return cls((*given.cores, *own.cores), single, vector)

    def beyond_normalising(self) -> list[str]:
        """The names of the wrappers that can only be applied by stepping through them."""
        return [name for name in _names((*self.single, *self.vector)) if name != "VecNormalize"]


def is_a(value: Any, class_name: str) -> bool:
    return any(cls.__name__ == class_name for cls in type(value).__mro__)


def wrapped_by(layer: Any) -> Any:
    return layer.venv if is_a(layer, "VecEnvWrapper") else layer.env


def _is_passive(layer: Any) -> bool:
    rewards = gymnasium.RewardWrapper, VectorRewardWrapper
    return type(layer).__name__ in _PASSIVE or isinstance(layer, rewards)


def _names(layers: tuple[Any, ...]) -> list[str]:
    return [layer if isinstance(layer, str) else type(layer).__name__ for layer in layers]


def _fuller(own: tuple[Any, ...], given: tuple[Any, ...]) -> tuple[Any, ...]:
    """Where both have the same wrappers, the agent's have the statistics that it was trained with."""
    own_names, given_names = set(_names(own)), set(_names(given))
    if given_names <= own_names and not any(isinstance(layer, str) for layer in own):
        return own
    if own_names <= given_names:
        return given
    raise InputError(
        f"the agent was trained behind {', '.join(sorted(own_names - given_names))}: "
        "pass an environment with the same wrappers"
    )
