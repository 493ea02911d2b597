"""Check the grades and the scores of queries, and join them into flat arrays."""

from itertools import chain
from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Longs, lengths_of, owners
from sp2rl.data.formats.vectors import letor
from sp2rl.errors import InputError


def flat_grades(Y: list[Any], starts: Longs) -> Doubles:
    """The gold grades of all documents. Query `i` must have those from `starts[i]` on."""
    grades = _flat_numbers(Y, starts, "grades")
    if not (valid := (grades >= 0) & (grades <= letor.MAX_GRADE)).all():
        place = valid.argmin()
        raise InputError(
            f"query {owners(starts)[place]}: grades go from 0 to {letor.MAX_GRADE}, not {grades[place]}"
        )
    return grades


def flat_scores(predictions: list[Any], starts: Longs) -> Doubles:
    """The predicted scores of all documents, in the same way."""
    scores = _flat_numbers(predictions, starts, "scores")
    if (missing := np.isnan(scores)).any():
        raise InputError(f"query {owners(starts)[missing.argmax()]} has a score of nan")
    return scores


def _flat_numbers(lists: list[Any], starts: Longs, what: str) -> Doubles:
    try:
        lengths, flat = lengths_of(lists), np.fromiter(chain.from_iterable(lists), np.float64)
    except (TypeError, ValueError):
        raise InputError(f"each query's {what} must be a list of numbers") from None
    if (unequal := lengths != np.diff(starts)).any():
        index = unequal.argmax()
        raise InputError(
            f"query {index} has {np.diff(starts)[index]} documents but {lengths[index]} {what}"
        )
    return flat
