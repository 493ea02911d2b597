"""The policy protocol: anything that maps an observation and a mask to an action is a policy."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from sp2rl.arrays import Array, Floats, Ints, Longs
from sp2rl.compiling import kernel
from sp2rl.errors import InputError, NotFittedError
from sp2rl.linear.decisions import Decisions
from sp2rl.search.blocks import Blocks
from sp2rl.search.observations import Observer, check_actions, legal_action, row_of
from sp2rl.search.policy import Policy

_NUMBERS_AT_ONCE = 1 << 22


class AgentPolicy(Policy):
    """Shows `agent` what an environment would, and replaces its illegal actions in the same way.

    observer: the environment's form and sizes; without one, the default dense ones.
    batched: the agent takes many observations and masks at once, and returns as many actions.
    """

    agent: Callable[[Any, Array], Any]
    observer: Observer | None = None
    batched: bool = False

    def choose(self, decisions: Decisions) -> Longs:
        observer = self.observer or Observer.for_layout(decisions.layout)
        observer.check_fits(decisions.layout)
        n_actions, slots = observer.layout.n_actions, np.empty(decisions.size(), np.int64)
        stride = max(1, _NUMBERS_AT_ONCE // (observer.width + n_actions))
        for first in range(0, len(slots), stride):
            count = min(stride, len(slots) - first)
            values, ids = np.zeros((count, observer.width), np.float32), observer.new_ids(count)
            masks = np.zeros((count, n_actions), np.int8)
            _show(decisions, first, observer.blocks, values, ids, masks)
            actions = self._ask(observer.pack(values, ids, masks), masks.copy())
            _find_slots(decisions, first, masks, actions, slots)
        return slots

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
    """
    if isinstance(agent, Policy):
        return agent
    if hasattr(agent, "fit_batch"):
        if not hasattr(agent, "policy_"):
            raise NotFittedError(f"this {type(agent).__name__} is not fitted: call fit first")
        return agent.policy_
    if hasattr(agent, "predict") and hasattr(agent, "observation_space"):
        agent, batched = _Predicting(agent), True
    if not callable(agent) or isinstance(agent, type):
        raise InputError(
            "a policy must be a function of (observation, mask), a Stable-Baselines3 model "
            f"or a fitted sp2rl model, not {agent!r:.80}"
        )
    return AgentPolicy(agent=agent, observer=_observer_of(env), batched=batched)


def _observer_of(env: Any) -> Observer | None:
    if env is None:
        return None
    observer = getattr(getattr(env, "unwrapped", None), "observer", None)
    if not isinstance(observer, Observer):
        raise InputError(f"expected an sp2rl environment, not {env!r:.80}")
    if observer.form == "paper":
        raise InputError(
            "an agent of observation='paper' needs a memory: step the environment instead"
        )
    return observer


class _Predicting:
    """A Stable-Baselines3 model as a batched function. It takes its likeliest action."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.maskable = "action_masks" in inspect.signature(model.predict).parameters

    def __call__(self, observations: Any, masks: Array) -> Any:
        space, seen = self.model.observation_space, row_of(observations, 0)
        if self.model.action_space.n != masks.shape[1] or not space.contains(seen):
            raise InputError(
                f"this {type(self.model).__name__} was trained on other observations or actions: "
                "pass its training environment, or one made with like= it"
            )
        options = {"action_masks": masks.astype(bool)} if self.maskable else {}
        return self.model.predict(observations, deterministic=True, **options)[0]

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Predicting":
        # `sklearn.clone` copies a learner's parameters, and a model holds live environments.
        return self


@kernel
def _show(
    decisions: Decisions, first: int, blocks: Blocks, values: Floats, ids: Ints, masks: Array
) -> None:
    for row in range(len(masks)):
        state = first + row
        known = decisions.table.at(decisions.table_rows[state])
        blocks.write_state(known, decisions.own.at(state), values[row], ids[row])
        for slot in range(decisions.starts[state], decisions.starts[state + 1]):
            action = decisions.actions[slot]
            masks[row, action] = 1
            if blocks.slot_size:
                blocks.write_action(action, decisions.shared.at(slot), values[row], ids[row])


@kernel
def _find_slots(
    decisions: Decisions, first: int, masks: Array, actions: Longs, slots: Longs
) -> None:
    for row in range(len(masks)):
        state, action = first + row, legal_action(masks[row], actions[row])
        for slot in range(decisions.starts[state], decisions.starts[state + 1]):
            if decisions.actions[slot] == action:
                slots[state] = slot
