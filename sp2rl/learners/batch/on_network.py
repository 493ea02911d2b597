"""Apply a batch trainer's rule to a network: the rule moves scores, and the network follows them."""

from dataclasses import replace

import numpy as np

from sp2rl.arrays import Longs, offsets, ranges
from sp2rl.decoders.chain import over_score_tables
from sp2rl.decoders.searcher import Searcher
from sp2rl.errors import InputError
from sp2rl.learners.batch.arc_gradients import ArcGradients
from sp2rl.learners.batch.on_chain import ChainInference
from sp2rl.learners.batch.on_lattice import LatticeInference, LatticeModel
from sp2rl.learners.batch.training_set import Inference, TrainingSet
from sp2rl.nn.training import NetworkTrainer
from sp2rl.scorers.base import CompiledScorer
from sp2rl.scorers.linear.direction import new_direction
from sp2rl.scorers.linear.iterate import new_iterate
from sp2rl.scorers.linear.sgd import Rule, update_each
from sp2rl.search.contract import Layout

_NO_WEIGHTS = Layout(0, 0, 0)


def follower_of(
    trainer: NetworkTrainer, inference: Inference, loss_scale: float | None
) -> "ChainFollower | LatticeFollower":
    """The trellis serves a network whose scores fit it. One with a hidden layer needs the lattice."""
    if isinstance(inference, ChainInference):
        if trainer.network.fits_chain(inference.batch):
            return ChainFollower(trainer, inference, loss_scale)
        inference = LatticeInference(inference.batch, "exact", "full")
    assert isinstance(inference, LatticeInference)
    return LatticeFollower(trainer, inference, loss_scale)


class ChainFollower:
    """On a chain, one example's emissions and the transitions stand in for the weights of a linear model.

    The rule then runs as it always does, compiled, and its step is the way that the scores should go.
    """

    def __init__(
        self, trainer: NetworkTrainer, inference: ChainInference, loss_scale: float | None
    ) -> None:
        chain = inference.batch.inputs.chain
        assert chain is not None
        self._trainer, self._lengths, self._n_nodes = (
            trainer,
            np.diff(chain.starts),
            len(chain.legal),
        )
        steps = ranges(np.zeros_like(self._lengths), self._lengths)
        tables = replace(inference, batch=over_score_tables(inference.batch, steps))
        self.training = TrainingSet.of(tables, np.arange(len(tables.batch)), loss_scale)
        iterate = new_iterate(tables.batch.layout)
        self._model = self.training.model(iterate, new_direction(tables.batch.layout))
        self._table = iterate.weights.per_action[:, : tables.batch.layout.n_actions]

    def learn(self, rule: Rule, examples: Longs) -> float:
        """Apply the rule to each example of a minibatch, and return the sum of the objectives."""
        parts = self._trainer.scored_chain(examples)
        emissions, transitions = (
            part.scores.reshape(-1, self._table.shape[1]).astype(np.float32) for part in parts
        )
        emission_steps, transition_steps = np.empty_like(emissions), np.zeros_like(transitions)
        of_nodes, of_steps = self._table[: self._n_nodes], self._table[self._n_nodes :]
        starts, rate, total = offsets(self._lengths[examples]).tolist(), np.ones(1), 0.0
        update = update_each.bind(self._model, rule, examples, rate, 0.0)
        for index in range(len(examples)):
            rows = slice(starts[index], starts[index + 1])
            own = of_steps[: rows.stop - rows.start]
            own[:], of_nodes[:] = emissions[rows], transitions
            total += update(self._model, rule, examples[index : index + 1], rate, 0.0)
            emission_steps[rows] = own
            transition_steps += of_nodes - transitions
        for part, steps in zip(parts, (emission_steps - emissions, transition_steps), strict=True):
            self._trainer.ascend(part, steps.ravel().astype(np.float64))
        return total


class NetworkLatticeModel(LatticeModel):
    """A lattice's model whose direction is one of scores. It has no weights of its own."""

    def margin(self) -> float:
        return self.gradients.margin(self.free.scorer)

    def squared_norm(self) -> float:
        return self.gradients.squared_norm()

    def move(self, amount: float) -> None:
        self.gradients.move(amount)

    def list_weights(self) -> None:
        raise InputError("off a chain, a rule cannot list the weights of a network")


class LatticeFollower:
    """On any other space, the rule names the arcs whose scores should rise and fall."""

    def __init__(
        self, trainer: NetworkTrainer, inference: LatticeInference, loss_scale: float | None
    ) -> None:
        self._trainer, batch = trainer, inference.batch
        self.training = TrainingSet.of(inference, np.arange(len(batch)), loss_scale)
        self._gradients = ArcGradients(batch)
        self._model = NetworkLatticeModel(
            iterate=new_iterate(_NO_WEIGHTS),
            direction=new_direction(_NO_WEIGHTS),
            loss_scales=self.training.loss_scales,
            current=np.zeros(1, np.int64),
            free=Searcher(batch, self._scorer(), inference.beam),
            gold=Searcher(batch, self._scorer(), inference.beam),
            gradients=self._gradients,
            update=inference.update,
        )

    def learn(self, rule: Rule, examples: Longs) -> float:
        """Apply the rule to each example of a minibatch, and return the sum of the objectives."""
        self._model.free.scorer, self._model.gold.scorer = self._scorer(), self._scorer()
        total = update_each(self._model, rule, examples, np.ones(len(examples)), 0.0)
        for decisions, ascent in self._gradients.take_moves():
            self._trainer.ascend(self._trainer.scored(decisions), ascent)
        return total

    def _scorer(self) -> CompiledScorer:
        compiled = self._trainer.scorer.compiled(self.training.layout)
        assert compiled is not None
        return compiled
