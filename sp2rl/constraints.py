"""Shapes and ranges of stored attributes, which `sp2rl.load` checks.

Compiled code follows sizes and indices without checking them, so a model file must not bring wrong
ones. A `Component` or a `Record` declares what is right in its annotations::

    labels_: Annotated[list[str], Shape(AtLeast(1))] = field(init=False)
    table_: Annotated[Ints, Shape(None, 2), Indices("labels_")] = field(init=False)

A size or a bound is a number, or text that names an attribute or a property of the same object. A
number there stands for itself, and a list or an array for its length. The text may reach inside,
add and subtract, as in `"schema_.width_ + 1"` or `"pair_[0] - 1"`. None passes every constraint.
"""

import math
import re
from collections.abc import Sized
from itertools import chain
from typing import Any

import numpy as np

from sp2rl.arrays import Array

Size = float | str


class Constraint:
    """Something that the value of a stored attribute must satisfy."""

    def fault(self, value: Any, owner: object) -> str:
        """What is wrong with a value, in words that follow its name, or "" if nothing is.

        `owner` is the object that has the attribute. Named sizes are looked up on it.
        """
        raise NotImplementedError


class Between(Constraint):
    """A number, or every number in an array, a list or a dictionary's values, lies in a range.

    Parameters
    ----------
    low, high : number or str
        The least and the greatest value allowed.
    """

    def __init__(self, low: Size, high: Size) -> None:
        self.low, self.high = low, high

    def limits(self, owner: object) -> tuple[float, float]:
        return _size(self.low, owner), _size(self.high, owner)

    def fault(self, value: Any, owner: object) -> str:
        (low, high), numbers = self.limits(owner), _numbers(value)
        outside = numbers[~((numbers >= low) & (numbers <= high))]
        return f"holds {outside[0]}, outside {_span(low, high)}" if len(outside) else ""


class AtLeast(Between):
    """`Between`, with no upper limit."""

    def __init__(self, low: Size) -> None:
        super().__init__(low, math.inf)


class Equals(Between):
    """`Between`, with both limits the same."""

    def __init__(self, size: Size) -> None:
        super().__init__(size, size)


class Indices(Between):
    """Every number is a valid index: one in `range(first, end)`.

    Parameters
    ----------
    end : int or str
        The size of what is indexed.
    first : int or str, default=0
        The lowest value allowed, such as -1 where that stands for none.
    """

    def __init__(self, end: Size, first: Size = 0) -> None:
        super().__init__(first, end)

    def limits(self, owner: object) -> tuple[float, float]:
        first, end = super().limits(owner)
        return first, end - 1


class Shape(Constraint):
    """The shape of an array or, given one size, the length of a list, a text or a dictionary.

    Parameters
    ----------
    *sizes : int, str, Between or None
        One for each axis: its size, a range of sizes, or None for any size.
    """

    def __init__(self, *sizes: Size | Between | None) -> None:
        ranges = (AtLeast(0) if size is None else size for size in sizes)
        self.axes = [size if isinstance(size, Between) else Equals(size) for size in ranges]

    def fault(self, value: Any, owner: object) -> str:
        shape = value.shape if isinstance(value, np.ndarray) else (len(value),)
        limits = [axis.limits(owner) for axis in self.axes]
        if len(shape) == len(limits) and all(
            low <= size <= high for size, (low, high) in zip(shape, limits, strict=True)
        ):
            return ""
        expected = ", ".join(_span(low, high) for low, high in limits)
        return f"has the shape ({', '.join(map(str, shape))}), not ({expected})"


class Offsets(Constraint):
    """Where each item of a ragged array starts, and last where the array ends, in rising order.

    Parameters
    ----------
    end : int or str
        The size of the flat array.
    first : int, default=0
        Where the first item starts.
    """

    def __init__(self, end: Size, first: int = 0) -> None:
        self.end, self.first = end, first

    def fault(self, value: Any, owner: object) -> str:
        starts, end = np.asarray(value), _size(self.end, owner)
        spans = starts.ndim == 1 and len(starts) and (starts[0], starts[-1]) == (self.first, end)
        rises = spans and (starts[:-1] <= starts[1:]).all()
        return "" if rises else f"does not rise from {self.first} to {end}"


class Finite(Constraint):
    """No number is infinite or NaN."""

    def fault(self, value: Any, owner: object) -> str:
        return "" if np.isfinite(_numbers(value)).all() else "holds a number that is not finite"


class OneOf(Constraint):
    """The value is one of the given `choices`."""

    def __init__(self, *choices: object) -> None:
        self.choices = choices

    def fault(self, value: Any, owner: object) -> str:
        return "" if value in self.choices else f"is {value!r:.40}, not one of {self.choices}"


class Has(Constraint):
    """Constraints on the attributes of an inner object, with sizes named on the outer one.

    For example, `scaling_: Annotated[Scaling, Has(means=Shape("n_columns"))]`.
    """

    def __init__(self, **constraints: Constraint) -> None:
        self.constraints = constraints

    def fault(self, value: Any, owner: object) -> str:
        for name, constraint in self.constraints.items():
            inner = getattr(value, name)
            if inner is not None and (fault := constraint.fault(inner, owner)):
                return f"has {name}, which {fault}"
        return ""


def _size(size: Size, owner: object) -> float:
    if not isinstance(size, str):
        return size
    terms = re.findall(r"(-?)\s*([\w.\[\]]+)", size)
    return sum((-1 if minus else 1) * _term(path, owner) for minus, path in terms)


def _term(path: str, owner: Any) -> int:
    if path.isdigit():
        return int(path)
    found = owner
    for step in re.findall(r"\w+", path):
        found = found[int(step)] if step.isdigit() else getattr(found, step)
    return len(found) if isinstance(found, Sized) else found


def _numbers(value: Any) -> Array:
    """All the numbers in a value, as a flat array. Inner lists may differ in length."""
    if isinstance(value, dict):
        value = list(value.values())
    while isinstance(value, list) and value and isinstance(value[0], list):
        value = list(chain.from_iterable(value))
    return np.ravel(value)


def _span(low: float, high: float) -> str:
    if low == high:
        return str(low)
    return f"{low} or more" if high == math.inf else f"{low} to {high}"
