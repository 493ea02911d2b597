"""The policy protocol: anything that maps an observation and a mask to an action is a policy."""

import copy
import inspect
from collections.abc import Callable
from typing import Any, Self, cast

import numpy as np
from gymnasium import spaces

from sp2rl.arrays import Array, Flags, Floats, Ints, Longs
from sp2rl.compiling import kernel
from sp2rl.errors import InputError, NotFittedError
from sp2rl.policies.blocks import LARGEST, Blocks
from sp2rl.policies.observations import Observer, check_actions, legal_action, row_of
from sp2rl.policies.raw import RawBuffers, RawExamples, RawStates
from sp2rl.policies.wrapping import Wrapping
from sp2rl.rollouts.episodes import paused_after
from sp2rl.rollouts.policy import Policy
from sp2rl.scorers.decisions import Decisions, Origins
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import Space

_NUMBERS_AT_ONCE = 1 << 22


class AgentPolicy(Policy):
    """Shows an agent what an environment would, and replaces its illegal actions in the same way.

    Parameters
    ----------
    agent : callable
        From an observation and a mask to an action.
    observer : Observer, optional
        The form and sizes of the environment's observations. By default the dense ones.
    batched : bool, default=False
        Whether the agent takes many observations and masks at once, and returns as many actions.
    """

    agent: Callable[[Any, Array], Any]
    observer: Observer | None = None
    batched: bool = False

    _encoded = cast(RawExamples | None, None)
    """For raw observations: the batch that was last encoded, which is usually the next one too."""
    _ready = False

    @property
    def encodes(self) -> bool:
        """Whether the agent is shown items, and `ready_for` has yet to say whose."""
        return bool(self.observer and self.observer.raw) and not self._ready

    def ready_for(self, batch: SearchBatch, examples: Longs) -> Policy:
        """The policy for the states of `batch`."""
        observer, known = self.observer, self._encoded
        if not (observer and observer.raw):
            return self
        if known is None or known.batch is not batch or known.layout is not observer.raw:
            observer.check_fits(batch.layout)
            known = RawExamples.of(observer.raw, batch)
        if not self._ready:
            self._encoded = known
        twin = copy.copy(self)
        twin._encoded, twin._ready = known, True
        return twin

    def choose(self, decisions: Decisions) -> Longs:
        observer = self.observer or Observer.for_layout(decisions.layout)
        observer.check_fits(decisions.layout)
        n_actions, slots = observer.layout.n_actions, np.empty(decisions.size(), np.int64)
        stride = max(1, _NUMBERS_AT_ONCE // (observer.size + n_actions))
        for first in range(0, len(slots), stride):
            count = min(stride, len(slots) - first)
            values, ids = np.zeros((count, observer.width), np.float32), observer.new_ids(count)
            masks = np.zeros((count, n_actions), np.int8)
            _show(decisions, first, observer.blocks, values, ids, masks)
            if observer.raw:
                origins = decisions.origins.take(np.arange(first, first + count))
                observations = self._raw_observations(origins, masks)
            else:
                observations = observer.pack(values, ids, masks)
            _find_slots(decisions, first, masks, self._ask(observations, masks.copy()), slots)
        return slots

    def _raw_observations(self, origins: Origins, masks: Array) -> Any:
        """Decisions hold only features, so their states are found again by following their paths."""
        if not (self._ready and self._encoded):
            raise InputError(
                "an agent on raw observations must be told which examples it acts on: "
                "use the policy that its ready_for(batch, examples) returns"
            )
        batch, buffers = self._encoded.batch, RawBuffers(self._encoded, *masks.shape)
        states = paused_after(batch, origins.paths(), np.zeros(len(masks), np.int64)).states
        _show_raw(batch.inputs.space, states, origins, masks, buffers.states)
        buffers.show_items(origins.examples)
        return buffers.parts

    def _ask(self, observations: Any, masks: Array) -> Longs:
        count, n_actions = masks.shape
        if self.batched:
            return check_actions(self.agent(observations, masks), (count,), n_actions)
        answers = (self.agent(row_of(observations, row), masks[row]) for row in range(count))
        return np.array([check_actions(answer, (), n_actions) for answer in answers])


def as_policy(agent: Any, env: Any = None, batched: bool = False) -> Policy:
    """A `Policy` from a callable of (observation, mask), a Stable-Baselines3 model or a fitted model.

    `env` is the environment whose observations the agent knows; it may be left out where they are
    the default ones. `batched` says that a callable takes and answers many observations at once.
    A policy is asked about the states of many episodes in turn. So an agent with a memory is
    refused, and so is one behind wrappers that change its observations, other than `VecNormalize`.
    """
    if isinstance(agent, Policy):
        return agent
    if hasattr(agent, "fit_batch"):
        if not hasattr(agent, "policy_"):
            raise NotFittedError(f"this {type(agent).__name__} is not fitted: call fit first")
        return agent.policy_
    if not is_predictor(agent) and (not callable(agent) or isinstance(agent, type)):
        raise InputError(
            "a policy must be a function of (observation, mask), a Stable-Baselines3 model "
            f"or a fitted sp2rl model, not {agent!r:.80}"
        )
    wrapping = Wrapping.between(agent, env)
    observer = None if env is None else wrapping.cores[0].observer
    if has_memory(agent) or (observer and observer.form == "paper"):
        raise _needs_steps("has a memory")
    if names := wrapping.beyond_normalising():
        raise _needs_steps(f"acts behind {', '.join(names)}")
    if is_predictor(agent):
        agent, batched = Predicting(agent), True
        if observer and observer.raw:  # Ids of another vocabulary may lie within the same bounds.
            n_actions = observer.layout.n_actions
            agent.check_spaces(observer.raw.space(n_actions), spaces.Discrete(n_actions))
    if wrapping.vector:
        agent = _Normalising(agent, wrapping.vector)
    policy = AgentPolicy(agent=agent, observer=observer, batched=batched)
    if observer and observer.raw:
        policy._encoded = wrapping.cores[0].scenario.raw
    return policy


def is_predictor(agent: Any) -> bool:
    """Whether it has the interface of a Stable-Baselines3 model."""
    return hasattr(agent, "predict") and hasattr(agent, "observation_space")


def has_memory(agent: Any) -> bool:
    """A function says so by a `reset` method. Stable-Baselines3's recurrent policies have an LSTM."""
    recurrent = hasattr(getattr(agent, "policy", agent), "lstm_hidden_state_shape")
    return recurrent or hasattr(agent, "reset")


def _needs_steps(cause: str) -> InputError:
    return InputError(
        f"this agent {cause}, so it must play whole episodes in order: "
        "use sp2rl.envs.evaluate or sp2rl.envs.predict, or step the environment"
    )


class _Shared:
    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # `sklearn.clone` copies a learner's parameters, and these hold live environments.
        return self


class Predicting(_Shared):
    """A Stable-Baselines3 model as a batched function. It takes its likeliest action."""

    def __init__(self, model: Any) -> None:
        self.model, self._memory = model, None
        self._keywords = inspect.signature(model.predict).parameters

    def __call__(self, observations: Any, masks: Array) -> Any:
        """For observations that no wrapper has given another space."""
        space, seen = self.model.observation_space, row_of(observations, 0)
        rebounded = isinstance(space, spaces.Box) and (space.high != LARGEST).any()
        if self.model.action_space.n != masks.shape[1] or rebounded or not space.contains(seen):
            raise self._mismatch()
        actions, memory = self._predict(observations, action_masks=masks.astype(bool))
        if memory is not None:
            raise _needs_steps("has a memory")
        return actions

    def remembering(self, observations: Any, masks: Array, starting: Flags) -> Any:
        """For a row per lane at each step. The model forgets where an episode is `starting`."""
        actions, self._memory = self._predict(
            observations,
            action_masks=masks.astype(bool),
            state=self._memory,
            episode_start=starting,
        )
        return actions

    def check_spaces(self, observation_space: Any, action_space: Any) -> None:
        model = self.model
        if (model.observation_space, model.action_space) != (observation_space, action_space):
            raise self._mismatch()

    def _predict(self, observations: Any, **options: Any) -> Any:
        taken = {name: value for name, value in options.items() if name in self._keywords}
        return self.model.predict(observations, deterministic=True, **taken)

    def _mismatch(self) -> InputError:
        return InputError(
            f"this {type(self.model).__name__} was trained on other observations or actions: "
            "pass its training environment with its wrappers, or one made like it"
        )


class _Normalising(_Shared):
    """An agent behind `VecNormalize`, whose statistics it reads and does not update."""

    def __init__(self, agent: Callable[[Any, Array], Any], layers: tuple[Any, ...]) -> None:
        self.agent, self.layers = agent, layers

    def __call__(self, observations: Any, masks: Array) -> Any:
        for layer in self.layers:
            observations = layer.normalize_obs(observations)
        return self.agent(observations, masks)


@kernel
def _show(
    decisions: Decisions, first: int, blocks: Blocks, values: Floats, ids: Ints, masks: Array
) -> None:
    for row in range(len(masks)):
        state = first + row
        if blocks.state_size:
            known = decisions.rows.at(decisions.row_indices[state])
            blocks.write_state(known, decisions.own.at(state), values[row], ids[row])
        for slot in range(decisions.starts[state], decisions.starts[state + 1]):
            action = decisions.actions[slot]
            masks[row, action] = 1
            if blocks.slot_size:
                blocks.write_action(action, decisions.shared.at(slot), values[row], ids[row])


@kernel
def _show_raw(space: Space, states: Array, origins: Origins, masks: Array, out: RawStates) -> None:
    for row in range(len(masks)):
        out.write(row, space, states[row], origins.examples[row], masks[row])
        out.write_path(row, origins.actions[origins.firsts[row] :][: origins.steps[row]])


@kernel
def _find_slots(
    decisions: Decisions, first: int, masks: Array, actions: Longs, slots: Longs
) -> None:
    for row in range(len(masks)):
        state, action = first + row, legal_action(masks[row], actions[row])
        for slot in range(decisions.starts[state], decisions.starts[state + 1]):
            if decisions.actions[slot] == action:
                slots[state] = slot
