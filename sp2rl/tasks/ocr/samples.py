"""Built-in data: synthetic handwriting."""

import numpy as np

from sp2rl.search.files import Examples
from sp2rl.tasks.common.splits import split_generator

_GLYPHS = dict(  # Five rows of three pixels, an octal digit a row.
    zip(
        "abcdefghijklmnopqrstuvwxyz",
        """25755 65656 34443 65556 74647 74644 34553 55755 72227 11152 55655 44447 57755
        65555 25552 65644 25563 65655 34216 72222 55557 55552 55775 55255 55222 71247""".split(),  # noqa: SIM905
        strict=True,
    )
)
_WORDS = """action search policy reward letter vowel chunk label margin kernel weight vector oracle
    state value greedy beam loss train token phrase query rank frame pixel image major fuzzy quick
    branch window random sample expect object joint prize score update mixture""".split()  # noqa: SIM905


def words(split: str) -> Examples:
    """Words in a block font, with each 16 × 8 letter stretched, slanted and speckled."""
    rng, size = split_generator(split, (500, 150, 250))
    Y = [list(_WORDS[index]) for index in rng.integers(len(_WORDS), size=size)]
    codes = np.array([[int(row) for row in _GLYPHS[letter]] for word in Y for letter in word])
    glyphs = np.pad(codes[:, :, None] >> np.array([2, 1, 0]) & 1, ((0, 0), (1, 1), (1, 1)))
    down, across = np.mgrid[-1:1:16j, -1:1:8j]
    tall, wide, slant, lift, shift = rng.normal(0, 0.1, (5, len(codes), 1, 1))
    rows = np.rint(3 + 2.7 * (down * (1 + tall) + lift)).clip(0, 6).astype(int)
    columns = (
        np.rint(2 + 1.7 * (across * (1 + wide) + 2 * slant * down + shift)).clip(0, 4).astype(int)
    )
    pixels = glyphs[np.arange(len(codes))[:, None, None], rows, columns]
    pixels ^= rng.random(pixels.shape) < 0.08
    flat = pixels.reshape(len(codes), -1).astype(np.uint8)
    return np.split(flat, np.cumsum(list(map(len, Y)))[:-1]), Y
