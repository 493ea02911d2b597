"""The check that predictions pair up with gold outputs, which every metric makes first."""

from collections.abc import Sequence
from typing import Any

from sp2rl.errors import InputError


def check_paired(Y: Sequence[Any], predictions: Sequence[Any], equal_lengths: bool = False) -> None:
    """Refuse unequal numbers of outputs and, if `equal_lengths`, a pair that differs in length."""
    if len(Y) != len(predictions):
        raise InputError(f"there are {len(Y)} gold outputs but {len(predictions)} predictions")
    if not equal_lengths:
        return
    for index, (gold, made) in enumerate(zip(Y, predictions, strict=True)):
        if len(gold) != len(made):
            raise InputError(
                f"example {index}: the gold output has length {len(gold)}, the prediction {len(made)}"
            )
