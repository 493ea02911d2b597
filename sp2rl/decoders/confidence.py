"""N-best lists of outputs, with how sure the model is of each."""

from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Doubles
from sp2rl.decoders.decoding import MAX_N_BEST, n_best, posteriors
from sp2rl.decoders.joint_task import JointTask
from sp2rl.decoders.searcher import Beam, check_beam
from sp2rl.errors import check_integer
from sp2rl.linear.weights import Weights
from sp2rl.search.batch import Batch


class Prediction(NamedTuple):
    """An output, with the `score` of its best path.

    probability: that path's exp(score), as a share of all that the search saw.
    confidences: for each of its steps, the probability of taking that action at that step.
    """

    output: Any
    score: float
    probability: float
    confidences: Doubles


def predictions(
    batch: Batch, weights: Weights, beam: Beam, n: int, *, sharpness: float = 0.0, n_jobs: int = 1
) -> list[list[Prediction]]:
    """Up to `n` for each example: fewer where several of the best paths build one output."""
    check_beam(beam)
    check_integer("the length of an n-best list", n, 1, MAX_N_BEST)
    if isinstance(batch.task, JointTask):
        return [_listed(batch.task, x, weights, n) for x in batch.X]
    beam = beam if isinstance(beam, str) else max(beam, n)
    lists = []
    for (paths, scores), (log_z, marginals) in zip(
        n_best(batch, weights, beam, n, sharpness=sharpness, n_jobs=n_jobs),
        posteriors(batch, weights, beam, sharpness=sharpness, n_jobs=n_jobs),
        strict=True,
    ):
        log_z = max(log_z, float(np.logaddexp.reduce(scores)))  # Two beams may differ a little.
        found: dict[Any, Prediction] = {}
        for index, output in enumerate(batch.outputs(paths)):
            path, score = paths[index], float(scores[index])
            confidences, seen = np.zeros(len(path)), min(len(path), len(marginals))
            confidences[:seen] = marginals[np.arange(seen), path[:seen]]
            prediction = Prediction(output, score, float(np.exp(score - log_z)), confidences)
            found.setdefault(_identity(output), prediction)
        lists.append(list(found.values()))
    return lists


def _listed(task: JointTask, x: Any, weights: Weights, n: int) -> list[Prediction]:
    outputs, vector = task.listed(x), weights.shared.astype(np.float64)
    scores = np.array([task.score(x, y, vector) for y in outputs])
    shares = np.exp(scores - np.logaddexp.reduce(scores))
    return [
        Prediction(outputs[i], float(scores[i]), float(shares[i]), shares[i : i + 1])
        for i in np.argsort(-scores, kind="stable")[:n]
    ]


def _identity(output: Any) -> Any:
    """Outputs need not be hashable, and the `repr` of a large array leaves most of it out."""
    return output.tobytes() if isinstance(output, np.ndarray) else repr(output)
