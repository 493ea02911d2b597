"""What every decoder does, and the forms of its results."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Doubles, Longs
from sp2rl.search.paths import Paths


class Ranked(NamedTuple):
    """One example's best paths, in order, with their model scores."""

    paths: Paths
    scores: Doubles


class Posterior(NamedTuple):
    """The distribution over one example's paths in which each has the weight exp(score).

    Attributes
    ----------
    log_partition : float
        The logarithm of the sum of the weights.
    marginals : array of shape (steps, actions)
        The probability of taking each action at each step.
    """

    log_partition: float
    marginals: Doubles


class Prediction(NamedTuple):
    """An entry of an n-best list.

    Attributes
    ----------
    output
        Shaped like an item of `Y`.
    score : float
        The model's score of the path that built it.
    probability : float
        That path's exp(score), as a share of all that the search saw.
    confidences : array of shape (steps,)
        For each of its steps, the probability of taking that action at that step.
    """

    output: Any
    score: float
    probability: float
    confidences: Doubles


class Decoder:
    """Decodes one batch with one scorer."""

    def best(self, examples: Longs, loss_weight: float) -> Any:
        """For each of `examples`, what has the most score + `loss_weight` × loss."""
        raise NotImplementedError

    def n_best(self, n: int, loss_weight: float) -> Iterator[Ranked]:
        """Up to `n` paths for each example."""
        raise NotImplementedError

    def posteriors(self) -> Iterator[Posterior]:
        raise NotImplementedError

    def predictions(self, chosen: Any, n: int) -> list[list[Prediction]]:
        """For each example its output in `chosen`, then the best others: up to `n` different ones."""
        raise NotImplementedError


def output_key(output: Any) -> bytes | str:
    """A hashable stand-in for an output, by which to tell whether two are the same."""
    if isinstance(output, np.ndarray):
        return output.tobytes()
    text = repr(output)
    if "..." not in text:
        return text
    with np.printoptions(
        threshold=sys.maxsize
    ):  # It may hold a large array, of which that is a part.
        return repr(output)
