"""Runs the lattice search for one example at a time, with buffers that grow to fit."""

from typing import Any

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, owners
from sp2rl.decoders import expansion
from sp2rl.decoders.base import Posterior
from sp2rl.decoders.expansion import NO_GUIDE, OUT_OF_NODES, REGRETS, STEP_LOSS, UNLIMITED, Plan
from sp2rl.decoders.lattice import (
    ARC,
    NODE,
    WAIT,
    Lattice,
    holds_path,
    new_agenda,
    trace,
    weigh_arcs,
)
from sp2rl.errors import InputError, check_choice, check_integer
from sp2rl.scorers.base import CompiledScorer
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import gives
from sp2rl.search.paths import Paths

Beam = int | str
"""A width, `exact` (no limit, equal states merged) or `exhaustive` (no limit, no merging)."""

DEFAULT_BEAM, MAX_BEAM = 8, 100_000
SUMMING = {"keeps_arcs": True, "n_best": 1}
"""The changes to a plan that sums over paths need."""
_MAX_STATES, _MAX_BYTES = 1 << 18, 1 << 31
_FIRST_ROOM, _FIRST_ARCS = 64, 1 << 15
_RESCORED = 16
"""How many paths are tried against a loss that cannot guide the search."""


def check_beam(beam: object) -> None:
    if isinstance(beam, str):
        check_choice("beam (or give a width)", beam, ("exact", "exhaustive"))
    else:
        check_integer("beam", beam, 1, MAX_BEAM)


def guide_of(batch: SearchBatch) -> int:
    """The best way that the task gives to charge the loss step by step."""
    if batch.task.output_loss() is None and gives(batch.judge, "step_loss"):
        return STEP_LOSS
    return REGRETS if batch.oracle in ("exact", "approximate") else NO_GUIDE


def adding_loss(batch: SearchBatch, beam: Beam, n_best: int, loss_weight: float) -> dict[str, Any]:
    """The changes to a plan that search for score + `loss_weight` × loss."""
    if loss_weight == 0:
        return {}
    guide = guide_of(batch)
    if guide == NO_GUIDE:  # `Searcher.finals_with_loss` then ranks the best-scoring paths anew.
        return {"n_best": UNLIMITED if beam == "exhaustive" else max(_RESCORED, int(n_best))}
    return {"guide": guide, "loss_weight": float(loss_weight)}


def augmentation(batch: SearchBatch, beam: Beam) -> str:
    """How a `Searcher` adds the loss to the score, in words."""
    guide = guide_of(batch)
    if guide == NO_GUIDE and beam == "exhaustive":
        return "exact: the loss of every path"
    if guide == NO_GUIDE:
        return "approximate: the loss of the best-scoring few paths"
    exact = isinstance(beam, str) and (
        guide == STEP_LOSS or (batch.oracle == "exact" and not _merges(batch, beam))
    )
    source = "the loss of each step" if guide == STEP_LOSS else "the oracle's regrets"
    return f"{'exact' if exact else 'approximate'}: search guided by {source}"


def _merges(batch: SearchBatch, beam: Beam) -> bool:
    return beam != "exhaustive" and gives(batch.inputs.space, "key")


class Searcher:
    """Searches one example at a time. What it found lasts until its next search, in one thread."""

    def __init__(
        self,
        batch: SearchBatch,
        scorer: CompiledScorer,
        beam: Beam,
        n_best: int = 1,
        sharpness: float = 0.0,
        merges: bool = True,
    ) -> None:
        self.batch, self.problem, self.scorer = batch, batch.problem(), scorer
        self.beam, self.guide = beam, guide_of(batch)
        self.plan = Plan(
            width=UNLIMITED if isinstance(beam, str) else int(max(beam, n_best)),
            merges=merges and _merges(batch, beam),
            n_best=int(n_best),
            keeps_arcs=False,
            scale=1.0,
            sharpness=float(sharpness),
            guide=NO_GUIDE,
            loss_weight=0.0,
            tracks_good=False,
            oracle_steps=0,
            stops_without_good=False,
            last_layer=UNLIMITED,
        )
        self.example = self.layer = 0
        self._steps = int(batch.inputs.max_steps.max(initial=0))
        self._path = np.empty(self._steps, np.int32)
        if isinstance(beam, str):
            room, n_arcs = _FIRST_ROOM, _FIRST_ROOM * min(batch.layout.n_actions, 1024)
        else:
            room, n_arcs = self.plan.width + 1, self.plan.width * batch.layout.n_actions
            # A search that keeps every layer's arcs starts again if they do not fit.
            n_arcs = max(n_arcs, min(n_arcs * self._steps, _FIRST_ARCS))
        self.lattice = self._new_lattice(room, n_arcs)
        self._search = expansion.search.bind(self.problem, scorer, self.lattice, self.plan, 0, 0, 0)
        self._trace = trace.bind(self.lattice.nodes, 0, self._path)

    def run(self, example: int, resume: int = 0, **changes: Any) -> None:
        """Search with some `changes` to the plan, from the start or from the layer `resume`."""
        plan, self.example = self.plan._replace(**changes), int(example)
        max_steps = int(self.batch.inputs.max_steps[example])
        while True:
            layer = self._search(
                self.problem, self.scorer, self.lattice, plan, self.example, max_steps, resume
            )
            if layer >= 0:
                break
            room, n_arcs = self.lattice.room(), len(self.lattice.arcs)
            room, n_arcs = (4 * room, n_arcs) if layer == OUT_OF_NODES else (room, 4 * n_arcs)
            self._check_size(room, n_arcs)
            self.lattice = self.lattice.grown(room, n_arcs)
        self.layer = int(layer)

    def finals_with_loss(self, loss_weight: float) -> Array:
        """After a search by `adding_loss`: the final nodes, best first."""
        finals = self.finals()
        if loss_weight == 0 or self.guide != NO_GUIDE:
            return finals
        values = self.lattice.nodes["score"][finals] + loss_weight * self.losses(finals)
        return finals[np.argsort(-values, kind="stable")]

    def finals(self) -> Array:
        """The nodes of the last layer, best first."""
        return np.arange(self.lattice.layers[self.layer], self.lattice.layers[self.layer + 1])

    def path(self, node: int) -> Ints:
        return self._path[self._trace(self.lattice.nodes, int(node), self._path) :].copy()

    def paths(self, nodes: Array) -> Paths:
        """Finished paths, with the judge's losses."""
        found = [self.path(node) for node in nodes]
        return Paths.from_lists(
            np.full(len(found), self.example), found, self.lattice.nodes["loss"][nodes]
        )

    def losses(self, nodes: Array) -> Doubles:
        """The task loss of finished nodes."""
        losses = self.lattice.nodes["loss"][nodes]
        if self.batch.task.output_loss() is None and 0 <= losses.min() <= losses.max() < np.inf:
            return losses
        return self.batch.losses(self.paths(nodes))

    def weigh(self) -> float:
        """After a search that kept its arcs: set their flows, and return log Z."""
        first, end = self.lattice.layers[self.layer : self.layer + 2].tolist()
        return float(weigh_arcs(self.lattice.nodes[:end], self.arcs(), first))

    def posterior(self) -> Posterior:
        """After a search by `SUMMING`: log Z and the marginals (steps, actions) of the paths kept."""
        log_partition, arcs, size = self.weigh(), self.arcs(), self.batch.layout.n_actions
        steps, real = owners(self.lattice.arc_starts[: self.layer + 1]), arcs["action"] != WAIT
        cells = (steps * size + arcs["action"])[real]
        marginals = np.bincount(cells, arcs["flow"][real], self.layer * size)
        return Posterior(log_partition, np.minimum(marginals, 1.0).reshape(self.layer, size))

    def holds(self, path: Ints) -> bool:
        """After a search that kept its arcs: whether a finished path is among those that it kept."""
        return holds_path(self.lattice.arcs, self.lattice.arc_starts[: self.layer + 1], path)

    def arcs(self) -> Array:
        return self.lattice.arcs[: self.lattice.arc_starts[self.layer]]

    def _new_lattice(self, room: int, n_arcs: int) -> Lattice:
        self._check_size(room, n_arcs)
        return Lattice(
            nodes=np.empty((self._steps + 1) * room, NODE),
            arcs=np.empty(n_arcs, ARC),
            layers=np.zeros(self._steps + 2, np.int64),
            arc_starts=np.zeros(self._steps + 1, np.int64),
            states=self.batch.new_states(2 * room),
            tallies=self.batch.new_tallies(2 * room),
            agenda=new_agenda(n_arcs),
            by_key=np.empty(2 * room + 1, np.int32),
        )

    def _check_size(self, room: int, n_arcs: int) -> None:
        per_state = (self._steps + 1) * NODE.itemsize + 16 * self.batch.inputs.state_size
        if room > _MAX_STATES or max(room * per_state, n_arcs * ARC.itemsize) > _MAX_BYTES:
            exact = self.plan.width == UNLIMITED
            raise InputError(
                f"example {self.example} has too many states to search them all: use a beam, such as 8"
                if exact
                else f"a beam of {self.plan.width:,} needs too much memory here: use a narrower one"
            )
