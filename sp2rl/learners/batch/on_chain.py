"""Training on a `Chain`: exact, and compiled from end to end."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Doubles, Ints
from sp2rl.compiling.simd import aligned_zeros
from sp2rl.decoders.expansion import REGRETS, STEP_LOSS
from sp2rl.decoders.searcher import guide_of, paths_of
from sp2rl.decoders.trellis import Trellis, new_trellis
from sp2rl.learners.batch import chain_loops
from sp2rl.learners.batch.chain_gold import Gold, Walker, follow_oracle, judged_loss, new_walker
from sp2rl.learners.batch.trainee import Trainee
from sp2rl.scorers.linear.iterate import Direction, Iterate
from sp2rl.search.batch import SearchBatch
from sp2rl.search.paths import Paths


class OnChain(Trainee):
    """`paths` has room for two paths."""

    trellis: Trellis
    gold: Gold
    walker: Walker
    paths: Ints

    def against_gold(self, loss_weight: float) -> float:
        chain_loops.score(self.trellis, self.iterate.weights, self.current[0])
        rival = self.paths[0, : self._decode(loss_weight, 0)]
        gold = self.gold.actions[self.trellis.chain.starts[self.current[0]] :]
        if not chain_loops.contrast(self.trellis, self.direction, self.current[0], gold, rival):
            return 0.0
        return self.loss_scale() * max(self._loss(rival) - self.gold.losses[self.current[0]], 0.0)

    def between(self, towards: float, away: float) -> float:
        chain_loops.score(self.trellis, self.iterate.weights, self.current[0])
        one = self.paths[0, : self._decode(towards, 0)]
        other = self.paths[1, : self._decode(away, 1)]
        if not chain_loops.contrast(self.trellis, self.direction, self.current[0], one, other):
            return 0.0
        return self.loss_scale() * (self._loss(other) - self._loss(one))

    def wrong_steps(self) -> int:
        first, count = self.trellis.chain.starts[self.current[0]], 0
        for step in range(self.trellis.chain.length(self.current[0])):
            count += self.paths[0, step] != self.gold.actions[first + step]
        return count

    def decoded_loss(self) -> float:
        chain_loops.score(self.trellis, self.iterate.weights, self.current[0])
        return self.loss_scale() * self._loss(self.paths[0, : self._decode(0.0, 0)])

    def list_weights(self) -> None:
        chain_loops.list_weights(self.trellis, self.direction, self.current[0])

    def expect(self) -> float:
        return chain_loops.expect(self.trellis, self.iterate, self.current[0], self.gold.actions)

    def move_to_gold(self, amount: float) -> None:
        chain_loops.descend(
            self.trellis, self.iterate, self.current[0], -amount / self.iterate.scale()
        )

    def _decode(self, loss_weight: float, which: int) -> int:
        weight = loss_weight * self.loss_scale() / self.iterate.scale()
        chain_loops.viterbi(
            self.trellis, self.current[0], self.gold.costs, weight, self.paths[which]
        )
        return self.trellis.chain.length(self.current[0])

    def _loss(self, path: Ints) -> float:
        return judged_loss(self.walker, self.current[0], path)


class OnChainWithPythonLoss(OnChain):
    interpreted: ClassVar[bool] = True
    batch: SearchBatch

    def _loss(self, path: Ints) -> float:
        return float(self.batch.losses(paths_of(self.current.copy(), [path], [np.nan]))[0])


@dataclass(frozen=True)
class ChainSearch:
    """What all the trainees on one batch share."""

    batch: SearchBatch
    gold: Gold

    @classmethod
    def of(cls, batch: SearchBatch, discount: float) -> "ChainSearch | None":
        """None if the batch is no chain, or if several paths are as good as the gold one.

        `discount` multiplies regrets along the gold path. Their sum overstates a path's loss where
        several mistakes spoil the same thing, such as one span.
        """
        chain = batch.inputs.chain
        if chain is None or batch.oracle == "none":
            return None
        size = int(chain.starts[-1])
        costs = aligned_zeros(size, batch.layout.n_actions)
        gold = Gold(np.empty(size, np.int32), costs, np.empty(len(batch)))
        if not follow_oracle(new_walker(batch), chain.starts, guide_of(batch) == STEP_LOSS, gold):
            return None
        if guide_of(batch) == REGRETS and discount != 1:
            gold.costs[:] *= discount
        if batch.task.output_loss() is not None:
            gold.losses[:] = batch.losses(
                Paths(np.arange(len(batch)), chain.starts, gold.actions, gold.losses)
            )
        return cls(batch, gold)

    @property
    def augmentation(self) -> str:
        if guide_of(self.batch) == REGRETS:
            return "approximate: Viterbi guided by the oracle's regrets along the gold path"
        return "exact: Viterbi with the loss of each step"

    def trainee(self, iterate: Iterate, direction: Direction, loss_scales: Doubles) -> Trainee:
        inputs = self.batch.inputs
        assert inputs.chain is not None
        trellis = new_trellis(inputs.chain, inputs.rows)
        paths = np.empty((2, len(trellis.cells)), np.int32)
        parts: Any = (iterate, direction, loss_scales, np.zeros(1, np.int64))
        parts += (trellis, self.gold, new_walker(self.batch), paths)
        if self.batch.task.output_loss() is None:
            return OnChain(*parts)
        return OnChainWithPythonLoss(*parts, self.batch)  # type: ignore[call-arg]
