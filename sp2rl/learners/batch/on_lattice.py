"""Training by the lattice search, for any task.

Python drives it an example at a time, so that all trainers share the few kernels compiled for a task.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Array, Doubles
from sp2rl.decoders.expansion import NO_GUIDE, UNLIMITED
from sp2rl.decoders.searcher import Beam, Searcher, adding_loss, augmentation
from sp2rl.learners.batch.path_gradients import PathGradients
from sp2rl.learners.batch.trainee import StructuredModel
from sp2rl.scorers.linear.direction import Direction
from sp2rl.scorers.linear.iterate import Iterate
from sp2rl.search.batch import SearchBatch

UPDATES = ("max_violation", "early", "full")


class LatticeModel(StructuredModel):
    """`free` searches all paths, and `gold` those without regret. `update` is one of `UPDATES`.

    `gradients` are the `LatticeGradients` that set the direction.
    """

    interpreted: ClassVar[bool] = True
    free: Searcher
    gold: Searcher
    gradients: Any
    update: str

    def against_gold(self, loss_weight: float) -> float:
        free, gold, weight = self.free, self.gold, loss_weight * self.loss_scale()
        rival = self._search(weight, tracks_good=True)[0]
        if free.lattice.nodes[rival]["good"]:
            self.gradients.clear()
            return 0.0
        guide = free.guide if weight else NO_GUIDE
        self._search_gold(guide=guide, loss_weight=weight)
        best = gold.finals()[0]
        loss = free.losses(np.array([rival]))[0] - gold.losses(np.array([best]))[0]
        layer = self._update_layer(weight if guide != NO_GUIDE else 0.0)
        if layer is not None:
            rival, best = _leaders(free, layer), _leaders(gold, layer)
            if guide != NO_GUIDE:
                loss = free.lattice.nodes[rival]["cost"] - gold.lattice.nodes[best]["cost"]
        self.gradients.contrast(self.current[0], [gold.path(best)], [free.path(rival)])
        return self.loss_scale() * max(float(loss), 0.0)

    def between(self, towards: float, away: float) -> float:
        paths, losses = [], []
        for weight in (towards, away):
            best = self._search(weight * self.loss_scale())[:1]
            paths.append(self.free.path(best[0]))
            losses.append(float(self.free.losses(best)[0]))
        self.gradients.contrast(self.current[0], paths[:1], paths[1:])
        return self.loss_scale() * (losses[1] - losses[0])

    def wrong_steps(self) -> int:
        return self.gradients.n_differences

    def decoded_loss(self) -> float:
        return self.loss_scale() * float(self.free.losses(self._search(0.0)[:1])[0])

    def list_weights(self) -> None:
        self._search(0.0, keeps_arcs=True)
        arcs = self.free.arcs()
        arcs["flow"] = arcs["target"] >= 0
        self.gradients.clear()
        self.gradients.add_flows(self.free, 0.0)

    def expect(self) -> float:
        self._search(0.0, keeps_arcs=True)
        self._search_gold(keeps_arcs=True)
        log_loss = self.free.weigh() - self.gold.weigh()
        self.gradients.clear()
        self.gradients.add_flows(self.gold, 1.0)
        self.gradients.add_flows(self.free, -1.0)
        return log_loss

    def _search(self, weight: float, **changes: Any) -> Array:
        """Search for score + `weight` × loss, and return the final nodes, best first."""
        changes |= adding_loss(self.free.batch, self.free.beam, 1, weight)
        self.free.run(self.current[0], scale=self.iterate.scale(), **changes)
        return self.free.finals_with_loss(weight)

    def _search_gold(self, **changes: Any) -> None:
        self.gold.run(
            self.current[0],
            scale=self.iterate.scale(),
            tracks_good=True,
            oracle_steps=UNLIMITED,
            **changes,
        )

    def _update_layer(self, weight: float) -> int | None:
        """The layer to update at, or None for the finished paths."""
        free, last = self.free, max(self.free.layer, self.gold.layer)
        if self.update == "full" or free.plan.width == UNLIMITED:
            return None
        layers = np.arange(1, last + 1)
        if self.update == "early":
            starts = free.lattice.layers[: free.layer + 2]
            alive = np.logical_or.reduceat(free.lattice.nodes["good"][: starts[-1]], starts[:-1])
            layer = last if alive.all() else int(np.argmin(alive))
        else:
            rivals = free.lattice.nodes[_leaders(free, layers)]
            golds = self.gold.lattice.nodes[_leaders(self.gold, layers)]
            lead = rivals["score"] - golds["score"] + weight * (rivals["cost"] - golds["cost"])
            # Of equal violations the latest teaches most, as at the start when all scores are 0.
            layer = last - int(np.argmax(np.where(rivals["good"], -np.inf, lead)[::-1]))
        return None if layer == last else layer


def _leaders(searcher: Searcher, layers: Any) -> Any:
    """The best node of each layer. A search that has ended stays as it is."""
    return searcher.lattice.layers[np.minimum(layers, searcher.layer)]


@dataclass(frozen=True)
class LatticeInference:
    batch: SearchBatch
    beam: Beam
    update: str

    @property
    def augmentation(self) -> str:
        return augmentation(self.batch, self.beam)

    def model(
        self, iterate: Iterate, direction: Direction, loss_scales: Doubles
    ) -> StructuredModel:
        return LatticeModel(
            iterate=iterate,
            direction=direction,
            loss_scales=loss_scales,
            current=np.zeros(1, np.int64),
            free=Searcher(self.batch, iterate.weights.compiled(self.batch.layout), self.beam),
            gold=Searcher(self.batch, iterate.weights.compiled(self.batch.layout), self.beam),
            gradients=PathGradients(self.batch, direction),
            update=self.update,
        )
