"""Directions over the scores of arcs, for a model whose own gradients are found afterwards."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, lengths_of, offsets, owners
from sp2rl.compiling import kernel
from sp2rl.decoders.lattice import WAIT
from sp2rl.decoders.searcher import Searcher
from sp2rl.errors import InputError
from sp2rl.learners.batch.path_gradients import LatticeGradients
from sp2rl.rollouts.recording import record
from sp2rl.scorers.base import CompiledScorer
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import NO_JUDGE, State
from sp2rl.search.paths import Paths
from sp2rl.search.problem import Problem

MAX_SUMMED_STEPS = 2_000
"""Each node is reached by a copy of its path, so memory grows with the square of the length."""
_NEGLIGIBLE = 1e-6


class _Arcs(NamedTuple):
    """Arc `i` takes `actions[i]` after `steps[i]` actions of `path`, and counts `factors[i]` times."""

    example: int
    path: Ints
    steps: Longs
    actions: Ints
    factors: Doubles


class ArcGradients(LatticeGradients):
    """The direction is a list of arcs. `move` collects it, until `take_moves`."""

    def __init__(self, batch: SearchBatch) -> None:
        self._batch = replace(batch, judge=NO_JUDGE)
        self._problem, self._state = batch.problem(), batch.new_states(1)[0]
        self._direction: list[_Arcs] = []
        self._moves: list[_Arcs] = []

    def clear(self) -> None:
        self._direction = []

    def add_path(self, example: int, path: Ints, first_step: int, factor: float) -> None:
        steps = np.arange(first_step, len(path))
        self._direction.append(
            _Arcs(example, path, steps, path[steps], np.full(len(steps), factor))
        )

    def add_flows(self, searcher: Searcher, factor: float) -> None:
        if searcher.layer > MAX_SUMMED_STEPS:
            raise InputError(
                f"example {searcher.example} takes more than {MAX_SUMMED_STEPS:,} steps, the most that "
                "the CRF sums a network's scores over off a chain: use ssvm or a search learner"
            )
        arcs = searcher.arcs()
        arcs = arcs[(arcs["flow"] > _NEGLIGIBLE) & (arcs["action"] != WAIT)]
        for leaving in np.split(arcs, np.flatnonzero(np.diff(arcs["source"])) + 1):
            path = np.append(searcher.path(leaving["source"][0]), leaving["action"][0])
            steps = np.full(len(leaving), len(path) - 1)
            self._direction.append(
                _Arcs(
                    searcher.example,
                    path,
                    steps,
                    leaving["action"].copy(),
                    factor * leaving["flow"],
                )
            )

    def margin(self, scorer: CompiledScorer) -> float:
        """The sum of the arcs' scores, each times its factor."""
        return sum(_weighed(self._problem, scorer, self._state, arcs) for arcs in self._direction)

    def squared_norm(self) -> float:
        """Each step at which two paths differ raises one score and lowers another."""
        return 2.0 * self.n_differences if self._direction else 0.0

    def move(self, amount: float) -> None:
        self._moves += [
            arcs._replace(factors=amount * arcs.factors)
            for arcs in self._direction
            if amount and len(arcs.steps)
        ]

    def take_moves(self) -> Iterator[tuple[Decisions, Doubles]]:
        """The states of the arcs that were moved along, and how far the score of each slot should rise."""
        moves, self._moves, n_actions = self._moves, [], self._batch.layout.n_actions
        if not moves:
            return
        examples, found, steps, actions, factors = map(list, zip(*moves, strict=True))
        paths = Paths.from_lists(np.array(examples), found, np.full(len(moves), np.nan))
        places = paths.starts[owners(offsets(lengths_of(steps)))] + np.concatenate(steps)
        keys, weights = places * n_actions + np.concatenate(actions), np.concatenate(factors)
        wanted = np.bincount(places, minlength=len(paths.actions)) > 0
        for visits in record(self._batch, paths, wanted):
            decisions = visits.decisions
            own_places = (paths.starts[visits.owners] + visits.steps)[owners(decisions.starts)]
            own_keys = own_places * n_actions + decisions.actions
            order, here = (
                np.argsort(own_keys),
                (places >= own_places[0]) & (places <= own_places[-1]),
            )
            slots = order[np.searchsorted(own_keys, keys[here], sorter=order)]
            yield decisions, np.bincount(slots, weights[here], len(own_keys)).astype(np.float64)


@kernel
def _weighed(problem: Problem, scorer: CompiledScorer, state: State, arcs: _Arcs) -> float:
    state[:] = 0
    problem.space.start(arcs.example, state)
    scorer.start_layer()
    total, step, scores = 0.0, 0, problem.scratch.scores
    for arc in range(len(arcs.steps)):
        while step < arcs.steps[arc]:
            problem.space.step(state, arcs.path[step])
            step += 1
        scorer.score(problem, state, arcs.actions[arc : arc + 1], scores)
        total += arcs.factors[arc] * scores[0]
    return total
