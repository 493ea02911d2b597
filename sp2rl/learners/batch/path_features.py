"""Add φ to a direction: that of a path, or its expectation over a lattice."""

from sp2rl.arrays import Array, Doubles, Ints
from sp2rl.compiling import copy_into, jitable, kernel
from sp2rl.decoders.lattice import WAIT, Lattice
from sp2rl.features.rows import Vector
from sp2rl.scorers.linear.iterate import Direction
from sp2rl.search.contract import State
from sp2rl.search.problem import Problem


@kernel
def add_path(
    problem: Problem,
    direction: Direction,
    buffers: tuple[Array, Doubles],
    path: Ints,
    job: tuple[int, int, float],
) -> None:
    """`job` is the example, the first step to count, and the factor. `buffers`: a state and a tally."""
    (example, first, factor), (state, tally) = job, buffers
    problem.start(example, state, tally)
    for step in range(len(path)):
        if step >= first:
            _add_step(problem, direction, state, problem.own_features(state), path[step], factor)
        problem.space.step(state, path[step])


@kernel
def add_flows(
    problem: Problem, direction: Direction, lattice: Lattice, job: tuple[int, int, float]
) -> None:
    """Add each kept arc's features times its flow. `job`: the example, the last layer, a factor."""
    example, last, factor = job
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
                    _add_step(problem, direction, state, own, arc["action"], factor * arc["flow"])
                index += 1
        _rebuild_states(problem, lattice, layer + 1)


@jitable
def _rebuild_states(problem: Problem, lattice: Lattice, layer: int) -> None:
    for index in range(lattice.layers[layer], lattice.layers[layer + 1]):
        node, state = lattice.nodes[index], lattice.states[lattice.place(layer, index)]
        if not node["done"]:
            copy_into(state, lattice.states[lattice.place(layer - 1, node["parent"])])
            problem.space.step(state, node["action"])


@jitable
def _add_step(
    problem: Problem, direction: Direction, state: State, own: Vector, action: int, factor: float
) -> None:
    width, layout = len(problem.scratch.columns), problem.layout
    for features in (problem.row_features(state), own):
        direction.add_vector(features, width, action, factor)
    if layout.n_shared:
        shared = problem.action_features(state, action)
        direction.add_vector(shared, 1, layout.n_features * width, factor)
