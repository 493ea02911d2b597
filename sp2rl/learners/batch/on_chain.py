"""Training on a `Chain`: exact, and compiled from end to end."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Ints, Longs
from sp2rl.compiling import Record, jitable, kernel
from sp2rl.compiling.lanes import add_scaled
from sp2rl.compiling.simd import aligned_zeros, prefetch
from sp2rl.decoders.expansion import REGRETS, STEP_LOSS
from sp2rl.decoders.searcher import guide_of, paths_of
from sp2rl.decoders.trellis import Trellis, new_trellis
from sp2rl.features.rows import Vector
from sp2rl.learners.batch.iterate import CLOCK, Direction, Iterate, clear, inner_loop
from sp2rl.learners.batch.trainee import Trainee
from sp2rl.linear.weights import Weights
from sp2rl.search.batch import Batch
from sp2rl.search.paths import Paths
from sp2rl.search.problem import Problem

_NEGLIGIBLE = 1e-6
"""A step whose gold action is this close to certain has a gradient below float32's precision."""


class Gold(Record):
    """Each row's gold action and its `costs` for all actions, and each example's least loss."""

    actions: Ints
    costs: Floats
    losses: Doubles


class Walker(Record):
    """Follows paths through the task, for the judge's sake."""

    problem: Problem
    state: Array
    tally: Doubles


class OnChain(Trainee):
    """`paths` has room for two paths."""

    trellis: Trellis
    gold: Gold
    walker: Walker
    paths: Ints

    def against_gold(self, loss_weight: float) -> float:
        _score(self.trellis, self.iterate.weights, self.current[0])
        rival = self.paths[0, : self._decode(loss_weight, 0)]
        gold = self.gold.actions[self.trellis.chain.starts[self.current[0]] :]
        if not _contrast(self.trellis, self.direction, self.current[0], gold, rival):
            return 0.0
        return self.loss_scale() * max(self._loss(rival) - self.gold.losses[self.current[0]], 0.0)

    def between(self, towards: float, away: float) -> float:
        _score(self.trellis, self.iterate.weights, self.current[0])
        one = self.paths[0, : self._decode(towards, 0)]
        other = self.paths[1, : self._decode(away, 1)]
        if not _contrast(self.trellis, self.direction, self.current[0], one, other):
            return 0.0
        return self.loss_scale() * (self._loss(other) - self._loss(one))

    def wrong_steps(self) -> int:
        first, count = self.trellis.chain.starts[self.current[0]], 0
        for step in range(self.trellis.chain.length(self.current[0])):
            count += self.paths[0, step] != self.gold.actions[first + step]
        return count

    def decoded_loss(self) -> float:
        _score(self.trellis, self.iterate.weights, self.current[0])
        return self.loss_scale() * self._loss(self.paths[0, : self._decode(0.0, 0)])

    def list_weights(self) -> None:
        _list_weights(self.trellis, self.direction, self.current[0])

    def expect(self) -> float:
        return _expect(self.trellis, self.iterate, self.current[0], self.gold.actions)

    def move_to_gold(self, amount: float) -> None:
        _descend(self.trellis, self.iterate, self.current[0], -amount / self.iterate.scale())

    def _decode(self, loss_weight: float, which: int) -> int:
        weight = loss_weight * self.loss_scale() / self.iterate.scale()
        _viterbi(self.trellis, self.current[0], self.gold.costs, weight, self.paths[which])
        return self.trellis.chain.length(self.current[0])

    def _loss(self, path: Ints) -> float:
        return _judged_loss(self.walker, self.current[0], path)


class OnChainWithPythonLoss(OnChain):
    interpreted: ClassVar[bool] = True
    batch: Batch

    def _loss(self, path: Ints) -> float:
        return float(self.batch.losses(paths_of(self.current.copy(), [path], [np.nan]))[0])


@dataclass(frozen=True)
class ChainSearch:
    """What all the trainees on one batch share."""

    batch: Batch
    gold: Gold

    @classmethod
    def of(cls, batch: Batch, discount: float) -> "ChainSearch | None":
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
        if not _follow_oracle(_walker(batch), chain.starts, guide_of(batch) == STEP_LOSS, gold):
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
        parts += (trellis, self.gold, _walker(self.batch), paths)
        if self.batch.task.output_loss() is None:
            return OnChain(*parts)
        return OnChainWithPythonLoss(*parts, self.batch)  # type: ignore[call-arg]


def _walker(batch: Batch) -> Walker:
    return Walker(batch.problem(), batch.new_states(1)[0], batch.new_tallies(1)[0])


@kernel
def _follow_oracle(walker: Walker, starts: Longs, by_step_loss: bool, gold: Gold) -> bool:
    """Fill `gold`, and return whether each step had one best action.

    An action that only a mistake makes legal has no regret here: it gets the least above 0.
    """
    problem, state, tally = walker.problem, walker.state, walker.tally
    for example in range(len(gold.losses)):
        problem.start(example, state, tally)
        for row in range(starts[example], starts[example + 1]):
            actions = problem.scratch.actions.items[: problem.list_actions(state)]
            regrets = problem.scratch.regrets[: len(actions)]
            problem.regrets(state, tally, actions, regrets)
            n_best, least = 0, np.inf
            for slot in range(len(actions)):
                if regrets[slot] == 0:
                    gold.actions[row] = actions[slot]
                    n_best += 1
                else:
                    least = min(least, regrets[slot])
            if n_best != 1:
                return False
            gold.costs[row] = least if least < np.inf else 0.0
            for slot in range(len(actions)):
                gold.costs[row, actions[slot]] = regrets[slot]
            for action in range(problem.layout.n_actions if by_step_loss else 0):
                gold.costs[row, action] = problem.judge.step_loss(problem.space, state, action)
            problem.step(state, tally, gold.actions[row])
        gold.losses[example] = problem.judge.loss(problem.space, state, tally)
    return True


@inner_loop
def _judged_loss(walker: Walker, example: int, path: Ints) -> float:
    walker.problem.start(example, walker.state, walker.tally)
    for action in path:
        walker.problem.step(walker.state, walker.tally, action)
    return walker.problem.judge.loss(walker.problem.space, walker.state, walker.tally)


@jitable
def _nodes_in_use(trellis: Trellis, example: int) -> int:
    return len(trellis.sources) if trellis.chain.length(example) > 1 else 1


@inner_loop
def _score(trellis: Trellis, weights: Weights, example: int) -> None:
    trellis.score_rows(weights, example)
    trellis.score_links(weights, _nodes_in_use(trellis, example))


@inner_loop
def _viterbi(trellis: Trellis, example: int, costs: Floats, weight: float, path: Ints) -> None:
    trellis.viterbi(example, costs, weight, path)


@inner_loop
def _contrast(trellis: Trellis, direction: Direction, example: int, one: Ints, other: Ints) -> bool:
    """Make the direction Δ(one, other), and return whether the paths differ."""
    chain, width = trellis.chain, trellis.links.shape[1]
    clear(direction)
    differ, node, other_node = False, 0, 0
    for step in range(len(other)):
        same = one[step] == other[step]
        if not (same and node == other_node):
            differ, row = True, trellis.rows.at(-1 if same else chain.starts[example] + step)
            for source, action, sign in ((node, one[step], 1.0), (other_node, other[step], -1.0)):
                for features in (row, chain.features.at(source)):
                    direction.add_vector(features, width, action, sign)
        node, other_node = chain.after(node, one[step]), chain.after(other_node, other[step])
    return differ


@inner_loop
def _list_weights(trellis: Trellis, direction: Direction, example: int) -> None:
    chain, starts, width = trellis.chain, trellis.rows.starts, trellis.links.shape[1]
    clear(direction)
    of_rows = trellis.rows.ids[starts[chain.starts[example]] : starts[chain.starts[example + 1]]]
    of_nodes = chain.features.ids[: chain.features.starts[_nodes_in_use(trellis, example)]]
    for ids in (of_rows, of_nodes):
        for feature in ids:
            if direction.sums[feature * width] == 0:
                for action in range(chain.legal.shape[1]):
                    direction.add(feature * width + action, 0.0)


@inner_loop
def _expect(trellis: Trellis, iterate: Iterate, example: int, golds: Ints) -> float:
    """Leave expected minus gold counts in the trellis, and return −log p(gold)."""
    gold = golds[trellis.chain.starts[example] : trellis.chain.starts[example + 1]]
    _score(trellis, iterate.weights, example)
    score, node = iterate.scale() * trellis.path_score(gold), 0
    log_z = trellis.forward_backward(len(gold), _nodes_in_use(trellis, example), iterate.scale())
    for step in range(len(gold)):
        trellis.emissions[step, gold[step]] -= 1
        trellis.counts[node, gold[step]] -= 1
        node = trellis.chain.after(node, gold[step])
    return log_z - score


@inner_loop
def _descend(trellis: Trellis, iterate: Iterate, example: int, amount: float) -> None:
    for step in range(trellis.chain.length(example)):
        row = trellis.rows.at(trellis.chain.starts[example] + step)
        _add_outer(iterate, row, trellis.emissions[step], amount)
    for node in range(_nodes_in_use(trellis, example)):
        _add_outer(iterate, trellis.chain.features.at(node), trellis.counts[node], amount)


@jitable
def _add_outer(iterate: Iterate, features: Vector, columns: Floats, amount: float) -> None:
    width, clock, largest = len(columns), iterate.counters[CLOCK], np.float32(0)
    for value in columns:
        largest = max(largest, abs(value))
    if largest < _NEGLIGIBLE:
        return
    for feature in features.ids:
        for end in (0, width - 1):
            prefetch(iterate.values, feature * width + end)
            prefetch(iterate.drift, feature * width + end if clock != 0 else 0)
    for entry in range(len(features.ids)):
        at, step = features.ids[entry] * width, amount * features.value(entry)
        add_scaled(iterate.values, at, columns, 0, step, width)
        if clock != 0:
            add_scaled(iterate.drift, at, columns, 0, step * clock, width)
