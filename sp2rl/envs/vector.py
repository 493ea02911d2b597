"""The native vector environment, for any task."""

from numbers import Integral
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from sp2rl.arrays import Doubles, Flags, Floats, Longs
from sp2rl.envs.base import RENDER_METADATA, LaneEnv, Snapshot
from sp2rl.envs.lanes import ENDED, EXAMPLE, LOOK, NEXT_EXAMPLE, REPLACED, SAME_EXAMPLE, SKIP, TAKEN
from sp2rl.envs.spaces import observation_space
from sp2rl.errors import InputError, check_choice, check_integer
from sp2rl.search.observations import check_actions, row_of

Info = dict[str, Any]

MAX_ENVS = 1 << 16
MAX_BATCH_NUMBERS = 1 << 28


class StructuredVectorEnv(LaneEnv, VectorEnv[Any, Any, Any]):
    """`num_envs` copies of `StructuredEnv` that share their data and step in one compiled call.

    It takes the same arguments, and `autoreset_mode`: an `AutoresetMode` or its value. After
    `reset(seed=s)`, copy `i` does what a single environment does after `reset(seed=s + i)`.
    With `shuffle=False`, copy `i` takes the examples `i`, `i + num_envs`, and so on.
    """

    metadata = RENDER_METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        task: Any,
        data: Any = None,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ):
        check_integer("num_envs", num_envs, 1, MAX_ENVS)
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.num_envs, self.autoreset_mode = int(num_envs), AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._set_up(task, data, self.num_envs, render_mode, options)
        if self.num_envs * self.observer.width > MAX_BATCH_NUMBERS:
            raise InputError(
                f"{num_envs:,} observations of {self.observer.width:,} numbers are more than "
                f"the limit of {MAX_BATCH_NUMBERS:,} in all"
            )
        self.single_action_space = spaces.Discrete(self.observer.layout.n_actions)
        self.single_observation_space = observation_space(self.scenario)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        """`seed` and `options["index"]` are one for all or one each; `options["reset_mask"]` says
        which copies to reset."""
        options = options or {}
        for name in options:
            check_choice("reset option", name, ["index", "reset_mask"])
        chosen = np.array(self._each("reset_mask", options.get("reset_mask", True)), bool)
        if not chosen.all():
            self._check_was_reset()
        if isinstance(seed, Integral):
            super().reset(seed=int(seed))
            seed = range(int(seed), int(seed) + self.num_envs)
        seeds, indices = self._each("seed", seed), self._each("index", options.get("index"))
        for index in indices:
            self._check_index(index)
        commands = np.where(chosen, NEXT_EXAMPLE, LOOK)
        for lane in np.flatnonzero(chosen).tolist():
            if seeds[lane] is not None:
                self._seed_lane(lane, seeding.np_random(seeds[lane])[0])
            elif not self._was_reset:
                self._seed_lane(lane, self.np_random)
            if indices[lane] is not None:
                self._lanes.status[lane, EXAMPLE], commands[lane] = indices[lane], SAME_EXAMPLE
        values = self._run(commands)
        self._was_reset = True
        return self._report(values)

    def step(self, actions: Any) -> tuple[Any, Doubles, Flags, Flags, Info]:
        commands = self._commands(actions)
        costs = self._costs() if self.options.reward == "dense" else None
        values, ended = self._run(commands), self._ended()
        rewards = 0.0 - self._lanes.losses if costs is None else self._dense_rewards(costs)
        final = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and np.count_nonzero(ended):
            final = self._final_info(values, ended)
            self._run(np.where(ended, NEXT_EXAMPLE, SKIP), values)
        observations, info = self._report(values)
        return observations, rewards, ended, np.zeros(self.num_envs, bool), info | final

    def action_masks(self) -> Flags:
        """Which actions are legal, with a row per copy."""
        self._check_was_reset()
        return self._lanes.masks.astype(bool)

    def oracle_costs(self) -> Doubles:
        """`StructuredEnv.oracle_costs`, with a row per copy."""
        return self._costs()

    def outputs(self) -> list[Any]:
        """Each copy's output if its episode has ended and it has not been reset, else None."""
        self._check_was_reset()
        ended = np.flatnonzero(self._ended())
        found = dict(zip(ended.tolist(), self._outputs(ended), strict=True)) if len(ended) else {}
        return [found.get(lane) for lane in range(self.num_envs)]

    def actions_of(self, agent: Any) -> Any:
        """`StructuredEnv.action_of` for each copy."""
        return self._actions_of(agent)

    def restore_state(self, snapshot: Snapshot) -> tuple[Any, Info]:
        """Take every copy back to a result of `save_state`; returns the observations and info there."""
        return self._report(self._restore(snapshot))

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        frames = tuple(map(self._frame, range(self.num_envs)))
        if self.render_mode != "human":
            return frames
        print(*frames, sep="\n")
        return None

    def _each(self, name: str, value: Any) -> list[Any]:
        if np.ndim(value) == 0:
            return [value] * self.num_envs
        if np.shape(value) != (self.num_envs,):
            raise InputError(
                f"{name} needs {self.num_envs} values, but has shape {np.shape(value)}"
            )
        return np.asarray(value, object).tolist()

    def _ended(self) -> Flags:
        return self._lanes.status[:, ENDED] == 1

    def _commands(self, actions: Any) -> Any:
        """Check all the actions before any copy moves."""
        self._check_was_reset()
        actions = check_actions(actions, (self.num_envs,), self.observer.layout.n_actions)
        ended = self._ended()
        if self.autoreset_mode is AutoresetMode.DISABLED and np.count_nonzero(ended):
            raise ResetNeeded(
                f"the episode of copy {ended.argmax()} has ended: "
                "call reset(options={'reset_mask': terminated}) before step()"
            )
        if self.options.strict:
            illegal = ~ended & (self._lanes.masks[np.arange(self.num_envs), actions] == 0)
            for lane in np.flatnonzero(illegal).tolist():
                self._refuse_illegal(lane, actions[lane])
        actions[ended] = NEXT_EXAMPLE
        return actions

    def _report(self, values: Floats) -> tuple[Any, Info]:
        if self.render_mode == "human":
            self.render()
        return self._observations(values), self._info(np.ones(self.num_envs, bool))

    def _observations(self, values: Floats, which: Longs | slice = slice(None)) -> Any:
        if self.observer.form == "paper":
            return tuple(map(self._input_or_nothing, np.arange(self.num_envs)[which]))
        rows = values.reshape(self.num_envs, self.observer.width)[which]
        return self.observer.pack(rows, self._lanes.ids[which], self._lanes.masks[which])

    def _info(self, present: Flags) -> Info:
        """As Gymnasium batches infos: `_key` says which copies have `key`."""
        status, ended = self._lanes.status, self._ended()
        info = {
            "action_mask": self._lanes.masks.copy(),
            "index": status[:, EXAMPLE].copy(),
            "action": status[:, TAKEN].copy(),
            "illegal_action": status[:, REPLACED] == 1,
        }
        if self.options.oracle_costs:
            info["oracle_costs"] = self._costs()
        info |= {f"_{key}": present.copy() for key in info}
        if np.count_nonzero(ended):
            info |= {"loss": self._lanes.losses.copy(), "_loss": ended}
        return info

    def _final_info(self, values: Floats, ended: Flags) -> Info:
        which, last = np.flatnonzero(ended), np.full(self.num_envs, None, object)
        observations = self._observations(values, which)
        for row, lane in enumerate(which.tolist()):
            last[lane] = row_of(observations, row)
        return {
            "final_obs": last,
            "_final_obs": ended.copy(),
            "final_info": self._info(ended),
            "_final_info": ended.copy(),
        }
