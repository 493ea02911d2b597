"""Built-in data: synthetic sets of labels."""

import numpy as np

from sp2rl.search.files import Examples
from sp2rl.tasks.common.splits import split_generator


def label_sets(split: str) -> Examples:
    """Six correlated labels that depend, not linearly, on four factors behind twelve features."""
    rng, size = split_generator(split, (600, 200, 300))
    world = np.random.default_rng(1)
    factors = rng.normal(size=(size, 4))
    X = factors @ world.normal(size=(4, 12)) + rng.normal(0, 0.7, (size, 12))
    pull = factors @ world.normal(size=(4, 6)) + 1.5 * np.cos(
        factors @ world.normal(0, 0.7, (4, 6))
    )
    Y = pull + rng.normal(0, 0.6, (size, 1)) + rng.normal(0, 0.4, (size, 6)) > 1.2
    return list(X), Y.astype(int).tolist()
