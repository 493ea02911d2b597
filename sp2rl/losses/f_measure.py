"""Precision, recall and F1 from counts."""


def precision_recall_f1(right: int, predicted: int, gold: int) -> dict[str, float]:
    """The scores for these counts of right, predicted and gold items. 0 out of 0 counts as 0."""
    return {
        "precision": right / max(predicted, 1),
        "recall": right / max(gold, 1),
        "f1": 2 * right / max(predicted + gold, 1),
        "support": gold,
    }
