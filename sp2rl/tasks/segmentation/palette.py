"""Drawings: images in so few colours that each colour is a symbol rather than a quantity."""

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints
from sp2rl.data.formats.images import image_files as image_files

MAX_COLOURS = 16


def learn_palette(images: list[Array], known: Doubles) -> Doubles | None:
    """The `known` colours and then the images' others, a row each. None if there are too many."""
    colours = known
    for image in images:
        pixels = image.reshape(-1, image.shape[2])
        colours = np.unique(np.concatenate([colours, pixels]), axis=0)
        if len(colours) > MAX_COLOURS:
            return None
    is_known = (colours[:, None] == known).all(axis=2).any(axis=1)
    return np.concatenate([known, colours[~is_known]])


def palette_codes(images: list[Array], palette: Doubles) -> Ints:
    """For each pixel of all the images, the place of its nearest colour in the palette."""
    codes = [np.empty(0, np.int32)]
    for image in images:
        pixels = image.reshape(-1, image.shape[2])
        distances = [abs(pixels - colour).sum(axis=1) for colour in palette]
        codes.append(np.argmin(distances, axis=0).astype(np.int32))
    return np.concatenate(codes)
