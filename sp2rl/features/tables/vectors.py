"""The features of tasks whose inputs are vectors: scaled columns, kernel features and a bias."""

import copy
from dataclasses import field
from typing import Annotated, Any

import numpy as np

from sp2rl.arrays import Array, Floats, Ints, Longs, lengths_of, places_among
from sp2rl.compiling import copy_into, kernel
from sp2rl.component import Component
from sp2rl.constraints import AtLeast, Has, Indices, Shape
from sp2rl.errors import InputError, check_flag, check_integer
from sp2rl.features.brightness import Brightness, Pixels
from sp2rl.features.rows import NO_ROWS, Rows, check_finite, join_rows
from sp2rl.features.summary import Summary, summarise
from sp2rl.features.tables.flat_images import find_pixels, has_one_range
from sp2rl.features.tables.landmarks import Landmarks, Similarities, landmarks_at
from sp2rl.features.tables.quantiles import (
    NO_QUANTILES,
    Quantiles,
    learn_quantiles,
    tail_gains,
    with_quantiles,
)
from sp2rl.features.tables.scaling import (
    Scaling,
    earlier_rows,
    extended_scaling,
    learn_scaling,
    scaled,
)
from sp2rl.features.tables.schema import DICTIONARIES, Schema, renumbered

MAX_LANDMARKS = 4096
_MOST_BY_DEFAULT, _FEWEST_BY_DEFAULT, _DEFAULT_CELLS = 512, 64, 1 << 23
_WIDEST_BY_DEFAULT, _MOST_CATEGORIES = 2000, 100
_MAX_LANDMARK_CELLS = 1 << 26
_SIZE_ALONE, _SIZE_BESIDE_KERNEL, _KERNEL_SCALE = 3.0, 1.0, 4.0
"""The columns' mean squared norm, and the kernel features' largest norm. The bias is 1."""


class VectorFeatures(Component):
    """Turns feature vectors into rows for a linear model: scaled columns, kernel features and a bias.

    A vector is a row of numbers and categories, a SciPy sparse row, or a dictionary. Feature ids are,
    in order, those of `schema_`, one for each column of `quantiles_`, one for each landmark, and the
    bias. They are below `n_features`.

    Parameters
    ----------
    scale : bool, default=True
        Bring the columns to one scale, learned from the training data.
    landmarks : int or None, default=None
        How many training vectors give Gaussian kernel features. 0 keeps the model linear, and None
        chooses by the size of the data.

    Attributes
    ----------
    schema_ : Schema
        The columns, keys and categories of the training vectors.
    quantiles_ : Quantiles
        The columns that also give their quantile as a feature.
    scaling_ : Scaling or None
        The mean and the factor of each column, unless `scale` is off.
    landmarks_ : Landmarks or None
        The training vectors behind the kernel features.
    compared_ : ndarray or None
        The columns in which a vector is compared with the landmarks, or None for all.
    brightness_ : Brightness or None
        The range of the pixels, if the vectors look like images. Later ones are checked against it.
    not_pixels_ : ndarray
        The columns, such as an id, that this check leaves out.
    axes_ : list of int
        The shape of a training vector that had several axes, without those of length 1. Else empty.
    rounded_ : bool
        Whether values are rounded to float32 before scaling, as in models from an earlier release.
    """

    scale: bool = True
    landmarks: int | None = None
    schema_: Schema = field(init=False)
    rounded_: bool = field(init=False)
    brightness_: Brightness | None = field(init=False)
    not_pixels_: Annotated[Ints, Shape(None), Indices("schema_.n_ids")] = field(init=False)
    axes_: Annotated[list[int], AtLeast(2)] = field(init=False)
    quantiles_: Annotated[Quantiles, Has(columns=Indices("schema_.n_ids"))] = field(init=False)
    scaling_: Annotated[Scaling | None, Has(means=Shape("n_columns"))] = field(init=False)
    landmarks_: Annotated[Landmarks | None, Has(points=Shape("_n_compared", None))] = field(
        init=False
    )
    compared_: Annotated[Ints | None, Shape(None), Indices("n_columns")] = field(init=False)

    @property
    def n_columns(self) -> int:
        """How many features come before the kernel features and the bias."""
        return self.schema_.n_ids + len(self.quantiles_.columns)

    @property
    def n_features(self) -> int:
        return self.n_columns + (len(self.landmarks_.mixing) if self.landmarks_ else 0) + 1

    @property
    def has_only_pixels(self) -> bool:
        """Whether the vectors look like images, with no pixel left out and no other column."""
        others = len(self.not_pixels_) or self.schema_.text_columns_ or self.schema_.has_gaps()
        return self.brightness_ is not None and not others

    @property
    def _n_compared(self) -> int:
        return self.n_columns if self.compared_ is None else len(self.compared_)

    def prepare(self, items: list[Any], text_columns: Any = None, images: bool = False) -> Rows:
        """Learn the features from training vectors, and encode them.

        Parameters
        ----------
        items : list
            The training vectors.
        text_columns : str, int, sequence or None, default=None
            The columns or keys that hold categories, although they look like numbers.
        images : bool, default=False
            Whether flat vectors are probably pixels.

        Returns
        -------
        Rows
            A row of features for each vector.
        """
        check_flag("scale", self.scale)
        self.schema_, self.rounded_ = Schema(), False
        parts = self.schema_.prepare(items, text_columns)
        summary = summarise(parts, self.schema_.n_ids)
        bounded = self._learn_images(items, parts, summary, images)
        self.quantiles_ = NO_QUANTILES
        if self.scale:
            # Pixels are bounded and lose by it, unless they have an offset among zeros.
            offset = 10 * (summary.highs - summary.lows) < summary.full_ranges
            self.quantiles_ = learn_quantiles(
                parts, summary, offset | (summary.measured & (not bounded))
            )
        parts = self._with_quantiles(parts)
        self.compared_ = self._columns_to_compare()
        count = min(self._landmark_count(len(items), self._n_compared), len(items))
        size = _SIZE_BESIDE_KERNEL if count else _SIZE_ALONE
        self.scaling_ = None
        if self.scale:
            if len(self.quantiles_.columns):
                summary = summarise(parts, self.n_columns)
            self.scaling_ = learn_scaling(summary, size, bounded=bounded)
            self.scaling_.factors[self.quantiles_.columns] *= tail_gains(self.quantiles_, summary)
        self.landmarks_ = None
        if count:
            chosen = np.random.default_rng(0).choice(len(items), count, replace=False)
            sample = self.schema_.encode_parts([items[i] for i in chosen], strict=False)
            rows = self._compared(join_rows(list(map(self._scaled, self._with_quantiles(sample)))))
            self.landmarks_ = landmarks_at(rows, self._n_compared)
        return self._expanded(parts, len(items))

    def extend(self, items: list[Any], text_columns: Any = None) -> tuple[Rows, Array | None]:
        """Also learn the keys, indices and categories of more training data. Call it on a shallow copy.

        Returns the rows of the data, and the new id of each old feature, or None if none has moved. The
        old features keep their values, so the kernel features do not see the new columns.
        """
        n_old, n_after = self.n_columns, self.n_features - self.n_columns
        self.schema_ = copy.copy(self.schema_)
        moves = self.schema_.extend(items, text_columns)
        self.not_pixels_ = moves[self.not_pixels_].astype(np.int32)
        parts = self._read(items)
        quantile_ids = self.schema_.n_ids + np.arange(len(self.quantiles_.columns))
        if self.scaling_:
            self.quantiles_ = self._extend_quantiles(parts, moves, self.scaling_)
        moves, parts = np.append(moves, quantile_ids), self._with_quantiles(parts)
        if self.landmarks_:
            compared = np.arange(n_old) if self.compared_ is None else self.compared_
            varied = self.scaling_.factors[compared] != 0 if self.scaling_ else slice(None)
            self.compared_ = moves[compared[varied]].astype(np.int32)
            self.landmarks_ = self.landmarks_._replace(points=self.landmarks_.points[varied])
        if self.scaling_:
            size = _SIZE_BESIDE_KERNEL if self.landmarks_ else _SIZE_ALONE
            self.scaling_ = extended_scaling(self.scaling_, moves, parts, self.n_columns, size)
        moves = np.append(moves, self.n_columns + np.arange(n_after))
        return self._expanded(parts, len(items)), moves if self.n_columns > n_old else None

    def encode(self, items: list[Any]) -> Rows:
        """A row of features for each vector."""
        return self._expanded(self._with_quantiles(self._read(items)), len(items))

    def plain_columns(self, items: list[Any]) -> Any:
        """Vectors that `encode` has checked, as a SciPy CSR array of their unscaled `used_ids`."""
        parts = self.schema_.encode_parts(items, strict=False)
        matrix = _rounded(join_rows(parts or [NO_ROWS])).to_scipy(self.schema_.n_ids)
        used = self.schema_.used_ids()
        return matrix if len(used) == matrix.shape[1] else matrix[:, used]

    def _learn_images(
        self, items: list[Any], parts: list[Rows], summary: Summary, expected: bool
    ) -> bool:
        """Keep the brightness of images. Returns whether all columns share a range, as pixels do."""
        schema, first = self.schema_, items[0]
        self.brightness_, self.not_pixels_ = None, np.empty(0, np.int32)
        is_array = isinstance(first, np.ndarray | list | tuple) and not schema.text_columns_
        self.axes_ = long_axes(np.shape(first)) if is_array else []
        if schema.form_ == DICTIONARIES:
            return False
        if self.axes_ and isinstance(first, np.ndarray):
            self.brightness_ = Brightness().fit(self._pixels(parts), items)
            return True
        if (pixels := find_pixels(parts[0], summary, schema.width_, expected)) is not None:
            self.not_pixels_ = np.flatnonzero(~pixels).astype(np.int32)
            self.brightness_ = Brightness().fit(self._pixels(parts), items)
        return not schema.text_columns_ and has_one_range(summary)

    def _pixels(self, parts: list[Rows]) -> list[Pixels]:
        if len(self.not_pixels_) or self.schema_.text_columns_:
            ids = np.arange(self.schema_.n_ids, dtype=np.int32)
            ids[self.not_pixels_] = ids[self.schema_.width_ :] = -1
            parts = [renumbered(rows, ids[rows.ids]) for rows in parts]
        return [(rows.starts, rows.values) for rows in parts]

    def _columns_to_compare(self) -> Ints | None:
        """The columns for the kernel, or None for all.

        A column with very many categories is left out: two rows seldom share one, so it would only blur
        the distances.
        """
        sizes = lengths_of(self.schema_.categories_)
        many = np.flatnonzero(np.repeat(sizes > _MOST_CATEGORIES, sizes)) + self.schema_.width_
        columns = np.arange(self.n_columns, dtype=np.int32)
        return np.delete(columns, many) if len(many) else None

    def _extend_quantiles(self, parts: list[Rows], moves: Longs, old: Scaling) -> Quantiles:
        """The old quantiles, followed by those of the columns that are new or were constant."""
        known, n_ids = self.quantiles_, self.schema_.n_ids
        wanted = np.full(n_ids, self.brightness_ is None)
        wanted[moves[old.factors[: len(moves)] != 0]] = False
        both = [*parts, earlier_rows(old, moves, parts)]
        fresh = learn_quantiles(both, summarise(both, n_ids), wanted)
        columns = np.append(moves[known.columns], fresh.columns).astype(np.int32)
        return Quantiles(columns, np.vstack([known.knots, fresh.knots]))

    def _read(self, items: list[Any]) -> list[Rows]:
        parts = self.schema_.encode_parts(items)
        if self.brightness_:
            self.brightness_.check(self._pixels(parts), items, "feature row")
        return list(map(_rounded, parts)) if self.rounded_ else parts

    def _with_quantiles(self, parts: list[Rows]) -> list[Rows]:
        return [with_quantiles(rows, self.quantiles_, self.schema_.n_ids) for rows in parts]

    def _landmark_count(self, n_rows: int, n_columns: int) -> int:
        """The option or, by default, fewer the more rows there are. Wide data gains little from any."""
        if self.landmarks is None:
            count = min(_DEFAULT_CELLS // n_rows, _MOST_BY_DEFAULT)
            return (
                count if count >= _FEWEST_BY_DEFAULT and 0 < n_columns <= _WIDEST_BY_DEFAULT else 0
            )
        check_integer("landmarks", self.landmarks, 0, MAX_LANDMARKS)
        if self.landmarks * n_columns > _MAX_LANDMARK_CELLS:
            raise InputError(
                f"{n_columns:,} columns allow at most {_MAX_LANDMARK_CELLS // n_columns} landmarks"
            )
        return self.landmarks if n_columns else 0

    def _scaled(self, rows: Rows) -> Rows:
        return scaled(rows, self.scaling_) if self.scaling_ else _rounded(rows)

    def _compared(self, rows: Rows) -> Rows:
        if self.compared_ is None:
            return rows
        places = places_among(self.compared_, self.n_columns).astype(np.int32)
        return renumbered(rows, places[rows.ids])

    def _expanded(self, parts: list[Rows], n_rows: int) -> Rows:
        """Scale the rows, and add their kernel features and the bias.

        Each part is written straight into the result, since allocating costs more than the arithmetic.
        """
        first_id, first_row = self.n_columns, 0
        added = self.n_features - first_id + (len(self.scaling_.centred) if self.scaling_ else 0)
        room = sum(len(part.ids) for part in parts) + n_rows * added
        out = Rows(
            np.zeros(n_rows + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
        )
        similarities = Similarities(self.landmarks_) if self.landmarks_ else None
        for rows in map(self._scaled, parts):
            size = len(rows.starts) - 1
            extra = np.empty((size, 0), np.float32)
            if similarities:
                extra = similarities.of(self._compared(rows))
            _append(
                rows, extra * _KERNEL_SCALE, first_id, out._replace(starts=out.starts[first_row:])
            )
            first_row += size
        return Rows(out.starts, out.ids[: out.starts[-1]], out.values[: out.starts[-1]])


def long_axes(shape: tuple[int, ...]) -> list[int]:
    """The sizes above 1 in a shape, if there are several. A flat vector has none."""
    sizes = [size for size in shape if size > 1]
    return sizes if len(sizes) > 1 else []


def _rounded(rows: Rows) -> Rows:
    with np.errstate(over="ignore"):
        rows = rows._replace(values=rows.values.astype(np.float32, copy=False))
    check_finite(rows)
    return rows


@kernel
def _append(rows: Rows, extra: Floats, first_id: int, out: Rows) -> None:
    """Write each row, its `extra` columns from `first_id` on, and a bias."""
    for row in range(len(extra)):
        source = rows.at(row)
        size = len(source.ids)
        out.starts[row + 1] = out.starts[row] + size + extra.shape[1] + 1
        target = out.at(row)
        copy_into(target.ids, source.ids)
        copy_into(target.values, source.values)
        copy_into(target.values[size:], extra[row])
        for column in range(extra.shape[1] + 1):
            target.ids[size + column] = first_id + column
        target.values[-1] = 1
