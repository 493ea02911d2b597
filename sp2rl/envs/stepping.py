"""Step an agent through each example in order, behind copies of its wrappers.

The copies have the statistics of the originals and do not update them. The user's own environment
is left as it was, so an agent can be scored in the middle of its training.
"""

import copy
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from sp2rl.arrays import Array, Flags, lengths_of, offsets
from sp2rl.envs.base import Info, LaneEnv
from sp2rl.envs.scenario import Scenario
from sp2rl.envs.single import StructuredEnv
from sp2rl.errors import InputError
from sp2rl.policies.agent import Predicting, is_predictor
from sp2rl.policies.observations import check_actions, row_of
from sp2rl.policies.wrapping import Wrapping, is_a, wrapped_by
from sp2rl.search.paths import Paths

_LANES = 32
"""How many episodes an agent that takes batches plays at once, unless its wrappers fix that."""


def step_through(agent: Any, wrapping: Wrapping, scenario: Scenario, batched: bool) -> Paths:
    """The agent's path for each example of `scenario`."""
    agenda, batched = _Agenda(scenario), batched or is_predictor(agent)
    # A function has one memory, which `reset` clears, so it plays one episode at a time.
    in_turn = not batched or hasattr(agent, "reset")
    n_lanes = 1 if in_turn else min(_LANES, len(scenario.batch))
    n_lanes = wrapping.vector[0].num_envs if wrapping.vector else n_lanes
    lanes = [_Lane(agenda, idle=in_turn and number > 0) for number in range(n_lanes)]
    copies = [_wrapped(lane, wrapping.single) for lane in lanes]
    with ExitStack() as stack:
        for core in wrapping.cores:
            if isinstance(core, LaneEnv):
                stack.enter_context(core.set_aside())
        if batched or wrapping.vector:
            _play_together(agent, batched, _vectorised(copies, wrapping.vector), copies, lanes)
        else:
            _play_alone(agent, copies[0], lanes[0])
    return agenda.paths()


class _Agenda:
    """The examples that no lane has begun, and the paths and losses of the finished ones."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.remaining = scenario, len(scenario.batch)
        self.waiting: Iterator[int] = iter(range(self.remaining))
        self.actions: list[Any] = [None] * self.remaining
        self.losses = np.zeros(self.remaining)

    def paths(self) -> Paths:
        starts, actions = offsets(lengths_of(self.actions)), np.concatenate(self.actions)
        return Paths(np.arange(len(self.actions)), starts, actions, self.losses)


class _Lane(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Each reset takes the agenda's next example. With none left it plays one that does not count."""

    def __init__(self, agenda: _Agenda, idle: bool) -> None:
        self.core = StructuredEnv(agenda.scenario.batch.task, like=agenda.scenario)
        super().__init__(self.core)
        self.agenda, self._idle, self.starting = agenda, idle, True
        self.example: int | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if self.example is not None:
            raise InputError(f"a wrapper cut example {self.example} short, so it has no output")
        self.example = None if self._idle else next(self.agenda.waiting, None)
        self.starting = True
        observation, self._info = self.core.reset(options={"index": self.example or 0})
        return observation, self._info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, Info]:
        result = self.core.step(action)
        self._info = result[4]
        if result[2] and self.example is not None:
            self.agenda.actions[self.example] = self.core.actions_taken()
            self.agenda.losses[self.example] = self._info["loss"]
            self.agenda.remaining -= 1
            self.example = None
        return result

    def action_masks(self) -> Flags:
        return self._info["action_mask"].view(bool)


def _play_alone(agent: Any, env: Any, lane: _Lane) -> None:
    masks = env.get_wrapper_attr("action_masks")
    while lane.agenda.remaining:
        (observation, _), ended = env.reset(), False
        if hasattr(agent, "reset"):
            agent.reset()
        while not ended:
            action = agent(observation, np.array(masks(), np.int8))
            observation, _, ended, _, _ = env.step(action)


def _play_together(
    agent: Any, batched: bool, env: Any, copies: list[Any], lanes: list[_Lane]
) -> None:
    """`env` is a vector environment of Gymnasium or Stable-Baselines3 over `copies`."""
    baselines = is_a(env, "VecEnv")
    forget = getattr(agent, "reset", None)
    if is_predictor(agent):
        agent = Predicting(agent)
        agent.check_spaces(
            env.observation_space if baselines else env.single_observation_space,
            env.action_space if baselines else env.single_action_space,
        )
    maskers = [one.get_wrapper_attr("action_masks") for one in copies]
    observations = env.reset() if baselines else env.reset()[0]
    while lanes[0].agenda.remaining:
        masks = np.array([masker() for masker in maskers], np.int8)
        masks[~masks.any(axis=1), 0] = 1  # A lane that has ended is asked too.
        starting = np.array([lane.starting for lane in lanes])
        for lane in lanes:
            lane.starting = False
        if forget and starting[0]:
            forget()
        if isinstance(agent, Predicting):
            actions = agent.remembering(observations, masks, starting)
        else:
            actions = _ask(agent, batched, observations, masks, lanes[0])
        observations, _, ended, *_ = env.step(actions)
        if ended.any() and env.metadata.get("autoreset_mode") is AutoresetMode.DISABLED:
            observations = env.reset(options={"reset_mask": ended})[0]


def _ask(agent: Any, batched: bool, observations: Any, masks: Array, first: _Lane) -> Array:
    """A function's action for each lane. One that plays in turn is asked about the first only."""
    n_lanes, n_actions = masks.shape
    if batched and not hasattr(agent, "reset"):
        return check_actions(agent(observations, masks), (n_lanes,), n_actions)
    actions = masks.argmax(axis=1)
    if first.example is not None:
        row, shape = (slice(1), (1,)) if batched else (0, ())
        actions[row] = check_actions(agent(row_of(observations, row), masks[row]), shape, n_actions)
    return actions


def _vectorised(copies: list[Any], layers: tuple[Any, ...]) -> Any:
    makers = [lambda one=one: one for one in copies]
    if layers and is_a(layers[0], "VecEnv"):
        from stable_baselines3.common.vec_env import DummyVecEnv

        return _wrapped(DummyVecEnv(makers), layers)
    mode = layers[0].metadata["autoreset_mode"] if layers else AutoresetMode.SAME_STEP
    return _wrapped(SyncVectorEnv(makers, autoreset_mode=mode), layers)


def _wrapped(env: Any, layers: tuple[Any, ...]) -> Any:
    for layer in layers:
        env = _frozen_copy(layer, env)
    return env


def _frozen_copy(layer: Any, inner: Any) -> Any:
    """The attributes are copied one by one, as a `VecEnvWrapper` as a whole cannot be."""
    twin, state = object.__new__(type(layer)), vars(layer)
    replaced = {id(layer): twin, id(layer.unwrapped): inner.unwrapped, id(wrapped_by(layer)): inner}
    for name, value in state.items():
        try:
            shared = name in ("class_attributes", "_cached_spec")
            vars(twin)[name] = value if shared else copy.deepcopy(value, replaced)
        except TypeError as error:
            raise InputError(
                f"cannot copy the wrapper {type(layer).__name__} ({error}): "
                "step the agent through EachExampleOnce instead"
            ) from None
    if is_a(twin, "VecNormalize"):
        twin.training = False
    elif hasattr(type(twin), "update_running_mean"):
        twin.update_running_mean = False
    return twin
