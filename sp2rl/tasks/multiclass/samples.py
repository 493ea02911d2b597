"""Built-in data: handwritten digits."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sp2rl.errors import check_choice
from sp2rl.search.files import Examples
from sp2rl.tasks.common.splits import SPLITS


def digits(split: str) -> Examples:
    """scikit-learn's bundled 8 × 8 images of handwritten digits, in a fixed shuffle."""
    check_choice("split", split, SPLITS)
    # `load_digits` reads this file too, but importing it would triple a command's start-up time.
    package: Any = find_spec("sklearn")
    table = np.loadtxt(Path(package.origin).parent / "datasets/data/digits.csv.gz", delimiter=",")
    X, Y = table[:, :-1], table[:, -1].astype(int)
    chosen = np.split(np.random.default_rng(0).permutation(len(X)), [1100, 1400])[
        SPLITS.index(split)
    ]
    return list(X[chosen]), Y[chosen].tolist()
