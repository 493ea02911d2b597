"""The loss of one label: 0/1, or a matrix of costs."""

from collections import Counter
from typing import Any, ClassVar, Literal

from sp2rl.arrays import Doubles, Ints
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


def precision_recall_f1(right: int, predicted: int, gold: int) -> dict[str, float]:
    """The scores for these counts of right, predicted and gold items. 0 out of 0 counts as 0."""
    return {
        "precision": right / max(predicted, 1),
        "recall": right / max(gold, 1),
        "f1": 2 * right / max(predicted + gold, 1),
        "support": gold,
    }
