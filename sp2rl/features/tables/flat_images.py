"""Tell flattened images from other wide tables, such as spectra, surveys and meter readings."""

import numpy as np

from sp2rl.arrays import Doubles, Flags, owners
from sp2rl.features.rows import Rows
from sp2rl.features.summary import Summary

_FEWEST_PIXELS, _LEAST_INK, _SHORTEST_SIDE = 64, 0.02, 6
_SAMPLE_CELLS, _FEWEST_ROWS = 1 << 16, 16
_LEAST_CONTRAST = 0.2


def has_one_range(summary: Summary) -> bool:
    """Whether there are many columns, and none with a range far beyond the usual one."""
    ranges = summary.full_ranges[summary.counts > 0]
    return _is_wide(summary.shares) and bool(ranges.max() <= 2 * np.median(ranges))


def find_pixels(rows: Rows, summary: Summary, width: int, expected: bool) -> Flags | None:
    """Which of the first `width` columns are pixels, or None if the rows are not images.

    Many pixels reach the same white. Unless images are `expected`, they must also have the levels
    of bytes, or resemble their neighbours in two directions. A few other columns, such as an id,
    may stand beside them.
    """
    if not _is_wide(summary.shares[:width]):
        return None
    highs, used = summary.highs[:width], summary.counts[:width] > 0
    white = np.quantile(highs[used], 0.9, method="lower")
    if white <= 0 or np.mean(np.abs(highs[used] - white) <= 0.05 * white) < 0.25:
        return None
    sample = _first_rows(rows, width)
    pixels = summary.largest[:width] <= 1.5 * white
    for end in (0, -1):  # An id may be within the pixels' range.
        pixels[end] &= not _is_identifier(sample[:, end])
    if pixels.mean() < 0.9:
        return None
    sample = sample[:, pixels]
    are_images = expected or _are_bytes(sample, white) or _is_grid(sample / white)
    return pixels if are_images else None


def _is_wide(shares: Doubles) -> bool:
    return len(shares) >= _FEWEST_PIXELS and bool(shares.mean() >= _LEAST_INK)


def _first_rows(rows: Rows, width: int) -> Doubles:
    starts = rows.starts[: max(_SAMPLE_CELLS // width, _FEWEST_ROWS) + 1]
    places = np.flatnonzero(rows.ids[: starts[-1]] < width)
    table = np.zeros((len(starts) - 1, width))
    table[owners(starts)[places], rows.ids[places]] = rows.values[places]
    return table


def _is_identifier(column: Doubles) -> bool:
    return len(np.unique(column)) == len(column) >= _FEWEST_ROWS and not (column % 1).any()


def _are_bytes(sample: Doubles, white: float) -> bool:
    """Whether they go from 0 to 255, or are such levels divided by 255."""
    levels = sample * (255 if white <= 1 else 1)
    whole = np.rint(levels)
    if whole.min() < 0 or not 250 <= whole.max() <= 255 or np.abs(levels - whole).max() > 0.01:
        return False
    # Zeros and ones, thirds and fifths are multiples of 1/255 too.
    return bool(white > 1 or np.gcd.reduce(whole.astype(np.int64), axis=None) == 1)


def _is_grid(sample: Doubles) -> bool:
    """Whether a column is more like the next one, and the one a line on, than one half a line on."""
    size = sample.shape[1]
    powers = np.abs(np.fft.rfft(sample - sample.mean(axis=0))) ** 2
    covariances = np.fft.irfft(powers.sum(axis=0), size)
    sides = np.arange(_SHORTEST_SIDE, size // _SHORTEST_SIDE + 1)
    contrasts = np.minimum(covariances[1], covariances[sides]) - covariances[sides // 2]
    return bool(contrasts.max(initial=0) > _LEAST_CONTRAST * covariances[0])
