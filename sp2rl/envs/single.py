"""The one Gymnasium environment, for any task."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from sp2rl.arrays import Doubles, Flags, Floats, Ints
from sp2rl.envs import advice
from sp2rl.envs.base import RENDER_METADATA, Info, LaneEnv
from sp2rl.envs.lanes import (
    COMMAND,
    ENDED,
    EXAMPLE,
    NEXT_EXAMPLE,
    REPLACED,
    SAME_EXAMPLE,
    STEPS,
    TAKEN,
)
from sp2rl.envs.player import Snapshot
from sp2rl.envs.spaces import observation_space
from sp2rl.errors import InputError, check_integer
from sp2rl.policies.observations import check_actions

_ONLY_LANE = np.zeros(1, np.int64)
_WHOLE_NUMBERS = frozenset({int, np.int64, np.int32})


class StructuredEnv(LaneEnv, gymnasium.Env[Any, Any]):
    """An episode builds the output for one example, and its return is minus the task's loss.

    **Actions** are `Discrete`: the task's actions. `info["action_mask"]` has 1 for the legal ones. An
    illegal one is replaced without a look at the gold output, as `info["illegal_action"]` and
    `info["action"]` say.

    **Observations** are flat `float32` vectors: the state's features, hashed if there are more than
    `observation_size`, then `slot_size` numbers for each action if the task describes its candidates.
    With `observation="raw"` they are dictionaries for a network, without any feature: the example's
    `items`, the state's `focus` and `symbols`, the `actions` so far, and each candidate's `action_focus`.

    **The reward** is 0 until the last step, and then minus the loss, which is also `info["loss"]`.

    Parameters
    ----------
    task : task or str
        The task, or its name.
    data : path, str or (X, Y), default="builtin:train"
        A file, the name of a data set, `builtin:test`, or examples in memory.
    encoding, format : str
        Those of a file.
    like : environment, fitted model or path, optional
        Whose vocabulary and actions to use. An environment also lends the form and sizes of its
        observations and, without `data`, its examples.
    observation : {"dense", "sparse", "raw", "paper", "rllib", "tianshou"}
        A vector; ids and values; the items and the focus; the input once and then nothing; or the
        dictionary of an RL library.
    observation_size, slot_size : int, optional
        By default one number per feature, up to 1,024 and 256.
    max_actions : int, optional
        How many actions and slots there are. Data that needs more is refused.
    max_items, max_path_length : int, optional
        How many items and actions a raw observation has room for. Data that needs more is refused.
    reward : {"final", "dense"}
        A dense reward is minus the oracle's regret at each step, with the same return.
    oracle_costs : bool, default=False
        Whether each info has `oracle_costs()`.
    strict : bool, default=False
        Whether an illegal action raises an error.
    shuffle : bool, default=True
        False takes the examples in order. Either way each comes once in a pass.
    render_mode : {"ansi", "human", "rgb_array"}, optional
        Text that is returned, text that is printed, or a picture.
    **parameters
        Any other keyword is a parameter of the task, such as `loss`.
    """

    metadata = RENDER_METADATA

    def __init__(self, task: Any, data: Any = None, render_mode: str | None = None, **options: Any):
        self._set_up(task, data, 1, render_mode, options)
        self._n_actions, self._form = self.observer.layout.n_actions, self.observer.form
        self.action_space = gymnasium.spaces.Discrete(self._n_actions)
        self.observation_space = observation_space(self.scenario)
        self._view_lane()

    def _view_lane(self) -> None:
        """A memoryview reads and writes single numbers several times quicker than an array."""
        lanes = self._player.lanes
        self._status: Any = lanes.status[0].data
        self._losses, self._mask = lanes.losses.data, lanes.masks[0]

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_status", "_losses", "_mask")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._view_lane()

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Start the next example, or example `options["index"]`. A seed restarts the order, and
        so does a new `np_random`."""
        player, index = self._player, None if options is None else self._chosen_index(options)
        player.lock.acquire()  # Here and in step, `with` would take twice as long.
        try:
            if seed is not None or not player.ready or self._np_random is not self._seeded_by:
                self._seed(seed)
            self._status[COMMAND] = NEXT_EXAMPLE
            if index is not None:
                self._status[COMMAND], self._status[EXAMPLE] = SAME_EXAMPLE, index
            return self._report(player.run())
        finally:
            player.lock.release()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        player, status, options = self._player, self._status, self.options
        player.lock.acquire()
        try:
            if status[ENDED] or not player.ready:
                self._check_ready()
                raise ResetNeeded("the episode has ended: call reset() before step()")
            if type(action) not in _WHOLE_NUMBERS or not 0 <= action < self._n_actions:
                action = check_actions(action, (), self._n_actions).item()
            if options.strict and not self._mask[action]:
                self._refuse_illegal(0, action)
            costs = advice.oracle_costs(player) if options.reward == "dense" else None
            status[COMMAND] = action
            observation, info = self._report(player.run())
            if costs is None:
                return observation, 0.0 - self._losses[0], "loss" in info, False, info
            reward = advice.dense_rewards(player, costs).item()
            return observation, reward, "loss" in info, False, info
        finally:
            player.lock.release()

    def action_masks(self) -> Flags:
        """Which actions are legal, as `MaskablePPO` asks."""
        with self._playing():
            return self._mask.astype(bool)

    def oracle_costs(self) -> Doubles:
        """Per action: the least loss reachable after it, minus the best action's; inf where illegal.

        Where the task has only a reference policy, that is rolled out, so costs are approximate.
        """
        return self._costs()[0]

    def output(self) -> Any:
        """The finished episode's output, shaped like an item of `Y`."""
        with self._playing() as player:
            if not self._status[ENDED]:
                raise InputError("the episode has not ended, so it has no output yet")
            return player.outputs(_ONLY_LANE)[0]

    def actions_taken(self) -> Ints:
        """The episode's actions so far, with illegal ones as they were replaced."""
        with self._playing() as player:
            return player.lanes.paths[0, : self._status[STEPS]].copy()

    def action_of(self, agent: Any) -> int:
        """What a fitted model, or anything else that `as_policy` takes, would do now."""
        return self._actions_of(agent).item()

    def restore_state(self, snapshot: Snapshot) -> tuple[Any, Info]:
        """Go back to a result of `save_state`, and return the observation and info there."""
        with self._player.lock:
            values, self._seeded_by = self._player.restore(snapshot), self.np_random
            return self._report(values)

    def render(self) -> Any:
        if self.render_mode == "human":
            print(self._frame(0))
        elif self.render_mode is not None:
            return self._frame(0)
        return None

    def _chosen_index(self, options: Info) -> int | None:
        index = self._reset_options(options, "index").get("index")
        self._check_index(index)
        return index

    def _seed(self, seed: int | None) -> None:
        if seed is not None:
            check_integer("seed", seed, 0)
            super().reset(seed=int(seed))
        self._seeded_by = self.np_random
        self._player.seed(0, self.np_random)

    def _report(self, values: Floats) -> tuple[Any, Info]:
        status = self._status
        info = {
            "action_mask": self._mask.copy(),
            "index": status[EXAMPLE],
            "action": status[TAKEN],
            "illegal_action": status[REPLACED] == 1,
        }
        if status[ENDED]:
            info["loss"] = self._losses[0]
        if self.options.oracle_costs:
            info["oracle_costs"] = advice.oracle_costs(self._player)[0]
        if self.render_mode == "human":
            self.render()
        if self._form == "dense":
            return values, info
        if self._form == "raw":
            return self._player.raw_observations(0), info
        if self._form == "paper":
            return self._input_or_nothing(0), info
        return self.observer.pack(values, self._player.lanes.ids[0], self._mask), info
