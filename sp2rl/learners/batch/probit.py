"""The structured probit loss (Keshet, McAllester and Hazan, 2011)."""

from typing import ClassVar

import numpy as np

from sp2rl.arrays import Floats, Longs
from sp2rl.compiling.kernels import inner_loop
from sp2rl.errors import check_integer, check_number
from sp2rl.features.hashing import bucket, mix
from sp2rl.learners.base import Learner
from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.learners.batch.training_set import TrainingSet
from sp2rl.scorers.linear.direction import Direction
from sp2rl.scorers.linear.iterate import flat_zeros
from sp2rl.scorers.linear.sgd import Rule

_POOL = 1 << 20
"""Drawing noise anew would take most of the time. So each draw ε is a window on one pool of standard
normal numbers, and starts at one of this many places."""
_NOISE = 0.5
"""By default, noise moves the score of a step by about this much, against a margin of 1."""


class ProbitRule(Rule):
    """`saved` and `gradient` have an entry for each listed weight. `draws` is the random state."""

    n_pairs: int
    noise: float
    pool: Floats
    saved: Floats
    gradient: Floats
    draws: Longs

    def update(self, model: StructuredModel, rate: float, decay: float) -> float:
        model.list_weights()
        direction, values, total = model.direction, model.iterate.values, 0.0
        _save(self, direction, values)
        for _ in range(self.n_pairs):
            self.draws[0] = mix(self.draws[0], 1)
            gap = 0.0
            for sign in (1.0, -1.0):
                _perturb(self, direction, values, sign * self.noise / model.iterate.scale())
                loss = model.decoded_loss()
                gap, total = gap + sign * loss, total + loss
            if gap != 0:
                _accumulate(self, direction, gap / (2 * self.n_pairs))
        _finish(self, direction, values)
        model.shrink(decay)
        model.move(-rate)
        return total / (2 * self.n_pairs)

    def window(self) -> int:
        """Where the current ε begins in the pool."""
        return bucket(self.draws[0], _POOL)


@inner_loop
def _save(rule: ProbitRule, direction: Direction, values: Floats) -> None:
    for entry in range(direction.used[0]):
        rule.saved[entry], rule.gradient[entry] = values[direction.places[entry]], 0


@inner_loop
def _perturb(rule: ProbitRule, direction: Direction, values: Floats, amount: float) -> None:
    epsilon, factor = rule.pool[rule.window() :], np.float32(amount)
    for entry in range(direction.used[0]):
        values[np.uint32(direction.places[entry])] = rule.saved[entry] + factor * epsilon[entry]


@inner_loop
def _accumulate(rule: ProbitRule, direction: Direction, amount: float) -> None:
    epsilon, factor = rule.pool[rule.window() :], np.float32(amount)
    for entry in range(direction.used[0]):
        rule.gradient[entry] += factor * epsilon[entry]


@inner_loop
def _finish(rule: ProbitRule, direction: Direction, values: Floats) -> None:
    """Put the weights back, and make the direction the gradient."""
    for entry in range(direction.used[0]):
        values[direction.places[entry]] = rule.saved[entry]
        direction.set(direction.places[entry], rule.gradient[entry])


class ProbitLoss(BatchTrainer):
    """Minimises the probit loss: the expected task loss when Gaussian noise is added to the weights.

    It decodes under several draws of noise, and steps against each in proportion to its loss. Each draw
    is also used negated, and only on the weights that the example's search reads. It takes any loss as it
    is.

    It also has the parameters of `BatchTrainer`.

    Parameters
    ----------
    init : {"pa", "zeros"} or fitted linear model
        The weights to start from. The objective is not convex, so by default they are those of
        passive-aggressive training.
    n_samples : int, default=10
        How many noisy decodings each step takes. An odd number is rounded up.
    noise : float, optional
        The standard deviation of the noise. By default it follows the scale of the features.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=0.02, l2=0.005, passes=2)
    augments: ClassVar[bool] = False
    needs_gold: ClassVar[bool] = False
    perturbs_weights: ClassVar[bool] = True

    init: str | Learner = "pa"
    n_samples: int = 10
    noise: float | None = None

    def rule(self, training: TrainingSet, rng: np.random.Generator) -> Rule:
        check_integer("n_samples", self.n_samples, 1, 1_000_000)
        if self.noise is not None:
            check_number("noise", self.noise, 1e-30, 1e30)
        saved = flat_zeros(training.layout)
        return ProbitRule(
            n_pairs=(int(self.n_samples) + 1) // 2,
            noise=float(self.noise or _NOISE / np.sqrt(training.norm)),
            pool=rng.standard_normal(_POOL + len(saved), np.float32),
            saved=saved,
            gradient=flat_zeros(training.layout),
            draws=rng.integers(1 << 62, size=1),
        )

    def _rate_unit(self, training: TrainingSet) -> float:
        return training.norm**-0.5
