"""An environment's spec as JSON and back, whatever its arguments.

Text, numbers and None stand for themselves. Any other argument becomes an object with one key,
such as `{"$tuple": [...]}`, which the environment turns back when it is given one.
"""

from collections.abc import Mapping
from dataclasses import fields, replace
from enum import Enum
from os import PathLike, fspath
from pkgutil import resolve_name
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from sp2rl.errors import InputError, blamed_on

_COLLECTIONS = {f"${kind.__name__}": kind for kind in (list, tuple, set, frozenset)}


class StructuredSpec(EnvSpec):
    """An `EnvSpec` whose `to_json` also takes paths, tasks, data in memory and `like`."""

    @classmethod
    def of(cls, spec: EnvSpec, **kwargs: Any) -> "StructuredSpec":
        """A copy of `spec`, with some other keyword arguments."""
        return replace(cls(**_arguments(spec)), kwargs=spec.kwargs | kwargs)

    def to_json(self) -> str:
        return EnvSpec.to_json(replace(self, kwargs=_keywords_as_json(self.kwargs)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EnvSpec) and _arguments(self) == _arguments(other)


def from_json(value: Any) -> Any:
    """An argument as it was before `to_json`. Any other is returned as it is."""
    if not _is_tagged(value):
        return value
    ((tag, content),) = value.items()
    return _BUILDERS[tag](list(map(from_json, content)))


def _is_tagged(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _BUILDERS


def _arguments(spec: EnvSpec) -> dict[str, Any]:
    return {field.name: getattr(spec, field.name) for field in fields(spec) if field.init}


def _keywords_as_json(keywords: Mapping[str, Any]) -> dict[str, Any]:
    written = {}
    for name, value in keywords.items():
        with blamed_on(f"cannot write {name} as JSON"):
            written[name] = value if _is_tagged(value) else _as_json(value)
    if "vector_kwargs" in written:  # Gymnasium reads these itself.
        written["vector_kwargs"] = _keywords_as_json(keywords["vector_kwargs"])
    return written


def _as_json(value: Any) -> Any:
    if isinstance(value, Enum | np.generic):
        return _as_json(value.value if isinstance(value, Enum) else value.item())
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, PathLike):
        return fspath(value)
    tag, parts = _taken_apart(value)
    return {tag: list(map(_as_json, parts))}


def _taken_apart(value: Any) -> tuple[str, Any]:
    for tag, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return tag, value
    if isinstance(value, Mapping):
        return "$dict", value.items()
    if isinstance(value, np.ndarray):
        names = getattr(value, "names", None)
        return "$array", (value.dtype.str, value.shape, value.ravel().tolist(), names)
    return _object_taken_apart(value)


def _object_taken_apart(value: Any) -> tuple[str, Any]:
    """Its imports load numba, which registering an id does not need."""
    from sp2rl.envs.scenario import scenario_of
    from sp2rl.features.items import SparseRow
    from sp2rl.search.task import SearchTask

    if scenario := scenario_of(value):
        return "$environment", scenario.arguments
    if isinstance(value, SparseRow):
        return "$sparse_row", (value.indices, value.values, value.width, value.names)
    if hasattr(value, "fit_batch") or (isinstance(value, SearchTask) and value.fitted_attributes()):
        raise InputError("it was fitted: save the model, and give the path of its file as like")
    if isinstance(value, SearchTask):
        return "$task", (type(value), value.changed_parameters())
    if callable(value):
        name = f"{value.__module__}:{getattr(value, '__qualname__', '<object>')}"
        if "<" in name or resolve_name(name) is not value:
            raise InputError(f"{value!r:.60} cannot be imported: define it at the top of a module")
        return "$import", [name]
    raise InputError(f"it holds a {type(value).__name__}: give a file's path, lists or arrays")


def _array(parts: list[Any]) -> Any:
    from sp2rl.features.items import Named

    dtype, shape, cells, names = parts
    return Named.of(np.fromiter(cells, dtype, len(cells)).reshape(shape), names)


def _environment(parts: list[Any]) -> Any:
    from sp2rl.envs.options import Options
    from sp2rl.envs.scenario import build_scenario

    task, data, keywords = parts
    return build_scenario(task, data, Options.from_keywords(keywords))


_BUILDERS: dict[str, Any] = {
    **_COLLECTIONS,
    "$dict": dict,
    "$array": _array,
    "$sparse_row": lambda parts: resolve_name("sp2rl.features.items:SparseRow")(*parts),
    "$import": lambda parts: resolve_name(*parts),
    "$task": lambda parts: parts[0](**parts[1]),
    "$environment": _environment,
}
