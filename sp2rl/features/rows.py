"""Sparse feature vectors, one at a time and as a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sp2rl.arrays import Array, Floats, Ints, Longs, offsets
from sp2rl.compiling import Record, jitable, kernel
from sp2rl.compiling.records import compiled_as
from sp2rl.errors import InputError

ALL_ONES = np.empty(0, np.float32)


class Vector(Record):
    """Feature ids and their values. Empty `values` mean that all are 1."""

    ids: Ints
    values: Floats

    def value(self, place: int) -> float:
        return self.values[place] if len(self.values) else np.float32(1)  # type: ignore[return-value]

    def dot(self, weights: Floats) -> float:
        return _dot(self, weights)

    def squared_norm(self) -> float:
        total = 0.0 if len(self.values) else float(len(self.ids))
        for value in self.values:
            total += value * value
        return total


def _dot(vector: Vector, weights: Floats) -> float:
    picked = weights[vector.ids]
    return float(picked @ vector.values if len(vector.values) else picked.sum())


@compiled_as(_dot)
def _dot_loop(vector: Vector, weights: Floats) -> float:
    total = 0.0
    for place in range(len(vector.ids)):
        total += weights[np.uint32(vector.ids[place])] * vector.value(place)
    return total


class Rows(Record):
    """A table of vectors in CSR form. Empty `values` mean that all are 1."""

    starts: Longs
    ids: Ints
    values: Floats

    def at(self, row: int) -> Vector:
        """The vector in a row, or the empty vector for row -1."""
        begin, end = (self.starts[row], self.starts[row + 1]) if row >= 0 else (0, 0)
        return Vector(self.ids[begin:end], self.values[begin:end])

    def to_scipy(self, n_columns: int) -> Any:
        from scipy.sparse import csr_array

        values = self.values if len(self.values) else np.ones(len(self.ids), np.float32)
        # SciPy widens `ids` to the type of `starts`, and may sort them in place.
        starts = self.starts.astype(np.int32 if len(self.ids) < 1 << 31 else np.int64)
        return csr_array((values, self.ids, starts), (len(starts) - 1, n_columns), copy=True)


NO_ROWS = Rows(np.zeros(1, np.int64), np.empty(0, np.int32), ALL_ONES)


def join_rows(tables: Sequence[Rows]) -> Rows:
    """Stack tables that all have values, or all have none."""
    return Rows(
        offsets(np.concatenate([np.diff(table.starts) for table in tables])),
        np.concatenate([table.ids for table in tables]),
        np.concatenate([table.values for table in tables]),
    )


def side_by_side(left: Rows, right: Rows, first_id: int) -> Rows:
    """Each row of `left`, whose values are all 1, then that of `right` with ids from `first_id` on."""
    places = np.repeat(left.starts[1:], np.diff(right.starts)) + np.arange(len(right.ids))
    of_left = np.ones(len(left.ids) + len(right.ids), bool)
    of_left[places] = False
    ids, values = np.empty(len(of_left), np.int32), np.ones(len(of_left), np.float32)
    ids[of_left], ids[places], values[places] = left.ids, right.ids + first_id, right.values
    return Rows(left.starts + right.starts, ids, values)


def known_only(rows: Rows) -> Rows:
    """Drop the entries whose id is negative, in place."""
    size = _compact(rows)
    return Rows(rows.starts, rows.ids[:size], rows.values[:size])


@kernel
def _compact(rows: Rows) -> int:
    size = begin = 0
    for row in range(1, len(rows.starts)):
        for place in range(begin, rows.starts[row]):
            feature = rows.ids[place]
            rows.ids[size] = feature
            if len(rows.values):
                rows.values[size] = rows.values[place]
            size += feature >= 0
        begin = rows.starts[row]
        rows.starts[row] = size
    return size


def matrix_rows(matrix: Any, bias: bool = False, dtype: type = np.float32) -> Rows:
    """Convert a matrix to the `Rows` that `Inputs.rows` takes. The values are not scaled.

    Parameters
    ----------
    matrix : array-like or SciPy sparse matrix
        A row of features for each item.
    bias : bool, default=False
        Add a last column of ones.
    dtype : type, default=np.float32
        The type of the values. Learners take only float32.
    """
    if hasattr(matrix, "tocsr"):
        rows = _sparse_rows(matrix, bias, dtype)
    else:
        dense = _numeric_matrix(matrix, dtype)
        starts = offsets(np.count_nonzero(dense, axis=1) + bias)
        rows = Rows(starts, np.empty(starts[-1] + 1, np.int32), np.empty(starts[-1] + 1, dtype))
        _fill_from_dense(rows, dense, bool(bias))
        rows = Rows(starts, rows.ids[:-1], rows.values[:-1])
    check_finite(rows)
    return rows


def check_finite(rows: Rows) -> None:
    """Refuse NaN and infinity, naming the first row that has one."""
    finite = np.isfinite(rows.values)
    if not finite.all():
        row = np.searchsorted(rows.starts, np.argmin(finite), "right") - 1
        raise InputError(f"feature row {row} holds NaN, infinity or a number too large for float32")


def _sparse_rows(matrix: Any, bias: bool, dtype: type) -> Rows:
    from scipy import sparse

    table = sparse.csr_array(matrix)
    table.check_format()  # SciPy's constructor accepts column indices that are out of range.
    if bias:
        table = sparse.hstack([table, sparse.csr_array(np.ones((table.shape[0], 1)))], format="csr")
    with np.errstate(over="ignore"):
        values = table.data.astype(dtype)
    return Rows(table.indptr.astype(np.int64), table.indices.astype(np.int32), values)


def _numeric_matrix(matrix: Any, dtype: type) -> Array:
    try:
        with np.errstate(over="ignore"):
            dense: Array = np.require(matrix, dtype, ["C", "W", "E"])
    except (TypeError, ValueError) as error:
        raise InputError(f"features must be numbers, equally many in each row: {error}") from None
    if dense.ndim != 2:
        raise InputError(
            f"features must form a matrix with a row per item, not shape {dense.shape}"
        )
    return dense


@kernel
def _fill_from_dense(rows: Rows, dense: Array, bias: bool) -> None:
    size = 0
    for row in dense:
        for column in range(len(row)):
            size = _append(rows, size, column, row[column])
        size = _append(rows, size, len(row), 1.0 * bias)


@jitable
def _append(rows: Rows, size: int, column: int, value: float) -> int:
    """Add an entry unless its value is 0, and return the new size.

    It always writes, so that no branch depends on the data. The next entry overwrites a zero.
    """
    rows.ids[size] = column
    rows.values[size] = value
    return size + (value != 0)
