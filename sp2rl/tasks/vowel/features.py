"""Features of the boundaries in a signal. None of them reveals a position or the signal's length."""

from dataclasses import field
from typing import Annotated, Any, NamedTuple

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Longs, lengths_of, offsets
from sp2rl.component import Component
from sp2rl.constraints import AtLeast, Shape
from sp2rl.errors import InputError, blamed_on
from sp2rl.features.items import split_rows
from sp2rl.features.summary import moments
from sp2rl.features.table_cells import LARGEST_CELL, as_numbers
from sp2rl.features.tables.scaling import FARTHEST
from sp2rl.features.tables.schema import places_of

WINDOWS = (1, 3, 8)


class Boundaries(NamedTuple):
    """The boundaries between frames in some signals. Signal `i` has the rows from `starts[i]` on.

    `edges` has the features of each boundary, and `sums` each channel's sum up to it.
    """

    starts: Longs
    edges: Floats
    sums: Floats


class FrameFeatures(Component):
    """Standardises each channel. A signal of T frames has T + 1 boundaries, each before its frame.

    Channels are matched by name if the signals are data frames, in training and later.
    """

    names_: list[str] | None = field(init=False)
    means_: Annotated[Doubles, Shape(AtLeast(1))] = field(init=False)
    deviations_: Annotated[Doubles, Shape("means_")] = field(init=False)

    def prepare(self, X: list[Any]) -> None:
        """Learn the names, the means and the standard deviations of the channels."""
        names = getattr(split_rows(X[0]), "names", None)
        self.names_ = list(names) if names and len(set(names)) == len(names) else None
        frames = np.concatenate(self.signals(X, None))
        self.means_, deviations = moments(frames)
        self.deviations_ = np.where(deviations > 0, deviations, np.inf)

    def signals(self, X: list[Any], width: int | None) -> list[Doubles]:
        """Each input as a matrix of frames, all of one width. A flat list is one channel."""
        signals = []
        for index, x in enumerate(X):
            with blamed_on(f"example {index}"):
                signal = self._matrix(x)
            if signal.ndim != 2 or not signal.size:
                raise InputError(
                    f"example {index} must be frames of numbers, not shape {signal.shape}"
                )
            width = width or signal.shape[1]
            if signal.shape[1] != width:
                raise InputError(
                    f"example {index} has {signal.shape[1]} numbers a frame, not {width}"
                )
            if not (np.abs(signal) <= LARGEST_CELL).all():
                raise InputError(f"example {index} holds NaN, infinity or a missing value")
            signals.append(signal)
        return signals

    def encode(self, X: list[Any]) -> Boundaries:
        """Standardise the signals, and compute the features of all their boundaries."""
        signals, width = self.signals(X, len(self.means_)), len(self.means_)
        with np.errstate(over="ignore"):
            standard = [(signal - self.means_) / self.deviations_ for signal in signals]
        parts = [_boundaries(signal.clip(-FARTHEST, FARTHEST)) for signal in standard]
        parts = parts or [_boundaries(np.zeros((1, width)))]  # No input still needs the widths.
        edges, sums = (np.concatenate(each, dtype=np.float32) for each in zip(*parts, strict=True))
        return Boundaries(offsets(lengths_of(signals) + 1), edges, sums)

    def _matrix(self, x: Any) -> Doubles:
        cells = x.toarray() if hasattr(x, "toarray") else split_rows(x)
        if self.names_ and getattr(cells, "names", None):
            cells = cells[:, places_of(self.names_, cells.names)]
        try:
            cells = np.asarray(cells)
        except ValueError:
            raise InputError("it must be a matrix of numbers, a row a frame") from None
        signal = as_numbers(cells).astype(np.float64, copy=False)
        return signal[:, None] if signal.ndim == 1 else signal


def _boundaries(signal: Doubles) -> tuple[Array, Array]:
    """For each window, the mean after a boundary minus the mean before; and the level around it."""
    reach, size = max(WINDOWS), len(signal) + 1
    padded = signal[np.arange(-reach, len(signal) + reach).clip(0, len(signal) - 1)]
    sums = np.vstack([np.zeros(signal.shape[1]), padded.cumsum(axis=0)])

    def at(shift: int) -> Array:
        return sums[reach + shift : reach + shift + size]

    changes = [(at(window) - 2 * at(0) + at(-window)) / window for window in WINDOWS]
    return np.hstack([*changes, (at(1) - at(-1)) / 2]), at(0)
