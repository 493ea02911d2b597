"""The compiled steps of training on a chain. Each is a kernel of its own where a rule runs as Python."""

import numpy as np

from sp2rl.arrays import Floats, Ints
from sp2rl.compiling import jitable
from sp2rl.compiling.kernels import inner_loop
from sp2rl.decoders.chain import ScoredChain
from sp2rl.decoders.trellis import ChainTables
from sp2rl.features.rows import Vector
from sp2rl.scorers.linear.direction import Direction, clear
from sp2rl.scorers.linear.iterate import Iterate

_NEGLIGIBLE = 1e-6
"""A step whose gold action is this close to certain has a gradient below float32's precision."""


@inner_loop
def score(scored: ScoredChain, example: int) -> None:
    scored.score(example)


@inner_loop
def viterbi(scored: ScoredChain, costs: Floats, loss_weight: float, path: Ints) -> None:
    scored.trellis.viterbi(scored.scores, costs, loss_weight, path)


@inner_loop
def contrast(
    scored: ScoredChain, direction: Direction, example: int, one: Ints, other: Ints
) -> bool:
    """Make the direction Δ(one, other), and return whether the paths differ."""
    chain = scored.trellis.chain
    clear(direction)
    differ, node, other_node = False, 0, 0
    for step in range(len(other)):
        same = one[step] == other[step]
        if not (same and node == other_node):
            differ, row = True, scored.rows.at(-1 if same else chain.starts[example] + step)
            for source, action, sign in ((node, one[step], 1.0), (other_node, other[step], -1.0)):
                for features in (row, chain.features.at(source)):
                    direction.add_row_gradient(features, action, sign)
        node, other_node = chain.after(node, one[step]), chain.after(other_node, other[step])
    return differ


@inner_loop
def list_weights(scored: ScoredChain, direction: Direction, example: int) -> None:
    chain, starts = scored.trellis.chain, scored.rows.starts
    n_nodes = scored.trellis.nodes_in_use(chain.length(example))
    clear(direction)
    of_rows = scored.rows.ids[starts[chain.starts[example]] : starts[chain.starts[example + 1]]]
    for ids in (of_rows, chain.features.ids[: chain.features.starts[n_nodes]]):
        direction.list_rows(ids, chain.legal.shape[1])


@inner_loop
def log_loss(scored: ScoredChain, scale: float, gold: Ints, gradient: ChainTables) -> float:
    """Return −log p(gold), and write its `gradient`: the marginals minus the gold path's counts."""
    trellis, node = scored.trellis, 0
    log_z = trellis.forward_backward(scored.scores, len(gold), scale, gradient)
    for step in range(len(gold)):
        gradient.emissions[step, gold[step]] -= 1
        gradient.transitions[node, gold[step]] -= 1
        node = trellis.chain.after(node, gold[step])
    return log_z - scale * trellis.path_score(scored.scores, gold)


@inner_loop
def step_along(
    scored: ScoredChain, iterate: Iterate, example: int, gradient: ChainTables, amount: float
) -> None:
    """Move the weights by `amount` along a gradient of the example's scores."""
    chain = scored.trellis.chain
    for step in range(chain.length(example)):
        row = scored.rows.at(chain.starts[example] + step)
        _step_row(iterate, row, gradient.emissions[step], amount)
    for node in range(scored.trellis.nodes_in_use(chain.length(example))):
        _step_row(iterate, chain.features.at(node), gradient.transitions[node], amount)


@jitable
def _step_row(iterate: Iterate, features: Vector, gradient: Floats, amount: float) -> None:
    largest = np.float32(0)
    for value in gradient:
        largest = max(largest, abs(value))
    if largest >= _NEGLIGIBLE:
        iterate.prefetch(features)
        iterate.step_rows(features, gradient, amount)
