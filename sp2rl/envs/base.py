"""What the single and the vector environment share."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded

from sp2rl.arrays import Doubles, Longs
from sp2rl.envs import advice
from sp2rl.envs.lanes import ENDED, EXAMPLE, NO_ACTION, STEPS, TAKEN
from sp2rl.envs.options import Options
from sp2rl.envs.player import Player, Snapshot
from sp2rl.envs.scenario import build_scenario
from sp2rl.envs.specs import StructuredSpec, from_json
from sp2rl.errors import InputError, check_choice, check_integer
from sp2rl.policies.agent import as_policy
from sp2rl.policies.observations import Observer
from sp2rl.search.batch import SearchBatch
from sp2rl.search.task import SearchTask

Info = dict[str, Any]

RENDER_METADATA = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 4}
MAX_BATCH_NUMBERS = 1 << 28


class LaneEnv:
    """The base of both environments. A *lane* is one copy, so the single environment has one."""

    render_mode: str | None
    _seeded_by: np.random.Generator | None = None
    """The `np_random` that the order of examples was drawn from. Another one starts a new order."""
    _aside = False

    def _set_up(
        self,
        task: Any,
        data: Any,
        count: int,
        render_mode: str | None,
        keywords: dict[str, Any],
        group_size: int = 1,
    ) -> None:
        if render_mode is not None:
            check_choice("render_mode", render_mode, RENDER_METADATA["render_modes"])  # type: ignore[arg-type]
        options = Options.from_keywords({name: from_json(one) for name, one in keywords.items()})
        self.render_mode = render_mode
        self.scenario = build_scenario(from_json(task), from_json(data), options)
        self.options = replace(options, like=None)
        if options.reward == "dense" or options.oracle_costs:
            advice.require_oracle(self.batch)
        numbers = max(self.observer.size, self.observer.layout.n_actions)
        if count * numbers > MAX_BATCH_NUMBERS:
            raise InputError(
                f"{count:,} observations or masks of {numbers:,} numbers are more than "
                f"the limit of {MAX_BATCH_NUMBERS:,} in all"
            )
        self._player = Player(self.scenario, count, options.shuffle, group_size)

    @property
    def batch(self) -> SearchBatch:
        """The examples: `batch.X`, `batch.Y`, and their encoding."""
        return self.scenario.batch

    @property
    def task(self) -> SearchTask:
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
            _, data, keywords = self.scenario.arguments
            shared = {"data": data, "like": keywords["like"]}
            spec = StructuredSpec.of(spec, **{k: v for k, v in shared.items() if k in spec.kwargs})
        self._spec = spec

    def save_state(self) -> Snapshot:
        """All that `restore_state` needs to come back here, the order of examples included."""
        with self._playing() as player:
            return player.save()

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Refuse all use while a copy plays, so that nothing reads this one's state by mistake."""
        with self._player.lock:
            before = self._player.ready, self._aside
            self._player.ready, self._aside = False, True
            try:
                yield
            finally:
                self._player.ready, self._aside = before

    @contextmanager
    def _playing(self) -> Iterator[Player]:
        with self._player.lock:
            self._check_ready()
            yield self._player

    def _check_ready(self) -> None:
        if not self._player.ready:
            if self._aside:
                raise InputError(
                    "the agent or a wrapper asks this environment for its state, but evaluate and "
                    "predict play in copies of it: step the agent through EachExampleOnce instead"
                )
            raise ResetNeeded(
                "the environment has no episode, or an error broke it off: call reset() first"
            )

    def _reset_options(self, options: Any, *names: str) -> Mapping[str, Any]:
        if not isinstance(options, Mapping | None):
            raise InputError(
                f"options must be a dictionary such as {{'index': 0}}, not {options!r}"
            )
        for name in options or ():
            check_choice("reset option", name, names)
        return options or {}

    def _check_index(self, index: Any) -> None:
        if index is not None:
            check_integer("index", index, 0, len(self.batch) - 1)

    def _refuse_illegal(self, lane: int, action: int) -> None:
        legal = np.flatnonzero(self._player.lanes.masks[lane]).tolist()
        shown = ", ".join(map(str, legal[:20])) + (", ..." if len(legal) > 20 else "")
        example, step = self._player.lanes.status[lane, [EXAMPLE, STEPS]]
        raise InputError(
            f"action {action} is illegal at step {step} of example {example}; legal: {shown}"
        )

    def _costs(self) -> Doubles:
        with self._playing() as player:
            return advice.oracle_costs(player)

    def _actions_of(self, agent: Any) -> Longs:
        with self._playing() as player:
            policy = as_policy(agent, self)
            if getattr(agent, "task_", self.task) is not self.task:
                self._check_vocabulary(agent)
            return advice.chosen_actions(player, policy, getattr(agent, "seed_", 0))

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
        status = self._player.lanes.status[lane]
        if status[TAKEN] != NO_ACTION:
            return ()
        return copy.deepcopy(self.task.as_observed(self.batch.X[status[EXAMPLE]]))

    def _frame(self, lane: int) -> Any:
        from sp2rl.envs import rendering

        with self._playing() as player:
            status = player.lanes.status[lane]
            scene = rendering.Scene(
                self.task,
                self.batch.X[status[EXAMPLE]],
                int(status[EXAMPLE]),
                player.lanes.paths[lane, : status[STEPS]].copy(),
                float(player.lanes.losses[lane]) if status[ENDED] else None,
            )
        return scene.picture() if self.render_mode == "rgb_array" else scene.text()
