"""The search space of segmentation: pixels in reading order, each seeing its decided neighbours."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from sp2rl.arrays import Array, Floats, Ints, Longs, offsets
from sp2rl.compiling import Record, jitable
from sp2rl.features.hashing import bucket, mix
from sp2rl.search.contract import ActionList, FeatureList, Space, State
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import FocusLayout
from sp2rl.tasks.segmentation.features import N_COLOURS, Planes, scale_of

IMAGE, POSITION, ROW, COLUMN, COLUMNS = range(5)
"""The fields of a state. From `COLUMNS` on it has the last two labels of each column of pixels,
packed into one number. Labels count from 1 there, and 0 is none."""

_LABEL_BITS = 16
_LABEL_MASK = (1 << _LABEL_BITS) - 1
NEIGHBOURS = np.array([(0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 0), (-1, 2)])
"""Rows down and columns right."""
_N_NEAREST = 4
_WINDOW = 3
_WINDOW_VALUE = 0.3
"""Below 1, or the many colours of a window would drown the few decided neighbours."""
_PATTERN_IDS = 1 << 15


class Photos(Record):
    """The pixel features of some photographs.

    `planes` is (pixels, planes). Feature `i` of a pixel is the plane `taps[i, 0]` at the offset
    `taps[i, 1:]` from it, in rows and columns. Offsets are multiplied by the image's entry in `scales`.
    """

    planes: Floats
    taps: Longs
    scales: Longs

    def likeness(self, one: int, other: int) -> float:
        """How alike two pixels are in colour, from 0 to 1."""
        distance = 0.0
        for plane in range(N_COLOURS):
            distance += (self.planes[one, plane] - self.planes[other, plane]) ** 2
        return math.exp(-2 * distance)


NO_PHOTOS = Photos(np.empty((0, 0), np.float32), np.empty((0, 3), np.int64), np.empty(0, np.int64))


class PixelGrid(Space):
    """Action `k` gives the next pixel label `k`.

    Image `i` has the pixels from `starts[i]` on, in rows of `widths[i]`. Photographs are described by
    `photos`. Drawings are described by `codes`, each pixel's place in the palette, which is empty for
    photographs. `first_label` is 1 if no pixel may be background, and else 0.
    """

    starts: Longs
    heights: Longs
    widths: Longs
    n_labels: int
    photos: Photos
    codes: Ints
    first_label: int

    def start(self, example: int, state: State) -> None:
        state[IMAGE], state[POSITION] = example, self.starts[example]

    def done(self, state: State) -> bool:
        return state[POSITION] == self.end(state)

    def actions(self, state: State, out: ActionList) -> None:
        for label in range(self.first_label, self.n_labels):
            out.add(label)

    def step(self, state: State, action: int) -> None:
        cell = COLUMNS + state[COLUMN]
        state[cell] = (state[cell] & _LABEL_MASK) << _LABEL_BITS | (action + 1)
        state[POSITION] += 1
        state[COLUMN] += 1
        if state[COLUMN] == self.widths[state[IMAGE]]:
            state[ROW], state[COLUMN] = state[ROW] + 1, 0

    def key(self, state: State) -> int:
        key = 0
        for cell in state[COLUMNS : COLUMNS + self.widths[state[IMAGE]]]:
            key = mix(key, cell)
        return key

    def features(self, state: State, out: FeatureList) -> None:
        out.add(0, 1.0)
        if len(self.codes):
            self.drawing_features(state, out)
        else:
            self.photo_features(state, out)

    def focus(self, state: State, out: Ints) -> None:
        if not self.done(state):
            out[0] = state[POSITION]

    def symbols(self, state: State, out: Ints) -> None:
        for neighbour in range(len(NEIGHBOURS)):
            out[neighbour] = self.label(state, NEIGHBOURS[neighbour, 0], NEIGHBOURS[neighbour, 1])

    def photo_features(self, state: State, out: FeatureList) -> None:
        photos, scale = self.photos, self.photos.scales[state[IMAGE]]
        for tap in range(len(photos.taps)):
            pixel = self.nearest(state, scale * photos.taps[tap, 1], scale * photos.taps[tap, 2])
            out.add(1 + tap, photos.planes[pixel, photos.taps[tap, 0]])
        for neighbour in range(len(NEIGHBOURS)):
            down, right = NEIGHBOURS[neighbour, 0], NEIGHBOURS[neighbour, 1]
            label = self.label(state, down, right)
            if label:
                first = 1 + len(photos.taps) + 2 * (neighbour * self.n_labels + label - 1)
                out.add(first, 1.0)
                out.add(
                    first + 1,
                    2 * photos.likeness(state[POSITION], self.nearest(state, down, right)),
                )

    def drawing_features(self, state: State, out: FeatureList) -> None:
        own, near = self.code(state, 0, 0), 0
        for down in range(-_WINDOW, _WINDOW + 1):
            for right in range(-_WINDOW, _WINDOW + 1):
                offset, code = mix(down, right), self.code(state, down, right)
                _add_pattern(out, mix(mix(offset, own), code), _WINDOW_VALUE)
                if abs(down) + abs(right) <= 1:
                    near = mix(near, code)
        _add_pattern(out, near, 1.0)
        for neighbour in range(_N_NEAREST):
            down, right = NEIGHBOURS[neighbour, 0], NEIGHBOURS[neighbour, 1]
            label = mix(neighbour, self.label(state, down, right))
            pair = mix(mix(label, own), self.code(state, down, right))
            _add_pattern(out, pair, 1.0)
            _add_pattern(
                out, mix(mix(pair, self.code(state, down, 0)), self.code(state, 0, right)), 1.0
            )

    def label(self, state: State, down: int, right: int) -> int:
        """The label plus 1 of the decided pixel at an offset, or 0 outside the image."""
        column = state[COLUMN] + right
        if not 0 <= column < self.widths[state[IMAGE]]:
            return 0
        age = -down - (right >= 0)
        return state[COLUMNS + column] >> (_LABEL_BITS * age) & _LABEL_MASK

    def code(self, state: State, down: int, right: int) -> int:
        return self.codes[self.nearest(state, down, right)]

    def nearest(self, state: State, down: int, right: int) -> int:
        """The pixel at an offset or, if that is outside the image, the nearest one inside."""
        image = state[IMAGE]
        row = min(max(state[ROW] + down, 0), self.heights[image] - 1)
        column = min(max(state[COLUMN] + right, 0), self.widths[image] - 1)
        return self.starts[image] + row * self.widths[image] + column

    def image(self, state: State) -> int:
        return state[IMAGE]

    def position(self, state: State) -> int:
        return state[POSITION]

    def begin(self, state: State) -> int:
        return self.starts[state[IMAGE]]

    def end(self, state: State) -> int:
        return self.starts[state[IMAGE] + 1]

    def sizes(self) -> tuple[int, int]:
        """How many features there are, and the most that one state has."""
        if self.photos is NO_PHOTOS:
            return 1 + _PATTERN_IDS, 2 + (2 * _WINDOW + 1) ** 2 + 2 * _N_NEAREST
        fixed = 1 + len(self.photos.taps)
        return fixed + 2 * len(NEIGHBOURS) * self.n_labels, fixed + 2 * len(NEIGHBOURS)

    def ids_with_labels(self, n_labels: int) -> Longs | None:
        """The new id of each feature of a grid with only the first `n_labels`; None if none moves."""
        if self.photos is NO_PHOTOS:
            return None
        fixed, neighbours = 1 + len(self.photos.taps), np.arange(len(NEIGHBOURS))[:, None]
        labelled = fixed + 2 * self.n_labels * neighbours + np.arange(2 * n_labels)
        return np.append(np.arange(fixed), labelled)


@jitable
def _add_pattern(out: FeatureList, key: int, value: float) -> None:
    out.add(1 + bucket(key, _PATTERN_IDS), value)


def search_inputs(
    images: list[Array], photos: Photos, codes: Ints, n_labels: int, has_background: bool
) -> Inputs:
    """The space of some images, whose features are either `photos` or the `codes` of drawings."""
    heights, widths = _sizes(images)
    starts, first_label = offsets(heights * widths), int(not has_background)
    space = PixelGrid(starts, heights, widths, n_labels, photos, codes, first_label)
    n_features, max_features = space.sizes()
    return Inputs(
        space=space,
        max_steps=heights * widths,
        state_size=COLUMNS + int(widths.max(initial=0)),
        n_actions=n_labels,
        n_features=n_features,
        max_features=max_features,
        focus=FocusLayout(places=1, symbols=(n_labels + 1,) * len(NEIGHBOURS)),
    )


def encode_photos(images: list[Array], masks: Sequence[Ints | None], planes: Planes) -> Photos:
    """The planes of all the images. `masks` are as for `Planes.of`."""
    heights, widths = _sizes(images)
    starts = offsets(heights * widths)
    values = np.empty((starts[-1], len(planes)), np.float32)
    for image, mask, (begin, end) in zip(images, masks, pairwise(starts), strict=True):
        values[begin:end] = planes.of(image, mask)
    scales = np.array(list(map(scale_of, heights, widths)), np.int64)
    return Photos(values, _taps(len(planes), planes.beliefs), scales)


def _sizes(images: list[Array]) -> tuple[Longs, Longs]:
    heights, widths = (np.array([x.shape[axis] for x in images], np.int64) for axis in (0, 1))
    return heights, widths


def _taps(n_planes: int, beliefs: range) -> Longs:
    """`Photos.taps`: every plane at the pixel itself, and the beliefs and the brightness around it."""
    ring = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
    cross = [(0, -1), (0, 1), (-1, 0), (1, 0)]
    far = [(size * down, size * right) for size in (2, 5) for down, right in cross]
    around = ring + far if len(beliefs) == 1 else [(0, 1), (1, 0)]
    taps = [(plane, 0, 0) for plane in range(n_planes)]
    taps += [(plane, *offset) for plane in beliefs for offset in around]
    return np.array(taps + [(0, *offset) for offset in cross], np.int64)
