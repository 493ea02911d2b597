"""The one search behind beam, exact and exhaustive decoding: it builds a lattice layer by layer."""

from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Ints
from sp2rl.compiling import Record, copy_into, jitable, kernel
from sp2rl.decoders.lattice import WAIT, Lattice
from sp2rl.errors import TaskError
from sp2rl.features.hashing import mix
from sp2rl.scorers.base import CompiledScorer
from sp2rl.scorers.decisions import best_slot
from sp2rl.search.problem import Problem

UNLIMITED = 1 << 40
NO_GUIDE, STEP_LOSS, REGRETS = range(3)
OUT_OF_NODES, OUT_OF_ARCS = -1, -2


class Plan(Record):
    """How to search. Paths are ranked by `scale` × score + `loss_weight` × cost.

    A node is *good* if no action on its path had any regret.

    Attributes
    ----------
    width
        The most distinct states in a layer.
    merges
        Whether states with the same `Space.key` count as one.
    n_best
        How many paths to keep into each state.
    keeps_arcs
        Whether to keep every layer's arcs, as sums over paths need.
    sharpness
        If above 0, a step scores the log-softmax of this many times its state's scores.
    guide
        Where an action's cost comes from: `NO_GUIDE`, `STEP_LOSS` or `REGRETS`.
    tracks_good
        Whether to find out which nodes are good.
    oracle_steps
        In this many first steps, only actions without regret are taken.
    stops_without_good
        Whether to stop at a layer that has no good node.
    last_layer
        The layer to stop at.
    """

    width: int
    merges: bool
    n_best: int
    keeps_arcs: bool
    scale: float
    sharpness: float
    guide: int
    loss_weight: float
    tracks_good: bool
    oracle_steps: int
    stops_without_good: bool
    last_layer: int


@kernel
def search(
    problem: Problem,
    scorer: CompiledScorer,
    lattice: Lattice,
    plan: Plan,
    example: int,
    max_steps: int,
    layer: int,
) -> int:
    """Build layers, going on from `layer`, which is 0 or one of the two latest.

    Returns the last layer built, or which of the lattice's arrays is too small.
    """
    if layer == 0:
        _plant(problem, lattice, example)
    while layer < plan.last_layer:
        done, good = lattice.survey(layer)
        if done or (plan.stops_without_good and not good):
            break
        if layer == max_steps:
            raise TaskError("endless episode: the task took more steps than its max_steps")
        n_arcs = _propose(problem, scorer, lattice, plan, layer)
        if n_arcs == OUT_OF_ARCS:
            return OUT_OF_ARCS
        # The last step of an exact search leads to one state, so only its best few arcs matter.
        ending = layer + 1 == max_steps and plan.width == UNLIMITED and not plan.keeps_arcs
        if not _select(problem, lattice, plan, layer, n_arcs, ending):
            return OUT_OF_NODES
        layer += 1
    return layer


@jitable
def _plant(problem: Problem, lattice: Lattice, example: int) -> None:
    root, state, tally = lattice.nodes[0], lattice.states[0], lattice.tallies[0]
    problem.start(example, state, tally)
    root["score"], root["cost"], root["good"] = 0.0, 0.0, True
    root["done"] = problem.space.done(state)
    if root["done"]:
        root["loss"] = problem.judge.loss(problem.space, state, tally)
    lattice.layers[0], lattice.layers[1], lattice.arc_starts[0] = 0, 1, 0


@jitable
def _propose(
    problem: Problem, scorer: CompiledScorer, lattice: Lattice, plan: Plan, layer: int
) -> int:
    """Score the arcs that leave a layer, and count them."""
    scratch, first, size = problem.scratch, lattice.arc_starts[layer], 0
    scorer.start_layer()
    for source in range(lattice.layers[layer], lattice.layers[layer + 1]):
        node, place = lattice.nodes[source], lattice.place(layer, source)
        if layer < plan.oracle_steps and not node["good"]:
            continue
        state = lattice.states[place]
        count = 1 if node["done"] else problem.list_actions(state)
        if first + size + count > len(lattice.arcs):
            return OUT_OF_ARCS
        actions, regrets = scratch.actions.items[:count], scratch.regrets[:count]
        regrets[:] = 0
        if node["done"]:
            actions[0], scratch.scores[0] = WAIT, 0.0
        else:
            if plan.guide == REGRETS or (plan.tracks_good and node["good"]):
                problem.regrets(state, lattice.tallies[place], actions, regrets)
            if layer < plan.oracle_steps:
                count = _keep_best(actions, regrets)
            scorer.score(problem, state, actions[:count], scratch.scores)
            if plan.sharpness > 0:
                log_softmax(scratch.scores[:count], plan.sharpness)
        for slot in range(count):
            arc = lattice.arcs[first + size]
            arc["source"], arc["target"], arc["action"] = source, -1, actions[slot]
            arc["good"] = node["good"] and regrets[slot] == 0
            arc["score"] = plan.scale * scratch.scores[slot]
            arc["cost"] = regrets[slot] if plan.guide == REGRETS else 0.0
            if plan.guide == STEP_LOSS and not node["done"]:
                arc["cost"] = problem.judge.step_loss(problem.space, state, actions[slot])
            lattice.agenda.values[size] = (
                node["score"] + arc["score"] + plan.loss_weight * (node["cost"] + arc["cost"])
            )
            size += 1
    lattice.arc_starts[layer + 1] = first + size if plan.keeps_arcs else 0
    return size


@jitable
def log_softmax(scores: Doubles, sharpness: float) -> None:
    peak, total = scores[best_slot(scores)], 0.0
    for slot in range(len(scores)):
        scores[slot] = sharpness * (scores[slot] - peak)
        total += np.exp(scores[slot])
    log_total = np.log(total)
    for slot in range(len(scores)):
        scores[slot] -= log_total


@jitable
def _keep_best(actions: Ints, regrets: Doubles) -> int:
    """Move the actions without regret to the front, and count them."""
    count = 0
    for slot in range(len(actions)):
        if regrets[slot] == 0:
            actions[count], regrets[count] = actions[slot], 0.0
            count += 1
    return count


@jitable
def _select(
    problem: Problem, lattice: Lattice, plan: Plan, layer: int, n_arcs: int, ending: bool
) -> bool:
    """Build the next layer from the best arcs. Returns whether it fitted."""
    begin = end = lattice.layers[layer + 1]
    n_buckets, distinct = 2 * min(n_arcs, lattice.room()) + 1, 0
    lattice.by_key[:n_buckets] = -1
    lattice.agenda.heapify(n_arcs)
    for left in range(n_arcs, 0, -1):
        if distinct == plan.width or (ending and end - begin == plan.n_best):
            break
        if end - begin == lattice.room():
            return False
        arc = lattice.arcs[lattice.arc_starts[layer] + lattice.agenda.pop(left)]
        _follow(problem, lattice, plan, layer, arc, end)
        bucket = lattice.bucket_of(lattice.nodes[end]["key"], n_buckets)
        if lattice.by_key[bucket] < 0:
            lattice.by_key[bucket] = end
            distinct += 1
        arc["target"] = lattice.by_key[bucket]
        if lattice.nodes[arc["target"]]["copies"] < plan.n_best:
            lattice.nodes[arc["target"]]["copies"] += 1
            if lattice.nodes[end]["done"] and arc["action"] != WAIT:
                place = lattice.place(layer + 1, end)
                lattice.nodes[end]["loss"] = problem.judge.loss(
                    problem.space, lattice.states[place], lattice.tallies[place]
                )
            end += 1
    lattice.layers[layer + 2] = end
    return True


@jitable
def _follow(problem: Problem, lattice: Lattice, plan: Plan, layer: int, arc: Any, to: int) -> None:
    """Make node `to` of the next layer the end of an arc."""
    parent, node = lattice.nodes[arc["source"]], lattice.nodes[to]
    node["parent"], node["action"], node["good"] = arc["source"], arc["action"], arc["good"]
    node["score"], node["cost"] = parent["score"] + arc["score"], parent["cost"] + arc["cost"]
    node["copies"], node["done"], node["loss"] = 0, True, parent["loss"]
    key = parent["key"]
    if arc["action"] != WAIT:
        source, target = lattice.place(layer, arc["source"]), lattice.place(layer + 1, to)
        state, tally = lattice.states[target], lattice.tallies[target]
        copy_into(state, lattice.states[source])
        copy_into(tally, lattice.tallies[source])
        problem.step(state, tally, arc["action"])
        node["done"] = problem.space.done(state)
        key = problem.space.key(state) if plan.merges and not node["done"] else to
    # Finished paths are one state to an exact search. In a beam each keeps its place, so that
    # they fill it and the search ends.
    node["key"] = -1 if node["done"] and plan.width == UNLIMITED else mix(key, node["done"])
