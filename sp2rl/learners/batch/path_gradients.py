"""Add the gradient of a path's score to a direction, or its expectation over a lattice."""

import numpy as np

from sp2rl.arrays import Ints
from sp2rl.compiling import copy_into, jitable, kernel
from sp2rl.decoders.lattice import WAIT, Lattice
from sp2rl.decoders.searcher import Searcher
from sp2rl.scorers.linear.direction import Direction, clear
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import State
from sp2rl.search.problem import Problem


class LatticeGradients:
    """Sets a direction from the paths of one batch.

    `n_differences` is the number of steps at which the paths of the last `contrast` differed.
    """

    n_differences = 0

    def clear(self) -> None:
        raise NotImplementedError

    def add_path(self, example: int, path: Ints, first_step: int, factor: float) -> None:
        """Add the gradient of a path's score from `first_step` on, times `factor`."""
        raise NotImplementedError

    def add_flows(self, searcher: Searcher, factor: float) -> None:
        """Add the gradient of each kept arc's score, times its flow and `factor`."""
        raise NotImplementedError

    def contrast(self, example: int, better: list[Ints], worse: list[Ints]) -> None:
        """Make the direction the gradient of the mean score of some paths minus that of others."""
        self.clear()
        paths = better + worse
        shortest = min(map(len, paths))
        differs = np.ptp([path[:shortest] for path in paths], axis=0).nonzero()[0]
        self.n_differences = len(differs) + max(map(len, paths)) - shortest if worse else shortest
        common_steps = int(differs[0]) if len(differs) else shortest  # Their gradients cancel.
        first = common_steps if worse else 0
        for group, sign in ((better, 1.0), (worse, -1.0)):
            for path in group:
                self.add_path(int(example), path, first, sign / len(group))


class PathGradients(LatticeGradients):
    """The direction is one of linear weights."""

    def __init__(self, batch: SearchBatch, direction: Direction) -> None:
        self._problem, self._state = batch.problem(), batch.new_states(1)[0]
        self._direction = direction
        path = np.empty(0, np.int32)
        self._add_path = _add_path.bind(self._problem, direction, self._state, 0, path, 0, 0.0)

    def clear(self) -> None:
        clear(self._direction)

    def add_path(self, example: int, path: Ints, first_step: int, factor: float) -> None:
        self._add_path(
            self._problem, self._direction, self._state, example, path, first_step, factor
        )

    def add_flows(self, searcher: Searcher, factor: float) -> None:
        lattice, example = searcher.lattice, searcher.example
        _add_flows(searcher.problem, self._direction, lattice, example, searcher.layer, factor)


@kernel
def _add_path(
    problem: Problem,
    direction: Direction,
    state: State,
    example: int,
    path: Ints,
    first_step: int,
    factor: float,
) -> None:
    state[:] = 0
    problem.space.start(example, state)
    for step in range(len(path)):
        if step >= first_step:
            direction.add_gradient(problem, state, problem.own_features(state), path[step], factor)
        problem.space.step(state, path[step])


@kernel
def _add_flows(
    problem: Problem, direction: Direction, lattice: Lattice, example: int, last: int, factor: float
) -> None:
    problem.start(example, lattice.states[0], lattice.tallies[0])
    for layer in range(last):
        index, end = lattice.arc_starts[layer], lattice.arc_starts[layer + 1]
        while index < end:
            source = lattice.arcs[index]["source"]
            if lattice.arcs[index]["action"] == WAIT:
                index += 1
                continue
            state = lattice.states[lattice.place(layer, source)]
            own = problem.own_features(state)
            while index < end and lattice.arcs[index]["source"] == source:
                arc = lattice.arcs[index]
                if arc["flow"] != 0:
                    direction.add_gradient(problem, state, own, arc["action"], factor * arc["flow"])
                index += 1
        _rebuild_states(problem, lattice, layer + 1)


@jitable
def _rebuild_states(problem: Problem, lattice: Lattice, layer: int) -> None:
    for index in range(lattice.layers[layer], lattice.layers[layer + 1]):
        node, state = lattice.nodes[index], lattice.states[lattice.place(layer, index)]
        if not node["done"]:
            copy_into(state, lattice.states[lattice.place(layer - 1, node["parent"])])
            problem.space.step(state, node["action"])
