"""The splits of built-in data."""

import numpy as np

from sp2rl.errors import check_choice

SPLITS = ("train", "dev", "test")


def split_generator(split: str, sizes: tuple[int, int, int]) -> tuple[np.random.Generator, int]:
    """The seeded generator of a split, and its number of examples, given those of all three."""
    check_choice("split", split, SPLITS)
    return np.random.default_rng([7, SPLITS.index(split)]), sizes[SPLITS.index(split)]
