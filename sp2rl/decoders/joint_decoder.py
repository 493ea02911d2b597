"""Decode a `JointTask` by its own `decode`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sp2rl.arrays import Longs
from sp2rl.decoders.base import Decoder, Posterior, Prediction, Ranked, output_key
from sp2rl.errors import InputError
from sp2rl.scorers.base import Scorer
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.batch import JointBatch, JointOutputs


class JointDecoder(Decoder):
    def __init__(self, batch: JointBatch, scorer: Scorer) -> None:
        if not isinstance(scorer, Weights):
            raise InputError(
                "a JointTask's decoder takes weights: for another scorer, write a Task"
            )
        scorer.check_fits(batch.layout)
        self._batch, self._task = batch, batch.task
        self._weights = batch.task.scale_.own_weights(scorer.shared)

    def best(self, examples: Longs, loss_weight: float) -> JointOutputs:
        X, Y = self._batch.X, self._batch.Y
        golds = Y if loss_weight and Y else [None] * len(X)
        outputs = [
            self._task.decode(X[i], self._weights, golds[i], loss_weight) for i in examples.tolist()
        ]
        return JointOutputs(examples, outputs)

    def n_best(self, n: int, loss_weight: float) -> Iterator[Ranked]:
        raise InputError("a JointTask has no steps, so no paths: use predict_n_best")

    def posteriors(self) -> Iterator[Posterior]:
        raise InputError("a JointTask has no steps, so no marginals: use predict_n_best")

    def predictions(self, chosen: JointOutputs, n: int) -> list[list[Prediction]]:
        pairs = zip(self._batch.X, chosen.outputs, strict=True)
        return [self._ranked_candidates(x, output)[:n] for x, output in pairs]

    def _ranked_candidates(self, x: Any, chosen: Any) -> list[Prediction]:
        outputs = list({output_key(y): y for y in [chosen, *self._task.listed(x)]}.values())
        scores = np.array([self._task.score(x, y, self._weights) for y in outputs])
        shares = np.exp(scores - np.logaddexp.reduce(scores))
        return [
            Prediction(outputs[i], float(scores[i]), float(shares[i]), shares[i : i + 1])
            for i in [0, *1 + np.argsort(-scores[1:], kind="stable")]
        ]
