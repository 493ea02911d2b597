"""Labels as action numbers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sp2rl.arrays import Ints
from sp2rl.errors import InputError
from sp2rl.features.vocabulary import intern
from sp2rl.limits import check_action_count


def sorted_labels(labels: Iterable[Any]) -> list[Any]:
    """The distinct labels as plain Python values, in an order that the data's order cannot change."""
    distinct = _distinct(labels)[0]
    check_action_count(len(distinct))
    return sorted(distinct, key=lambda label: (isinstance(label, str), label))


def extended_labels(known: list[Any], labels: Iterable[Any]) -> list[Any]:
    """`known`, and after it the labels that it lacks."""
    old = set(known)
    extended = [*known, *(label for label in sorted_labels(labels) if label not in old)]
    check_action_count(len(extended))
    return extended


def label_codes(labels: Iterable[Any], known: Sequence[Any]) -> Ints:
    """Each label's place in `known`, or -1."""
    distinct, codes = _distinct(labels)
    places = {label: place for place, label in enumerate(known)}
    return np.array([places.get(label, -1) for label in distinct], np.int32)[codes]


def _distinct(labels: Iterable[Any]) -> tuple[list[Any], Ints]:
    try:
        distinct, codes = intern(labels)
    except TypeError as error:
        raise InputError(f"a label must be text or a number: {error}") from None
    if set(map(type, distinct)) <= {str, int}:
        return distinct, codes
    plain = [label.item() if isinstance(label, np.generic) else label for label in distinct]
    for label in plain:
        if not isinstance(label, str | int | float) or label != label:
            raise InputError(f"a label must be text or a number, not {label!r}")
    return plain, codes
