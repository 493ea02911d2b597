"""One batch made ready for update rules: the search that suits it, and its natural units."""

from dataclasses import dataclass

import numpy as np

from sp2rl import progress
from sp2rl.arrays import Doubles, Longs, slices_by_size
from sp2rl.decoders.expansion import NO_GUIDE
from sp2rl.decoders.searcher import Beam, guide_of
from sp2rl.errors import InputError
from sp2rl.learners.batch.on_chain import ChainSearch
from sp2rl.learners.batch.on_lattice import LatticeSearch, OnLattice
from sp2rl.learners.batch.on_outputs import OwnSearch
from sp2rl.learners.batch.trainee import Rule, Trainee, run_pass
from sp2rl.scorers.linear.averaging import diverged
from sp2rl.scorers.linear.iterate import Direction, Iterate, new_direction, new_iterate
from sp2rl.search.batch import Batch, SearchBatch
from sp2rl.search.contract import Layout

Search = ChainSearch | LatticeSearch | OwnSearch

_SAMPLE = 48
_SLICE_STEPS = 1 << 14


def choose_search(
    batch: Batch, beam: Beam, update: str, augments: bool, discount: float = 1
) -> Search:
    """`augments` says that the rule will add the loss to the score."""
    if not isinstance(batch, SearchBatch):
        return OwnSearch(batch)
    suits_chain = beam == "exact" and not (augments and guide_of(batch) == NO_GUIDE)
    return (suits_chain and ChainSearch.of(batch, discount)) or LatticeSearch(batch, beam, update)


@dataclass(frozen=True)
class Training:
    """norm: the usual ‖Δ‖² of one wrong step. Default step sizes are inverse to it."""

    search: Search
    examples: Longs
    direction: Direction
    loss_scales: Doubles
    norm: float

    @classmethod
    def of(cls, search: Search, examples: Longs, loss_scale: float | None) -> "Training":
        """By default, losses are scaled by length, so that an untrained model loses 1 per wrong step."""
        batch, steps = search.batch, search.batch.typical_steps
        examples, direction = examples[steps[examples] > 0], new_direction(batch.layout)
        scale, norm = _calibrate(search, examples, direction)
        scales = np.full(len(batch), loss_scale or steps * scale, np.float64)
        return cls(search, examples, direction, scales, norm)

    @property
    def layout(self) -> Layout:
        return self.search.batch.layout

    def trainee(self, iterate: Iterate) -> Trainee:
        return self.search.trainee(iterate, self.direction, self.loss_scales)

    def run(self, model: Trainee, rule: Rule, order: Longs, rates: Doubles, l2: float) -> float:
        """One pass, in slices that let Ctrl-C through. Returns the mean objective."""
        total = 0.0
        with progress.bar("updates", len(order)) as advance, np.errstate(invalid="ignore"):
            for part in slices_by_size(self.search.batch.typical_steps[order] + 1, _SLICE_STEPS):
                total += run_pass(model, rule, order[part], rates[part], float(l2))
                if not np.isfinite(total):
                    raise diverged()
                advance(part.stop - part.start)
        return float(total) / len(order)


def _calibrate(search: Search, examples: Longs, direction: Direction) -> tuple[float, float]:
    """The loss scale per step of length, and the norm, from the mistakes that weights of 0 make."""
    batch = search.batch
    if isinstance(search, LatticeSearch):
        search = LatticeSearch(search.batch, 1, "full")
    model = search.trainee(new_iterate(batch.layout), direction, np.ones(len(batch)))
    losses, norms, shares = [], [], []
    # Spread evenly, and twice over: sorted data may begin with examples that are all right.
    for example in np.concatenate([examples[:: len(examples) // _SAMPLE + 1], examples]):
        model.load(example)
        loss = _guess(model) if not batch.knows_gold else model.against_gold(0.0)
        if loss > 0 and (norm := model.squared_norm()) > 0:
            losses.append(loss)
            norms.append(norm / model.wrong_steps())
            shares.append(model.wrong_steps() / batch.typical_steps[example])
        if len(losses) == _SAMPLE:
            break
    if not np.isfinite(norms).all():
        raise InputError("the features are too large to train on: scale them")
    return (float(np.sum(shares) / np.sum(losses)), float(np.mean(norms))) if losses else (1.0, 1.0)


def _guess(model: Trainee) -> float:
    """`against_gold` for a task that may have no gold path: φ(x, ŷ) then stands in for Δ."""
    if not isinstance(model, OnLattice):
        return model.against_gold(0.0)
    loss = model.decoded_loss()
    model.features.contrast(model.current[0], [model.free.path(model.free.finals()[0])], [])
    return loss
