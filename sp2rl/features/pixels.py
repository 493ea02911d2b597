"""Maps of a photograph that tell its objects apart: a few numbers per pixel, called planes."""

from dataclasses import field

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Ints
from sp2rl.compiling import kernel
from sp2rl.component import Component
from sp2rl.features.summary import moments

N_COLOURS = 3
"""The first planes are colours: the leading principal components of the channels."""

_MOST_COMPONENTS = 8
_PRIOR_SIZE, _BINS, _BIN_RANGE = 24, 14, 3.5
_ROUNDS, _LIKE_SPREAD = 3, 4
_SAMPLE_PIXELS, _SAMPLE_IMAGES = 200_000, 64
_USUAL_SIDE = 32
_N_COMMON, _N_PER_LABEL = 10, 8
"""How many planes follow the colours."""


class Planes(Component):
    """Learns where each label tends to be and what colour it tends to have.

    From these, each image gets a colour model of its own: the colours that are common where a label
    is expected are evidence for that label anywhere in the image.
    """

    centre_: Doubles = field(init=False)
    axes_: Doubles = field(init=False)
    places_: Floats = field(init=False)
    colours_: Floats = field(init=False)
    means_: Floats = field(init=False)
    scales_: Floats = field(init=False)

    def fit(self, images: list[Array], masks: list[Ints], n_labels: int) -> "Planes":
        """`images` are (height, width, channels); `masks` hold label numbers, or below 0 none."""
        from scipy.ndimage import gaussian_filter

        stride = max(1, sum(mask.size for mask in masks) // _SAMPLE_PIXELS)
        self._fit_colours(np.concatenate([_flat(image)[::stride] for image in images]))
        places = np.zeros((n_labels, _PRIOR_SIZE**2))
        colours = np.zeros((n_labels, _BINS**N_COLOURS))
        for image, mask in zip(images, masks, strict=True):
            rows, columns = ((np.arange(_PRIOR_SIZE) + 0.5) * n // _PRIOR_SIZE for n in mask.shape)
            small = mask[np.ix_(rows.astype(int), columns.astype(int))].ravel()
            places[small[small >= 0], np.flatnonzero(small >= 0)] += 1
            known, cells = mask.ravel() >= 0, _bins(self._whitened(image))
            np.add.at(colours, (mask.ravel()[known], cells[known]), 1 / mask.size)
        places = gaussian_filter(places.reshape(n_labels, _PRIOR_SIZE, -1), (0, 0.8, 0.8)) + 0.5
        self.places_ = (places / places.sum(axis=0)).astype(np.float32)
        self.colours_ = _densities(colours)
        sample = images[:: max(1, len(images) // _SAMPLE_IMAGES)]
        raw = np.concatenate([_flat(self._raw(image))[::stride] for image in sample])
        self.means_, self.scales_ = raw.mean(axis=0), 1 / np.maximum(raw.std(axis=0), 0.05)
        return self

    def is_consistent(self) -> bool:
        n_labels, (n_channels, n_components) = len(self.places_), self.axes_.shape
        return (
            self.centre_.shape == (n_channels,)
            and N_COLOURS <= n_components <= _MOST_COMPONENTS
            and self.places_.shape == (max(n_labels, 1), _PRIOR_SIZE, _PRIOR_SIZE)
            and self.colours_.shape == (n_labels, _BINS**N_COLOURS)
            and self.means_.shape == self.scales_.shape
            and self.means_.shape
            == (n_components + _N_COMMON + _N_PER_LABEL * len(self._shown(self.places_)),)
        )

    def __len__(self) -> int:
        return len(self.means_)

    @property
    def beliefs(self) -> range:
        """The last planes: how likely each label is, on all the evidence."""
        return range(len(self) - len(self._shown(self.places_)), len(self))

    def of(self, image: Array) -> Floats:
        """(pixels, planes), standardised."""
        return (_flat(self._raw(image)) - self.means_) * self.scales_

    def _fit_colours(self, pixels: Array) -> None:
        """Channels of like spread, as a photograph's are, share a unit. A fainter one has its own."""
        self.centre_, deviations = moments(pixels)
        units = np.minimum(_LIKE_SPREAD * deviations, deviations.max())
        units[units == 0] = deviations.max() or 1
        centred = (pixels - self.centre_) / units
        variances, axes = np.linalg.eigh(centred.T @ centred / len(pixels))
        spread = np.sqrt(np.maximum(variances, 0) + 1e-3 * variances.max() + 1e-30)
        axes = (axes / spread / units[:, None])[:, ::-1][:, :_MOST_COMPONENTS]
        self.axes_ = np.pad(axes, ((0, 0), (0, max(N_COLOURS - axes.shape[1], 0))))

    def _whitened(self, image: Array) -> Floats:
        return np.clip((image - self.centre_) @ self.axes_, -50, 50).astype(np.float32)

    def _raw(self, image: Array) -> Floats:
        from scipy.ndimage import gaussian_filter

        colours = np.moveaxis(self._whitened(image), 2, 0)
        (height, width), main = colours.shape[1:], colours[:N_COLOURS]
        unit = scale_of(height, width)

        def blurred(planes: Array, radius: float) -> Array:
            return gaussian_filter(planes, (0, radius * unit, radius * unit), mode="nearest")

        place = _resized(self.places_, height, width)
        usual = self.colours_[:, _bins(np.moveaxis(main, 0, 2))].reshape(place.shape)
        relative = main - main.mean(axis=(1, 2), keepdims=True)
        relative /= np.sqrt(relative.var(axis=(1, 2), keepdims=True) + 0.1)
        cells = _bins(np.moveaxis(relative, 0, 2))
        belief, evidence = _normalised(place * usual**0.5), []
        for _ in range(_ROUNDS):
            own = _densities([np.bincount(cells, b.ravel(), _BINS**N_COLOURS) for b in belief])
            evidence.append(_normalised(own[:, cells].reshape(place.shape)))
            belief = _normalised(evidence[-1] * np.sqrt(place * blurred(belief, 1) + 1e-6))
        rows, columns = np.meshgrid(
            np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij"
        )
        contrast = ((main - blurred(main, 1)) ** 2).sum(axis=0, keepdims=True) ** 0.25
        barrier = _border_distance(relative)[None]
        barrier /= barrier.max() + 1e-3
        across = main - np.median(
            np.concatenate([main[..., :2], main[..., -2:]], 2), 2, keepdims=True
        )
        across = (across**2).sum(axis=0, keepdims=True) ** 0.25
        per_label = [np.log(place), place, _normalised(usual), evidence[0], evidence[-1]]
        per_label += [blurred(belief, 1), blurred(belief, 3), belief]
        planes = [colours, relative, [rows, columns], contrast, blurred(contrast, 2), across]
        planes += [barrier, blurred(barrier, 1.5), *map(self._shown, per_label)]
        return np.moveaxis(np.concatenate(planes, dtype=np.float32), 0, 2)

    @staticmethod
    def _shown(per_label: Array) -> Array:
        """With two labels, one's plane says it all."""
        return per_label[1:] if len(per_label) == 2 else per_label


def scale_of(height: int, width: int) -> int:
    """How many pixels count as one in distances, so that larger images are read alike."""
    return max(1, round((height * width) ** 0.5 / _USUAL_SIDE))


def _flat(image: Array) -> Array:
    return image.reshape(-1, image.shape[-1])


def _bins(colours: Array) -> Array:
    """Each pixel's cell in a cube of colours."""
    scaled = (_flat(colours)[:, :N_COLOURS] / _BIN_RANGE + 1) * (_BINS / 2)
    return np.clip(scaled.astype(np.int64), 0, _BINS - 1) @ _BINS ** np.arange(N_COLOURS)


def _densities(counts: Array | list[Array]) -> Floats:
    """Smooth each label's histogram over the cube of colours, and make it sum to 1."""
    from scipy.ndimage import gaussian_filter

    cubes = np.asarray(counts, np.float32).reshape(-1, *[_BINS] * N_COLOURS)
    smooth = gaussian_filter(cubes, (0, *[0.6] * N_COLOURS), truncate=3).reshape(len(cubes), -1)
    return smooth / (smooth.sum(axis=1, keepdims=True) + 1e-12) + np.float32(1e-5)


def _normalised(per_label: Array) -> Array:
    return per_label / per_label.sum(axis=0)


def _resized(planes: Floats, height: int, width: int) -> Floats:
    """Bilinear, as a product with a matrix on each side."""

    def weights(size: int) -> Floats:
        centres = np.clip((np.arange(size) + 0.5) * _PRIOR_SIZE / size - 0.5, 0, _PRIOR_SIZE - 1)
        return np.maximum(1 - abs(centres[:, None] - np.arange(_PRIOR_SIZE)), 0).astype(np.float32)

    return weights(height) @ planes @ weights(width).T


def _border_distance(planes: Floats) -> Floats:
    """The least range of values on a way to the border (the minimum barrier distance), summed."""
    total = np.zeros(planes.shape[1:], np.float32)
    for plane in np.ascontiguousarray(planes, np.float32):
        low, high = plane.copy(), plane.copy()
        low[1:-1, 1:-1], high[1:-1, 1:-1] = -1e9, 1e9
        _sweep_barriers(plane, low, high)
        total += high - low
    return total


@kernel
def _sweep_barriers(plane: Floats, low: Floats, high: Floats) -> None:
    """`low` and `high` are the extremes on each pixel's best way so far. Sweeps alternate."""
    height, width = plane.shape
    for sweep in range(3):
        back = -1 if sweep % 2 else 1
        for row in range(1, height - 1):
            for column in range(1, width - 1):
                y, x = (row, column) if back == 1 else (height - 1 - row, width - 1 - column)
                for near_y, near_x in ((y - back, x), (y, x - back)):
                    least = min(low[near_y, near_x], plane[y, x])
                    most = max(high[near_y, near_x], plane[y, x])
                    if most - least < high[y, x] - low[y, x]:
                        low[y, x], high[y, x] = least, most
