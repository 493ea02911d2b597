"""Synthetic pictures of a figure on a cluttered ground, from a seeded generator.

Colours change from picture to picture, the noise is strong, and the clutter has the figure's colour,
so that a pixel's own colour is a poor guide.
"""

import numpy as np

from sp2rl.arrays import Array
from sp2rl.errors import check_choice

SPLIT_SIZES = {"train": 120, "dev": 30, "test": 50}
SIDE = 16


def figures(split: str) -> tuple[list[Array], list[Array]]:
    """RGB images of uint8, and masks where 1 is the figure."""
    check_choice("split", split, SPLIT_SIZES)
    rng = np.random.default_rng(list(f"figures {split}".encode()))
    images, masks = zip(*(_picture(rng) for _ in range(SPLIT_SIZES[split])), strict=True)
    return list(images), list(masks)


def _picture(rng: np.random.Generator) -> tuple[Array, Array]:
    body = rng.uniform(0.35, 0.65, 2)
    limb = body + rng.normal(0, 0.13, 2)
    figure = _ellipse(rng, body, 0.14, 0.3) | _ellipse(rng, limb, 0.06, 0.22)
    clutter = _ellipse(rng, rng.random(2), 0.04, 0.14) | _ellipse(rng, rng.random(2), 0.04, 0.14)
    ground, change = rng.uniform(70, 185, 3), rng.normal(size=3)
    colour = ground + change * rng.uniform(50, 90) / np.linalg.norm(change)
    image = np.where((figure | clutter)[..., None], colour, ground)
    image += np.linspace(-1, 1, SIDE)[:, None, None] * rng.normal(0, 15, 3)
    image += rng.normal(0, 22, image.shape)
    return image.clip(0, 255).astype(np.uint8), figure.astype(np.uint8)


def _ellipse(rng: np.random.Generator, centre: Array, least: float, most: float) -> Array:
    down, right = (np.indices((SIDE, SIDE)) + 0.5) / SIDE - centre[:, None, None]
    turned = (down + 1j * right) * np.exp(1j * rng.uniform(0, np.pi))
    long, short = rng.uniform(least, most, 2)
    return np.asarray((turned.real / long) ** 2 + (turned.imag / short) ** 2 <= 1)
