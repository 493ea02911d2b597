"""Tell which form tokens have (columns of text, named features or vectors), and take each apart."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import numpy as np

from sp2rl.arrays import Ints, Longs, lengths_of, offsets
from sp2rl.errors import InputError
from sp2rl.features.dictionaries import NAMED_TYPES, NamedFeatures, named_features
from sp2rl.features.quantities import NUMBERS
from sp2rl.features.rows import Rows, check_finite, matrix_rows
from sp2rl.features.text.windows import Column
from sp2rl.features.vocabulary import Vocabulary, intern
from sp2rl.limits import check_steps

COLUMNS, NAMED, VECTORS = "columns", "named features", "vectors"
_COLUMN_TYPES = (tuple, list, np.ndarray)


def sequence_starts(X: list[Any]) -> Longs:
    """Where each sequence starts among all the tokens. An example that is no sequence is refused."""
    lengths = lengths_of(X) if set(map(type, X)) <= {list, tuple} else _checked_lengths(X)
    check_steps(lengths)
    return offsets(lengths)


def _checked_lengths(X: list[Any]) -> Longs:
    for index, sequence in enumerate(X):
        if isinstance(sequence, str | bytes | Mapping) or not (
            hasattr(sequence, "__len__") or _is_sparse(sequence)
        ):
            raise InputError(
                f"example {index} must be a list of tokens, not {type(sequence).__name__}"
            )
    return np.array([x.shape[0] if _is_sparse(x) else len(x) for x in X], np.int64)


def form_of(X: list[Any]) -> tuple[str, int]:
    """The form of these tokens, and how many columns or dimensions they have."""
    matrix = next((sequence for sequence in X if _is_sparse(sequence)), None)
    if matrix is not None:
        return VECTORS, matrix.shape[1]
    sample = list(islice(_tokens(X), 1000))
    if not sample or isinstance(sample[0], str):
        return COLUMNS, 1
    token = sample[0]
    if _is_sparse(token):
        return VECTORS, token.shape[-1]
    if isinstance(token, Mapping | set | frozenset):
        return NAMED, 0
    if not isinstance(token, _COLUMN_TYPES):
        raise InputError(
            f"a token must be text, a tuple of columns, a dictionary, a list or a vector, not {token!r}"
        )
    if len(token) and all(isinstance(value, NUMBERS) for value in token):
        return VECTORS, len(token)
    # Lists of strings are sklearn-crfsuite's features, unless they look like columns from JSON.
    ragged = len({len(other) for other in sample if hasattr(other, "__len__")}) > 1
    assignments = sum("=" in str(other) for other in sample) * 2 > len(sample)
    return (
        (NAMED, 0)
        if isinstance(token, list) and (ragged or assignments or not token)
        else (COLUMNS, len(token))
    )


def text_columns(X: list[Any], n_columns: int) -> list[Column]:
    """Each of the tokens' `n_columns` columns. Equal tokens are taken apart and checked only once."""
    try:
        distinct, codes = intern(_tokens(X))
    except TypeError:  # Lists and arrays have no hash.
        distinct, codes = _intern_as_tuples(X, n_columns)
    kinds, places = set(map(type, distinct)), codes.astype(np.intp)
    if n_columns == 1 and all(issubclass(kind, str) for kind in kinds):
        return [(distinct, places)]
    if not all(issubclass(kind, tuple) for kind in kinds) or set(map(len, distinct)) - {n_columns}:
        raise _misfit_columns(X, n_columns)
    return [
        (list(map(str, map(itemgetter(column), distinct))), places) for column in range(n_columns)
    ]


def _intern_as_tuples(X: list[Any], n_columns: int) -> tuple[list[Any], Ints]:
    if not all(issubclass(kind, _COLUMN_TYPES) for kind in set(map(type, _tokens(X)))):
        raise _misfit_columns(X, n_columns)
    try:
        return intern(map(tuple, _tokens(X)))
    except TypeError as error:
        raise InputError(f"a token's columns must be text or numbers: {error}") from None


def _misfit_columns(X: list[Any], n_columns: int) -> InputError:
    return _first_misfit(
        X,
        lambda token: isinstance(token, _COLUMN_TYPES) and len(token) == n_columns,
        f"{n_columns} column(s), as in training",
    )


def _named_only(X: list[Any]) -> list[Any]:
    tokens = list(_tokens(X))
    if not all(issubclass(kind, NAMED_TYPES) for kind in set(map(type, tokens))):
        raise _first_misfit(
            X, lambda token: isinstance(token, NAMED_TYPES), "named features, as in training"
        )
    return tokens


def named_tokens(X: list[Any], numbers_as_text: bool) -> NamedFeatures:
    """The names and values of the features of tokens that are dictionaries or lists of strings."""
    features = named_features(_named_only(X), numbers_as_text)
    finite = np.isfinite(features.values)
    if not finite.all():
        place = np.argmin(finite[features.codes])
        token, starts = np.searchsorted(features.starts, place, "right") - 1, sequence_starts(X)
        example = np.searchsorted(starts, token, "right") - 1
        raise InputError(
            f"example {example}, token {token - starts[example]}: the feature "
            f"{features.names[features.codes[place]]!r} is NaN or infinite; leave out a missing value"
        )
    return features


def named_rows(X: list[Any], vocabulary: Vocabulary, grow: bool, dtype: type = np.float32) -> Rows:
    """A row of features, with a bias, for each token that is a dictionary or a list of strings.

    With `grow`, new names join the vocabulary. `dtype=np.float64` leaves the values unrounded.
    """
    features = named_features(_named_only(X), vocabulary.numbers_as_text)
    rows = features.rows(vocabulary, grow, dtype)
    check_finite(rows)
    return rows


def vector_rows(X: list[Any], n_dimensions: int) -> Rows:
    """A row of features in float64, with a bias, for each token that is a dense or sparse vector."""
    parts = [part for sequence in X for part in _matrices(sequence)]
    for part in parts:
        if part.ndim != 2 or part.shape[1] != n_dimensions:
            raise InputError(
                f"expected vectors of {n_dimensions} numbers, as in training, but found shape {part.shape}"
            )
    if not any(map(_is_sparse, parts)):
        matrix = np.concatenate(parts) if parts else np.empty((0, n_dimensions))
        return matrix_rows(matrix, bias=True, dtype=np.float64)
    from scipy import sparse

    matrix = sparse.vstack([sparse.csr_array(part) for part in parts], format="csr").copy()
    matrix.check_format()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix_rows(matrix, bias=True, dtype=np.float64)


def spread(X: list[Any]) -> list[Any]:
    """Give each number a column of its own in tokens such as ("word", vector). Others stay as they are."""
    first = None if any(map(_is_sparse, X[:1])) else next(_tokens(X), None)
    if not isinstance(first, _COLUMN_TYPES) or not any(map(_is_vector, first)):
        return X

    def cells(token: Any) -> Any:
        if not isinstance(token, _COLUMN_TYPES):
            return token
        parts = (np.asarray(cell).tolist() if _is_vector(cell) else [cell] for cell in token)
        return tuple(chain.from_iterable(parts))

    return [list(map(cells, _tokens([x]))) for x in X]


def _is_vector(cell: Any) -> bool:
    sized = isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) == 1
    return sized and len(cell) > 0 and all(isinstance(item, NUMBERS) for item in cell)


def _tokens(X: list[Any]) -> Iterator[Any]:
    """All the tokens of all the sequences. A data frame gives its rows."""
    return chain.from_iterable(x.to_numpy() if hasattr(x, "to_numpy") else x for x in X)


def _is_sparse(value: Any) -> bool:
    return hasattr(value, "tocsr")


def _matrices(sequence: Any) -> Iterable[Any]:
    """The vectors of one sequence, as matrices to stack."""
    if _is_sparse(sequence):
        return [sequence]
    if isinstance(sequence, list | tuple) and any(map(_is_sparse, sequence)):
        return [row.reshape(1, -1) for row in sequence]
    try:
        return [np.asarray(sequence)] if len(sequence) else []
    except ValueError:
        raise InputError("the vectors of a sequence must all have the same length") from None


def _first_misfit(X: list[Any], fits: Callable[[Any], bool], expected: str) -> InputError:
    """The error for the first token that `fits` rejects."""
    places = (
        (index, place, token)
        for index, x in enumerate(X)
        for place, token in enumerate(_tokens([x]))
    )
    index, place, token = next(found for found in places if not fits(found[2]))
    return InputError(
        f"example {index}, token {place}: expected {expected}, but found {token!r:.80}"
    )
