"""N-best lists of outputs, with how sure the model is of each."""

from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints
from sp2rl.compiling import kernel
from sp2rl.decoders.decoding import MAX_N_BEST, each_searched
from sp2rl.decoders.expansion import log_softmax
from sp2rl.decoders.searcher import Beam, Searcher, check_beam, paths_of
from sp2rl.errors import check_integer
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.joint_task import JointTask
from sp2rl.search.problem import Problem


class Prediction(NamedTuple):
    """An output, with the `score` of the path that built it.

    probability: that path's exp(score), as a share of all that the search saw.
    confidences: for each of its steps, the probability of taking that action at that step.
    """

    output: Any
    score: float
    probability: float
    confidences: Doubles


def predictions(
    batch: Any,
    weights: Weights,
    chosen: Any,
    beam: Beam,
    n: int,
    *,
    sharpness: float = 0.0,
    n_jobs: int = 1,
) -> list[list[Prediction]]:
    """For each example its `chosen` path, then the best others that the beam finds: up to `n`.

    There are fewer where several of the best paths build one output.
    """
    check_beam(beam)
    check_integer("the length of an n-best list", n, 1, MAX_N_BEST)
    if isinstance(batch.task, JointTask):
        pairs = zip(batch.X, batch.outputs(chosen), strict=True)
        return [_listed(batch.task, x, output, weights)[:n] for x, output in pairs]

    def ranked(searcher: Searcher, example: int) -> list[Prediction]:
        searcher.run(example)
        nodes = searcher.finals()[:n]
        first = np.array(chosen[example], np.int32)
        paths = [first, *map(searcher.path, nodes)]
        scores = [_score_of(searcher, first), *searcher.lattice.nodes["score"][nodes].tolist()]
        distinct = list({path.tobytes(): place for place, path in enumerate(paths)}.values())
        return _weighed(searcher, [paths[i] for i in distinct], [scores[i] for i in distinct])[:n]

    def new_searcher() -> Searcher:
        return Searcher(batch, weights, beam, n, sharpness)

    return list(each_searched(batch, np.arange(len(batch)), new_searcher, ranked, n_jobs))


def _weighed(searcher: Searcher, paths: list[Ints], scores: list[float]) -> list[Prediction]:
    """The sums run over the paths that a search keeps, and those of `paths` that it does not."""
    log_kept, kept = searcher.posterior(searcher.example)
    lost = [place for place, path in enumerate(paths) if not searcher.holds(path)]
    log_z = np.logaddexp.reduce([log_kept, *(scores[place] for place in lost)])
    shares = np.minimum(np.exp(np.array(scores) - log_z), 1.0)
    marginals = np.zeros((max(len(kept), *map(len, paths)), kept.shape[1]))
    marginals[: len(kept)] = kept * np.exp(log_kept - log_z)
    for place in lost:
        marginals[np.arange(len(paths[place])), paths[place]] += shares[place]
    examples = np.full(len(paths), searcher.example)
    outputs = searcher.batch.outputs(paths_of(examples, paths, np.full(len(paths), np.nan)))
    found: dict[Any, Prediction] = {}
    for output, path, score, share in zip(outputs, paths, scores, shares.tolist(), strict=True):
        confidences = np.minimum(marginals[np.arange(len(path)), path], 1.0)
        found.setdefault(_identity(output), Prediction(output, score, share, confidences))
    return list(found.values())


def _score_of(searcher: Searcher, path: Ints) -> float:
    batch, problem = searcher.batch, searcher.problem
    state = batch.new_states(1)[0]
    return _follow(
        problem, searcher.weights, searcher.plan.sharpness, searcher.example, path, state
    )


@kernel
def _follow(
    problem: Problem, weights: Weights, sharpness: float, example: int, path: Ints, state: Array
) -> float:
    """The score that the search would give a path."""
    problem.space.start(example, state)
    total = 0.0
    for action in path:
        count = problem.list_actions(state)
        actions, scores = problem.scratch.actions.items[:count], problem.scratch.scores[:count]
        problem.score(weights, state, actions, scores)
        if sharpness > 0:
            log_softmax(scores, sharpness)
        for slot in range(count):
            if actions[slot] == action:
                total += scores[slot]
        problem.space.step(state, action)
    return total


def _listed(task: JointTask, x: Any, chosen: Any, weights: Weights) -> list[Prediction]:
    outputs = list({_identity(y): y for y in [chosen, *task.listed(x)]}.values())
    vector = task.scale_.own_weights(weights.shared)
    scores = np.array([task.score(x, y, vector) for y in outputs])
    shares = np.exp(scores - np.logaddexp.reduce(scores))
    return [
        Prediction(outputs[i], float(scores[i]), float(shares[i]), shares[i : i + 1])
        for i in [0, *1 + np.argsort(-scores[1:], kind="stable")]
    ]


def _identity(output: Any) -> Any:
    """Outputs need not be hashable, and the `repr` of a large array leaves most of it out."""
    return output.tobytes() if isinstance(output, np.ndarray) else repr(output)
