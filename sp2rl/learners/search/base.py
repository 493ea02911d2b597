"""The base of the learners that train a policy one state at a time."""

import numpy as np

from sp2rl.learners.base import Learner
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.policy import Policy
from sp2rl.search.batch import Batch, SearchBatch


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
        if dev is None:
            return None
        return float(dev.losses(roll_out(dev, policy, seeds=self.seed_, n_jobs=self.n_jobs)).mean())
