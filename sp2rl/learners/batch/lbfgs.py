"""L-BFGS on the mean of a rule's objective, for a rule whose step is the negative gradient.

SciPy's works in float64 and supports bounds, and with millions of weights its own bookkeeping takes
several times as long as the gradient.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sp2rl.arrays import Floats, Longs
from sp2rl.compiling import kernel, lanes
from sp2rl.compiling.simd import LANES
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.learners.batch.training_set import TrainingSet
from sp2rl.scorers.linear.direction import new_direction
from sp2rl.scorers.linear.iterate import diverged, flat_zeros, new_iterate
from sp2rl.scorers.linear.sgd import Rule, update_each
from sp2rl.scorers.linear.weights import Weights
from sp2rl.threads import ordered_map

_SHARDS, _SHARD_STEPS = 4, 1 << 13
"""The examples are cut into shards whatever the number of threads, so that sums do not vary."""
_MEMORY = 5
_HALVINGS = 20
_SUFFICIENT = 1e-4
_BLOCK = 128 * LANES


class _Correction(NamedTuple):
    """An earlier step, the change that it made in the gradient, and the product of the two."""

    step: Floats
    change: Floats
    curvature: float


class _Shard(NamedTuple):
    model: StructuredModel
    examples: Longs


class Objective:
    """The mean objective plus λ‖w‖²/2, and its gradient, at the weights in `iterate`."""

    def __init__(
        self, training: TrainingSet, rule: Rule, l2: float, start: Weights | None, n_jobs: int = 1
    ) -> None:
        layout, examples = training.layout, training.examples
        self._rule, self._l2, self._n_jobs, self._size = rule, l2, n_jobs, len(examples)
        self.iterate = new_iterate(layout, start)
        steps = int(training.batch.typical_steps[examples].sum())
        self._shards = []
        for part in np.array_split(examples, min(_SHARDS, steps // _SHARD_STEPS + 1)):
            # The shard scores with the common `weights`, but its steps go to `values` of its own.
            # They start at 0 and each is a term of the gradient, so they end as its part of it.
            iterate = self.iterate._replace(values=flat_zeros(layout))
            model = training.model(iterate, new_direction(layout))
            self._shards.append(_Shard(model, part))

    def __call__(self) -> tuple[float, Floats]:
        values = self.iterate.values
        mean = sum(ordered_map(self._sweep, self._shards, self._n_jobs)) / self._size
        gradient = values * np.float32(self._l2)
        for shard in self._shards:
            gradient += shard.model.iterate.values
        return float(mean + self._l2 / 2 * _dot(values, values)), gradient

    def _sweep(self, shard: _Shard) -> float:
        model, examples = shard.model, shard.examples
        model.iterate.values[:] = 0
        return update_each(
            model, self._rule, examples, np.full(len(examples), -1 / self._size), 0.0
        )


def descend(objective: Objective, first_rate: float) -> Iterator[float]:
    """Improve `objective.iterate` for as long as that is possible, yielding each new objective."""
    values, origin = objective.iterate.values, np.empty_like(objective.iterate.values)
    value, gradient = objective()
    if not np.isfinite(value):
        raise diverged()
    memory: deque[_Correction] = deque(maxlen=_MEMORY)
    while True:
        step, origin[:] = _newton_step(gradient, memory, first_rate), values
        for _ in range(_HALVINGS):
            np.add(origin, step, out=values)
            new_value, new_gradient = objective()
            if new_value < value + _SUFFICIENT * _dot(step, gradient):
                break
            step *= np.float32(0.5)
        else:  # Nothing is lower, to float32's precision.
            values[:] = origin
            yield value
            return
        change = np.subtract(new_gradient, gradient, out=gradient)
        if (curvature := _dot(step, change)) > 0:
            memory.append(_Correction(step, change, curvature))
        value, gradient = new_value, new_gradient
        yield value


def _newton_step(gradient: Floats, memory: deque[_Correction], first_rate: float) -> Floats:
    """Minus the gradient times the estimate of the inverse Hessian, by the two-loop recursion."""
    result, shares = -gradient, []
    for step, change, curvature in reversed(memory):
        shares.append(_dot(step, result) / curvature)
        _add(result, change, -shares[-1])
    last = memory[-1] if memory else None
    result *= np.float32(last.curvature / _dot(last.change, last.change) if last else first_rate)
    for (step, change, curvature), share in zip(memory, reversed(shares), strict=True):
        _add(result, step, share - _dot(change, result) / curvature)
    return result


@kernel
def _dot(one: Floats, other: Floats) -> float:
    """Unlike BLAS, it sums in float64, and in one order whatever the number of threads."""
    total, whole = 0.0, len(one) - len(one) % _BLOCK
    for first in range(0, whole, _BLOCK):
        total += lanes.dot(one, first, other, first, _BLOCK)
    for place in range(whole, len(one)):
        total += np.float64(one[place]) * other[place]
    return total


@kernel
def _add(target: Floats, source: Floats, factor: float) -> None:
    for place in range(len(target)):
        target[place] += np.float32(factor) * source[place]
