"""Learning as search optimisation (Daumé and Marcu, 2005)."""

from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Array, Doubles
from sp2rl.decoders.expansion import NO_GUIDE
from sp2rl.decoders.searcher import DEFAULT_BEAM, MAX_BEAM, Beam, Searcher
from sp2rl.errors import InputError, check_integer, check_number
from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.training_set import TrainingSet
from sp2rl.scorers.linear.sgd import Rule
from sp2rl.search.batch import Batch


class SearchErrorRule(Rule):
    """A node is good if the best output can still be reached from it."""

    interpreted: ClassVar[bool] = True
    margin: float

    def update(self, model: Any, rate: float, decay: float) -> float:
        model.shrink(decay)
        search, example, errors, layer = model.free, model.current[0], 0, 0
        weight = self.margin * model.loss_scale()
        plan = {
            "scale": model.iterate.scale(),
            "tracks_good": True,
            "guide": search.guide if self.margin else NO_GUIDE,
            "loss_weight": weight,
        }
        while True:
            # Search until the beam has no good node, or has finished.
            search.run(example, layer, stops_without_good=True, **plan)
            beam, layer = search.finals(), search.layer
            if search.lattice.nodes[beam[0]]["good"]:
                return errors
            beam = beam[~search.lattice.nodes["good"][beam]]
            wrong, leads = list(map(search.path, beam)), _values(search, beam, weight)
            # Put the good nodes of this step in the beam's place, and go on from them.
            search.run(example, layer - 1, oracle_steps=layer, last_layer=layer, **plan)
            good = search.finals()
            # A good node that was merged into a better one may have beaten the rest of the beam.
            n_ahead = int(np.sum(leads >= _values(search, good, weight)[0])) or 1
            model.gradients.contrast(example, list(map(search.path, good)), wrong[:n_ahead])
            model.move(rate)
            errors += 1


def _values(search: Searcher, nodes: Array, loss_weight: float) -> Doubles:
    found = search.lattice.nodes[nodes]
    return found["score"] + loss_weight * found["cost"]


class LaSO(BatchTrainer):
    """Updates whenever the beam loses the last good path, then goes on from the good ones.

    The step is the mean φ of the good paths minus that of the beam's paths above them. It has the
    parameters of `BatchTrainer`, but no use for `update`.

    Parameters
    ----------
    beam : int, default=8
        The width of the beam.
    margin : float, default=1
        Good paths must lead by this many times the others' regret. With 0 it is the plain
        perceptron.
    """

    defaults: ClassVar[Defaults] = Defaults(rate=4.0)

    beam: Beam | None = DEFAULT_BEAM
    margin: float = 1.0

    def rule(self, training: TrainingSet, rng: np.random.Generator) -> Rule:
        return SearchErrorRule(float(self.margin))

    def _check(self, batch: Batch) -> None:
        batch.searchable()
        if self.update != BatchTrainer.update:
            raise InputError("LaSO updates at every search error, so it has no use for `update`")
        check_integer("LaSO's beam", self.beam, 1, MAX_BEAM)
        check_number("margin", self.margin, 0, 1e30)
        super()._check(batch)
