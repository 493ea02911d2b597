"""The base of the learners that train a policy one state at a time."""

from typing import TYPE_CHECKING

import numpy as np

from sp2rl.arrays import Doubles
from sp2rl.errors import check_integer
from sp2rl.learners.base import Learner
from sp2rl.learners.splits import Split
from sp2rl.reductions.base import CostSensitiveLearner, ReductionOptions
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.policy import Policy
from sp2rl.search.batch import Batch, SearchBatch

if TYPE_CHECKING:
    from sp2rl.learners.network_run import NetworkRun


class SearchLearner(Learner):
    """A learner that rolls policies out, and so needs a task with a search space."""

    def _train(self, batch: Batch, dev: Batch | None, rng: np.random.Generator) -> Policy:
        return self._train_policy(
            batch.searchable(), None if dev is None else dev.searchable(), rng
        )

    def _train_policy(
        self, batch: SearchBatch, dev: SearchBatch | None, rng: np.random.Generator
    ) -> Policy:
        raise NotImplementedError

    def _dev_loss(self, dev: SearchBatch | None, policy: Policy) -> float | None:
        return None if dev is None else float(self._losses(policy, Split.whole(dev)).mean())

    def _losses(self, policy: Policy, held: Split[SearchBatch]) -> Doubles:
        return held.batch.losses(
            roll_out(held.batch, policy, held.examples, self.seed_, self.n_jobs)
        )


class ReducingLearner(ReductionOptions, SearchLearner):
    """A search learner that trains its policy through a reduction."""

    def _network_learner(self, run: "NetworkRun") -> CostSensitiveLearner:
        from sp2rl.learners.search.network_learner import NetworkLearner  # It imports PyTorch.

        plain = self._cost_sensitive_learner(run.batch.layout, run.rng, warm=True)
        return NetworkLearner(**vars(plain), trainer=run.trainer)


def check_passes(max_iter: int | None) -> None:
    if max_iter is not None:
        check_integer("max_iter", max_iter, 1)
