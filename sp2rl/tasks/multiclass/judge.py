"""The loss of multiclass classification: 0/1, or a user's table of costs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Label
from sp2rl.errors import InputError
from sp2rl.features.items import is_frame, plain_table
from sp2rl.features.labels import label_codes
from sp2rl.losses.classes import ClassCosts


def class_costs(gold: list[Any], labels: list[Label], costs: Any) -> ClassCosts:
    """The judge for these gold labels, given the classes and the task's option `costs`."""
    codes = label_codes(gold, labels)
    return ClassCosts(codes, np.empty((0, 0)) if costs is None else _cost_table(costs, labels))


def _cost_table(costs: Any, labels: list[Label]) -> Doubles:
    """A row of costs for each gold class, and a last one for gold labels that training never saw."""
    size = len(labels)
    try:
        table = np.array(_cost_rows(costs, labels), np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"costs must be a matrix or dictionaries of numbers: {error}") from None
    if table.shape != (size, size):
        raise InputError(
            f"costs has shape {table.shape}, but there are {size} classes; "
            "if the training data lacks some, list them all in classes"
        )
    if not (np.isfinite(table) & (table >= 0)).all():
        raise InputError("each cost must be a finite number from 0 up")
    return np.vstack([table, np.full(size, table.max())])


def _cost_rows(costs: Any, labels: list[Label]) -> Any:
    """Costs that are given by label, as a matrix. A pair that is left out costs 0 or 1."""
    costs = plain_table(costs) if is_frame(costs) else costs
    if not isinstance(costs, Mapping):
        return costs
    if unknown := {*costs}.union(*costs.values()) - set(labels):
        raise ValueError(f"{unknown.pop()!r} is not one of the classes")
    return [[costs.get(y, {}).get(guess, y != guess) for guess in labels] for y in labels]
