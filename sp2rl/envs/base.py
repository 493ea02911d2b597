"""What the single and the vector environment share: some lanes, and all that can be asked of them."""

import copy
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded

from sp2rl.arrays import Array, Doubles, Floats, Longs, offsets
from sp2rl.envs import lanes
from sp2rl.envs.lanes import COMMAND, ENDED, EXAMPLE, NO_ACTION, SEED, STARTED, STEPS, TAKEN
from sp2rl.envs.options import Options
from sp2rl.envs.registration import SharedTuple
from sp2rl.envs.scenario import build_scenario, scenario_of
from sp2rl.errors import InputError, check_choice, check_integer
from sp2rl.policies import OraclePolicy, Policy
from sp2rl.policies.agent import as_policy
from sp2rl.search.batch import Batch
from sp2rl.search.observations import Observer
from sp2rl.search.paths import Paths
from sp2rl.search.problem import TIE
from sp2rl.search.recording import observe
from sp2rl.search.rollouts import roll_out
from sp2rl.search.task import ArrayTask

RENDER_METADATA = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 4}


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A moment of an environment, from `save_state`. It can be restored any number of times."""

    identity: UUID
    arrays: tuple[Array, ...]


class LaneEnv:
    """Its methods work on all lanes at once; the single environment has one."""

    render_mode: str | None

    def _set_up(
        self, task: Any, data: Any, count: int, render_mode: str | None, keywords: dict[str, Any]
    ) -> None:
        if render_mode is not None:
            check_choice("render_mode", render_mode, RENDER_METADATA["render_modes"])  # type: ignore[arg-type]
        options = Options.from_keywords(keywords)
        self.render_mode, self.scenario = render_mode, build_scenario(task, data, options)
        self.options = replace(options, like=None)
        if options.reward == "dense" or options.oracle_costs:
            self.require_oracle()
        self._lanes = lanes.new_lanes(self.batch, self.observer, count, options.shuffle)
        self._paid = np.zeros(count)
        self._was_reset = False
        self._bind()

    def _bind(self) -> None:
        self._problem, self._python_loss = self.batch.problem(), self.task.output_loss() is not None
        self._play = lanes.play.bind(self._problem, self._lanes, np.empty(0, np.float32))
        self._judge: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_problem", "_play", "_judge")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._bind()

    @property
    def batch(self) -> Batch:
        """The examples: `batch.X`, `batch.Y`, and their encoding."""
        return self.scenario.batch

    @property
    def task(self) -> ArrayTask:
        """The task, with its vocabulary and actions."""
        return self.scenario.batch.task

    @property
    def observer(self) -> Observer:
        return self.scenario.observer

    @property
    def spec(self) -> EnvSpec | None:
        return getattr(self, "_spec", None)

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """Gymnasium deep-copies a spec for each wrapper, so large arguments become shared ones."""
        if spec is not None:
            spec.kwargs = kwargs = dict(spec.kwargs)
            if isinstance(kwargs.get("data"), tuple | list):
                kwargs["data"] = SharedTuple((self.batch.X, self.batch.Y))
            if kwargs.get("like") is not None:
                kwargs["like"] = scenario_of(kwargs["like"]) or self.task
        self._spec = spec

    def require_oracle(self) -> None:
        if self.batch.oracle == "none":
            raise InputError(
                f"{type(self.task).__name__} has neither an oracle nor a reference policy, "
                "so it has no oracle costs and no dense reward"
            )

    def save_state(self) -> Snapshot:
        """All that `restore_state` needs to come back here, the order of examples included."""
        self._check_was_reset()
        status, states, tallies, paths, losses, paid = self._changing()
        arrays = status, states, tallies, paths[:, : status[:, STEPS].max()], losses, paid
        return Snapshot(self.scenario.identity, tuple(array.copy() for array in arrays))

    def _restore(self, snapshot: Snapshot) -> Floats:
        if not isinstance(snapshot, Snapshot) or snapshot.identity != self.scenario.identity:
            raise InputError("restore_state needs a result of save_state on the same examples")
        if len(snapshot.arrays[0]) != len(self._paid):
            raise InputError("this state was saved with another number of environments")
        for target, saved in zip(self._changing(), snapshot.arrays, strict=True):
            target[tuple(map(slice, saved.shape))] = saved
        self._was_reset = True
        return self._run(lanes.LOOK)

    def _changing(self) -> tuple[Array, ...]:
        own = self._lanes
        return own.status, own.states, own.tallies, own.paths, own.losses, self._paid

    def _run(self, commands: Longs | int, values: Floats | None = None) -> Floats:
        """Give each lane a command. Returns the observations' values, flat."""
        if values is None:
            values = np.empty(len(self._paid) * self.observer.width, np.float32)
        self._lanes.status[:, COMMAND] = commands
        if not self._play(self._problem, self._lanes, values) or self._python_loss:
            self._settle_losses()
        return values

    def _seed_lane(self, lane: int, rng: np.random.Generator) -> None:
        self._lanes.status[lane, [SEED, STARTED]] = rng.integers(1 << 62), 0

    def _check_index(self, index: Any) -> None:
        if index is not None:
            check_integer("index", index, 0, len(self.batch) - 1)

    def _check_was_reset(self) -> None:
        if not self._was_reset:
            raise ResetNeeded("the environment has no episode yet: call reset() first")

    def _refuse_illegal(self, lane: int, action: int) -> None:
        legal = np.flatnonzero(self._lanes.masks[lane]).tolist()
        shown = ", ".join(map(str, legal[:20])) + (", ..." if len(legal) > 20 else "")
        example, step = self._lanes.status[lane, [EXAMPLE, STEPS]]
        raise InputError(
            f"action {action} is illegal at step {step} of example {example}; legal: {shown}"
        )

    def _paths(self, which: Longs, extra: int = 0) -> Paths:
        """The actions so far of some lanes, with room for `extra` more."""
        status = self._lanes.status[which]
        lengths = status[:, STEPS] + extra
        rows = self._lanes.paths[which, : lengths.max(initial=0)]
        actions = rows[np.arange(rows.shape[1]) < lengths[:, None]]
        return Paths(
            status[:, EXAMPLE].copy(), offsets(lengths), actions, self._lanes.losses[which]
        )

    def _settle_losses(self) -> None:
        """Where an episode has just ended, use the task's Python loss, and refuse a false loss."""
        status = self._lanes.status
        ended = np.flatnonzero((status[:, ENDED] == 1) & (status[:, COMMAND] >= 0))
        if len(ended):
            self._lanes.losses[ended] = self.batch.losses(self._paths(ended))

    def _outputs(self, which: Longs) -> list[Any]:
        return self.batch.outputs(self._paths(which))

    def _costs(self) -> Doubles:
        self._check_was_reset()
        self.require_oracle()
        costs = np.where(self._lanes.masks, 0.0, np.inf)
        if self.batch.oracle != "reference":
            # Bound at first use, as most agents never ask and need not wait for it to compile.
            self._judge = self._judge or lanes.judge_actions.bind(self._problem, self._lanes, costs)
            self._judge(self._problem, self._lanes, costs)
            return costs
        deciding = self._deciding()
        rows, actions = np.nonzero(self._lanes.masks[deciding])
        branches = self._paths(deciding[rows], extra=1)
        branches.actions[branches.starts[1:] - 1] = actions
        costs[deciding[rows], actions] = self.batch.losses(
            roll_out(self.batch, OraclePolicy(), branches)
        )
        costs[deciding] -= costs[deciding].min(axis=1, keepdims=True)
        return np.where(costs < TIE, 0.0, costs)

    def _deciding(self) -> Longs:
        """The lanes that have neither ended nor drawn an empty example."""
        done = map(self._problem.space.done, self._lanes.states)
        return np.flatnonzero(~np.fromiter(done, bool, len(self._paid)))

    def _dense_rewards(self, costs: Doubles) -> Doubles:
        """For the step just taken from states with these costs. The last makes up the whole loss."""
        status = self._lanes.status
        moved = status[:, TAKEN] != NO_ACTION
        self._paid[status[:, STEPS] <= 1] = 0
        regrets = np.where(moved, costs[np.arange(len(costs)), status[:, TAKEN]], 0.0)
        owed = np.where(status[:, ENDED], self._lanes.losses - self._paid, regrets)
        self._paid += owed
        return 0.0 - owed

    def _actions_of(self, agent: Any) -> Longs:
        self._check_was_reset()
        policy, deciding = as_policy(agent, self), self._deciding()
        if getattr(agent, "task_", self.task) is not self.task:
            self._check_vocabulary(agent)
        actions = np.zeros(len(self._paid), np.int64)
        if type(policy).choose is Policy.choose:  # It acts only inside a rollout.
            prefixes = self._paths(deciding)
            paths = roll_out(self.batch, policy, prefixes, getattr(agent, "seed_", 0))
            actions[deciding] = paths.actions[paths.starts[:-1] + prefixes.lengths]
        else:
            for which, decisions in observe(
                self.batch, self._problem, self._lanes.states, deciding
            ):
                actions[which] = decisions.actions[policy.choose(decisions)]
        return actions

    def _check_vocabulary(self, model: Any) -> None:
        """Weights mean nothing under another numbering of the features, even one of equal size."""
        if getattr(self, "_checked_task", None) is not model.task_:
            from joblib import hash as digest

            if digest(model.task_.fitted_attributes()) != digest(self.task.fitted_attributes()):
                raise InputError(
                    "this model has another vocabulary: make the environment with like=model"
                )
            self._checked_task = model.task_

    def _input_or_nothing(self, lane: int) -> Any:
        """The paper's observation."""
        status = self._lanes.status[lane]
        return copy.deepcopy(self.batch.X[status[EXAMPLE]]) if status[TAKEN] == NO_ACTION else ()

    def _frame(self, lane: int) -> Any:
        from sp2rl.envs import rendering

        self._check_was_reset()
        status = self._lanes.status[lane]
        scene = rendering.Scene(
            self.task,
            self.batch.X[status[EXAMPLE]],
            int(status[EXAMPLE]),
            self._lanes.paths[lane, : status[STEPS]].copy(),
            float(self._lanes.losses[lane]) if status[ENDED] else None,
        )
        return scene.picture() if self.render_mode == "rgb_array" else scene.text()
