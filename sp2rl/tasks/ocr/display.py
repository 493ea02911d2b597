"""Show the images of a word's letters."""

from typing import Any

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data.formats.letters import HEIGHT, WIDTH
from sp2rl.features.items import flattened


def letter_images(x: Any) -> Array | None:
    """A word as an array (letters, 16, 8), or None if its vectors have another size."""
    vectors = flattened([x])[1]
    if not vectors or np.size(vectors[0]) != HEIGHT * WIDTH:
        return None
    return np.array(vectors, np.float64).reshape(-1, HEIGHT, WIDTH)


def as_text(images: Array, captions: list[str]) -> str:
    """Draw images side by side in block characters, two rows of pixels a line, above captions."""
    ink = images > images.mean()
    blocks = np.array(list(" ▀▄█"))[ink[:, ::2] + 2 * ink[:, 1::2]]
    lines = ["  ".join(map("".join, row)) for row in blocks.transpose(1, 0, 2)]
    return "\n".join([*lines, "  ".join(caption.center(WIDTH) for caption in captions)])
