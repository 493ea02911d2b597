"""Numbers for the features and the actions that a task in plain Python names."""

from collections.abc import Iterable, Mapping
from dataclasses import field
from functools import cached_property
from math import isfinite
from numbers import Integral
from typing import Any, Self
from zlib import crc32

import numpy as np

from sp2rl.arrays import LARGEST, Array, Longs
from sp2rl.component import Component
from sp2rl.errors import TaskError
from sp2rl.features.magnitudes import Magnitudes
from sp2rl.features.quantities import NUMBERS, QUANTITIES, as_number
from sp2rl.features.rows import Rows, Vector

_FLOATS = frozenset([float, np.float64, np.float32, np.float16])
_LARGEST_HASHED = 3.0
"""Nothing is known of a hashed feature's size, and it shares its weights with others."""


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


def named_values(features: Any, raw: bool = False) -> list[tuple[str, Any]]:
    """The names and values in a list of names, a dictionary, or a vector of numbers.

    `raw` is for `FeatureNames.raw`.
    """
    found: list[tuple[str, Any]] = []
    if isinstance(features, Mapping):
        for name, value in features.items():
            if type(value) is str:
                found.append((f"{name_of(name)}={value}", 1.0))
            elif (number := _number(value, raw)) is not None:
                found.append((name_of(name), number))
            elif _nests(value, raw):
                found += _nested(name_of(name), value, raw)
            else:
                found.append((f"{name_of(name)}={name_of(value)}", 1.0))
                if not raw and _are_integers(value):
                    found += _nested(name_of(name), value, raw)
        return found
    if isinstance(features, str) or not isinstance(features, Iterable):
        raise TaskError(
            f"features must be a list of strings, a dictionary or a vector, not {features!r}"
        )
    items = features.ravel().tolist() if isinstance(features, np.ndarray) else features
    for place, item in enumerate(items):
        if isinstance(item, str):
            found.append((item, 1.0))
        elif isinstance(item, tuple):
            found.append((name_of(item), 1.0))
            if not (raw or _FLOATS.isdisjoint(map(type, item))):
                name = name_of(tuple(part for part in item if type(part) not in _FLOATS))
                found += _nested(name, [part for part in item if type(part) in _FLOATS], raw)
        elif (number := _number(item, raw)) is not None:
            found.append((f"#{place}", number))
        elif _nests(item, raw):
            found += _nested(f"#{place}", item, raw)
        else:
            found.append((name_of(item), 1.0))
            if not raw and _are_integers(item):
                found += _nested(f"#{place}", item, raw)
    return found


def _number(value: Any, raw: bool) -> float | None:
    return as_number(value) if isinstance(value, NUMBERS if raw else QUANTITIES) else None


def _nests(value: Any, raw: bool) -> bool:
    """Whether it holds features of its own. As text, an embedding would never be seen twice."""
    if isinstance(value, list if raw else list | tuple):
        return any(isinstance(item, float | np.floating) for item in value)
    return isinstance(value, np.ndarray | Mapping)


def _are_integers(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, Integral) for item in value)


def _nested(name: str, features: Any, raw: bool) -> list[tuple[str, Any]]:
    return [(f"{name}/{inner}", value) for inner, value in named_values(features, raw)]


def bad_value(name: str, value: float) -> TaskError:
    return TaskError(f"the feature {name!r} has the value {value}")


class FeatureNames(Component):
    """Each of `names` has an id of its own; any other name is hashed to one of `spare` more.

    Training visits states that nobody can list in advance. Hashing their features, rather than
    numbering them as they come, keeps ids the same whatever the order of examples and threads.
    The features that `magnitudes` derives lie between the two kinds.

    raw: the names are from a release that read dates, tuples and lists of integers as text, and
        took the values of hashed features as they came.
    """

    names: list[str]
    spare: int
    magnitudes: Magnitudes = field(default_factory=Magnitudes)
    raw: bool = False

    def __len__(self) -> int:
        return self._first_spare + self.spare

    def is_consistent(self) -> bool:
        magnitudes = self.magnitudes
        return isinstance(magnitudes, Magnitudes) and magnitudes.n_features_ == len(self.names)

    def unknown(self, names: list[str]) -> list[str]:
        return [name for name in names if name not in self._ids]

    def vector(self, features: Iterable[tuple[str, float]]) -> Vector:
        known, totals, scales = self._ids, dict[int, float](), self._scaled_ids
        for name, value in features:
            feature = known.get(name)
            if not (abs(value) < LARGEST or (feature in scales and isfinite(value))):
                raise bad_value(name, value)
            if feature is None:
                feature = self._hashed(name)
                value = value if self.raw else max(-_LARGEST_HASHED, min(value, _LARGEST_HASHED))
            if value:
                totals[feature] = totals.get(feature, 0.0) + value
        ids = sorted(totals)  # A set of names comes in another order in each process.
        values = [totals[i] for i in ids]
        if scales.isdisjoint(ids):
            return Vector(np.array(ids, np.int32), np.array(values, np.float32))
        unscaled: Array = np.array(values)
        row = self.magnitudes.scaled(
            Rows(np.array([0, len(ids)]), np.array(ids, np.int32), unscaled)
        )
        return Vector(row.ids, row.values)

    def moves_to(self, grown: Self) -> tuple[Longs, Longs]:
        """Where each id is in `grown`, and which new ids take over from a spare one (`Growth`).

        `grown` has these names first, and a whole number of times as many spare ids.
        """
        n_names, first = len(self.names), grown._first_spare
        derived = len(grown.names) + np.arange(self.magnitudes.n_derived)
        moves = np.concatenate([np.arange(n_names), derived, first + np.arange(self.spare)])
        if not self.spare:
            return moves, np.empty((2, 0), np.int64)
        further = np.arange(self.spare, grown.spare)
        named = moves[[self._hashed(name) for name in grown.names[n_names:]]]
        heirs = np.append(np.arange(n_names, len(grown.names)), first + further)
        return moves, np.stack([heirs, np.append(named, first + further % self.spare)])

    def _hashed(self, name: str) -> int:
        return self._first_spare + crc32(name.encode(errors="replace")) % self.spare

    @cached_property
    def _first_spare(self) -> int:
        return len(self.names) + self.magnitudes.n_derived

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    @cached_property
    def _scaled_ids(self) -> set[int]:
        return set(self.magnitudes.ids_.tolist())


class ActionNames(Component):
    """Each of `names` has a number of its own; a state's other actions take the `spare` ones."""

    names: list[str]
    spare: int

    def __len__(self) -> int:
        return len(self.names) + self.spare

    def moves_to(self, grown: Self) -> Longs:
        """Where each number is in `grown`, which has these names first."""
        return np.append(np.arange(len(self.names)), len(grown.names) + np.arange(self.spare))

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
