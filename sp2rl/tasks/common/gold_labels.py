"""Checks of gold outputs that give a label to each token."""

from collections.abc import Collection, Mapping
from typing import Any

from sp2rl.arrays import Longs, lengths_of
from sp2rl.errors import InputError


def check_labels(Y: list[Any], lengths: Longs) -> None:
    """Refuse an output that is not a list with one label for each of its example's tokens."""
    if not set(map(type, Y)) <= {list, tuple}:
        for index, labels in enumerate(Y):
            if isinstance(labels, str | bytes | Mapping) or not hasattr(labels, "__len__"):
                raise InputError(
                    f"example {index}: its labels must be a list, not {type(labels).__name__}"
                )
    differs = lengths_of(Y) != lengths
    if differs.any():
        index = differs.argmax()
        raise InputError(f"example {index} has {lengths[index]} tokens but {len(Y[index])} labels")


def check_shared(what: str, gold: Collection[Any], known: Collection[Any]) -> None:
    """Refuse gold labels of which the model knows none: it would score 0, however good it is."""
    if gold and known and set(gold).isdisjoint(known):
        found, learned = (", ".join(sorted(map(repr, names))[:4]) for names in (gold, known))
        raise InputError(
            f"the gold outputs share no {what} with the training data: they have {found}, "
            f"and the model knows {learned}"
        )
