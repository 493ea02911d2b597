"""Runs the lattice search for one example at a time, with buffers that grow to fit."""

from typing import Any

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, lengths_of, offsets, owners
from sp2rl.decoders import expansion
from sp2rl.decoders.expansion import NO_GUIDE, OUT_OF_NODES, REGRETS, STEP_LOSS, UNLIMITED, Plan
from sp2rl.decoders.lattice import ARC, NODE, WAIT, Agenda, Lattice, holds_path, trace, weigh_arcs
from sp2rl.errors import InputError, check_choice, check_integer, check_number
from sp2rl.scorers.linear.weights import Weights, padded_width
from sp2rl.search.batch import Batch, SearchBatch
from sp2rl.search.contract import gives
from sp2rl.search.paths import Paths

Beam = int | str
"""A width, `exact` (no limit, equal states merged) or `exhaustive` (no limit, no merging)."""

DEFAULT_BEAM, MAX_BEAM = 8, 100_000
MOST_EXACT_STATES = 1 << 10
"""No learner chooses exact search where it expands more states than this at a step."""
_MAX_STATES, _MAX_BYTES = 1 << 18, 1 << 31
_FIRST_ROOM = 64
_RESCORED = 16
"""How many paths are tried against a loss that cannot guide the search."""


def check_beam(beam: object) -> None:
    if isinstance(beam, str):
        check_choice("beam (or give a width)", beam, ("exact", "exhaustive"))
    else:
        check_integer("beam", beam, 1, MAX_BEAM)


def exact_within(batch: Batch, n_states: int) -> bool:
    """Whether an exact search is known to expand at most `n_states` states at each step."""
    if not isinstance(batch, SearchBatch):
        return True
    inputs = batch.inputs
    steps = int(inputs.max_steps.max(initial=0))
    if inputs.chain is not None:
        return True
    if inputs.max_width is not None and inputs.max_width <= n_states:
        return True
    return steps <= 1 or (steps == 2 and inputs.n_actions <= MOST_EXACT_STATES)


def guide_of(batch: SearchBatch) -> int:
    """The best way that the task gives to charge the loss step by step."""
    if batch.task.output_loss() is None and gives(batch.judge, "step_loss"):
        return STEP_LOSS
    return REGRETS if batch.oracle in ("exact", "approximate") else NO_GUIDE


def augmentation(batch: SearchBatch, beam: Beam) -> str:
    """How a `Searcher` adds the loss to the score, in words."""
    guide = guide_of(batch)
    merges = beam != "exhaustive" and gives(batch.inputs.space, "key")
    if guide == NO_GUIDE and beam == "exhaustive":
        return "exact: the loss of every path"
    if guide == NO_GUIDE:
        return "approximate: the loss of the best-scoring few paths"
    exact = isinstance(beam, str) and (
        guide == STEP_LOSS or (batch.oracle == "exact" and not merges)
    )
    source = "the loss of each step" if guide == STEP_LOSS else "the oracle's regrets"
    return f"{'exact' if exact else 'approximate'}: search guided by {source}"


class Searcher:
    """What a search found lasts until the next. Each thread needs its own searcher."""

    def __init__(
        self,
        batch: SearchBatch,
        weights: Weights,
        beam: Beam,
        n_best: int = 1,
        sharpness: float = 0.0,
    ) -> None:
        check_beam(beam)
        check_number("sharpness", sharpness, 0, 1e30)
        weights.check_fits(batch.layout)
        self.batch, self.problem, self.weights = batch, batch.problem(), weights
        self.guide = guide_of(batch)
        self.plan = Plan(
            width=UNLIMITED if isinstance(beam, str) else int(max(beam, n_best)),
            merges=beam != "exhaustive" and gives(batch.inputs.space, "key"),
            n_best=int(n_best),
            keeps_arcs=False,
            scale=1.0,
            sharpness=float(sharpness),
            guide=NO_GUIDE,
            loss_weight=0.0,
            watches=False,
            forced=0,
            halts=False,
            last=UNLIMITED,
        )
        self.example = self.layer = 0
        self._n_rescored = UNLIMITED if beam == "exhaustive" else max(_RESCORED, int(n_best))
        self._steps = int(batch.inputs.max_steps.max(initial=0))
        self._path = np.empty(self._steps, np.int32)
        if isinstance(beam, str):
            self._allocate(_FIRST_ROOM, _FIRST_ROOM * min(batch.layout.n_actions, 1024))
        else:  # Enough from the start, as growing would lose the states that `resume` needs.
            self._allocate(self.plan.width + 1, self.plan.width * batch.layout.n_actions)
        self._search = expansion.search.bind(
            self.problem, weights, self.lattice, self.plan, (0, 0, 0)
        )
        self._trace = trace.bind(self.lattice.nodes, 0, self._path)

    def run(self, example: int, resume: int = 0, **changes: Any) -> None:
        """Search with some `changes` to the plan, from the start or from the layer `resume`."""
        plan = self.plan._replace(**changes)
        self.example = int(example)
        job = self.example, int(self.batch.inputs.max_steps[example]), resume
        while (layer := self._search(self.problem, self.weights, self.lattice, plan, job)) < 0:
            room, n_arcs = self.lattice.room(), len(self.lattice.arcs)
            if layer == OUT_OF_NODES:
                self._allocate(4 * room, n_arcs)
            else:
                self._make_arcs(4 * n_arcs)
        self.layer = int(layer)

    def run_augmented(self, example: int, loss_weight: float, **changes: Any) -> Array:
        """Search for score + `loss_weight` × loss, and return the final nodes, best first."""
        if loss_weight == 0 or self.guide != NO_GUIDE:
            guide = self.guide if loss_weight else NO_GUIDE
            self.run(example, guide=guide, loss_weight=float(loss_weight), **changes)
            return self.finals()
        self.run(example, n_best=self._n_rescored, **changes)
        finals = self.finals()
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
        return paths_of(np.full(len(found), self.example), found, self.lattice.nodes["loss"][nodes])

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

    def posterior(self, example: int) -> tuple[float, Doubles]:
        """Search, and sum over the paths that were kept: log Z, and marginals (steps, actions)."""
        self.run(example, keeps_arcs=True, n_best=1)
        log_partition, arcs, size = self.weigh(), self.arcs(), self.batch.layout.n_actions
        steps, real = owners(self.lattice.arc_starts[: self.layer + 1]), arcs["action"] != WAIT
        cells = (steps * size + arcs["action"])[real]
        marginals = np.bincount(cells, arcs["flow"][real], self.layer * size)
        return log_partition, np.minimum(marginals, 1.0).reshape(self.layer, size)

    def holds(self, path: Ints) -> bool:
        """After a search that kept its arcs: whether a finished path is among those that it kept."""
        return holds_path(self.lattice.arcs, self.lattice.arc_starts[: self.layer + 1], path)

    def arcs(self) -> Array:
        return self.lattice.arcs[: self.lattice.arc_starts[self.layer]]

    def _allocate(self, room: int, n_arcs: int) -> None:
        per_state = (self._steps + 1) * NODE.itemsize + 16 * self.batch.inputs.state_size
        self._check_size(room <= _MAX_STATES and room * per_state <= _MAX_BYTES)
        self.lattice = Lattice(
            nodes=np.empty((self._steps + 1) * room, NODE),
            arcs=np.empty(0, ARC),
            layers=np.zeros(self._steps + 2, np.int64),
            arc_starts=np.zeros(self._steps + 1, np.int64),
            states=self.batch.new_states(2 * room),
            tallies=self.batch.new_tallies(2 * room),
            agenda=Agenda(np.empty(0), np.empty(0, np.int32)),
            by_key=np.empty(2 * room + 1, np.int32),
            row_scores=np.empty(padded_width(self.batch.layout), np.float32),
        )
        self._make_arcs(n_arcs)

    def _make_arcs(self, size: int) -> None:
        self._check_size(size * ARC.itemsize <= _MAX_BYTES)
        agenda = Agenda(np.empty(size), np.empty(size, np.int32))
        self.lattice = self.lattice._replace(arcs=np.empty(size, ARC), agenda=agenda)

    def _check_size(self, fits: bool) -> None:
        if not fits:
            exact = self.plan.width == UNLIMITED
            raise InputError(
                f"example {self.example} has too many states to search them all: use a beam, such as 8"
                if exact
                else f"a beam of {self.plan.width:,} needs too much memory here: use a narrower one"
            )


def paths_of(examples: Array, actions: list[Ints], losses: Any) -> Paths:
    flat = np.concatenate([np.empty(0, np.int32), *actions])
    return Paths(examples, offsets(lengths_of(actions)), flat, np.asarray(losses, np.float64))
