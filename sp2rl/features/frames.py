"""Features of the boundaries in a signal. None tells a position or the signal's length."""

from dataclasses import field
from typing import Any

import numpy as np

from sp2rl.arrays import LARGEST, Array, Doubles, Floats, Longs, lengths_of, offsets
from sp2rl.component import Component
from sp2rl.errors import InputError

WINDOWS = (1, 3, 8)


class FrameFeatures(Component):
    """Standardises each channel. A signal of T frames has T + 1 boundaries, each before its frame."""

    means_: Doubles = field(init=False)
    deviations_: Doubles = field(init=False)

    def prepare(self, X: list[Any]) -> None:
        frames = np.concatenate(signals_of(X))
        self.means_, deviations = frames.mean(axis=0), frames.std(axis=0)
        self.deviations_ = np.where(deviations > 1e-9 * np.abs(self.means_), deviations, np.inf)

    def is_consistent(self) -> bool:
        return self.means_.shape == self.deviations_.shape == (max(self.means_.size, 1),)

    def encode(self, X: list[Any]) -> tuple[Longs, Floats, Floats]:
        """Where each signal's boundaries start; their features; the channels' sums up to them."""
        signals, width = signals_of(X, len(self.means_)), len(self.means_)
        parts = [_boundaries((signal - self.means_) / self.deviations_) for signal in signals]
        parts = parts or [_boundaries(np.zeros((1, width)))]  # No input still needs the widths.
        with np.errstate(over="ignore"):
            edges, sums = (
                np.concatenate(each, dtype=np.float32) for each in zip(*parts, strict=True)
            )
        return offsets(lengths_of(signals) + 1), edges, sums


def signals_of(X: list[Any], width: int | None = None) -> list[Doubles]:
    """Each input as a matrix of frames, all of one width. A flat list is one channel."""
    signals = []
    for index, x in enumerate(X):
        try:
            signal = np.asarray(x.toarray() if hasattr(x, "toarray") else x, np.float64)
        except (TypeError, ValueError):
            raise InputError(
                f"example {index} must be a matrix of numbers, a row a frame"
            ) from None
        signal = signal[:, None] if signal.ndim == 1 else signal
        if signal.ndim != 2 or not signal.size:
            raise InputError(f"example {index} must be frames of numbers, not shape {signal.shape}")
        width = width or signal.shape[1]
        if signal.shape[1] != width:
            raise InputError(f"example {index} has {signal.shape[1]} numbers a frame, not {width}")
        if not (np.abs(signal) <= LARGEST).all():
            raise InputError(
                f"example {index} holds NaN, infinity or a number too large for float32"
            )
        signals.append(signal)
    return signals


def _boundaries(signal: Doubles) -> tuple[Array, Array]:
    """For each window, the mean after a boundary minus the mean before; and the level around it."""
    reach, size = max(WINDOWS), len(signal) + 1
    padded = signal[np.arange(-reach, len(signal) + reach).clip(0, len(signal) - 1)]
    sums = np.vstack([np.zeros(signal.shape[1]), padded.cumsum(axis=0)])

    def at(shift: int) -> Array:
        return sums[reach + shift : reach + shift + size]

    changes = [(at(window) - 2 * at(0) + at(-window)) / window for window in WINDOWS]
    return np.hstack([*changes, (at(1) - at(-1)) / 2]), at(0)
