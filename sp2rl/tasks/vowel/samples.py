"""Built-in data: synthetic utterances."""

from typing import Any

import numpy as np

from sp2rl.arrays import Array
from sp2rl.search.files import Examples
from sp2rl.tasks.common.splits import split_generator


def utterances(split: str) -> Examples:
    """Six noisy channels that rise during a vowel, at any place; a shorter burst distracts."""
    rng, size = split_generator(split, (120, 40, 60))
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
