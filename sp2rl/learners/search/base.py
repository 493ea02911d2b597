"""The base of the learners that train a policy one state at a time."""

import numpy as np

from sp2rl.learners.base import Learner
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
