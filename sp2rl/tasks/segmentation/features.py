"""The features of a photograph's pixels. Each is a map over the image, called a plane."""

import hashlib
from dataclasses import field
from typing import Annotated

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Ints, Longs
from sp2rl.compiling import kernel
from sp2rl.component import Component
from sp2rl.constraints import AtLeast, Between, Shape
from sp2rl.features.summary import moments

N_COLOURS = 3
"""The first planes are colours: the leading principal components of the channels."""

_MOST_COMPONENTS = 8
_PRIOR_SIZE, _BINS, _BIN_RANGE = 24, 14, 3.5
_N_COUNTS = _PRIOR_SIZE**2 + _BINS**N_COLOURS
_ROUNDS, _LIKE_SPREAD = 3, 4
_SAMPLE_PIXELS, _SAMPLE_IMAGES = 200_000, 64
_USUAL_SIDE = 32
_N_COMMON, _N_PER_LABEL = 10, 8
"""How many planes follow the colours."""


class Planes(Component):
    """Learns where each label tends to be and what colour it tends to have.

    From these, each image gets a colour model of its own: the colours that are common where a label
    is expected are evidence for that label anywhere in the image.

    Attributes
    ----------
    centre_, axes_ : ndarray
        The mean of the channels, and the projection that whitens them into colours.
    places_, colours_ : ndarray
        The priors: each label's share of each cell of a small grid, and its density over the colours.
    means_, scales_ : ndarray of shape (planes,)
        What standardises the planes.
    counted_ : tuple or None
        A digest of each training example, and the counts behind the priors, so that an example can be
        taken out of them. A model from a file of format 1 has None.
    """

    centre_: Annotated[Doubles, Shape(None)] = field(init=False)
    axes_: Annotated[Doubles, Shape("centre_", Between(N_COLOURS, _MOST_COMPONENTS))] = field(
        init=False
    )
    places_: Annotated[Floats, Shape(AtLeast(1), _PRIOR_SIZE, _PRIOR_SIZE)] = field(init=False)
    colours_: Annotated[Floats, Shape("places_", _BINS**N_COLOURS)] = field(init=False)
    means_: Annotated[Floats, Shape("_n_planes")] = field(init=False)
    scales_: Annotated[Floats, Shape("means_")] = field(init=False)
    counted_: tuple[Longs, Annotated[Doubles, Shape("places_", _N_COUNTS)]] | None = field(
        init=False
    )

    def fit(self, images: list[Array], masks: list[Ints], n_labels: int) -> "Planes":
        """Learn from images (height, width, channels) and their gold actions, below 0 where unknown."""
        stride = max(1, sum(mask.size for mask in masks) // _SAMPLE_PIXELS)
        self._fit_colours(np.concatenate([_flat(image)[::stride] for image in images]))
        counts = np.zeros((n_labels, _N_COUNTS))
        for image, mask in zip(images, masks, strict=True):
            counts += self._counts(image, mask, n_labels)
        self.places_, self.colours_ = _priors(counts)
        self.counted_ = np.array(list(map(_digest, images, masks)), np.int64), counts
        sample = images[:: max(1, len(images) // _SAMPLE_IMAGES)]
        priors = self.places_, self.colours_
        raw = np.concatenate([_flat(self._raw(image, *priors))[::stride] for image in sample])
        self.means_, self.scales_ = raw.mean(axis=0), 1 / np.maximum(raw.std(axis=0), 0.05)
        return self

    @property
    def _n_planes(self) -> int:
        return self.axes_.shape[1] + _N_COMMON + _N_PER_LABEL * len(self._shown(self.places_))

    def __len__(self) -> int:
        return len(self.means_)

    @property
    def beliefs(self) -> range:
        """The last planes: how likely each label is, on all the evidence."""
        return range(len(self) - len(self._shown(self.places_)), len(self))

    def of(self, image: Array, mask: Ints | None = None) -> Floats:
        """The standardised planes of an image: (pixels, planes).

        If a training image comes with its `mask`, it gets the priors of the other training images, since
        priors that counted its own mask would give that away.
        """
        priors = self.places_, self.colours_
        if mask is not None and self.counted_:
            digests, counts = self.counted_
            copies = np.count_nonzero(digests == _digest(image, mask))
            if 0 < copies < len(digests):
                own = copies * self._counts(image, mask, len(counts))
                priors = _priors(np.maximum(counts - own, 0))
        return (_flat(self._raw(image, *priors)) - self.means_) * self.scales_

    def _counts(self, image: Array, mask: Ints, n_labels: int) -> Doubles:
        """For each label, where on a small grid the mask has it, and then its histogram of colours."""
        rows, columns = ((np.arange(_PRIOR_SIZE) + 0.5) * n // _PRIOR_SIZE for n in mask.shape)
        small = mask[np.ix_(rows.astype(int), columns.astype(int))].ravel()
        known, n_cells = mask.ravel() >= 0, _BINS**N_COLOURS
        cells = (mask.ravel() * n_cells + _bins(self._whitened(image)))[known]
        colours = np.bincount(cells, minlength=n_labels * n_cells).reshape(n_labels, n_cells)
        return np.hstack([small == np.arange(n_labels)[:, None], colours / mask.size])

    def _fit_colours(self, pixels: Array) -> None:
        """Learn the whitening. Channels of similar spread share a unit, and a fainter one has its own."""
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

    def _raw(self, image: Array, places: Floats, densities: Floats) -> Floats:
        """The planes (height, width, planes) of an image under these priors, not yet standardised."""
        from scipy.ndimage import gaussian_filter

        colours = np.moveaxis(self._whitened(image), 2, 0)
        (height, width), main = colours.shape[1:], colours[:N_COLOURS]
        unit = scale_of(height, width)

        def blurred(planes: Array, radius: float) -> Array:
            return gaussian_filter(planes, (0, radius * unit, radius * unit), mode="nearest")

        place = _resized(places, height, width)
        usual = densities[:, _bins(np.moveaxis(main, 0, 2))].reshape(place.shape)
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
        """The planes of the labels that are kept. Of two labels, one's plane determines the other's."""
        return per_label[1:] if len(per_label) == 2 else per_label


def scale_of(height: int, width: int) -> int:
    """How many pixels count as one in distances, so that larger images are read alike."""
    return max(1, round((height * width) ** 0.5 / _USUAL_SIDE))


def _priors(counts: Doubles) -> tuple[Floats, Floats]:
    """Each label's share of each place, and its density over the colours."""
    from scipy.ndimage import gaussian_filter

    grids = counts[:, : _PRIOR_SIZE**2].reshape(-1, _PRIOR_SIZE, _PRIOR_SIZE)
    places = _normalised(gaussian_filter(grids, (0, 0.8, 0.8)) + 0.5)
    return places.astype(np.float32), _densities(counts[:, _PRIOR_SIZE**2 :])


def _digest(image: Array, mask: Ints) -> int:
    content = image.astype(np.float64).tobytes() + mask.astype(np.int32).tobytes()
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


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
    """The priors' small grids at an image's size, by bilinear interpolation."""

    def weights(size: int) -> Floats:
        centres = np.clip((np.arange(size) + 0.5) * _PRIOR_SIZE / size - 0.5, 0, _PRIOR_SIZE - 1)
        return np.maximum(1 - abs(centres[:, None] - np.arange(_PRIOR_SIZE)), 0).astype(np.float32)

    return weights(height) @ planes @ weights(width).T


def _border_distance(planes: Floats) -> Floats:
    """Each pixel's minimum barrier distance, summed over the planes.

    That is the least range of values along any path to the border, which is high inside an object.
    """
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
