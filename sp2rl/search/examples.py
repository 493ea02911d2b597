"""Turn the `X` and `Y` that users pass into lists with one item per example."""

from collections.abc import Mapping
from typing import Any

from sp2rl.errors import InputError
from sp2rl.features.items import is_frame, split_rows


def as_list(name: str, items: Any) -> list[Any]:
    """One item per example, from a list, an array, a sparse matrix or a pandas object.

    The items of a pandas group-by are its groups.
    """
    if hasattr(items, "ngroups"):
        return _groups(name, items)
    if isinstance(items, str | bytes | Mapping) or not hasattr(items, "__iter__"):
        raise InputError(
            f"{name} must be a list with one item per example, not {type(items).__name__}"
        )
    return list(items.to_numpy() if hasattr(items, "to_numpy") else items)


def _groups(name: str, grouped: Any) -> list[Any]:
    """Series as lists, and frames without the columns that they were grouped by."""
    groups = [group for _, group in grouped]
    if sum(map(len, groups)) != len(grouped.obj):
        raise InputError(f"{name} has rows that belong to no group: fill in their missing keys")
    keys = grouped.keys if isinstance(grouped.keys, list) else [grouped.keys]
    names = [getattr(key, "name", key) for key in keys]
    names = [name for name in names if isinstance(name, str | int)]
    return [
        group.tolist() if group.ndim == 1 else group.drop(columns=names, errors="ignore")
        for group in groups
    ]


def paired_lists(X: Any, Y: Any) -> tuple[list[Any], list[Any]]:
    X, Y = as_list("X", X), as_list("Y", split_rows(Y) if is_frame(Y) else Y)
    if len(X) != len(Y):
        raise InputError(f"X has {len(X)} examples but Y has {len(Y)}")
    return X, Y
