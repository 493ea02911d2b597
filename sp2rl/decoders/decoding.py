"""Decode a batch with any scorer: the best paths, n-best lists, and sums over all paths.

A path's score is the sum of its steps'. With a `sharpness` above 0, a step's score is the log-softmax,
over its state's actions, of that many times the scorer's. Policies that were trained one state at a
time need this: nothing makes their scores comparable between states.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sp2rl.arrays import Array
from sp2rl.decoders.base import Decoder, Posterior, Prediction, Ranked
from sp2rl.decoders.joint_decoder import JointDecoder
from sp2rl.decoders.searcher import Beam, check_beam
from sp2rl.decoders.space_decoder import SpaceDecoder
from sp2rl.errors import InputError, check_integer, check_number
from sp2rl.scorers.base import Scorer
from sp2rl.scorers.function import FunctionScorer, ScoringFunction
from sp2rl.search.batch import Batch, JointBatch

MAX_N_BEST = 10_000


def decode(
    batch: Batch,
    scorer: Scorer | ScoringFunction,
    beam: Beam,
    examples: Array | None = None,
    *,
    loss_weight: float = 0.0,
    sharpness: float = 0.0,
    n_jobs: int = 1,
) -> Any:
    """Find the path with the most score + `loss_weight` × loss for each example.

    Parameters
    ----------
    batch : Batch
        The examples, from `Batch.of`.
    scorer : Scorer or callable
        `Weights`, another `Scorer`, or the function of a `FunctionScorer`.
    beam : int or {"exact", "exhaustive"}
        The search: a beam's width, every distinct state, or every path.
    examples : array of int, optional
        Which examples to decode. By default all.
    loss_weight : float, default=0
        Of either sign. Other than 0, it needs the batch's gold outputs.
    sharpness : float, default=0
        If above 0, a step scores the log-softmax of this many times its state's scores.
    n_jobs : int, default=1
        Threads.

    Returns
    -------
    Paths
        `batch.outputs` and `batch.losses` take them.
    """
    _check_loss_weight(batch, loss_weight)
    examples = np.arange(len(batch)) if examples is None else np.asarray(examples, np.int64)
    return _decoder(batch, scorer, beam, sharpness, n_jobs).best(examples, loss_weight)


def n_best(
    batch: Batch,
    scorer: Scorer | ScoringFunction,
    beam: Beam,
    n: int,
    *,
    loss_weight: float = 0.0,
    sharpness: float = 0.0,
    n_jobs: int = 1,
) -> Iterator[Ranked]:
    """Up to `n` paths for each example, with the arguments of `decode`. A narrower beam is widened."""
    check_list_length(n)
    _check_loss_weight(batch, loss_weight)
    return _decoder(batch, scorer, beam, sharpness, n_jobs).n_best(n, loss_weight)


def posteriors(
    batch: Batch,
    scorer: Scorer | ScoringFunction,
    beam: Beam,
    *,
    sharpness: float = 0.0,
    n_jobs: int = 1,
) -> Iterator[Posterior]:
    """Each example's partition function and marginals; with a width, over the paths in the beam."""
    return _decoder(batch, scorer, beam, sharpness, n_jobs).posteriors()


def predictions(
    batch: Batch,
    scorer: Scorer | ScoringFunction,
    chosen: Any,
    beam: Beam,
    n: int,
    *,
    sharpness: float = 0.0,
    n_jobs: int = 1,
) -> list[list[Prediction]]:
    """For each example what `decode` has `chosen`, then the best other outputs: up to `n` in all.

    There are fewer where several of the best paths build one output.
    """
    check_list_length(n)
    return _decoder(batch, scorer, beam, sharpness, n_jobs).predictions(chosen, n)


def _decoder(batch: Batch, scorer: Any, beam: Beam, sharpness: float, n_jobs: int) -> Decoder:
    check_beam(beam)
    check_number("sharpness", sharpness, 0, 1e30)
    if not isinstance(scorer, Scorer):
        if not callable(scorer):
            raise InputError(
                f"expected weights, a Scorer or a function of (x, taken, actions), not {scorer!r:.80}"
            )
        scorer = FunctionScorer(scorer, batch.X)
    if isinstance(batch, JointBatch):
        return JointDecoder(batch, scorer)
    return SpaceDecoder(batch.searchable(), scorer, beam, sharpness, n_jobs)


def check_list_length(n: int) -> None:
    check_integer("the length of an n-best list", n, 1, MAX_N_BEST)


def _check_loss_weight(batch: Batch, loss_weight: float) -> None:
    check_number("loss_weight", loss_weight, -1e30, 1e30)
    if loss_weight and batch.Y is None:
        raise InputError("loss-augmented decoding needs the gold outputs")
