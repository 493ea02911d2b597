"""Wrappers of the single environment. The vector environment has keyword arguments instead."""

from dataclasses import replace
from typing import Any, SupportsFloat

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from sp2rl.envs.advice import require_oracle
from sp2rl.envs.base import Info
from sp2rl.envs.single import StructuredEnv
from sp2rl.envs.spaces import masked_space
from sp2rl.errors import InputError, check_choice
from sp2rl.policies.observations import DICTIONARIES, with_mask

Env = gymnasium.Env[Any, Any]


def structured(env: Any) -> StructuredEnv:
    inner = getattr(env, "unwrapped", None)
    if not isinstance(inner, StructuredEnv):
        raise InputError(f"expected a single sp2rl environment, not {env!r:.80}")
    return inner


class _Switch(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Turns on an option of the environment inside, whose saved states then include its effects."""

    def __init__(self, env: Env, **option: Any) -> None:
        inner = structured(env)
        require_oracle(inner.batch)
        inner.options = replace(inner.options, **option)
        RecordConstructorArgs.__init__(self)
        super().__init__(env)


class DenseReward(_Switch):
    """Makes each reward minus the oracle's regret, by setting `reward="dense"` on the environment inside.

    The last reward also carries the unavoidable loss, so the return is the same.

    Parameters
    ----------
    env : environment
        A single sp2rl environment.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env, reward="dense")


class OracleCosts(_Switch):
    """Puts `oracle_costs` in each info, by setting that option on the environment inside.

    Parameters
    ----------
    env : environment
        A single sp2rl environment.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env, oracle_costs=True)


class MaskInObservation(gymnasium.ObservationWrapper[Any, Any, Any], RecordConstructorArgs):
    """Puts any observation beside its mask, in the dictionary that an RL library expects.

    Parameters
    ----------
    env : environment
        A single sp2rl environment.
    library : {"rllib", "tianshou"}
        Whose keys and types to use.
    """

    def __init__(self, env: Env, library: str = "rllib") -> None:
        check_choice("library", library, DICTIONARIES)
        self._inner, self._library = structured(env), library
        RecordConstructorArgs.__init__(self, library=library)
        super().__init__(env)
        n_actions = self._inner.observer.layout.n_actions
        self.observation_space = masked_space(library, env.observation_space, n_actions)

    def observation(self, observation: Any) -> dict[str, Any]:
        return with_mask(self._library, observation, self._inner.action_masks())


class EachExampleOnce(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Each reset starts the first example that has no output yet, until none is `remaining`.

    Later episodes are not recorded, since many loops reset once too often. A seeded reset forgets the
    outputs and starts again.

    Parameters
    ----------
    env : environment
        A single sp2rl environment.

    Attributes
    ----------
    outputs, losses : list
        Those of the finished examples, in order.
    """

    def __init__(self, env: Env) -> None:
        self._inner = structured(env)
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.outputs: list[Any] = []
        self.losses: list[float] = []

    @property
    def remaining(self) -> int:
        return len(self._inner.batch) - len(self.outputs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if seed is not None:
            self.outputs, self.losses = [], []
        index = len(self.outputs) if self.remaining else 0
        return self.env.reset(seed=seed, options={"index": index, **(options or {})})

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated and info["index"] == len(self.outputs):
            self.outputs.append(self._inner.output())
            self.losses.append(info["loss"])
        elif truncated and not terminated:
            raise InputError(f"example {info['index']} was cut short, so it has no output to score")
        return observation, reward, terminated, truncated, info

    def evaluation(self) -> dict[str, Any]:
        """The figures that a model's `evaluate` gives."""
        if self.remaining:
            raise InputError(f"{self.remaining:,} examples have no output yet")
        return self._inner.batch.evaluation(self.outputs, self.losses)
