"""The forms that one feature vector may take in a list of examples."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Array, Ints, Longs, lengths_of, offsets
from sp2rl.errors import InputError
from sp2rl.features.quantities import QUANTITIES
from sp2rl.features.rows import Rows
from sp2rl.features.table_cells import as_numbers

MAX_INDEX = 2**31 - 1
_BLOCK_CELLS = 1 << 18

Names = tuple[str, ...] | tuple[int, ...]
"""What a file calls its columns: a header's names, or SVMlight's indices."""


class Named(np.ndarray):
    """An array that remembers the names of its columns, so that other files may order them otherwise.

    A reader of files made it, so its cells of text are categories, whatever they spell.
    """

    names: Names | None

    @classmethod
    def of(cls, array: Array, names: Names | None) -> Array:
        if names is None and array.dtype != object:
            return array
        named = array.view(cls)
        named.names = names
        return named

    def __array_finalize__(self, source: Any) -> None:
        names = getattr(source, "names", None)
        self.names = names if names and self.shape[-1:] == (len(names),) else None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else super().__array_wrap__(array, context)

    def __reduce__(self) -> Any:
        return type(self).of, (np.asarray(self), self.names)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class FrameRows(Named):
    """The cells of a data frame. Unlike a reader's, their text may still spell numbers."""


class Category(str):
    """Text that is declared to be a category, whatever it spells."""


@dataclass(slots=True, eq=False)
class SparseRow:
    """One sparse vector. A SciPy row would take fifty times as long to make.

    Without a `width`, the indices are SVMlight's: any may occur, and unknown ones are ignored.
    """

    indices: Ints
    values: Array
    width: int | None = None
    names: Names | None = None


def sparse_rows(
    rows: Rows, width: int | None = None, names: Names | None = None
) -> list[SparseRow]:
    """Each of the rows as a `SparseRow` that shares their memory."""
    ids, values = rows.ids, rows.values
    return [
        SparseRow(ids[a:b], values[a:b], width, names) for a, b in pairwise(rows.starts.tolist())
    ]


def is_frame(value: Any) -> bool:
    """Whether a value is a data frame, without importing pandas or Polars."""
    return hasattr(value, "columns") and hasattr(value, "to_numpy")


def plain_table(frame: Any) -> Any:
    """A square data frame as dictionaries by row and column, or as an array if it names neither.

    Rows without names are in the order of the columns.
    """
    rows, columns, places = list(frame.index), list(frame.columns), list(range(len(frame)))
    if rows == columns == places or len(rows) != len(columns):
        return frame.to_numpy()
    names = columns if rows == places and set(rows) != set(columns) else rows
    cells = (dict(zip(columns, row, strict=True)) for row in frame.to_numpy().tolist())
    return dict(zip(names, cells, strict=True))


def split_rows(table: Any) -> Any:
    """A SciPy matrix or a data frame as one item per row. Anything else is left as it is."""
    if hasattr(table, "tocsr") and table.ndim == 2:
        table = table.tocsr(copy=True)
        table.sum_duplicates()
        return sparse_rows(Rows(table.indptr, table.indices, table.data), table.shape[1])
    if is_frame(table):
        titled = all(isinstance(name, str) for name in table.columns)
        return FrameRows.of(_frame_cells(table), tuple(table.columns) if titled else None)
    return table


def _frame_cells(frame: Any) -> Array:
    declared = [str(kind).startswith(("categor", "Categor")) for kind in frame.dtypes]
    cells = frame.to_numpy()
    if any(declared) and cells.dtype == object:
        marked = np.frompyfunc(
            lambda cell: cell if isinstance(cell, QUANTITIES) else Category(cell), 1, 1
        )
        cells = cells.copy()
        cells[:, declared] = marked(cells[:, declared])
    return cells


def flattened(groups: list[Any]) -> tuple[Longs, list[Any]]:
    """For examples that each hold several vectors, where each example starts and all the vectors."""
    groups = list(map(split_rows, groups))
    for index, group in enumerate(groups):
        listed = hasattr(group, "__len__") and not isinstance(group, str | bytes | Mapping)
        if not listed or np.isscalar(next(iter(group), None)):
            raise InputError(
                f"example {index} must be a list of vectors, or a matrix with a row each"
            )
    return offsets(lengths_of(groups)), list(chain.from_iterable(groups))


class ItemBlock(NamedTuple):
    """A run of vectors that have one form, from item `first` of the list on.

    `cells` is a matrix, sparse `Rows`, or a list of dictionaries. The block is `typed` if a reader
    of files has told its numbers from its categories already.
    """

    first: int
    cells: Any
    width: int | None
    names: Names | None
    typed: bool = False

    @property
    def indexed(self) -> bool:
        """Whether its columns are SVMlight's indices."""
        return isinstance(self.names[0], int) if self.names else self.width is None


def blocks(items: list[Any]) -> Iterator[ItemBlock]:
    """Cut items into runs of one form, small enough to convert at once."""
    first = 0
    for _, group in groupby(items, _form):
        run = list(group)
        if isinstance(run[0], Mapping):
            yield ItemBlock(first, run, 0, None)
        elif isinstance(run[0], SparseRow):
            yield _sparse_block(first, run)
        elif hasattr(run[0], "tocsr"):
            yield _sparse_block(first, list(map(_from_scipy, run)))
        else:
            yield from _dense_blocks(first, run)
        first += len(run)


def _form(item: Any) -> tuple[Any, ...]:
    kind = type(item)
    if kind is SparseRow:
        return kind, item.width, id(item.names)
    if kind is Named:  # The rows of a file, so the quickest test.
        return kind, item.shape, id(item.names)
    if kind is list or kind is tuple:
        return list, len(item)
    return kind, getattr(item, "shape", None), id(item.names) if isinstance(item, Named) else 0


def _from_scipy(row: Any) -> SparseRow:
    if row.ndim == 2 and row.shape[0] != 1:
        raise InputError(f"expected one vector, but found a sparse matrix of shape {row.shape}")
    row = row.tocsr()
    if not row.has_canonical_format:
        row = row.copy()
        row.sum_duplicates()
    return SparseRow(row.indices, row.data, row.shape[-1])


def _sparse_block(first: int, run: list[SparseRow]) -> ItemBlock:
    indices, values = [row.indices for row in run], [row.values for row in run]
    lengths, ids, width = lengths_of(indices), np.concatenate(indices), run[0].width
    if (lengths != lengths_of(values)).any():
        raise InputError("a sparse vector needs as many values as indices")
    last = MAX_INDEX if width is None else min(width - 1, MAX_INDEX)
    if len(ids) and not 0 <= ids.min() <= ids.max() <= last:
        raise InputError(f"a sparse vector's indices must be from 0 to {last:,}")
    rows = Rows(offsets(lengths), ids.astype(np.int32), as_numbers(np.concatenate(values)))
    return ItemBlock(first, rows, width, run[0].names)


def _dense_blocks(first: int, run: list[Any]) -> Iterator[ItemBlock]:
    """Dense vectors as matrices of bounded size. An item with more axes, such as an image, is
    flattened.
    """
    if isinstance(run[0], str | bytes) or not hasattr(run[0], "__len__"):
        raise InputError(
            f"feature row {first} must be a vector or a dictionary, not {run[0]!r:.60}"
        )
    names = run[0].names if isinstance(run[0], Named) and run[0].ndim == 1 else None
    step = _BLOCK_CELLS // max(getattr(run[0], "size", len(run[0])), 1) + 1
    for begin in range(0, len(run), step):
        part = run[begin : begin + step]
        try:
            cells = np.array(part)
        except ValueError:
            raise InputError("each feature vector must be a flat list of numbers") from None
        if cells.dtype.kind in ("US" if isinstance(run[0], np.ndarray) else "USMm"):
            # NumPy has made text or times of the numbers too.
            cells = np.array(part, object)
        cells = cells.reshape(len(part), cells[0].size)
        yield ItemBlock(first + begin, cells, cells.shape[1], names, type(run[0]) is Named)
