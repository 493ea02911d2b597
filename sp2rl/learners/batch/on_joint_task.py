"""Training by a `JointTask`'s own decoder."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Doubles
from sp2rl.compiling import kernel
from sp2rl.features.rows import Vector
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.scorers.linear.direction import Direction, clear
from sp2rl.scorers.linear.iterate import Iterate
from sp2rl.search.batch import Batch, JointOutputs


class JointModel(StructuredModel):
    interpreted: ClassVar[bool] = True
    batch: Any

    def against_gold(self, loss_weight: float) -> float:
        return max(self._contrast(self._example()[1], self._decode(loss_weight)), 0.0)

    def between(self, towards: float, away: float) -> float:
        return self._contrast(self._decode(towards), self._decode(away))

    def decoded_loss(self) -> float:
        return self._loss(self._decode(0.0))

    def list_weights(self) -> None:
        """The decoder is opaque, so it may read any weight."""
        size = len(self.iterate.values)
        _set_direction(self.direction, _vector(np.arange(size), np.zeros(size)))

    def expect(self) -> float:
        (x, gold), task, weights = self._example(), self.batch.task, self._weights()
        vectors = [task.sparse_features(x, y) for y in task.listed(x)]
        scores = np.array([weights[places] @ values for places, values in vectors])
        log_z = np.logaddexp.reduce(scores)
        self._direct(
            [task.sparse_features(x, gold), *vectors], np.append(1, -np.exp(scores - log_z))
        )
        return float(log_z - task.score(x, gold, weights))

    def _example(self) -> tuple[Any, Any]:
        return self.batch.X[self.current[0]], self.batch.Y[self.current[0]]

    def _weights(self) -> Doubles:
        return self.iterate.scale() * self.batch.task.scale_.own_weights(
            self.iterate.weights.shared
        )

    def _decode(self, loss_weight: float) -> Any:
        (x, gold), weight = self._example(), loss_weight * self.loss_scale()
        return self.batch.task.decode(x, self._weights(), gold if weight else None, weight)

    def _loss(self, output: Any) -> float:
        return self.loss_scale() * float(self.batch.losses(JointOutputs(self.current, [output]))[0])

    def _contrast(self, one: Any, other: Any) -> float:
        x, task = self._example()[0], self.batch.task
        self._direct([task.sparse_features(x, one), task.sparse_features(x, other)], [1, -1])
        return self._loss(other) - self._loss(one)

    def _direct(self, vectors: list[Any], shares: Any) -> None:
        _set_direction(self.direction, _vector(*self.batch.task.scale_.scaled_sum(vectors, shares)))


def _vector(places: Any, values: Any) -> Vector:
    return Vector(places.astype(np.int32), values.astype(np.float32))


@kernel
def _set_direction(direction: Direction, vector: Vector) -> None:
    clear(direction)
    direction.add_shared_gradient(vector, 1.0)


@dataclass(frozen=True)
class JointInference:
    batch: Batch
    augmentation = "the task's own decoder"

    def model(
        self, iterate: Iterate, direction: Direction, loss_scales: Doubles
    ) -> StructuredModel:
        return JointModel(iterate, np.zeros(1, np.int64), direction, loss_scales, self.batch)
