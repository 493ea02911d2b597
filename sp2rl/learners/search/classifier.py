"""The paper's baseline: a plain classifier applied from left to right."""

import numpy as np

from sp2rl.learners.search.base import SearchLearner
from sp2rl.learners.search.collecting import Collector, require_oracle
from sp2rl.learners.splits import Split
from sp2rl.policies import OraclePolicy, Policy
from sp2rl.reductions.base import ReductionOptions
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.batch import SearchBatch


class SequentialClassifier(ReductionOptions, SearchLearner):
    """A plain classifier, trained once on gold histories with costs of 0 and 1.

    It never sees its own mistakes, or the loss. It has the parameters of `ReductionOptions` and `Learner`.
    """

    def _train_policy(
        self, batch: SearchBatch, dev: SearchBatch | None, rng: np.random.Generator
    ) -> Policy:
        require_oracle(batch, "the plain classifier")
        train = Split.whole(batch)
        learner = self._cost_sensitive_learner(batch.layout, rng, warm=False)
        visits = Collector(OraclePolicy()).collect(train, rng, self.n_jobs)
        policy = learner.train((_zero_one(chunk.decisions) for chunk in visits), train.n_states)
        loss = self._dev_loss(dev, policy)
        self._log(loss=loss, **learner.report)
        return policy


def _zero_one(decisions: Decisions) -> Decisions:
    return decisions._replace(costs=np.sign(decisions.costs))
