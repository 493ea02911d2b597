"""Pictures of episodes whose inputs are small images or signals."""

from collections.abc import Sequence

import numpy as np

from sp2rl.arrays import Array

_GAP, _CAPTION = 4, 22


def shaded(values: Array) -> Array:
    """A matrix as an RGB image, from white at its least value to black at its greatest."""
    values = np.asarray(values, np.float64)
    shares = (values - values.min()) / (np.ptp(values) or 1)
    return np.repeat(np.rint(255 * (1 - shares)).astype(np.uint8)[:, :, None], 3, axis=2)


def enlarged(image: Array, down: int, across: int) -> Array:
    """An image with each pixel repeated `down` times vertically and `across` times horizontally."""
    return image.repeat(down, axis=0).repeat(across, axis=1)


def captioned(images: Sequence[Array], captions: Sequence[str], zoom: int) -> Array:
    """An RGB image of some matrices of one shape, side by side, each above its caption."""
    from PIL import Image, ImageDraw

    height, width = (zoom * size for size in images[0].shape)
    size = len(images) * (width + _GAP) + _GAP, height + 2 * _GAP + _CAPTION
    canvas = Image.new("RGB", size, "gainsboro")
    for place, (image, caption) in enumerate(zip(images, captions, strict=True)):
        left = _GAP + place * (width + _GAP)
        canvas.paste(Image.fromarray(enlarged(shaded(image), zoom, zoom)), (left, _GAP))
        middle = left + width // 2, height + 2 * _GAP + _CAPTION // 2
        ImageDraw.Draw(canvas).text(middle, caption, "navy", anchor="mm", font_size=16)
    return np.array(canvas)
