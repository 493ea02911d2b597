"""Examples made ready for update rules: how they are decoded, and the units of steps and losses."""

from dataclasses import dataclass

import numpy as np

from sp2rl.arrays import Doubles, Longs
from sp2rl.decoders.expansion import NO_GUIDE
from sp2rl.decoders.searcher import Beam, guide_of
from sp2rl.errors import InputError
from sp2rl.learners.batch.on_chain import ChainInference
from sp2rl.learners.batch.on_joint_task import JointInference
from sp2rl.learners.batch.on_lattice import LatticeInference, LatticeModel
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.scorers.linear.direction import Direction, new_direction
from sp2rl.scorers.linear.iterate import Iterate, new_iterate
from sp2rl.search.batch import Batch, SearchBatch
from sp2rl.search.contract import Layout

Inference = ChainInference | LatticeInference | JointInference

_SAMPLE = 48


def choose_inference(
    batch: Batch, beam: Beam, update: str, augments: bool, discount: float = 1
) -> Inference:
    """The quickest decoding that suits the batch. `augments` says that the loss will join the score."""
    if not isinstance(batch, SearchBatch):
        return JointInference(batch)
    suits_chain = beam == "exact" and not (augments and guide_of(batch) == NO_GUIDE)
    on_chain = ChainInference.of(batch, discount) if suits_chain else None
    return on_chain or LatticeInference(batch, beam, update)


@dataclass(frozen=True)
class Units:
    """What makes a trainer's defaults serve any features and any loss.

    Attributes
    ----------
    norm
        The usual ‖Δ‖² of one wrong step. Default step sizes are inverse to it.
    loss_per_step
        A loss is multiplied by this and by its example's length, so that a wrong step costs about 1.
    """

    norm: float
    loss_per_step: float


@dataclass(frozen=True)
class TrainingSet:
    """The `examples` of a batch to train on, none of them empty."""

    inference: Inference
    examples: Longs
    units: Units
    loss_scales: Doubles

    @classmethod
    def of(
        cls,
        inference: Inference,
        examples: Longs,
        loss_scale: float | None,
        units: Units | None = None,
    ) -> "TrainingSet":
        """`units` are measured here, unless they are those of earlier examples of the same model."""
        steps = inference.batch.typical_steps
        examples = examples[steps[examples] > 0]
        units = units or _calibrate(inference, examples)
        scales = np.full(len(steps), loss_scale or steps * units.loss_per_step, np.float64)
        return cls(inference, examples, units, scales)

    @property
    def batch(self) -> Batch:
        return self.inference.batch

    @property
    def layout(self) -> Layout:
        return self.batch.layout

    @property
    def norm(self) -> float:
        return self.units.norm

    def model(self, iterate: Iterate, direction: Direction) -> StructuredModel:
        return self.inference.model(iterate, direction, self.loss_scales)


def _calibrate(inference: Inference, examples: Longs) -> Units:
    """Measure the mistakes that weights of 0 make."""
    if isinstance(inference, LatticeInference):
        inference = LatticeInference(inference.batch, 1, "full")
    batch, layout = inference.batch, inference.batch.layout
    model = inference.model(new_iterate(layout), new_direction(layout), np.ones(len(batch)))
    losses, norms, shares, has_features = [], [], [], layout.n_features or layout.n_shared
    # Spread evenly, and twice over: sorted data may begin with examples that are all right.
    for example in np.concatenate([examples[:: len(examples) // _SAMPLE + 1], examples]):
        model.load(example)
        loss = model.against_gold(0.0) if batch.has_gold_features else _guess(model)
        if loss > 0 and (norm := model.squared_norm() if has_features else 1.0) > 0:
            losses.append(loss)
            norms.append(norm / model.wrong_steps())
            shares.append(model.wrong_steps() / batch.typical_steps[example])
        if len(losses) == _SAMPLE:
            break
    if not np.isfinite(norms).all():
        raise InputError("the features are too large to train on: scale them")
    if not losses:
        return Units(norm=1.0, loss_per_step=1.0)
    return Units(float(np.mean(norms)), float(np.sum(shares) / np.sum(losses)))


def _guess(model: StructuredModel) -> float:
    """`against_gold` for a task that may have no gold path: φ(x, ŷ) then stands in for Δ."""
    assert isinstance(model, LatticeModel)
    loss = model.decoded_loss()
    model.gradients.contrast(model.current[0], [model.free.path(model.free.finals()[0])], [])
    return loss
