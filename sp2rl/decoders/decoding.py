"""Decode a batch: the best paths, n-best lists, and sums over all paths.

A path's score is the sum of its steps'. With a `sharpness` above 0, a step's score is the log-softmax
over its state's actions of that many times the linear score. Policies that were trained one state at
a time need this: nothing makes their scores comparable between states.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, Longs, offsets
from sp2rl.decoders.searcher import Beam, Searcher, check_beam, paths_of
from sp2rl.decoders.trellis import marginals_all, new_trellis, viterbi_all
from sp2rl.errors import InputError, check_integer, check_number
from sp2rl.policies import LinearPolicy
from sp2rl.rollouts.following import roll_out, sorted_paths, work_slices
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.batch import Batch, JointBatch, JointOutputs, SearchBatch
from sp2rl.search.joint_task import JointTask
from sp2rl.search.paths import Paths
from sp2rl.threads import ordered_map

Result = TypeVar("Result")

MAX_N_BEST = 10_000
_LATTICE_STEPS = 1 << 11


class Ranked(NamedTuple):
    """One example's best paths, in order, with their model scores."""

    paths: Paths
    scores: Doubles


class Posterior(NamedTuple):
    """The distribution over one example's paths in which each has the weight exp(score).

    marginals: (steps, actions), the probability of taking each action at each step.
    """

    log_partition: float
    marginals: Doubles


def decode(
    batch: Batch,
    weights: Weights,
    beam: Beam,
    examples: Array | None = None,
    *,
    loss_weight: float = 0.0,
    sharpness: float = 0.0,
    n_jobs: int = 1,
) -> Any:
    """The path with the most score + `loss_weight` × loss, for each of `examples` (default: all)."""
    check_beam(beam)
    _check_loss_weight(batch, loss_weight)
    weights.check_fits(batch.layout)
    examples = np.arange(len(batch)) if examples is None else np.asarray(examples, np.int64)
    if isinstance(batch, JointBatch):
        return _own_decoder(batch, batch.task, weights, examples, loss_weight)
    batch = batch.searchable()
    if beam == 1 and loss_weight == 0:
        return roll_out(batch, LinearPolicy(weights=weights), examples, n_jobs=n_jobs)
    if beam == "exact" and loss_weight == sharpness == 0 and batch.inputs.chain is not None:
        return _viterbi(batch, weights, examples, n_jobs)
    known = sorted_paths(batch, weights, examples) if loss_weight == sharpness == 0 else None
    if known is not None and (taken := known.lengths > 0).any():
        followed = roll_out(batch, LinearPolicy(weights=weights), known.take(taken))
        searched = decode(batch, weights, beam, examples[~taken], n_jobs=n_jobs)
        return Paths.join([searched, followed]).take(np.argsort(np.argsort(taken, kind="stable")))

    def best(searcher: Searcher, example: int) -> tuple[Ints, float]:
        node = searcher.run_augmented(example, loss_weight)[0]
        return searcher.path(node), searcher.lattice.nodes[node]["loss"]

    found = list(
        each_searched(
            batch, examples, lambda: Searcher(batch, weights, beam, 1, sharpness), best, n_jobs
        )
    )
    return paths_of(examples, [path for path, _ in found], [loss for _, loss in found])


def n_best(
    batch: SearchBatch,
    weights: Weights,
    beam: Beam,
    n: int,
    *,
    loss_weight: float = 0.0,
    sharpness: float = 0.0,
    n_jobs: int = 1,
) -> Iterator[Ranked]:
    """Up to `n` paths for each example. A beam narrower than `n` is widened to it."""
    check_integer("the length of an n-best list", n, 1, MAX_N_BEST)
    _check_loss_weight(batch, loss_weight)

    def ranked(searcher: Searcher, example: int) -> Ranked:
        nodes = searcher.run_augmented(example, loss_weight)[:n]
        return Ranked(searcher.paths(nodes), searcher.lattice.nodes["score"][nodes])

    examples = np.arange(len(batch))
    return each_searched(
        batch, examples, lambda: Searcher(batch, weights, beam, n, sharpness), ranked, n_jobs
    )


def posteriors(
    batch: SearchBatch, weights: Weights, beam: Beam, *, sharpness: float = 0.0, n_jobs: int = 1
) -> Iterator[Posterior]:
    """Each example's partition function and marginals; with a width, over the paths in the beam."""

    def posterior(searcher: Searcher, example: int) -> Posterior:
        return Posterior(*searcher.posterior(example))

    examples = np.arange(len(batch))
    return each_searched(
        batch, examples, lambda: Searcher(batch, weights, beam, 1, sharpness), posterior, n_jobs
    )


def chain_marginals(batch: SearchBatch, weights: Weights, n_jobs: int = 1) -> list[Doubles]:
    """Those of exact `posteriors`, far sooner. The batch must be a chain, and the weights those of a
    likelihood: a factor that is over e³⁰ times smaller than its step's largest is rounded up."""
    chain, examples = batch.inputs.chain, np.arange(len(batch))
    assert chain is not None
    weights.check_fits(batch.layout)
    marginals = np.empty((chain.starts[-1], batch.layout.n_actions))

    def work(part: slice) -> None:
        marginals_all(new_trellis(chain, batch.inputs.rows), weights, examples[part], marginals)

    list(ordered_map(work, work_slices(batch, examples), n_jobs))
    np.minimum(marginals, 1.0, out=marginals)
    return [marginals[begin:end] for begin, end in pairwise(chain.starts.tolist())]


def each_searched(
    batch: SearchBatch,
    examples: Longs,
    new_searcher: Callable[[], Searcher],
    find: Callable[[Searcher, int], Result],
    n_jobs: int,
) -> Iterator[Result]:
    """What `find` gives for each example, in order. Each slice of work has its own searcher."""

    def work(part: slice) -> list[Result]:
        searcher = new_searcher()
        return [find(searcher, example) for example in examples[part].tolist()]

    for results in ordered_map(work, work_slices(batch, examples, _LATTICE_STEPS), n_jobs):
        yield from results


def _viterbi(batch: SearchBatch, weights: Weights, examples: Longs, n_jobs: int) -> Paths:
    chain = batch.inputs.chain
    assert chain is not None
    starts = offsets(np.diff(chain.starts)[examples])
    actions = np.empty(starts[-1], np.int32)

    def work(part: slice) -> None:
        trellis = new_trellis(chain, batch.inputs.rows)
        viterbi_all(trellis, weights, examples[part].copy(), actions[starts[part.start] :])

    list(ordered_map(work, work_slices(batch, examples), n_jobs))
    paths = Paths(examples, starts, actions, np.full(len(examples), np.nan))
    # Following the finished paths lets the judge count their losses.
    return paths if batch.Y is None else roll_out(batch, LinearPolicy(weights=weights), paths)


def _own_decoder(
    batch: Batch, task: JointTask, weights: Weights, examples: Longs, loss_weight: float
) -> JointOutputs:
    vector = task.scale_.own_weights(weights.shared)
    golds = batch.Y if loss_weight and batch.Y else [None] * len(batch)
    outputs = [task.decode(batch.X[i], vector, golds[i], loss_weight) for i in examples.tolist()]
    return JointOutputs(examples, outputs)


def _check_loss_weight(batch: Batch, loss_weight: float) -> None:
    check_number("loss_weight", loss_weight, -1e30, 1e30)
    if loss_weight and batch.Y is None:
        raise InputError("loss-augmented decoding needs the gold outputs")
