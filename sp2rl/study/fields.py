"""Typed reading of a study file's tables, with errors that name the key."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sp2rl.errors import InputError, blamed_on, check_choice, check_integer
from sp2rl.recipes import flatten

_KINDS = {str: "text", bool: "true or false", list: "a list", dict: "a table"}


@dataclass(frozen=True)
class StudyTable:
    """A table, and its dotted `path` from the top of the file."""

    values: Mapping[str, Any]
    path: str = ""

    def only(self, keys: Collection[str]) -> "StudyTable":
        """Refuse any key that is not among `keys`, and return the table itself."""
        with blamed_on(self.path):
            for key in self.values:
                check_choice("key", key, keys)
        return self

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        if key in self.values and not isinstance(self.values[key], kind):
            raise self.error(key, f"must be {_KINDS[kind]}, not {self.values[key]!r}")
        return self.values.get(key, default)

    def integer(self, key: str, default: int, low: int, high: int) -> int:
        check_integer(self.name(key), self.values.get(key, default), low, high)
        return int(self.values.get(key, default))

    def table(self, key: str) -> "StudyTable":
        return StudyTable(self.get(key, dict, {}), self.name(key))

    def tables(self) -> Iterator[tuple[str, "StudyTable"]]:
        return ((key, self.table(key)) for key in self.values)

    def names(self, key: str, choices: Collection[str]) -> list[str]:
        """The one or several `choices` that a key names, or all of them if it is absent."""
        names = self.values.get(key, list(choices))
        names = names if isinstance(names, list) else [names]
        with blamed_on(self.name(key)):
            for name in names:
                check_choice("name", label_of(name), choices)
        return list(dict.fromkeys(map(label_of, names)))

    def settings(self) -> dict[str, Any]:
        return dict(flatten(self.values))

    def lists(self) -> dict[str, list[Any]]:
        """The table as dotted keys, each of which must have a list of values to try."""
        lists = self.settings()
        for key, values in lists.items():
            if not isinstance(values, list) or not values:
                raise self.error(key, f"must be a list of values to try, not {values!r}")
            if len(set(map(label_of, values))) < len(values):
                raise self.error(key, "has the same value twice")
        return lists

    def name(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def error(self, key: str, cause: str) -> InputError:
        return InputError(f"{self.name(key)} {cause}")


def label_of(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def merged(table: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    """`table` with the values of `patch`, at any depth."""
    result = dict(table)
    for key, value in patch.items():
        both = isinstance(value, dict) and isinstance(table.get(key), dict)
        result[key] = merged(table[key], value) if both else value
    return result
