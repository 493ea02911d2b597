"""The compiled steps of training on a chain: decode an example, and add up its features."""

import numpy as np

from sp2rl.arrays import Floats, Ints
from sp2rl.compiling import jitable
from sp2rl.compiling.lanes import add_scaled
from sp2rl.compiling.simd import prefetch
from sp2rl.decoders.trellis import Trellis
from sp2rl.features.rows import Vector
from sp2rl.scorers.linear.iterate import CLOCK, Direction, Iterate, clear, inner_loop
from sp2rl.scorers.linear.weights import Weights

_NEGLIGIBLE = 1e-6
"""A step whose gold action is this close to certain has a gradient below float32's precision."""


@inner_loop
def score(trellis: Trellis, weights: Weights, example: int) -> None:
    trellis.score_rows(weights, example)
    trellis.score_links(weights, trellis.nodes_in_use(example))


@inner_loop
def viterbi(trellis: Trellis, example: int, costs: Floats, weight: float, path: Ints) -> None:
    trellis.viterbi(example, costs, weight, path)


@inner_loop
def contrast(trellis: Trellis, direction: Direction, example: int, one: Ints, other: Ints) -> bool:
    """Make the direction Δ(one, other), and return whether the paths differ."""
    chain, width = trellis.chain, trellis.links.shape[1]
    clear(direction)
    differ, node, other_node = False, 0, 0
    for step in range(len(other)):
        same = one[step] == other[step]
        if not (same and node == other_node):
            differ, row = True, trellis.rows.at(-1 if same else chain.starts[example] + step)
            for source, action, sign in ((node, one[step], 1.0), (other_node, other[step], -1.0)):
                for features in (row, chain.features.at(source)):
                    direction.add_vector(features, width, action, sign)
        node, other_node = chain.after(node, one[step]), chain.after(other_node, other[step])
    return differ


@inner_loop
def list_weights(trellis: Trellis, direction: Direction, example: int) -> None:
    chain, starts, width = trellis.chain, trellis.rows.starts, trellis.links.shape[1]
    clear(direction)
    of_rows = trellis.rows.ids[starts[chain.starts[example]] : starts[chain.starts[example + 1]]]
    of_nodes = chain.features.ids[: chain.features.starts[trellis.nodes_in_use(example)]]
    for ids in (of_rows, of_nodes):
        for feature in ids:
            if direction.sums[feature * width] == 0:
                for action in range(chain.legal.shape[1]):
                    direction.add(feature * width + action, 0.0)


@inner_loop
def expect(trellis: Trellis, iterate: Iterate, example: int, golds: Ints) -> float:
    """Leave expected minus gold counts in the trellis, and return −log p(gold)."""
    gold = golds[trellis.chain.starts[example] : trellis.chain.starts[example + 1]]
    score(trellis, iterate.weights, example)
    gold_score, node = iterate.scale() * trellis.path_score(gold), 0
    log_z = trellis.forward_backward(len(gold), trellis.nodes_in_use(example), iterate.scale())
    for step in range(len(gold)):
        trellis.emissions[step, gold[step]] -= 1
        trellis.counts[node, gold[step]] -= 1
        node = trellis.chain.after(node, gold[step])
    return log_z - gold_score


@inner_loop
def descend(trellis: Trellis, iterate: Iterate, example: int, amount: float) -> None:
    for step in range(trellis.chain.length(example)):
        row = trellis.rows.at(trellis.chain.starts[example] + step)
        _add_outer(iterate, row, trellis.emissions[step], amount)
    for node in range(trellis.nodes_in_use(example)):
        _add_outer(iterate, trellis.chain.features.at(node), trellis.counts[node], amount)


@jitable
def _add_outer(iterate: Iterate, features: Vector, columns: Floats, amount: float) -> None:
    width, clock, largest = len(columns), iterate.counters[CLOCK], np.float32(0)
    for value in columns:
        largest = max(largest, abs(value))
    if largest < _NEGLIGIBLE:
        return
    for feature in features.ids:
        for end in (0, width - 1):
            prefetch(iterate.values, feature * width + end)
            prefetch(iterate.drift, feature * width + end if clock != 0 else 0)
    for entry in range(len(features.ids)):
        at, step = features.ids[entry] * width, amount * features.value(entry)
        add_scaled(iterate.values, at, columns, 0, step, width)
        if clock != 0:
            add_scaled(iterate.drift, at, columns, 0, step * clock, width)
