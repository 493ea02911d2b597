"""The structured probit loss (Keshet, McAllester and Hazan, 2011)."""

from typing import ClassVar

import numpy as np

from sp2rl.arrays import Floats, Longs
from sp2rl.errors import check_integer, check_number
from sp2rl.features.hashing import bucket, mix
from sp2rl.learners.base import Learner
from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import Rule, Trainee
from sp2rl.learners.batch.training import Training
from sp2rl.scorers.linear.iterate import Direction, flat_zeros, inner_loop

_POOL = 1 << 20
"""Each ε is a window, at a random place, among this many, on a pool of standard normal numbers."""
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

    def update(self, model: Trainee, rate: float, decay: float) -> float:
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
    """Shrinks, and subtracts η × the mean of ε × loss(ŷ under w + σε). It takes any loss as it is.

    Each ε is also used negated, and only on the weights that the example's search reads.

    n_samples: how many noisy decodings each step takes; an odd number is rounded up.
    noise: σ; by default it follows the scale of the features.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=0.02, l2=0.005, passes=2)
    augments: ClassVar[bool] = False
    needs_gold: ClassVar[bool] = False

    init: str | Learner = "pa"
    n_samples: int = 10
    noise: float | None = None

    def rule(self, training: Training, rng: np.random.Generator) -> Rule:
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

    def _rate_unit(self, training: Training) -> float:
        return training.norm**-0.5
