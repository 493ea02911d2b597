"""The Gymnasium space of each form of observation."""

import copy
from typing import Any

import numpy as np
from gymnasium import spaces

from sp2rl.envs.scenario import Scenario
from sp2rl.policies.blocks import LARGEST
from sp2rl.policies.observations import DICTIONARIES


def observation_space(scenario: Scenario) -> spaces.Space[Any]:
    """Its bounds do not depend on the data, so environments on training and test data agree."""
    observer, layout = scenario.observer, scenario.observer.layout
    if observer.form == "paper":
        return InputOrNothing(scenario)
    if observer.raw:
        return observer.raw.space(layout.n_actions)
    if observer.form != "sparse":
        flat = _values(observer.width)
        return (
            flat
            if observer.form == "dense"
            else masked_space(observer.form, flat, layout.n_actions)
        )
    parts: dict[str, spaces.Space[Any]] = {}
    for prefix, n_ids, shape in (
        ("", layout.n_features, (observer.blocks.state_size,)),
        ("action_", layout.n_shared, (layout.n_actions, observer.blocks.slot_size)),
    ):
        if n_ids:
            parts[f"{prefix}ids"] = spaces.Box(0, max(n_ids - 1, 1), shape, np.int32)
            parts[f"{prefix}values"] = _values(*shape)
    return spaces.Dict(parts)


def masked_space(library: str, inner: spaces.Space[Any], n_actions: int) -> spaces.Dict:
    observation_key, mask_key, kind = DICTIONARIES[library]
    mask = spaces.Box(0, 1, (n_actions,), kind)
    return spaces.Dict({observation_key: inner, mask_key: mask})


def _values(*shape: int) -> spaces.Box:
    return spaces.Box(-LARGEST, LARGEST, shape, np.float32)


class InputOrNothing(spaces.Space[Any]):
    """An input as the task takes it, shaped like an item of `X`, or the empty tuple."""

    def __init__(self, scenario: Scenario) -> None:
        super().__init__()
        self._scenario = scenario
        self._types = frozenset(map(type, scenario.batch.X))

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        batch = self._scenario.batch
        return copy.deepcopy(batch.task.as_observed(batch.X[self.np_random.integers(len(batch))]))

    def contains(self, x: Any) -> bool:
        return type(x) in self._types or (isinstance(x, tuple) and not x)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InputOrNothing) and self._types == other._types

    def __repr__(self) -> str:
        return "InputOrNothing()"
