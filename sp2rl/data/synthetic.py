"""Built-in data for the tasks on vectors. All but the digits comes from seeded generators."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sp2rl.arrays import Array
from sp2rl.errors import check_choice

Examples = tuple[list[Any], list[Any]]

_SPLITS = ("train", "dev", "test")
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


def digits(split: str) -> Examples:
    """scikit-learn's bundled 8 × 8 images of handwritten digits, in a fixed shuffle."""
    check_choice("split", split, _SPLITS)
    # `load_digits` reads this file too, but importing it would triple a command's start-up time.
    package: Any = find_spec("sklearn")
    table = np.loadtxt(Path(package.origin).parent / "datasets/data/digits.csv.gz", delimiter=",")
    X, Y = table[:, :-1], table[:, -1].astype(int)
    chosen = np.split(np.random.default_rng(0).permutation(len(X)), [1100, 1400])[
        _SPLITS.index(split)
    ]
    return list(X[chosen]), Y[chosen].tolist()


def words(split: str) -> Examples:
    """Words in a block font, with each 16 × 8 letter stretched, slanted and speckled."""
    rng, size = _generator(split, (500, 150, 250))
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


def label_sets(split: str) -> Examples:
    """Six correlated labels that depend, not linearly, on four factors behind twelve features."""
    rng, size = _generator(split, (600, 200, 300))
    world = np.random.default_rng(1)
    factors = rng.normal(size=(size, 4))
    X = factors @ world.normal(size=(4, 12)) + rng.normal(0, 0.7, (size, 12))
    pull = factors @ world.normal(size=(4, 6)) + 1.5 * np.cos(
        factors @ world.normal(0, 0.7, (4, 6))
    )
    Y = pull + rng.normal(0, 0.6, (size, 1)) + rng.normal(0, 0.4, (size, 6)) > 1.2
    return list(X), Y.astype(int).tolist()


def queries(split: str) -> Examples:
    """Queries of 5 to 20 documents, whose eight features tell their grade (0 to 2) in part."""
    rng, size = _generator(split, (200, 60, 100))
    weights, X, Y = np.random.default_rng(2).normal(0, 0.5, 8), [], []
    for count in rng.integers(5, 20, size, endpoint=True):
        documents = rng.normal(size=(count, 8))
        merit = documents @ weights + 0.5 * np.abs(documents[:, 0]) + rng.normal(0, 0.8, count)
        X.append(documents + rng.normal(0, 0.5, 8))
        Y.append(np.digitize(merit, [1.2, 2.4]).tolist())
    return X, Y


def utterances(split: str) -> Examples:
    """Six noisy channels that rise during a vowel, at any place; a shorter burst distracts."""
    rng, size = _generator(split, (120, 40, 60))
    X, Y = [], []
    for _ in range(size):
        before, length, after = rng.integers((6, 10, 6), (30, 30, 30)).tolist()
        time = np.arange(before + length + after)[:, None]
        burst = rng.integers(len(time))
        signal = _plateau(time, before, before + length) * rng.normal([1.5, 1, 1, -0.7, 0, 0], 0.3)
        signal += _plateau(time, burst, burst + 6) * rng.normal([1.5, 1, 0, 0, 1, 0], 0.3)
        X.append(signal + rng.normal(0, 0.7, signal.shape) + rng.normal(0, 0.5, 6))
        Y.append((before, before + length))
    return X, Y


def _plateau(time: Array, begin: Any, end: Any) -> Array:
    return (np.tanh((time - begin + 0.5) / 2) - np.tanh((time - end + 0.5) / 3)) / 2


def _generator(split: str, sizes: tuple[int, int, int]) -> tuple[np.random.Generator, int]:
    check_choice("split", split, _SPLITS)
    return np.random.default_rng([7, _SPLITS.index(split)]), sizes[_SPLITS.index(split)]
