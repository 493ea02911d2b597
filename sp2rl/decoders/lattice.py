"""What a search has found: layers of nodes, one layer per step, and the arcs between them."""

from typing import Any

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, Longs
from sp2rl.compiling import Record, kernel
from sp2rl.features.hashing import bucket

WAIT = -1
"""The action that carries a finished path into the next layer."""

NODE = np.dtype(
    [
        ("parent", np.int32),
        ("action", np.int32),
        ("score", np.float64),  # The sum of the scores on its path.
        ("cost", np.float64),  # The sum of the steps' losses or regrets: see `Plan.guide`.
        ("loss", np.float64),  # The task loss, once it is done.
        ("forward", np.float64),  # The log of the sum of exp(score) over the paths that reach it.
        ("backward", np.float64),  # The same, over the paths from it to the end.
        ("key", np.int64),
        ("copies", np.int32),  # How many nodes of the layer share the key; kept in the first.
        ("good", np.bool_),  # No action so far has had regret.
        ("done", np.bool_),
    ],
    align=True,
)
ARC = np.dtype(
    [
        ("source", np.int32),
        ("target", np.int32),  # -1 if the beam had no room.
        ("action", np.int32),
        ("good", np.bool_),
        ("score", np.float64),
        ("cost", np.float64),
        ("flow", np.float64),  # The probability of the paths through it.
    ],
    align=True,
)


class Agenda(Record):
    """A heap of the arcs that leave one layer. Of equal `values`, the earlier arc is first."""

    values: Doubles
    order: Ints

    def heapify(self, size: int) -> None:
        for place in range(size):
            self.order[place] = place
        for place in range(size // 2 - 1, -1, -1):
            self._sink(place, size)

    def pop(self, size: int) -> int:
        best = self.order[0]
        self.order[0] = self.order[size - 1]
        self._sink(0, size - 1)
        return best

    def _before(self, one: int, other: int) -> bool:
        left, right = self.values[one], self.values[other]
        return (left > right) | ((left == right) & (one < other))

    def _sink(self, place: int, size: int) -> None:
        item = self.order[place]
        while 2 * place + 1 < size:
            child = 2 * place + 1
            if child + 1 < size:
                child += int(self._before(self.order[child + 1], self.order[child]))
            if not self._before(self.order[child], item):
                break
            self.order[place] = self.order[child]
            place = child
        self.order[place] = item


def new_agenda(size: int) -> Agenda:
    return Agenda(np.empty(size), np.empty(size, np.int32))


class Lattice(Record):
    """Layer `i` has the nodes from `layers[i]` to `layers[i + 1]`, best first.

    If arcs are kept, those that leave it run from `arc_starts[i]`, grouped by source. Only the two
    latest layers have `states` and `tallies`, each in one half of those arrays. `by_key` is a hash
    table of the nodes of the layer that is being built.
    """

    nodes: Array
    arcs: Array
    layers: Longs
    arc_starts: Longs
    states: Array
    tallies: Doubles
    agenda: Agenda
    by_key: Ints

    def room(self) -> int:
        """The most nodes that a layer can hold."""
        return len(self.states) // 2

    def place(self, layer: int, node: Any) -> Any:
        """The node's row in `states` and `tallies`."""
        return (layer & 1) * self.room() + node - self.layers[layer]

    def bucket_of(self, key: int, n_buckets: int) -> int:
        """Where `by_key` has, or would have, the layer's first node with this key."""
        place = bucket(key, n_buckets)
        while self.by_key[place] >= 0 and self.nodes[self.by_key[place]]["key"] != key:
            place = place + 1 if place + 1 < n_buckets else 0
        return place

    def grown(self, room: int, n_arcs: int) -> "Lattice":
        """A copy with room for this many nodes in a layer, and this many arcs."""
        halves = np.arange(self.room()) + np.array([[0], [room]])
        return self._replace(
            nodes=_enlarged(
                self.nodes, len(self.nodes) // self.room() * room, slice(len(self.nodes))
            ),
            arcs=_enlarged(self.arcs, n_arcs, slice(len(self.arcs))),
            states=_enlarged(self.states, 2 * room, halves.ravel()),
            tallies=_enlarged(self.tallies, 2 * room, halves.ravel()),
            agenda=new_agenda(n_arcs),
            by_key=np.empty(2 * room + 1, np.int32),
        )

    def survey(self, layer: int) -> tuple[bool, bool]:
        """Whether all of a layer's nodes are done, and whether any is good."""
        done, good = True, False
        for node in range(self.layers[layer], self.layers[layer + 1]):
            done &= self.nodes[node]["done"]
            good |= self.nodes[node]["good"]
        return done, good


def _enlarged(rows: Array, size: int, places: Array | slice) -> Array:
    if size == len(rows):
        return rows
    larger = np.zeros((size, *rows.shape[1:]), rows.dtype)
    larger[places] = rows
    return larger


@kernel
def trace(nodes: Array, node: int, path: Ints) -> int:
    """Write the actions that lead to a node at the end of `path`, and return where they begin."""
    first = len(path)
    while node > 0:
        if nodes[node]["action"] != WAIT:
            first -= 1
            path[first] = nodes[node]["action"]
        node = nodes[node]["parent"]
    return first


@kernel
def holds_path(arcs: Array, arc_starts: Longs, path: Ints) -> bool:
    """Whether arcs lead from the root to the last layer by these actions, and then by waiting."""
    node = 0
    for layer in range(len(arc_starts) - 1):
        action, target = path[layer] if layer < len(path) else WAIT, -1
        for arc in arcs[arc_starts[layer] : arc_starts[layer + 1]]:
            if arc["source"] == node and arc["action"] == action:
                target = arc["target"]
        if target < 0:
            return False
        node = target
    return len(path) < len(arc_starts)


@kernel
def weigh_arcs(nodes: Array, arcs: Array, first_final: int) -> float:
    """Set each arc's `flow` to the probability of the paths through it, and return log Z."""
    for node in range(len(nodes)):
        nodes[node]["forward"] = -np.inf if node else 0.0
        nodes[node]["backward"] = -np.inf if node < first_final else 0.0
    for arc in arcs:
        if arc["target"] >= 0:
            target, arrival = nodes[arc["target"]], nodes[arc["source"]]["forward"] + arc["score"]
            target["forward"] = np.logaddexp(target["forward"], arrival)
    log_z = -np.inf
    for node in range(first_final, len(nodes)):
        log_z = np.logaddexp(log_z, nodes[node]["forward"])
    for index in range(len(arcs) - 1, -1, -1):
        arc = arcs[index]
        arc["flow"] = 0.0
        if arc["target"] >= 0:
            source, rest = nodes[arc["source"]], nodes[arc["target"]]["backward"] + arc["score"]
            source["backward"] = np.logaddexp(source["backward"], rest)
            arc["flow"] = np.exp(source["forward"] + rest - log_z)
    return log_z
