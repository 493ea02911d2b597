"""The one Gymnasium environment, for any task."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from sp2rl.arrays import Doubles, Flags, Floats
from sp2rl.envs.base import RENDER_METADATA, LaneEnv, Snapshot
from sp2rl.envs.lanes import COMMAND, ENDED, EXAMPLE, NEXT_EXAMPLE, SAME_EXAMPLE
from sp2rl.envs.spaces import observation_space
from sp2rl.errors import InputError, check_choice
from sp2rl.search.observations import check_actions

Info = dict[str, Any]

_ONLY_LANE = np.zeros(1, np.int64)
_FLOAT32 = np.dtype(np.float32)
_WHOLE_NUMBERS = frozenset({int, np.int64, np.int32})


class StructuredEnv(LaneEnv, gymnasium.Env[Any, Any]):
    """An episode builds the output for one example, and its return is minus the task's loss.

    ## Actions
    `Discrete`: the task's actions. `info["action_mask"]` has 1 for the legal ones. An illegal one is
    replaced without a look at the gold output; `info["illegal_action"]` and `info["action"]` say so.

    ## Observations
    A flat `float32` vector: the state's features, hashed if there are more than `observation_size`,
    then a slot of `slot_size` numbers for each action if the task describes its candidates.

    ## Reward
    0 until the last step, then minus the loss, which is also `info["loss"]`.

    ## Arguments
    data: a path, a data set's name, `builtin:train` (the default), `builtin:test`, or (X, Y).
    encoding: that of a text file.
    like: an environment or a fitted model whose vocabulary and actions to use. An environment also
        lends the form and sizes of its observations and, without `data`, its examples.
    observation: `dense`, `sparse` (ids and values), `paper` (the input once, then nothing), or the
        dictionary of `rllib` or `tianshou`.
    observation_size, slot_size: by default one number per feature, up to 1,024 and 256.
    max_actions: how many actions and slots there are. Data that needs more is refused.
    reward: `final`, or `dense`: minus the oracle's regret at each step, with the same return.
    oracle_costs: put `oracle_costs()` in each info.
    strict: an illegal action raises an error.
    shuffle: false takes the examples in order. Either way each comes once in a pass.
    render_mode: `ansi`, `human` (printed text) or `rgb_array`.

    Any other keyword is a parameter of the task, such as `loss`.
    """

    metadata = RENDER_METADATA

    def __init__(self, task: Any, data: Any = None, render_mode: str | None = None, **options: Any):
        self._set_up(task, data, 1, render_mode, options)
        self._n_actions, self._width = self.observer.layout.n_actions, self.observer.width
        self.action_space = gymnasium.spaces.Discrete(self._n_actions)
        self.observation_space = observation_space(self.scenario)

    def _bind(self) -> None:
        super()._bind()
        self._status, self._mask = self._lanes.status[0], self._lanes.masks[0]
        self._plain = self.observer.form == "dense"

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Start the next example, or example `options["index"]`. A seed restarts the order."""
        command = self._starting_command(options) if options else NEXT_EXAMPLE
        if seed is not None or not self._was_reset:
            super().reset(seed=seed)
            self._seed_lane(0, self.np_random)
        values = self._run_one(command)
        self._was_reset = True
        return self._report(values)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        status, options = self._status, self.options
        if status.item(ENDED) or not self._was_reset:
            self._check_was_reset()
            raise ResetNeeded("the episode has ended: call reset() before step()")
        if type(action) not in _WHOLE_NUMBERS or not 0 <= action < self._n_actions:
            action = check_actions(action, (), self._n_actions)
        if options.strict and not self._mask[action]:
            self._refuse_illegal(0, action)
        costs = self._costs() if options.reward == "dense" else None
        observation, info = self._report(self._run_one(action))
        reward = 0.0 - info.get("loss", 0.0) if costs is None else self._dense_rewards(costs).item()
        return observation, reward, "loss" in info, False, info

    def action_masks(self) -> Flags:
        """Which actions are legal, as `MaskablePPO` asks."""
        self._check_was_reset()
        return self._mask.astype(bool)

    def oracle_costs(self) -> Doubles:
        """Per action: the least loss reachable after it, minus the best action's; inf where illegal.

        Where the task has only a reference policy, that is rolled out, so costs are approximate.
        """
        return self._costs()[0]

    def output(self) -> Any:
        """The finished episode's output, shaped like an item of `Y`."""
        self._check_was_reset()
        if not self._status[ENDED]:
            raise InputError("the episode has not ended, so it has no output yet")
        return self._outputs(_ONLY_LANE)[0]

    def action_of(self, agent: Any) -> int:
        """What a fitted model, or anything else that `as_policy` takes, would do now."""
        return self._actions_of(agent).item()

    def restore_state(self, snapshot: Snapshot) -> tuple[Any, Info]:
        """Go back to a result of `save_state`, and return the observation and info there."""
        return self._report(self._restore(snapshot))

    def render(self) -> Any:
        if self.render_mode == "human":
            print(self._frame(0))
        elif self.render_mode is not None:
            return self._frame(0)
        return None

    def _starting_command(self, options: Info) -> int:
        for name in options:
            check_choice("reset option", name, ["index"])
        if options["index"] is None:
            return NEXT_EXAMPLE
        self._check_index(options["index"])
        self._status[EXAMPLE] = options["index"]
        return SAME_EXAMPLE

    def _run_one(self, command: int) -> Floats:
        """`_run` without its slicing, which would cost as much as the step."""
        self._status[COMMAND], values = command, np.empty(self._width, _FLOAT32)
        if not self._play(self._problem, self._lanes, values) or self._python_loss:
            self._settle_losses()
        return values

    def _report(self, values: Floats) -> tuple[Any, Info]:
        _, example, _, taken, replaced, ended, _, _ = self._status.tolist()
        info = {
            "action_mask": self._mask.copy(),
            "index": example,
            "action": taken,
            "illegal_action": replaced == 1,
        }
        if ended:
            info["loss"] = self._lanes.losses.item()
        if self.options.oracle_costs:
            info["oracle_costs"] = self.oracle_costs()
        if self.render_mode == "human":
            self.render()
        if self._plain:
            return values, info
        if self.observer.form == "paper":
            return self._input_or_nothing(0), info
        return self.observer.pack(values, self._lanes.ids[0], self._mask), info
