"""Check a part of a model that came from a file, since compiled code follows its tables blindly.

A part's state must have the types that its class declares, and then pass its `is_consistent`.
"""

from dataclasses import MISSING, fields
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from sp2rl.arrays import Array, Doubles, Flags, Floats, Ints, Longs
from sp2rl.compiling import Record
from sp2rl.component import Component
from sp2rl.features.rows import NO_ROWS
from sp2rl.scorers.decisions import Decisions

_DTYPES: dict[Any, Any] = {
    Ints: np.int32,
    Longs: np.int64,
    Floats: np.float32,
    Doubles: np.float64,
    Flags: np.bool_,
}
_ACTIONS_AT_ONCE = 8
_PLAIN: dict[Any, Any] = {float: float | int, Array: np.ndarray, Any: object}


def check_part(part: Component | Record) -> None:
    """Raises `ValueError`. A component with nothing fitted is a recipe, which `fit` checks."""
    name = type(part).__name__
    if isinstance(part, Component) and not part.fitted_attributes() and _missing(part):
        return
    if _is_built_in(part):  # A user's subclass may keep other things under the same names.
        for attribute, kind in _state(type(part)).items():
            if hasattr(part, attribute) and not _conforms(getattr(part, attribute), kind):
                raise ValueError(f"{name}.{attribute} holds the wrong kind of value")
        for attribute in _missing(part):
            raise ValueError(f"{name}.{attribute} is missing")
    if isinstance(part, Component) and not _missing(part) and not part.is_consistent():
        raise ValueError(f"the parts of its {name} do not fit together")


def rehearse(model: Any) -> None:
    """Have each policy choose among all the actions: an estimator's needs show in no other way."""
    linear = all(hasattr(policy, "weights") for _, policy in model.policy_.components())
    if linear or not _is_built_in(model.task_):  # A user's task need not take an empty list.
        return
    layout = model.task_.encode([]).layout
    starts = np.append(np.arange(0, layout.n_actions, _ACTIONS_AT_ONCE), layout.n_actions)
    decisions = Decisions(
        layout=layout,
        table=NO_ROWS,
        table_rows=np.full(len(starts) - 1, -1),
        own=NO_ROWS._replace(starts=np.zeros_like(starts)),
        starts=starts,
        actions=np.arange(layout.n_actions, dtype=np.int32),
        costs=np.zeros(layout.n_actions),
        shared=NO_ROWS._replace(starts=np.zeros(layout.n_actions + 1, np.int64)),
    )
    for _, policy in model.policy_.components():
        if policy.actor(layout) is None:
            policy.choose(decisions)


def _is_built_in(part: object) -> bool:
    return type(part).__module__.startswith("sp2rl.")


def _state(cls: Any) -> dict[str, Any]:
    """The declared type of each attribute that sp2rl sets itself. The others are a user's settings."""
    if issubclass(cls, Record):
        return {name: kind for name, kind in get_type_hints(cls).items() if name in cls._fields}
    return {
        each.name: each.type
        for each in fields(cls)
        if each.kw_only
        and each.default is each.default_factory is MISSING
        and not each.name.startswith("_")
    }


def _missing(part: Any) -> list[str]:
    absent = (name for name in _state(type(part)) if not hasattr(part, name))
    return [name for name in absent if name not in getattr(part, "optional_attributes", ())]


def _conforms(value: Any, kind: Any) -> bool:
    if kind in _DTYPES:
        return isinstance(value, np.ndarray) and value.dtype == _DTYPES[kind]
    if kind is int:
        return isinstance(value, int) and abs(value) < 1 << 63
    origin, inner = get_origin(kind), get_args(kind)
    if kind in _PLAIN or origin is None:
        unfitted = isinstance(value, Component) and _is_built_in(value) and _missing(value)
        return isinstance(value, _PLAIN.get(kind, kind)) and (kind is Any or not unfitted)
    if origin in (Union, UnionType):
        return any(_conforms(value, option) for option in inner)
    if not isinstance(value, origin):
        return False
    if origin is tuple:
        return len(value) == len(inner) and all(map(_conforms, value, inner))
    if origin is dict:
        return _all_conform(value, inner[0]) and _all_conform(value.values(), inner[1])
    return origin is not list or _all_conform(value, inner[0])


def _all_conform(values: Any, kind: Any) -> bool:
    """A vocabulary is long, and holds one type."""
    return (kind is str and set(map(type, values)) <= {str}) or all(
        _conforms(value, kind) for value in values
    )
