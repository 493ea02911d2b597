"""Give numbers to the features and the actions that a task in plain Python names."""

from collections.abc import Iterable
from dataclasses import field
from functools import cached_property
from math import isfinite
from typing import Annotated, Any, Self
from zlib import crc32

import numpy as np

from sp2rl.arrays import LARGEST, Array, Longs
from sp2rl.component import Component
from sp2rl.constraints import Equals, Has
from sp2rl.errors import TaskError
from sp2rl.features.magnitudes import Magnitudes
from sp2rl.features.named_values import Feature, StateReader, name_of
from sp2rl.features.rows import Rows, Vector

BIAS = ("(bias)", 1.0)
"""The feature that every state has."""
_LARGEST_HASHED = 3.0
"""Nothing is known of a hashed feature's size, and it shares its weights with others."""


def bad_value(name: str, value: float) -> TaskError:
    """The error for a feature whose value is NaN, infinite or too large."""
    return TaskError(f"the feature {name!r} has the value {value}")


class FeatureNames(Component):
    """Maps the names of features to ids.

    Each of `names` has an id of its own, and any other name is hashed to one of `spare` more.
    Training visits states that nobody can list in advance. Hashing their features, rather than
    numbering them as they come, keeps ids the same whatever the order of examples and threads. The
    ids of the features that `magnitudes` derives lie between the named and the spare ones.

    `raw` is set in models of the first release, which read dates, tuples and lists of integers as
    text, and did not clip the values of hashed features.
    """

    names: list[str]
    spare: int
    magnitudes: Annotated[Magnitudes, Has(n_features_=Equals("names"))] = field(
        default_factory=Magnitudes
    )
    raw: bool = False

    def __len__(self) -> int:
        return self._first_spare + self.spare

    @property
    def reader(self) -> StateReader:
        """The reader that spells features as these names are spelt."""
        return StateReader(self.raw)

    def unknown(self, names: list[str]) -> list[str]:
        """Those of `names` that have no id of their own."""
        return [name for name in names if name not in self._ids]

    def vector(self, features: Iterable[Feature]) -> Vector:
        """Features as a sparse vector of scaled values. The values of a repeated name are summed."""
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
        """The id in `grown` of each id here, and the new ids that inherit a spare id's weights.

        Both are as `Growth` takes them. `grown` has these names first, and a whole multiple of as
        many spare ids.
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
    """Maps the names of actions to numbers.

    Each of `names` has a number of its own. A state's other actions take the `spare` numbers after
    those, in the order in which the state lists them.
    """

    names: list[str]
    spare: int

    def __len__(self) -> int:
        return len(self.names) + self.spare

    def moves_to(self, grown: Self) -> Longs:
        """The number in `grown`, which has these names first, of each number here."""
        return np.append(np.arange(len(self.names)), len(grown.names) + np.arange(self.spare))

    def numbered(self, actions: list[Any]) -> dict[int, Any]:
        """The legal actions of one state, by number."""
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
