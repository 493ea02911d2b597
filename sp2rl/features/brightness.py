"""Refuse images in another range than those of training, such as 0 to 255 after 0 to 1."""

from collections.abc import Iterator, Sequence
from dataclasses import field
from typing import Any

import numpy as np

from sp2rl.arrays import Array, Longs
from sp2rl.component import Component
from sp2rl.errors import InputError

Pixels = tuple[Longs, Array]
"""Where each of some images starts, and their values in one flat array. Zeros may be left out."""

_UNIT = 1.001
"""The top of the range 0 to 1, with room for rounding."""
_LEAST_WIDE, _LEAST_BYTE = 8, 128
_MOST_DEVIATIONS = 16
"""The largest value to expect in an image whose mean and deviation have been normalised."""


class Brightness(Component):
    """The range of the training images' values.

    Attributes
    ----------
    peak_ : float
        The highest value.
    binary_ : bool
        Whether every value was 0 or the peak.
    has_faint_ : bool
        Whether some image had no value above 1. If so, later ones like it are not refused.
    signed_ : bool
        Whether any value was below 0.
    """

    peak_: float = field(init=False)
    binary_: bool = field(init=False)
    has_faint_: bool = field(init=False)
    signed_: bool = field(init=False)

    def fit(self, parts: list[Pixels], images: Sequence[Any]) -> "Brightness":
        """Learn from the pixels in `parts`. `images` are the same images as the user gave them."""
        self.peak_ = max(float(values.max(initial=0)) for _, values in parts)
        self.signed_ = any(values.min(initial=0) < 0 for _, values in parts)
        self.binary_ = all(((values == 0) | (values == self.peak_)).all() for _, values in parts)
        self.has_faint_ = self.peak_ < _LEAST_WIDE or any(
            self._is_faint(values, images[index])
            for index, values in _outside(parts, _UNIT, np.inf)
        )
        return self

    def check(self, parts: list[Pixels], images: Sequence[Any], what: str) -> None:
        """Refuse an image in another range than the training images'."""
        if not self.signed_ and any(values.min(initial=0) < 0 for _, values in parts):
            self._check_not_normalised(parts, what)
        ceiling = 2 if self.peak_ <= _UNIT else 4 * self.peak_
        for index, values in _outside(parts, -np.inf if self.has_faint_ else _UNIT, ceiling):
            too_bright = 4 * np.count_nonzero(values > ceiling) > np.count_nonzero(values)
            if too_bright or self._is_faint(values, images[index]):
                raise InputError(
                    f"{what} {index} has values up to {values.max():.3g}, but the training images' "
                    f"went up to {self.peak_:.3g}: give images in that range, such as "
                    f"{'0 to 1 for 0 to 255' if too_bright else '0 to 255 for 0 to 1'}"
                )

    def _check_not_normalised(self, parts: list[Pixels], what: str) -> None:
        """Refuse an image that looks normalised to a mean of 0.

        Noise also gives values below 0, but beside bright ones, or only few and small ones.
        """
        for index, values in _outside(parts, _MOST_DEVIATIONS, np.inf):
            if self.peak_ >= _LEAST_BYTE:
                is_normalised = values.min() < -0.1
            else:
                is_normalised = np.mean(values < -0.3) > 0.25
            if is_normalised:
                raise InputError(
                    f"{what} {index} has values from {values.min():.3g} to {values.max():.3g}, but "
                    f"the training images' went from 0 to {self.peak_:.3g}: give images in that "
                    "range, without normalising them"
                )

    def _is_faint(self, values: Array, image: Any) -> bool:
        """Whether it is an image of 0 to 1, and not a blank one or a dark one of 0 to 255."""
        if not (values.min() >= -_UNIT and 0 < values.max() <= _UNIT):
            return False
        if self.binary_ or (values != values.round()).any():
            return True
        given = np.asarray(image)  # Of zeros and ones: as integers they are dark, else a stencil.
        blank = np.count_nonzero(values) == given.size
        return self.peak_ >= _LEAST_BYTE and given.dtype.kind not in "iu" and not blank


def _outside(parts: list[Pixels], low: float, high: float) -> Iterator[tuple[int, Array]]:
    """The number and the values of each image whose peak is at most `low`, or above `high`."""
    first = 0
    for starts, values in parts:
        filled = np.flatnonzero(np.diff(starts))
        peaks = np.maximum.reduceat(values, starts[filled])
        for row in filled[(peaks <= low) | (peaks > high)].tolist():
            yield first + row, values[starts[row] : starts[row + 1]]
        first += len(starts) - 1
