"""The paper's baseline: a plain classifier applied from left to right."""

import numpy as np

from sp2rl.learners.search.base import SearchLearner
from sp2rl.learners.search.collecting import Collector, require_oracle
from sp2rl.learners.splits import Split
from sp2rl.policies import OraclePolicy, Policy
from sp2rl.reductions.base import ReductionOptions
from sp2rl.rollouts.following import roll_out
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
        train, learner = (
            Split.whole(batch),
            self._cost_sensitive_learner(batch.layout, rng, warm=False),
        )
        visits = Collector(OraclePolicy()).collect(train, rng, self.n_jobs)
        policy = learner.train((_zero_one(chunk.decisions) for chunk in visits), train.max_steps)
        loss = None if dev is None else float(dev.losses(roll_out(dev, policy)).mean())
        self._log(loss=loss, **learner.report)
        return policy


def _zero_one(decisions: Decisions) -> Decisions:
    return decisions._replace(costs=np.sign(decisions.costs))
