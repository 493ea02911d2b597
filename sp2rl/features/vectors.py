"""The features of tasks whose inputs are vectors: scaled columns, kernel features and a bias."""

from dataclasses import field
from typing import Any

import numpy as np

from sp2rl.arrays import Floats
from sp2rl.compiling import copy_into, kernel
from sp2rl.component import Component
from sp2rl.errors import InputError, check_flag, check_integer
from sp2rl.features.landmarks import Landmarks, choose_landmarks, similarities
from sp2rl.features.rows import Rows
from sp2rl.features.scaling import Scaling, learn_scaling, scaled
from sp2rl.features.schema import Schema

MAX_LANDMARKS = 4096
_MOST_BY_DEFAULT, _FEWEST_BY_DEFAULT, _DEFAULT_CELLS = 512, 64, 1 << 23
_WIDEST_BY_DEFAULT = 2000
_MAX_LANDMARK_CELLS = 1 << 26
_SIZE_ALONE, _SIZE_BESIDE_KERNEL, _KERNEL_SCALE = 3.0, 1.0, 4.0
"""The columns' mean squared norm, and the kernel features' largest norm. The bias is 1."""


class VectorFeatures(Component):
    """Ids are the schema's columns, then one per landmark, then the bias."""

    scale: bool = True
    landmarks: int | None = None
    schema_: Schema = field(init=False)
    scaling_: Scaling | None = field(init=False)
    landmarks_: Landmarks | None = field(init=False)

    @property
    def n_features(self) -> int:
        return self.schema_.n_ids + (len(self.landmarks_.mixing) if self.landmarks_ else 0) + 1

    def prepare(self, items: list[Any]) -> Rows:
        check_flag("scale", self.scale)
        self.schema_ = Schema()
        rows = self.schema_.prepare(items)
        n_columns = self.schema_.n_ids
        count = self._landmark_count(len(items), n_columns)
        size = _SIZE_BESIDE_KERNEL if count else _SIZE_ALONE
        self.scaling_ = learn_scaling(rows, n_columns, size) if self.scale else None
        rows = self._scaled(rows)
        self.landmarks_ = choose_landmarks(rows, n_columns, count) if count else None
        return self._expanded(rows)

    def encode(self, items: list[Any]) -> Rows:
        return self._expanded(self._scaled(self.schema_.encode(items)))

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
        if self.scaling_ is None:
            return rows
        # A model file may be damaged, and compiled code checks no bounds.
        if not len(self.scaling_.means) == len(self.scaling_.factors) == self.schema_.n_ids:
            raise InputError("the model's scaling does not fit its columns")
        return scaled(rows, self.scaling_)

    def _expanded(self, rows: Rows) -> Rows:
        n_rows, landmarks = len(rows.starts) - 1, self.landmarks_
        if landmarks is None:
            extra = np.empty((n_rows, 0), np.float32)
        elif (self.schema_.n_ids, *landmarks.mixing.shape) != (
            *landmarks.points.shape,
            len(landmarks.mixing),
        ):
            raise InputError("the model's landmarks do not fit its columns")
        else:
            extra = similarities(rows, landmarks)
            extra *= _KERNEL_SCALE
        starts = rows.starts + np.arange(n_rows + 1) * (extra.shape[1] + 1)
        out = Rows(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32))
        _append_columns(rows, extra, self.schema_.n_ids, out)
        return out


@kernel
def _append_columns(rows: Rows, extra: Floats, first_id: int, out: Rows) -> None:
    for row in range(len(extra)):
        source, target = rows.at(row), out.at(row)
        size = len(source.ids)
        copy_into(target.ids, source.ids)
        copy_into(target.values, source.values)
        copy_into(target.values[size:], extra[row])
        for column in range(extra.shape[1] + 1):
            target.ids[size + column] = first_id + column
        target.values[-1] = 1
