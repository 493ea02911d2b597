"""Sets of labels, given as rows of 0 and 1 or as collections of the labels themselves."""

from collections.abc import Mapping, Sequence
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from sp2rl.arrays import Flags, lengths_of, offsets, owners
from sp2rl.errors import InputError
from sp2rl.features.labels import label_codes, sorted_labels

FLAGS, SETS, LISTS = "flags", "sets", "lists"
MAX_CELLS = 1 << 31


def as_rows(Y: list[Any]) -> list[Any]:
    """Each item as something with a length; SciPy's rows become dense."""
    rows = [y.toarray().ravel() if hasattr(y, "toarray") else y for y in Y]
    for index, y in enumerate(rows):
        if isinstance(y, str | bytes | Mapping) or not hasattr(y, "__len__"):
            raise InputError(
                f"example {index}: its labels must be a set, or a row of 0 and 1, not {y!r:.40}"
            )
    return rows


def form_of(rows: list[Any]) -> str:
    """Lists that hold only 0 and 1 are flags, unless their lengths differ and none repeats a value."""
    if any(isinstance(y, set | frozenset) for y in rows):
        return SETS
    values = set(sorted_labels(chain.from_iterable(rows)))
    if not values or not values <= {0, 1}:
        return LISTS
    return FLAGS if len(set(map(len, rows))) == 1 or max(map(len, rows)) > 2 else LISTS


def learn_labels(rows: list[Any], form: str, n_labels: int | None) -> list[Any]:
    """With `n_labels`, integer labels fill a range, whether or not each has been seen."""
    labels = (
        list(range(len(rows[0]))) if form == FLAGS else sorted_labels(chain.from_iterable(rows))
    )
    if n_labels and form != FLAGS and all(isinstance(label, Real) for label in labels):
        first = int(n_labels in labels)
        if set(labels) <= set(range(first, first + n_labels)):
            return list(range(first, first + n_labels))
    if n_labels and len(labels) != n_labels:
        raise InputError(f"n_labels is {n_labels}, but the training data has {len(labels)} labels")
    if not labels:
        raise InputError("no training example has a label")
    return labels


def flag_matrix(rows: list[Any], form: str, labels: Sequence[Any]) -> tuple[Flags, list[Any]]:
    """A column for each of `labels`, then for each other label that occurs; and all those labels."""
    if form == FLAGS and not any(isinstance(y, set | frozenset) for y in rows):
        return _flags(rows, len(labels)), list(labels)
    if form != FLAGS and rows and form_of(rows) == FLAGS and len(rows[0]) > 2:
        return _flags(rows, len(labels)), list(labels)
    flat, known = list(chain.from_iterable(rows)), set(labels)
    every = [*labels, *(label for label in sorted_labels(flat) if label not in known)]
    if len(rows) * len(every) > MAX_CELLS:
        raise InputError(f"examples × labels is past the limit of {MAX_CELLS:,}")
    matrix = np.zeros((len(rows), len(every)), bool)
    matrix[owners(offsets(lengths_of(rows))), label_codes(flat, every)] = True
    return matrix, every


def _flags(rows: list[Any], width: int) -> Flags:
    for index in np.flatnonzero(lengths_of(rows) != width)[:1]:
        raise InputError(f"example {index} has {len(rows[index])} label flags, not {width}")
    codes = label_codes(chain.from_iterable(rows), [0, 1]).reshape(len(rows), width)
    for index in np.flatnonzero((codes < 0).any(axis=1))[:1]:
        raise InputError(f"example {index}: a label flag must be 0 or 1")
    return codes == 1
