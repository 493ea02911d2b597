"""Numbers for the features and the actions that a task in plain Python names."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Real
from typing import Any
from zlib import crc32

import numpy as np

from sp2rl.arrays import LARGEST
from sp2rl.component import Component
from sp2rl.errors import TaskError
from sp2rl.features.rows import Vector

_NUMBER = (float, int, Real, np.bool_)
"""The first two are much quicker to test for."""


def name_of(item: Any) -> str:
    """Text that is the same in every process, for a feature or an action."""
    if isinstance(item, str):
        return item
    if isinstance(item, tuple):
        return "|".join(map(name_of, item))
    if isinstance(item, set | frozenset):
        return "{" + ",".join(sorted(map(name_of, item))) + "}"
    kind: Any = type(item)
    if kind.__str__ is object.__str__ and kind.__repr__ is object.__repr__:
        raise TaskError(
            f"an object of class {kind.__name__} has no text that a model could remember it by: "
            "use a string, a number or a tuple, or give the class a __repr__"
        )
    return str(item)


def named_values(features: Any) -> Iterable[tuple[str, Any]]:
    """The names and values in a list of names, a dictionary, or a vector of numbers."""
    found: list[tuple[str, Any]] = []
    if isinstance(features, Mapping):
        for name, value in features.items():
            if isinstance(value, _NUMBER):
                found.append((name_of(name), value))
            elif type(value) is not str and _nests(value):
                found += _nested(name_of(name), value)
            else:
                found.append((f"{name_of(name)}={name_of(value)}", 1.0))
        return found
    if isinstance(features, str) or not isinstance(features, Iterable):
        raise TaskError(
            f"features must be a list of strings, a dictionary or a vector, not {features!r}"
        )
    items = features.ravel().tolist() if isinstance(features, np.ndarray) else features
    for place, item in enumerate(items):
        if isinstance(item, str | tuple):
            found.append((name_of(item), 1.0))
        elif isinstance(item, _NUMBER):
            found.append((f"#{place}", item))
        elif _nests(item):
            found += _nested(f"#{place}", item)
        else:
            found.append((name_of(item), 1.0))
    return found


def _nests(value: Any) -> bool:
    """Whether it holds features of its own. As text, an embedding would never be seen twice."""
    if isinstance(value, list):
        return any(isinstance(item, float | np.floating) for item in value)
    return isinstance(value, np.ndarray | Mapping)


def _nested(name: str, features: Any) -> list[tuple[str, Any]]:
    return [(f"{name}/{inner}", value) for inner, value in named_values(features)]


class FeatureNames(Component):
    """Each of `names` has an id of its own; any other name is hashed to one of `spare` more.

    Training visits states that nobody can list in advance. Hashing their features, rather than
    numbering them as they come, keeps ids the same whatever the order of examples and threads.
    """

    names: list[str]
    spare: int

    def __len__(self) -> int:
        return len(self.names) + self.spare

    def vector(self, features: Iterable[tuple[str, Any]]) -> Vector:
        known, totals = self._ids, dict[int, float]()
        for name, value in features:
            feature = known.get(name)
            if feature is None:
                feature = len(self.names) + crc32(name.encode(errors="replace")) % self.spare
            if not abs(value := float(value)) < LARGEST:
                raise TaskError(f"the feature {name!r} has the value {value}")
            if value:
                totals[feature] = totals.get(feature, 0.0) + value
        ids = sorted(totals)  # A set of names comes in another order in each process.
        return Vector(np.array(ids, np.int32), np.array([totals[i] for i in ids], np.float32))

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}


class ActionNames(Component):
    """Each of `names` has a number of its own; a state's other actions take the `spare` ones."""

    names: list[str]
    spare: int

    def __len__(self) -> int:
        return len(self.names) + self.spare

    def numbered(self, actions: list[Any]) -> dict[int, Any]:
        numbers, strangers = dict[int, Any](), dict[str, int]()
        for action in actions:
            name = name_of(action)
            number = self._numbers.get(name)
            if number is None:
                number = strangers.setdefault(name, len(self.names) + len(strangers))
            if number >= len(self):
                raise TaskError(
                    f"the action {action!r} never came up in training, and features() learns a "
                    "weight per action: describe actions that depend on the input by "
                    "action_features() alone"
                )
            if number in numbers and numbers[number] != action:
                raise TaskError(f"the actions {numbers[number]!r} and {action!r} print alike")
            numbers[number] = action
        return numbers

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}
