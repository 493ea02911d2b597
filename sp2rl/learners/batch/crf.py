"""The conditional random field (Lafferty, McCallum and Pereira, 2001)."""

from typing import ClassVar

import numpy as np

from sp2rl.arrays import Doubles
from sp2rl.decoders import chain
from sp2rl.decoders.searcher import Beam
from sp2rl.errors import InputError, check_choice, check_number
from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.decoding_learner import EarlyStopping
from sp2rl.learners.batch.lbfgs import Objective, descend
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.learners.batch.training_set import TrainingSet
from sp2rl.scorers.linear.sgd import Rule
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.batch import MOST_EXACT_STATES, Batch, SearchBatch

_LBFGS_ITERATIONS = 100
_LBFGS_L2 = 8.0
"""SGD is also held back by averaging and by its few passes; L-BFGS has only λ, so it needs more."""
_STRIDE = 5
"""L-BFGS is judged only this often: one of its iterations does much less than a pass of SGD."""


class LikelihoodRule(Rule):
    def update(self, model: StructuredModel, rate: float, decay: float) -> float:
        log_loss = model.expect()
        model.shrink(decay)
        model.move_to_gold(rate)
        return log_loss


class CRF(BatchTrainer):
    """The conditional random field: it maximises the likelihood of the gold outputs.

    It steps towards the gold output's features and away from their expectation. It ignores the task's
    loss, and needs exact search.

    It also has the parameters of `BatchTrainer`.

    Parameters
    ----------
    solver : {"sgd", "lbfgs"}
        L-BFGS minimises the mean −log p(gold) plus λ‖w‖²/2, by default for at most 100 iterations.
    tol : float, default=0.001
        L-BFGS stops once five iterations lower its objective by less than this share.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=8.0, l2=0.001)
    augments: ClassVar[bool] = False

    solver: str = "sgd"
    tol: float = 1e-3

    def rule(self, training: TrainingSet, rng: np.random.Generator) -> Rule:
        return LikelihoodRule()

    def _l2(self, training: TrainingSet) -> float:
        by_default = self.solver == "lbfgs" and self.l2 is None
        return super()._l2(training) * (_LBFGS_L2 if by_default else 1.0)

    def _marginals(self, batch: Batch, beam: Beam) -> list[Doubles]:
        scorer = self._scorer(batch)
        if beam == "exact" and isinstance(batch, SearchBatch) and chain.fits_trellis(batch, scorer):
            return chain.step_marginals(batch, scorer, self.n_jobs)
        return super()._marginals(batch, beam)

    def _choose_beam(self, batch: Batch) -> Beam:
        if self.beam is None and batch.exact_within(MOST_EXACT_STATES):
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
        training: TrainingSet,
        start: Weights | None,
        stopping: EarlyStopping | None,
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
                loss = stopping.measure(objective.iterate.snapshot(training.layout))
            self._log(objective=value, loss=loss)
            if last or (stopping and stopping.stalled):
                break
        return (stopping and stopping.best) or objective.iterate.snapshot(training.layout)
