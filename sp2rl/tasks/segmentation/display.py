"""Show the part of a mask that has been decided so far."""

from collections.abc import Sequence

import numpy as np

from sp2rl.arrays import Array, Ints
from sp2rl.data.formats.images import image_files as image_files

_PICTURE_SIDE = 192


def as_text(shape: tuple[int, ...], labels: Sequence[str], actions: Ints) -> str:
    """A grid of labels, in which the background is a dot and the next pixel a question mark."""
    (height, width), names = shape, [".", *labels[1:]]
    cells = [*(names[action] for action in actions), "?", *[""] * (height * width)]
    size = max(map(len, names))
    rows = (cells[row * width : (row + 1) * width] for row in range(height))
    return "\n".join(" ".join(cell.rjust(size) for cell in row).rstrip() for row in rows)


def as_picture(image: Array, n_labels: int, actions: Ints) -> Array:
    """The image beside its mask, each scaled to a square. Undecided pixels show the image dimmed."""
    from PIL import Image

    image = image.astype(float)
    rgb = image[..., :3] if image.shape[2] >= 3 else image[..., :1].repeat(3, axis=2)
    rgb = (rgb - rgb.min()) * (255 / max(np.ptp(rgb), 1e-30))
    colours = np.random.default_rng(3).integers(90, 256, (n_labels, 3))
    colours[0] = 0
    mask = (64 + rgb / 4).reshape(-1, 3)
    mask[: len(actions)] = colours[actions]
    panels = (Image.fromarray(p.reshape(rgb.shape).astype(np.uint8)) for p in (rgb, mask))
    side = (_PICTURE_SIDE, _PICTURE_SIDE)
    return np.hstack([np.asarray(p.resize(side, Image.Resampling.NEAREST)) for p in panels])
