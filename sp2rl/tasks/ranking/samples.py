"""Built-in data: synthetic queries."""

import numpy as np

from sp2rl.search.files import Examples
from sp2rl.tasks.common.splits import split_generator


def queries(split: str) -> Examples:
    """Queries of 5 to 20 documents, whose eight features tell their grade (0 to 2) in part."""
    rng, size = split_generator(split, (200, 60, 100))
    weights, X, Y = np.random.default_rng(2).normal(0, 0.5, 8), [], []
    for count in rng.integers(5, 20, size, endpoint=True):
        documents = rng.normal(size=(count, 8))
        merit = documents @ weights + 0.5 * np.abs(documents[:, 0]) + rng.normal(0, 0.8, count)
        X.append(documents + rng.normal(0, 0.5, 8))
        Y.append(np.digitize(merit, [1.2, 2.4]).tolist())
    return X, Y
