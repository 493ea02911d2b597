"""The features of tasks whose inputs are vectors: scaled columns, kernel features and a bias."""

import copy
from dataclasses import field
from typing import Any

import numpy as np

from sp2rl.arrays import Array, Floats, Ints, within
from sp2rl.compiling import copy_into, kernel
from sp2rl.component import Component
from sp2rl.errors import InputError, check_flag, check_integer
from sp2rl.features.landmarks import Landmarks, Similarities, landmarks_at
from sp2rl.features.rows import Rows, check_finite, join_rows
from sp2rl.features.scaling import Scaling, extended_scaling, learn_scaling, scaled
from sp2rl.features.schema import Schema, renumbered

MAX_LANDMARKS = 4096
_MOST_BY_DEFAULT, _FEWEST_BY_DEFAULT, _DEFAULT_CELLS = 512, 64, 1 << 23
_WIDEST_BY_DEFAULT = 2000
_MAX_LANDMARK_CELLS = 1 << 26
_SIZE_ALONE, _SIZE_BESIDE_KERNEL, _KERNEL_SCALE = 3.0, 1.0, 4.0
"""The columns' mean squared norm, and the kernel features' largest norm. The bias is 1."""


class VectorFeatures(Component):
    """Ids are the schema's columns, then one per landmark, then the bias.

    The landmarks are compared with a vector in the columns `compared_`, or in all if that is None.
    """

    scale: bool = True
    landmarks: int | None = None
    schema_: Schema = field(init=False)
    scaling_: Scaling | None = field(init=False)
    landmarks_: Landmarks | None = field(init=False)
    compared_: Ints | None = field(init=False)

    @property
    def n_features(self) -> int:
        return self.schema_.n_ids + (len(self.landmarks_.mixing) if self.landmarks_ else 0) + 1

    def prepare(self, items: list[Any]) -> Rows:
        check_flag("scale", self.scale)
        self.schema_ = Schema()
        parts = self.schema_.prepare(items)
        n_columns = self.schema_.n_ids
        count = min(self._landmark_count(len(items), n_columns), len(items))
        size = _SIZE_BESIDE_KERNEL if count else _SIZE_ALONE
        self.scaling_ = learn_scaling(parts, n_columns, size) if self.scale else None
        self.landmarks_ = self.compared_ = None
        if count:
            chosen = np.random.default_rng(0).choice(len(items), count, replace=False)
            sample = self.schema_.encode_parts([items[index] for index in chosen])
            self.landmarks_ = landmarks_at(join_rows(list(map(self._scaled, sample))), n_columns)
        return self._expanded(parts, len(items))

    def extend(self, items: list[Any]) -> tuple[Rows, Array | None]:
        """Also learn the keys, indices and categories of more training data, on a shallow copy.

        Returns its rows, and the new id of each old feature, or None if none has moved. The old
        features keep their values, so the kernel features do not see the new columns.
        """
        n_old, n_after = self.schema_.n_ids, self.n_features - self.schema_.n_ids
        self.schema_ = copy.copy(self.schema_)
        moves = self.schema_.extend(items)
        parts, n_columns = self.schema_.encode_parts(items), self.schema_.n_ids
        if self.landmarks_:
            compared = np.arange(n_old) if self.compared_ is None else self.compared_
            varied = self.scaling_.factors[compared] != 0 if self.scaling_ else slice(None)
            self.compared_ = moves[compared[varied]].astype(np.int32)
            self.landmarks_ = self.landmarks_._replace(points=self.landmarks_.points[varied])
        if self.scaling_:
            size = _SIZE_BESIDE_KERNEL if self.landmarks_ else _SIZE_ALONE
            self.scaling_ = extended_scaling(self.scaling_, moves, parts, n_columns, size)
        moves = np.append(moves, n_columns + np.arange(n_after))
        return self._expanded(parts, len(items)), moves if n_columns > n_old else None

    def encode(self, items: list[Any]) -> Rows:
        return self._expanded(self.schema_.encode_parts(items), len(items))

    def is_consistent(self) -> bool:
        size, scaling, landmarks = self.schema_.n_ids, self.scaling_, self.landmarks_
        if scaling and not (
            scaling.means.shape == scaling.factors.shape == (size,)
            and scaling.centred.ndim == 1
            and within(scaling.centred, 0, size)
        ):
            return False
        count = self.n_features - size - 1
        if self.compared_ is not None:
            if self.compared_.ndim != 1 or not within(self.compared_, 0, size):
                return False
            size = len(self.compared_)
        return not landmarks or (
            count > 0
            and (landmarks.points.shape, landmarks.mixing.shape) == ((size, count), (count, count))
            and np.isfinite(landmarks.mixing).all().item()
        )

    def _landmark_count(self, n_rows: int, n_columns: int) -> int:
        """By default none for wide data, where they add little, and fewer the more rows there are."""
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
        if self.scaling_:
            return scaled(rows, self.scaling_)
        with np.errstate(over="ignore"):
            rows = rows._replace(values=rows.values.astype(np.float32, copy=False))
        check_finite(rows)
        return rows

    def _compared(self, rows: Rows) -> Rows:
        if self.compared_ is None:
            return rows
        places = np.full(self.schema_.n_ids, -1, np.int32)
        places[self.compared_] = np.arange(len(self.compared_))
        return renumbered(rows, places[rows.ids])

    def _expanded(self, parts: list[Rows], n_rows: int) -> Rows:
        """Each part goes straight to its place: fresh memory costs more than the arithmetic."""
        first_id, first_row = self.schema_.n_ids, 0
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
