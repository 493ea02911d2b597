"""The loss of multiclass classification, 0/1 or a user's table of costs, and its metrics."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np

from sp2rl.arrays import Doubles, Ints, Label
from sp2rl.errors import InputError
from sp2rl.features.items import is_frame, plain_table
from sp2rl.features.labels import label_codes
from sp2rl.losses.f_measure import precision_recall_f1
from sp2rl.search.contract import Judge, State, Tally


class ClassCosts(Judge):
    """The cost of one label is `table[gold, predicted]`, or the 0/1 loss if the table is empty.

    A `gold` of -1 stands for a label that training did not have, and so reads the table's last row.
    """

    oracle: ClassVar[Literal["exact"]] = "exact"
    gold: Ints
    table: Doubles

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        return self.step_loss(space, state, space.choice(state))

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        for slot in range(len(actions)):
            out[slot] = self.step_loss(space, state, actions[slot])

    def step_loss(self, space: Any, state: State, action: int) -> float:
        gold = self.gold[space.row(state)]
        return self.table[gold, action] if len(self.table) else 1.0 * (gold != action)


def class_scores(Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
    """Accuracy, the scores of each class, and their macro F1 over all labels gold or predicted."""
    gold, predicted = Counter(Y), Counter(predictions)
    right = Counter(y for y, guess in zip(Y, predictions, strict=True) if y == guess)
    table = {
        str(label): precision_recall_f1(right[label], predicted[label], gold[label])
        for label in sorted(gold | predicted, key=lambda label: (isinstance(label, str), label))
    }
    return {
        "accuracy": right.total() / max(len(Y), 1),
        "macro_f1": sum(row["f1"] for row in table.values()) / max(len(table), 1),
        "by_class": table,
    }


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
