"""Join what a task's `setup` learned from earlier data with what it learns from new data."""

from collections.abc import Mapping
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np


def joined(old: Any, new: Any) -> Any:
    """The value of an attribute that was `old`, after `setup` has made it `new` on further data.

    Sets and lists of labels gain the new items. Statistics stay, as the weights depend on them.
    Raises `ValueError` where `new` has something more, and nothing says how to add it.
    """
    if isinstance(old, set | frozenset):
        return old | new
    if _lists_labels(old) and _lists_labels(new):
        items = list(dict.fromkeys([*old, *new]))
        return np.array(items) if isinstance(old, np.ndarray) else type(old)(items)
    if isinstance(old, Mapping):
        if new.keys() - old.keys() or any(
            _size(joined(old[k], new[k])) > _size(old[k]) for k in new
        ):
            raise ValueError
    elif isinstance(old, list | tuple) and any(isinstance(item, str | tuple) for item in new):
        if any(item not in old for item in new):
            raise ValueError
    elif isinstance(old, Integral) and new > old:
        raise ValueError
    return old


def _size(value: Any) -> int:
    return len(value) if hasattr(value, "__len__") else 0


def _lists_labels(items: Any) -> bool:
    """Whether it lists different texts, or integers in rising order."""
    if not isinstance(items, list | tuple) and getattr(items, "ndim", 0) != 1:
        return False
    if all(isinstance(item, Integral) for item in items):
        return all(first < second for first, second in pairwise(items))
    return all(isinstance(item, str) for item in items) and len(set(items)) == len(items)
