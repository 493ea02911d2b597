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
from sp2rl.envs import advice
from sp2rl.envs.base import RENDER_METADATA, Info, LaneEnv
from sp2rl.envs.lanes import (
    ENDED,
    EXAMPLE,
    LOOK,
    NEXT_EXAMPLE,
    NO_ACTION,
    REPLACED,
    SAME_EXAMPLE,
    SKIP,
    STEPS,
    TAKEN,
)
from sp2rl.envs.player import Snapshot
from sp2rl.envs.spaces import observation_space
from sp2rl.errors import InputError, check_choice, check_flag, check_integer
from sp2rl.policies.observations import check_actions, row_of

MAX_ENVS = 1 << 16


class StructuredVectorEnv(LaneEnv, VectorEnv[Any, Any, Any]):
    """Copies of `StructuredEnv` that share their data and step in one compiled call.

    It also takes the arguments of `StructuredEnv`. After `reset(seed=s)`, copy `i` does what a single
    environment does after `reset(seed=s + i)`. With `shuffle=False`, copy `i` takes the examples `i`,
    `i + num_envs`, and so on.

    Parameters
    ----------
    num_envs : int
        How many copies there are.
    autoreset_mode : AutoresetMode or str
        When a copy whose episode has ended starts the next.
    max_episode_steps : int, optional
        Truncates episodes as Gymnasium's `TimeLimit` does.
    wait_for_all : bool, default=False
        Whether a copy whose episode is over stays so, with rewards of 0 and `info["waiting"]`, until
        all are. They then start together, so an agent can encode each batch of inputs once.
    group_size : int, default=1
        This many neighbouring copies play the same example, and count as one copy for seeds and for
        the order of examples. It needs `wait_for_all`.
    """

    metadata = RENDER_METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        task: Any,
        data: Any = None,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        wait_for_all: bool = False,
        group_size: int = 1,
        **options: Any,
    ):
        check_integer("num_envs", num_envs, 1, MAX_ENVS)
        _check_groups(num_envs, group_size, wait_for_all)
        self.wait_for_all, self.group_size = bool(wait_for_all), int(group_size)
        self.max_episode_steps = None if max_episode_steps == -1 else max_episode_steps
        if self.max_episode_steps is not None:
            check_integer("max_episode_steps", max_episode_steps, 1)
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.num_envs, self.autoreset_mode = int(num_envs), AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._set_up(task, data, self.num_envs, render_mode, options, self.group_size)
        self._everyone = np.ones(self.num_envs, bool)
        self.single_action_space = spaces.Discrete(self.observer.layout.n_actions)
        self.single_observation_space = observation_space(self.scenario)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        """`seed` and `options["index"]` are one for all or one each; `options["reset_mask"]` says
        which copies to reset."""
        given = self._reset_options(options, "index", "reset_mask")
        chosen = self._chosen(given.get("reset_mask"))
        seeds, indices = self._seeds(seed), self._each("index", given.get("index"))
        for index in indices:
            self._check_index(index)
        player, commands = self._player, np.where(chosen, NEXT_EXAMPLE, LOOK)
        with player.lock:
            if not chosen.all():
                self._check_ready()
            self._seed(
                seed, [one if flag else None for one, flag in zip(seeds, chosen, strict=True)]
            )
            for lane in np.flatnonzero(chosen).tolist():
                if indices[lane] is not None:
                    player.lanes.status[lane, EXAMPLE], commands[lane] = indices[lane], SAME_EXAMPLE
            return self._report(player.command(commands), chosen)

    def step(self, actions: Any) -> tuple[Any, Doubles, Flags, Flags, Info]:
        player, dense = self._player, self.options.reward == "dense"
        with player.lock:
            commands = self._commands(actions)
            waiting = commands == LOOK if self.wait_for_all else None
            if self._np_random is not self._seeded_by:
                self._seed(None, [None] * self.num_envs)
            costs = advice.oracle_costs(player) if dense else None
            values, ended, final = player.command(commands), self._ended(), {}
            truncated = self._truncated()
            rewards = (
                0.0 - player.lanes.losses if costs is None else advice.dense_rewards(player, costs)
            )
            if waiting is not None:
                rewards[waiting] = 0
            if self.autoreset_mode is AutoresetMode.SAME_STEP:
                over = self._due(ended | truncated)
                if np.count_nonzero(over):
                    final, waiting = self._final_info(values, over, waiting), None
                    player.command(np.where(over, NEXT_EXAMPLE, SKIP), values)
            observations, info = self._report(values, self._everyone, waiting)
        return observations, rewards, ended, truncated, info | final if final else info

    def action_masks(self) -> Flags:
        """Which actions are legal, with a row per copy."""
        with self._playing() as player:
            return player.lanes.masks.astype(bool)

    def oracle_costs(self) -> Doubles:
        """`StructuredEnv.oracle_costs`, with a row per copy."""
        return self._costs()

    def outputs(self) -> list[Any]:
        """Each copy's output if its episode has ended and it has not been reset, else None."""
        with self._playing() as player:
            ended = np.flatnonzero(self._ended())
            outputs = player.outputs(ended) if len(ended) else []
        found = dict(zip(ended.tolist(), outputs, strict=True))
        return [found.get(lane) for lane in range(self.num_envs)]

    def actions_of(self, agent: Any) -> Any:
        """`StructuredEnv.action_of` for each copy."""
        return self._actions_of(agent)

    def restore_state(self, snapshot: Snapshot) -> tuple[Any, Info]:
        """Take every copy back to a result of `save_state`; returns the observations and info there."""
        with self._player.lock:
            values, self._seeded_by = self._player.restore(snapshot), self.np_random
            return self._report(values, self._everyone)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        frames = tuple(map(self._frame, range(self.num_envs)))
        if self.render_mode != "human":
            return frames
        print(*frames, sep="\n")
        return None

    def _chosen(self, mask: Any) -> Flags:
        flags = self._each("reset_mask", True if mask is None else mask)
        for flag in flags:
            check_flag("each item of reset_mask", flag)
        return np.array(flags, bool)

    def _seeds(self, seed: Any) -> list[Any]:
        seeds = self._each("seed", seed)
        for one in seeds:
            if one is not None:
                check_integer("seed", one, 0)
        if seed is not None and not np.ndim(seed):
            return [int(seed) + lane // self.group_size for lane in range(self.num_envs)]
        return seeds

    def _seed(self, seed: Any, seeds: list[Any]) -> None:
        """Restart the order of each copy that has a seed, and of all if `np_random` is new."""
        player = self._player
        everyone = not player.ready or self._np_random is not self._seeded_by
        if seed is None and self._seeded_by is None and self.np_random_seed != -1:
            seeds = self._seeds(self.np_random_seed)  # So that this seed repeats the run.
        elif isinstance(seed, Integral):
            super().reset(seed=int(seed))
        elif given := [int(one) for one in seeds if one is not None]:
            self.np_random = np.random.default_rng(given)
        for lane in range(0, self.num_envs, self.group_size):
            group = slice(lane, lane + self.group_size)
            if seeds[lane] is not None:
                player.seed(group, seeding.np_random(int(seeds[lane]))[0])
            elif everyone:
                player.seed(group, self.np_random)
        self._seeded_by = self.np_random

    def _each(self, name: str, value: Any) -> list[Any]:
        items = np.asarray(value, object)
        size = self.group_size
        if items.shape == (self.num_envs // size,):
            items = items.repeat(size)
        if items.shape not in ((), (self.num_envs,)):
            groups = f", or {self.num_envs // size} for the groups" if size > 1 else ""
            raise InputError(
                f"{name} needs {self.num_envs} values{groups}, but has shape {items.shape}"
            )
        each = np.broadcast_to(items, self.num_envs)
        if size > 1 and (each != each[::size].repeat(size)).any():
            raise InputError(f"{name} must be the same for the {size} copies of each group")
        return each.tolist()

    def _ended(self) -> Flags:
        return self._player.lanes.status[:, ENDED].astype(bool)

    def _truncated(self) -> Flags:
        if self.max_episode_steps is None:
            return np.zeros(self.num_envs, bool)
        status = self._player.lanes.status
        # The one step of an empty example is not among its `STEPS`.
        return np.maximum(status[:, STEPS], status[:, TAKEN] != NO_ACTION) >= self.max_episode_steps

    def _due(self, over: Flags) -> Flags:
        """Of the copies whose episodes are over, those that do not wait for others."""
        return over & over.all() if self.wait_for_all else over

    def _commands(self, actions: Any) -> Any:
        """Check all the actions before any copy moves."""
        self._check_ready()
        actions = check_actions(actions, (self.num_envs,), self.observer.layout.n_actions)
        ended = self._ended()
        if self.max_episode_steps is not None:
            ended |= self._truncated()
        due = self._due(ended)
        if self.autoreset_mode is AutoresetMode.DISABLED and np.count_nonzero(due):
            raise ResetNeeded(
                f"the episode of copy {ended.argmax()} has ended: "
                "call reset(options={'reset_mask': terminated | truncated}) before step()"
            )
        if self.options.strict:
            illegal = ~ended & (self._player.lanes.masks[np.arange(self.num_envs), actions] == 0)
            for lane in np.flatnonzero(illegal).tolist():
                self._refuse_illegal(lane, actions[lane])
        if self.wait_for_all:
            actions[ended] = LOOK
        actions[due] = NEXT_EXAMPLE
        return actions

    def _report(
        self, values: Floats, present: Flags, waiting: Flags | None = None
    ) -> tuple[Any, Info]:
        if self.render_mode == "human":
            self.render()
        return self._observations(values), self._info(present, waiting)

    def _observations(self, values: Floats, which: Longs | slice = slice(None)) -> Any:
        if self.observer.form == "paper":
            return tuple(map(self._input_or_nothing, np.arange(self.num_envs)[which]))
        if self.observer.raw:
            return self._player.raw_observations(which)
        rows = values.reshape(self.num_envs, self.observer.width)[which]
        return self.observer.pack(
            rows, self._player.lanes.ids[which], self._player.lanes.masks[which]
        )

    def _info(self, present: Flags, waiting: Flags | None) -> Info:
        """As Gymnasium batches infos: `_key` says which copies have `key`.

        The copies that were `waiting` did nothing in this step.
        """
        lanes = self._player.lanes
        columns = lanes.status.T.copy()
        if waiting is not None:
            columns[TAKEN, waiting], columns[REPLACED, waiting] = NO_ACTION, 0
        info = {
            "action_mask": lanes.masks.copy(),
            "index": columns[EXAMPLE],
            "action": columns[TAKEN],
            "illegal_action": columns[REPLACED].astype(bool),
        }
        if self.wait_for_all:
            info["waiting"] = ~self._everyone if waiting is None else waiting.copy()
        if self.options.oracle_costs:
            info["oracle_costs"] = advice.oracle_costs(self._player)
        for key in list(info):
            info["_" + key] = present.copy()
        ended = columns[ENDED].astype(bool)
        if present is not self._everyone:
            ended &= present
        if np.count_nonzero(ended):
            info["loss"], info["_loss"] = lanes.losses.copy(), ended
        return info

    def _final_info(self, values: Floats, ended: Flags, waiting: Flags | None) -> Info:
        which, last = np.flatnonzero(ended), np.full(self.num_envs, None, object)
        observations = self._observations(values, which)
        for row, lane in enumerate(which.tolist()):
            last[lane] = row_of(observations, row)
        return {
            "final_obs": last,
            "_final_obs": ended.copy(),
            "final_info": self._info(ended, waiting),
            "_final_info": ended.copy(),
        }


def _check_groups(num_envs: int, group_size: int, wait_for_all: bool) -> None:
    check_flag("wait_for_all", wait_for_all)
    check_integer("group_size", group_size, 1, num_envs)
    if num_envs % group_size:
        raise InputError(f"num_envs={num_envs} is not a multiple of group_size={group_size}")
    if group_size > 1 and not wait_for_all:
        raise InputError(
            "the copies of a group start together, so group_size needs wait_for_all=True"
        )
