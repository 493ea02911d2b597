"""Features under which a linear model approximates a Gaussian kernel's (Nyström's method)."""

from typing import Annotated

import numpy as np

from sp2rl.arrays import Array, Floats, Ints, owners
from sp2rl.compiling import Record, kernel
from sp2rl.compiling.simd import add_rows
from sp2rl.constraints import AtLeast, Finite, Shape
from sp2rl.features.rows import Rows

SHARPNESS = 3.0
"""Two landmarks at the mean squared distance have a similarity of exp(-SHARPNESS)."""
_JITTER = 0.3
"""Damps the directions that tell single landmarks apart, which would only be memorised."""
_PANEL = 32
_CHUNK = 512


class Landmarks(Record):
    """The training vectors that others are compared with.

    They are the columns of `points`. The similarity of two vectors is exp(-`gamma` × their squared
    distance), and `mixing` decorrelates the similarities to the landmarks.
    """

    points: Annotated[Floats, Shape(None, "mixing")]
    mixing: Annotated[Floats, Shape(AtLeast(1), "mixing"), Finite()]
    gamma: float


def landmarks_at(rows: Rows, n_columns: int) -> Landmarks:
    """Make each of these rows a landmark."""
    points = np.zeros((len(rows.starts) - 1, n_columns))
    points[owners(rows.starts), rows.ids] = rows.values
    norms = (points**2).sum(axis=1)
    distances = np.maximum(norms[:, None] + norms - 2 * points @ points.T, 0)
    gamma = SHARPNESS / max(distances.mean(), 1e-30)
    root = np.linalg.cholesky(np.exp(-gamma * distances) + _JITTER * np.eye(len(points)))
    mixing = np.linalg.inv(root).T
    return Landmarks(points.T.astype(np.float32, "C"), mixing.astype(np.float32, "C"), float(gamma))


class Similarities:
    """Gives each row a feature per landmark. The features have a norm of at most 1."""

    def __init__(self, landmarks: Landmarks) -> None:
        self._points, self._mixing = _panels(landmarks.points), _panels(landmarks.mixing)
        self._norms, self._gamma = (landmarks.points**2).sum(axis=0), np.float32(landmarks.gamma)

    def of(self, rows: Rows) -> Floats:
        result = np.empty((len(rows.starts) - 1, len(self._norms)), np.float32)
        for first in range(0, len(result), _CHUNK):
            part = rows._replace(starts=rows.starts[first : first + _CHUNK + 1])
            result[first : first + _CHUNK] = self._of_chunk(part)
        return result

    def _of_chunk(self, rows: Rows) -> Floats:
        size, count = len(rows.starts) - 1, len(self._norms)
        products = np.zeros((size, len(self._points) * _PANEL), np.float32)
        own_norms = np.empty(size, np.float32)
        _project(rows, self._points, products, own_norms)
        with np.errstate(over="ignore", invalid="ignore"):
            distances = own_norms[:, None] + self._norms - 2 * products[:, :count]
            # The bound keeps far-away rows from making subnormal numbers, which are slow.
            near = np.exp(-np.fmin(np.abs(distances) * self._gamma, 30))
        products[:] = 0
        _mix(near, np.arange(count, dtype=np.int32), self._mixing, products)
        return products[:, :count]


def _panels(matrix: Floats) -> Array:
    """A matrix as strips of columns that each stay in the cache.

    BLAS is not used for the products, as its rounding depends on the other rows in the batch.
    """
    padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % _PANEL)))
    strips = padded.reshape(len(matrix), padded.shape[1] // _PANEL, _PANEL)
    return strips.transpose(1, 0, 2).astype(np.float32, "C")


@kernel
def _project(rows: Rows, panels: Floats, out: Floats, norms: Floats) -> None:
    for row in range(len(out)):
        norms[row] = rows.at(row).squared_norm()
    for panel in range(len(panels)):
        for row in range(len(out)):
            vector = rows.at(row)
            add_rows(out[row, panel * _PANEL :], panels[panel], vector.ids, vector.values)


@kernel
def _mix(near: Floats, every: Ints, panels: Floats, out: Floats) -> None:
    for panel in range(len(panels)):
        used = every[: (panel + 1) * _PANEL]  # The map is triangular.
        for row in range(len(out)):
            add_rows(out[row, panel * _PANEL :], panels[panel], used, near[row])
