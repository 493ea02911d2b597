"""Check a component or a record from a file, since compiled code follows its tables blindly.

Its attributes must have the types that its class declares, then meet the `constraints` in those
declarations, and then pass its `is_consistent`.
"""

import inspect
import sys
from collections.abc import Iterator
from dataclasses import MISSING, fields
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import numpy as np

from sp2rl.arrays import Array, Doubles, Flags, Floats, Ints, Longs
from sp2rl.compiling import Record
from sp2rl.component import Component
from sp2rl.constraints import Constraint
from sp2rl.storage.trust import is_built_in

_DTYPES: dict[Any, Any] = {
    Ints: np.int32,
    Longs: np.int64,
    Floats: np.float32,
    Doubles: np.float64,
    Flags: np.bool_,
}
_PLAIN: dict[Any, Any] = {float: float | int, Array: np.ndarray, Any: object}


def check_part(part: Component | Record) -> None:
    """Raise a `ValueError` that names the attribute at fault, if there is one.

    A component with nothing fitted holds only settings, which `fit` checks.
    """
    cls: Any = type(part)
    missing = _missing(part)
    if isinstance(part, Component) and not part.fitted_attributes() and missing:
        return
    if is_built_in(cls):  # A user's subclass may keep other things under the same names.
        if missing:
            raise ValueError(f"{cls.__name__}.{missing[0]} is missing")
        for name, kind in _declared(cls).items():
            checked = hasattr(part, name) and (name in _state(cls) or _is_constrained(kind))
            if checked and not _conforms(getattr(part, name), kind):
                raise ValueError(f"{cls.__name__}.{name} holds the wrong kind of value")
    complaint = f"the parts of its {cls.__name__} do not fit together"
    for name, kind in _declared(cls).items():
        if fault := next(_faults(getattr(part, name, None), kind, part), ""):
            raise ValueError(f"{complaint}: {name} {fault}")
    if isinstance(part, Component) and not missing and not part.is_consistent():
        raise ValueError(complaint)


@cache
def _declared(cls: type) -> dict[str, Any]:
    """The annotation of each attribute of a class, inherited ones included."""
    return {
        name: _evaluated(kind, base) if isinstance(kind, str) else kind
        for base in reversed(cls.__mro__)
        for name, kind in inspect.get_annotations(base).items()
    }


def _evaluated(annotation: str, cls: type) -> Any:
    """An annotation that a class's source gives as text. It does not come from the model file."""
    try:
        return eval(annotation, getattr(sys.modules.get(cls.__module__), "__dict__", {}))
    except Exception:  # It may use names that only a type checker imports.
        if "Annotated" in annotation:
            raise
        return Any


@cache
def _state(cls: Any) -> list[str]:
    """The attributes that sp2rl sets itself. The others are a user's settings."""
    if issubclass(cls, Record):
        return [name for name in cls._fields if name in _declared(cls)]
    return [
        each.name
        for each in fields(cls)
        if each.kw_only
        and each.default is each.default_factory is MISSING
        and not each.name.startswith("_")
    ]


def _missing(part: Any) -> list[str]:
    absent = (name for name in _state(part.__class__) if not hasattr(part, name))
    return [name for name in absent if name not in getattr(part, "optional_attributes", ())]


def _is_constrained(kind: Any) -> bool:
    return get_origin(kind) is Annotated or any(map(_is_constrained, get_args(kind)))


def _faults(value: Any, kind: Any, owner: object) -> Iterator[str]:
    """What is wrong with a value, by the constraints at any depth of its annotation."""
    if value is None or not _is_constrained(kind):
        return
    origin, inner = get_origin(kind), get_args(kind)
    items: list[tuple[Any, Any]]
    if origin is Annotated:
        constraints = (each for each in inner[1:] if isinstance(each, Constraint))
        yield from filter(None, (constraint.fault(value, owner) for constraint in constraints))
        items = [(value, inner[0])]
    elif origin in (Union, UnionType):
        items = [(value, option) for option in inner]
    elif origin is dict:
        items = [(key, inner[0]) for key in value] + [(item, inner[1]) for item in value.values()]
    elif origin is tuple and ... not in inner:
        items = list(zip(value, inner, strict=True))
    else:
        items = [(item, inner[0]) for item in value]
    for item, item_kind in items:
        yield from _faults(item, item_kind, owner)


def _conforms(value: Any, kind: Any) -> bool:
    """Whether a value has a type: for an array, its dtype too, and for a container, its items'."""
    if kind in _DTYPES:
        return isinstance(value, np.ndarray) and value.dtype == _DTYPES[kind]
    if kind is int:
        return isinstance(value, int) and abs(value) < 1 << 63
    origin, inner = get_origin(kind), get_args(kind)
    if kind in _PLAIN or origin is None:
        unfitted = isinstance(value, Component) and is_built_in(type(value)) and _missing(value)
        return isinstance(value, _PLAIN.get(kind, kind)) and (kind is Any or not unfitted)
    if origin is Annotated:
        return _conforms(value, inner[0])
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
    """A list of words can be long, so their types are compared all at once."""
    return (kind is str and set(map(type, values)) <= {str}) or all(
        _conforms(value, kind) for value in values
    )
