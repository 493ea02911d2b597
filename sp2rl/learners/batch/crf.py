"""The conditional random field (Lafferty, McCallum and Pereira, 2001)."""

from typing import ClassVar

import numpy as np

from sp2rl.arrays import Doubles
from sp2rl.decoders.decoding import chain_marginals
from sp2rl.decoders.searcher import MOST_EXACT_STATES, Beam, exact_within
from sp2rl.errors import InputError, check_choice, check_number
from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.decoded import Stopping
from sp2rl.learners.batch.lbfgs import Objective, descend
from sp2rl.learners.batch.trainee import Rule, Trainee
from sp2rl.learners.batch.training import Training
from sp2rl.scorers.linear.iterate import snapshot
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.batch import Batch

_LBFGS_ITERATIONS = 100
_LBFGS_L2 = 8.0
"""SGD is also held back by averaging and by its few passes; L-BFGS has only λ, so it needs more."""
_STRIDE = 5
"""L-BFGS is judged only this often: one of its iterations does much less than a pass of SGD."""


class LikelihoodRule(Rule):
    def update(self, model: Trainee, rate: float, decay: float) -> float:
        log_loss = model.expect()
        model.shrink(decay)
        model.move_to_gold(rate)
        return log_loss


class CRF(BatchTrainer):
    """Shrinks, and adds η (φ(x, gold) − the expected φ). It ignores the loss, and needs exact search.

    solver: `sgd`, or `lbfgs` on the mean −log p(gold) plus λ‖w‖²/2, for `max_iter` (100) iterations.
    tol: L-BFGS stops once five iterations lower its objective by less than this share.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=8.0, l2=0.001)
    augments: ClassVar[bool] = False

    solver: str = "sgd"
    tol: float = 1e-3

    def rule(self, training: Training, rng: np.random.Generator) -> Rule:
        return LikelihoodRule()

    def _l2(self, training: Training) -> float:
        by_default = self.solver == "lbfgs" and self.l2 is None
        return super()._l2(training) * (_LBFGS_L2 if by_default else 1.0)

    def _marginals(self, batch: Batch, beam: Beam) -> list[Doubles]:
        batch = batch.searchable()
        if beam == "exact" and batch.inputs.chain is not None:
            return chain_marginals(batch, self._weights(batch), self.n_jobs)
        return super()._marginals(batch, beam)

    def _choose_beam(self, batch: Batch) -> Beam:
        if self.beam is None and exact_within(batch, MOST_EXACT_STATES):
            return "exact"
        if isinstance(self.beam, str):
            return super()._choose_beam(batch)
        reason = (
            f"{type(batch.task).__name__} has too many states here"
            if self.beam is None
            else "a beam cannot"
        )
        raise InputError(
            f"the CRF sums over all paths, and {reason}: use pa, ssvm or perceptron, which train "
            "with a beam, or set beam='exact' if the examples are small"
        )

    def _optimise(
        self,
        training: Training,
        start: Weights | None,
        stopping: Stopping | None,
        rng: np.random.Generator,
    ) -> Weights:
        check_choice("solver", self.solver, ("sgd", "lbfgs"))
        check_number("tol", self.tol, 0, 1)
        if self.solver == "sgd":
            return super()._optimise(training, start, stopping, rng)

        objective = Objective(training, LikelihoodRule(), self._l2(training), start, self.n_jobs)
        limit, previous = self.max_iter or _LBFGS_ITERATIONS, np.inf
        for done, value in enumerate(descend(objective, 1 / training.norm), 1):
            last = done == limit or (done % _STRIDE == 0 and previous - value <= self.tol * value)
            loss, previous = None, previous if done % _STRIDE else value
            if stopping and (last or done % _STRIDE == 0):
                loss = stopping.measure(snapshot(objective.iterate, training.layout))
            self._log(objective=value, loss=loss)
            if last or (stopping and stopping.stalled):
                break
        return (stopping and stopping.best) or snapshot(objective.iterate, training.layout)
