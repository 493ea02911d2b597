"""Turn a dictionary, a list of strings or a nested value into features: pairs of name and number.

`FeatureReader` has the rules that hold everywhere. Tokens (`TokenReader`) and the states of a task
in plain Python (`StateReader`) differ only in what a collection without floats means, and in how
names are spelt. Models store the names or their hashes, so neither spelling may change.
"""

from collections.abc import Iterable, Mapping
from itertools import count
from numbers import Integral
from types import NoneType
from typing import Any, ClassVar

import numpy as np

from sp2rl.errors import TaskError
from sp2rl.features.quantities import NUMBERS, QUANTITIES, as_number

Feature = tuple[str, float]

_MAPPINGS = (dict, Mapping)
"""Built-in types come first in these tests, as they are much quicker to test for."""
_COLLECTIONS = (list, tuple, set, frozenset, Mapping)
_PLACED = (*QUANTITIES, list, set, frozenset, NoneType, Mapping)
_PLAIN_NUMBERS = frozenset([float, int, bool])
_FLOATS = frozenset([float, np.float64, np.float32, np.float16])
_MOST_IDS = 16
"""A list of at most this many integers may hold ids, so each is an indicator as well as a value."""


class FeatureReader:
    """The rules that all named features follow.

    - A string in a list is an indicator: a feature whose value is 1.
    - A number, a date or a duration is a value, named by its key or by its place in a list.
    - An array, a dictionary or a list of floats nests: its features get its name before their own.
    - Any other value, such as text, is an indicator named by its key and its text together.

    `numbers_as_text` reads as the first release did, for the models that it stored: dates, and
    some numbers in lists, are text.
    """

    _equals: ClassVar[str]
    """What stands between a key and its text."""
    _inside: ClassVar[str]
    """What stands between the name of a nested value and the names within it."""

    def __init__(self, numbers_as_text: bool = False) -> None:
        self._as_text = numbers_as_text
        self._quantities = NUMBERS if numbers_as_text else QUANTITIES

    def read(self, features: Any) -> list[Feature]:
        """The features of a dictionary, a list, a set or an array, in order and with repeats."""
        if type(features) is not list and isinstance(features, _MAPPINGS):
            return self.read_entries(features.items())
        return self._read_list(features)

    def read_entries(self, entries: Iterable[tuple[Any, Any]]) -> list[Feature]:
        """The features of pairs of a key and a value."""
        found: list[Feature] = []
        for key, value in entries:
            self._add(found, key if type(key) is str else self._text(key), value)
        return found

    def _add(self, found: list[Feature], name: str, value: Any) -> None:
        if type(value) is str:
            found.append((f"{name}{self._equals}{value}", 1.0))
        elif type(value) in _PLAIN_NUMBERS:
            found.append((name, float(value)))
        elif isinstance(value, self._quantities):
            found.append((name, as_number(value)))
        elif self._nests(value):
            found += self._nested(name, value)
        else:
            found.append((f"{name}{self._equals}{self._text(value)}", 1.0))
            if self._is_integer_list(value):
                found += self._nested(name, value)

    def _nested(self, name: str, features: Any) -> list[Feature]:
        prefix = f"{name}{self._inside}"
        return [(f"{prefix}{inner}", value) for inner, value in self.read(features)]

    def _is_integer_list(self, value: Any) -> bool:
        """Whether it lists integers. They may be ids or quantities, so they are read as both."""
        listed = isinstance(value, list | tuple) and not self._as_text
        return listed and all(isinstance(item, Integral) for item in value)

    def _text(self, item: Any) -> str:
        raise NotImplementedError

    def _nests(self, value: Any) -> bool:
        """Whether a value is read item by item, and not as one text."""
        raise NotImplementedError

    def _read_list(self, items: Any) -> list[Feature]:
        raise NotImplementedError


class TokenReader(FeatureReader):
    """Reads tokens as sklearn-crfsuite does.

    Every collection nests, and a pair in a list is a key with its value.
    """

    _equals = _inside = ":"

    def entries(self, token: Any) -> Iterable[Any]:
        """The items of a token, which `read_flat` takes."""
        if type(token) is list:
            return token
        return token.items() if isinstance(token, _MAPPINGS) else _ordered(token)

    def read_flat(self, items: list[Any]) -> list[Feature] | None:
        """One feature for each item, or None if some item nests or is named by its place."""
        if any(self._has_place(item) for item in items if not _is_pair(item)):
            return None
        entries = [item if _is_pair(item) else (item, 1.0) for item in items]
        one_of_each_type = {type(value): value for _, value in entries}.values()
        return None if any(map(self._nests, one_of_each_type)) else self.read_entries(entries)

    def _text(self, item: Any) -> str:
        return str(item)

    def _nests(self, value: Any) -> bool:
        return isinstance(value, _COLLECTIONS) or _is_array(value)

    def _read_list(self, items: Any) -> list[Feature]:
        if _is_array(items):
            return self.read_entries(enumerate(_array_items(items)))
        found: list[Feature] = []
        places, ordered = count(), not isinstance(items, set | frozenset)
        for item in _ordered(items):
            if type(item) is str:
                found.append((item, 1.0))
            elif _is_pair(item) and not self._as_text:
                self._add(found, str(item[0]), item[1])
            elif ordered and self._has_place(item):
                self._add(found, str(next(places)), item)
            else:
                found.append((str(item), 1.0))
        if len(items) <= _MOST_IDS and self._is_integer_list(items):
            found += [(f"={item}", 1.0) for item in dict.fromkeys(items)]
        return found

    def _has_place(self, item: Any) -> bool:
        """Whether an item of a list holds values but no name, so that its place must name it."""
        if self._as_text or type(item) is str:
            return False
        if isinstance(item, tuple):
            return any(isinstance(part, float) for part in item)
        return isinstance(item, _PLACED) or _is_array(item)


class StateReader(FeatureReader):
    """Reads what the `features` and `action_features` of a `Task` return.

    A tuple, or another collection without floats, is a conjunction: one indicator for all its parts.
    """

    _equals, _inside = "=", "/"

    def _text(self, item: Any) -> str:
        return name_of(item)

    def _nests(self, value: Any) -> bool:
        # As one text, an embedding would never be seen twice.
        if isinstance(value, list if self._as_text else list | tuple):
            return any(isinstance(item, float | np.floating) for item in value)
        return isinstance(value, np.ndarray | Mapping)

    def _read_list(self, items: Any) -> list[Feature]:
        if isinstance(items, np.ndarray):
            items = items.ravel().tolist()
        elif isinstance(items, str) or not isinstance(items, Iterable):
            raise TaskError(
                f"features must be a list of strings, a dictionary or a vector, not {items!r}"
            )
        found: list[Feature] = []
        for place, item in enumerate(items):
            if isinstance(item, str):
                found.append((item, 1.0))
            elif isinstance(item, tuple):
                found.append((name_of(item), 1.0))
                if not (self._as_text or _FLOATS.isdisjoint(map(type, item))):
                    name = name_of(tuple(part for part in item if type(part) not in _FLOATS))
                    found += self._nested(name, [part for part in item if type(part) in _FLOATS])
            elif isinstance(item, self._quantities) or self._nests(item):
                self._add(found, f"#{place}", item)
            else:
                found.append((name_of(item), 1.0))
                if self._is_integer_list(item):
                    found += self._nested(f"#{place}", item)
        return found


def name_of(item: Any) -> str:
    """The text of a task's feature or action. It is the same in every process."""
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


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2


def _is_array(value: Any) -> bool:
    """Whether it is a NumPy array, a sparse matrix, a pandas column or a tensor."""
    return hasattr(value, "shape") and not isinstance(value, np.generic)


def _array_items(value: Any) -> list[Any]:
    array = (value.toarray() if hasattr(value, "toarray") else np.asarray(value)).ravel()
    return list(array) if array.dtype.kind in "mM" else array.tolist()


def _ordered(items: Any) -> Any:
    """Sort a set, whose own order differs from process to process."""
    return sorted(items) if isinstance(items, set | frozenset) else items
