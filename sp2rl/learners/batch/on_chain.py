"""Training on a `Chain`: exact, and compiled from end to end."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Doubles, Ints
from sp2rl.compiling.simd import aligned_zeros
from sp2rl.decoders.chain import ScoredChain, scored_chain
from sp2rl.decoders.expansion import REGRETS, STEP_LOSS
from sp2rl.decoders.searcher import guide_of
from sp2rl.decoders.trellis import ChainTables, new_tables
from sp2rl.learners.batch import chain_loops
from sp2rl.learners.batch.chain_gold import (
    Gold,
    PathJudge,
    follow_oracle,
    judged_loss,
    new_path_judge,
)
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.scorers.linear.direction import Direction
from sp2rl.scorers.linear.iterate import Iterate
from sp2rl.search.batch import SearchBatch
from sp2rl.search.paths import Paths


class ChainModel(StructuredModel):
    """`paths` has room for two paths, and `gradient` for that of one example's scores."""

    scored: ScoredChain
    gradient: ChainTables
    gold: Gold
    path_judge: PathJudge
    paths: Ints

    def against_gold(self, loss_weight: float) -> float:
        example = self.current[0]
        rival, gold = self.paths[0, : self._length()], self.gold.actions[self._first_row() :]
        chain_loops.score(self.scored, example)
        self._decode(loss_weight, rival)
        if not chain_loops.contrast(self.scored, self.direction, example, gold, rival):
            return 0.0
        return self.loss_scale() * max(self._loss(rival) - self.gold.losses[example], 0.0)

    def between(self, towards: float, away: float) -> float:
        one, other = self.paths[0, : self._length()], self.paths[1, : self._length()]
        chain_loops.score(self.scored, self.current[0])
        self._decode(towards, one)
        self._decode(away, other)
        if not chain_loops.contrast(self.scored, self.direction, self.current[0], one, other):
            return 0.0
        return self.loss_scale() * (self._loss(other) - self._loss(one))

    def wrong_steps(self) -> int:
        count = 0
        for step in range(self._length()):
            count += self.paths[0, step] != self.gold.actions[self._first_row() + step]
        return count

    def decoded_loss(self) -> float:
        path = self.paths[0, : self._length()]
        chain_loops.score(self.scored, self.current[0])
        self._decode(0.0, path)
        return self.loss_scale() * self._loss(path)

    def list_weights(self) -> None:
        chain_loops.list_weights(self.scored, self.direction, self.current[0])

    def expect(self) -> float:
        gold = self.gold.actions[self._first_row() : self._first_row() + self._length()]
        chain_loops.score(self.scored, self.current[0])
        return chain_loops.log_loss(self.scored, self.iterate.scale(), gold, self.gradient)

    def move_to_gold(self, amount: float) -> None:
        step = -amount / self.iterate.scale()
        chain_loops.step_along(self.scored, self.iterate, self.current[0], self.gradient, step)

    def _first_row(self) -> int:
        return self.scored.trellis.chain.starts[self.current[0]]

    def _length(self) -> int:
        return self.scored.trellis.chain.length(self.current[0])

    def _decode(self, loss_weight: float, path: Ints) -> None:
        """Fill `path` with the best one under the scores that were last computed."""
        weight = loss_weight * self.loss_scale() / self.iterate.scale()
        chain_loops.viterbi(self.scored, self.gold.costs[self._first_row() :], weight, path)

    def _loss(self, path: Ints) -> float:
        return judged_loss(self.path_judge, self.current[0], path)


class ChainModelWithPythonLoss(ChainModel):
    interpreted: ClassVar[bool] = True
    batch: SearchBatch

    def _loss(self, path: Ints) -> float:
        return float(self.batch.losses(Paths.from_lists(self.current.copy(), [path], [np.nan]))[0])


@dataclass(frozen=True)
class ChainInference:
    """Viterbi and forward-backward on one batch. It holds what all models on that batch share."""

    batch: SearchBatch
    gold: Gold

    @classmethod
    def of(cls, batch: SearchBatch, discount: float) -> "ChainInference | None":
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
        if not follow_oracle(
            new_path_judge(batch), chain.starts, guide_of(batch) == STEP_LOSS, gold
        ):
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

    def model(
        self, iterate: Iterate, direction: Direction, loss_scales: Doubles
    ) -> StructuredModel:
        scored = scored_chain(self.batch, iterate.weights)
        parts: dict[str, Any] = {
            "iterate": iterate,
            "current": np.zeros(1, np.int64),
            "direction": direction,
            "loss_scales": loss_scales,
            "scored": scored,
            "gradient": new_tables(scored.trellis),
            "gold": self.gold,
            "path_judge": new_path_judge(self.batch),
            "paths": np.empty((2, len(scored.trellis.cells)), np.int32),
        }
        if self.batch.task.output_loss() is None:
            return ChainModel(**parts)
        return ChainModelWithPythonLoss(**parts, batch=self.batch)
