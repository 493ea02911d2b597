"""The paper's baseline: a plain classifier applied from left to right."""

from typing import TYPE_CHECKING

import numpy as np

from sp2rl.learners.search.base import ReducingLearner, check_passes
from sp2rl.learners.search.collecting import Collector, require_oracle
from sp2rl.learners.splits import Split
from sp2rl.policies import OraclePolicy, Policy
from sp2rl.reductions.base import CostSensitiveLearner
from sp2rl.search.batch import SearchBatch

if TYPE_CHECKING:
    from sp2rl.learners.network_run import NetworkRun


class SequentialClassifier(ReducingLearner):
    """A plain classifier, trained once on gold histories with costs of 0 and 1.

    It never sees its own mistakes, or the loss. It also has the parameters of `ReductionOptions` and
    `Learner`.

    Parameters
    ----------
    max_iter : int, optional
        The most rounds. A classifier takes one, and a network by default as many as suit its data.
    """

    max_iter: int | None = None

    def _train_policy(
        self, batch: SearchBatch, dev: SearchBatch | None, rng: np.random.Generator
    ) -> Policy:
        require_oracle(batch, "the plain classifier")
        check_passes(self.max_iter)
        learner = self._cost_sensitive_learner(batch.layout, rng, warm=False)
        policy = self._one_round(Split.whole(batch), learner)
        self._log(loss=self._dev_loss(dev, policy), **learner.report)
        return policy

    def _train_network(self, run: "NetworkRun") -> Policy:
        require_oracle(run.batch, "the plain classifier")
        check_passes(self.max_iter)
        learner = self._network_learner(run)
        return run.passes(
            lambda train: (self._one_round(train, learner), {}), self._losses, self.max_iter
        )

    def _one_round(self, train: Split[SearchBatch], learner: CostSensitiveLearner) -> Policy:
        visited = Collector(OraclePolicy()).feed(learner, train, self.n_jobs)
        chunks = (each.decisions._replace(costs=np.sign(each.decisions.costs)) for each in visited)
        return learner.train(chunks, train.n_states)
