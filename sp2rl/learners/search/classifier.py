"""The paper's baseline: a plain classifier applied from left to right."""

import numpy as np

from sp2rl.learners.search.base import SearchLearner
from sp2rl.learners.search.collecting import Collector, require_oracle
from sp2rl.learners.splits import Split
from sp2rl.policies import OraclePolicy, Policy
from sp2rl.reductions.base import Reducing
from sp2rl.rollouts.following import roll_out
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.batch import SearchBatch


class SequentialClassifier(Reducing, SearchLearner):
    """Trains once, on gold histories with 0/1 costs. It never sees its own mistakes, or the loss."""

    def _train_policy(
        self, batch: SearchBatch, dev: SearchBatch | None, rng: np.random.Generator
    ) -> Policy:
        require_oracle(batch, "the plain classifier")
        train, trainer = Split.whole(batch), self._trainer(batch.layout, rng, warm=False)
        visits = Collector(OraclePolicy()).collect(train, rng, self.n_jobs)
        policy = trainer.train((_zero_one(chunk.decisions) for chunk in visits), train.max_steps)
        loss = None if dev is None else float(dev.losses(roll_out(dev, policy)).mean())
        self._log(loss=loss, **trainer.report)
        return policy


def _zero_one(decisions: Decisions) -> Decisions:
    return decisions._replace(costs=np.sign(decisions.costs))
