"""Crop utterances at random, so that a model cannot learn where in a file the vowel lies."""

from typing import Any

import numpy as np

from sp2rl.errors import check_integer


def recrop(
    X: list[Any], Y: list[Any], seed: int = 0, margin: int = 10
) -> tuple[list[Any], list[Any]]:
    """Cut a random number of frames off each end, leaving `margin` frames beside the vowel."""
    check_integer("the seed of the re-cropping", seed, 0)
    check_integer("margin", margin, 0)
    rng, cropped, moved = np.random.default_rng(seed), [], []
    for frames, (onset, offset) in zip(X, Y, strict=True):
        begin = int(rng.integers(max(onset - margin, 0), endpoint=True))
        end = int(rng.integers(min(offset + margin, len(frames)), len(frames), endpoint=True))
        cropped.append(frames[begin:end])
        moved.append((onset - begin, offset - begin))
    return cropped, moved
