"""Sets of labels, given as rows of flags or as collections of the labels themselves."""

from collections.abc import Mapping, Sequence
from itertools import chain, groupby
from numbers import Real
from typing import Any

import numpy as np

from sp2rl.arrays import Flags, lengths_of, offsets, owners
from sp2rl.data.formats.vectors.label_sets import NamedFlags
from sp2rl.errors import InputError
from sp2rl.features.labels import extended_labels, label_codes, sorted_labels
from sp2rl.features.tables.schema import places_of

FLAGS, SIGNS, SETS, LISTS = "flags", "signs", "sets", "lists"
"""Rows of 0 and 1, rows of -1 and 1, and the labels themselves in sets or in lists."""
ROWS = (FLAGS, SIGNS)
MAX_CELLS = 1 << 31


def names_of(row: Any) -> tuple[str, ...] | None:
    """The names of a row's labels, if it has a different one for each."""
    names = getattr(row, "names", None)  # As a file's rows have, and a data frame's.
    return names if names and len(set(names)) == len(names) == len(row) else None


def as_rows(Y: list[Any]) -> list[Any]:
    """The gold outputs, each checked to be a collection. SciPy's sparse rows become dense."""
    rows = [y.toarray().ravel() if hasattr(y, "toarray") else y for y in Y]
    for index, y in enumerate(rows):
        if isinstance(y, str | bytes | Mapping) or not hasattr(y, "__len__"):
            raise InputError(
                f"example {index}: its labels must be a set, or a row of 0 and 1, not {y!r:.40}"
            )
    return rows


def form_of(rows: list[Any]) -> str:
    """Which of the four forms some outputs have.

    Lists of 0 and 1, or of -1 and 1, are rows of flags, unless their lengths differ and none is over
    2: then they are more likely lists of the labels 0 and 1.
    """
    if any(isinstance(y, set | frozenset) for y in rows):
        return SETS
    values = set(sorted_labels(chain.from_iterable(rows)))
    lengths = set(map(len, rows))
    if values and (len(lengths) == 1 or max(lengths) > 2):
        if values <= {0, 1} or values <= {-1, 1}:
            return SIGNS if -1 in values else FLAGS
        if len(lengths) == 1 and len(values) <= 3 and any(len(set(y)) < len(y) for y in rows):
            raise InputError(
                f"label flags must be 0 and 1, or -1 and 1, not {sorted_labels(values)}; "
                "give the labels themselves as sets"
            )
    return LISTS


def learn_labels(rows: list[Any], form: str, n_labels: int | None) -> list[Any]:
    """The labels of the training outputs. Given `n_labels`, integer labels fill a range, seen or not."""
    if form in ROWS:
        labels: list[Any] = list(names_of(rows[0]) or range(len(rows[0])))
    else:
        labels = sorted_labels(chain.from_iterable(rows))
    if n_labels and form not in ROWS and all(isinstance(label, Real) for label in labels):
        first = int(n_labels in labels)
        if set(labels) <= set(range(first, first + n_labels)):
            return list(range(first, first + n_labels))
    if n_labels and len(labels) != n_labels:
        raise InputError(f"n_labels is {n_labels}, but the training data has {len(labels)} labels")
    if not labels:
        raise InputError("no training example has a label")
    return labels


def more_labels(rows: list[Any], form: str, labels: list[Any]) -> list[Any]:
    """`labels`, and after them those that only these rows have."""
    if not _are_flags(rows, form):
        return extended_labels(labels, chain.from_iterable(rows))
    if not isinstance(labels[0], str):
        return [*labels, *range(len(labels), len(rows[0]))] if form in ROWS else labels
    return list(dict.fromkeys([*labels, *(names_of(rows[0]) or ())]))


def flag_matrix(rows: list[Any], form: str, labels: Sequence[Any]) -> tuple[Flags, list[Any]]:
    """The outputs as a matrix of flags, and the label of each of its columns.

    The columns are `labels`, followed by any other labels that occur.
    """
    if _are_flags(rows, form):
        return _flags(rows, labels), list(labels)
    flat, known = list(chain.from_iterable(rows)), set(labels)
    if form in ROWS:  # The labels of a row go by their places as well as by their names.
        by_place = dict(enumerate(labels))
        flat = list(map(by_place.get, flat, flat))
    every = [*labels, *(label for label in sorted_labels(flat) if label not in known)]
    if len(rows) * len(every) > MAX_CELLS:
        raise InputError(f"examples × labels is past the limit of {MAX_CELLS:,}")
    matrix = np.zeros((len(rows), len(every)), bool)
    matrix[owners(offsets(lengths_of(rows))), label_codes(flat, every)] = True
    return matrix, every


def paired_flags(
    gold: list[Any], predicted: list[Any], form: str, labels: Sequence[Any]
) -> tuple[Flags, Flags, list[Any]]:
    """The `flag_matrix` of gold and of predicted outputs with the same columns, and their labels.

    One side may be sets and the other rows.
    """
    sides = [flag_matrix(rows, form, labels) for rows in (gold, predicted)]
    every = extended_labels(sides[0][1], sides[1][1])
    both = np.zeros((2, len(gold), len(every)), bool)
    for wide, (flags, own) in zip(both, sides, strict=True):
        wide[:, label_codes(own, every)] = flags
    return both[0], both[1], every


def _are_flags(rows: list[Any], form: str) -> bool:
    """Whether these are rows of flags, to a model whose outputs have this `form`."""
    if form in ROWS:
        return not any(isinstance(y, set | frozenset) for y in rows)
    long = bool(rows) and (len(rows[0]) > 2 or isinstance(rows[0], NamedFlags))
    return long and form_of(rows) in ROWS


def _flags(rows: list[Any], labels: Sequence[Any]) -> Flags:
    width = len(labels)
    if len(wrong := np.flatnonzero(lengths_of(rows) != width)):
        raise InputError(f"example {wrong[0]} has {len(rows[wrong[0]])} label flags, not {width}")
    codes = label_codes(chain.from_iterable(rows), [0, 1, -1]).reshape(len(rows), width)
    mixed = (codes == 0).any(axis=1) & (codes == 2).any(axis=1)  # There, -1 says "not known".
    if len(wrong := np.flatnonzero((codes < 0).any(axis=1) | mixed)):
        raise InputError(f"example {wrong[0]}: a label flag must be 0 or 1")
    flags, first = codes == 1, 0
    for _, group in groupby(rows, lambda y: id(getattr(y, "names", None))):
        run = list(group)
        if (names := names_of(run[0])) and isinstance(labels[0], str):
            part = flags[first : first + len(run)]
            part[:] = part[:, places_of(list(labels), names)]
        first += len(run)
    return flags
