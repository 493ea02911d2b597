"""The splits of built-in data."""

import numpy as np

from sp2rl.errors import check_choice

SPLITS = ("train", "dev", "test")


def split_generator(split: str, sizes: tuple[int, int, int]) -> tuple[np.random.Generator, int]:
    """The seeded random generator of a split, and how many examples to make with it.

    `sizes` has the numbers of examples in `train`, `dev` and `test`.
    """
    check_choice("split", split, SPLITS)
    return np.random.default_rng([7, SPLITS.index(split)]), sizes[SPLITS.index(split)]
