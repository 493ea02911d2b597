"""A search space that is one small automaton at every position, which has very fast decoders."""

import numpy as np

from sp2rl.arrays import Flags, Ints, Longs
from sp2rl.compiling import Record
from sp2rl.features.rows import NO_ROWS, Rows

MAX_LINKS = 1 << 20
"""Past this many nodes × actions, the automaton is not small."""


class Chain(Record):
    """Example `i` takes one step for each of `Inputs.rows` from `starts[i]` up to `starts[i + 1]`.

    Paths begin at node 0. A step has the features of its row and those of its node, a row of
    `features`, and no others. An action that is `legal[node]` leads to `targets[groups[node]]`, in
    which no node stands twice. `Judge.step_loss`, if given, must not depend on the node.
    """

    starts: Longs
    groups: Ints
    targets: Ints
    legal: Flags
    features: Rows

    def length(self, example: int) -> int:
        return self.starts[example + 1] - self.starts[example]

    def after(self, node: int, action: int) -> int:
        return self.targets[self.groups[node], action]


def single_step(n_examples: int, n_actions: int) -> Chain:
    """The chain of a classifier: example `i` has row `i`, and any action."""
    return Chain(
        starts=np.arange(n_examples + 1),
        groups=np.zeros(1, np.int32),
        targets=np.full((1, n_actions), -1, np.int32),
        legal=np.ones((1, n_actions), bool),
        features=NO_ROWS._replace(starts=np.zeros(2, np.int64)),
    )


def markov_chain(starts: Longs, follows: Flags, order: int) -> tuple[Chain, Longs]:
    """A chain without features whose nodes remember `order` actions, and what each remembers.

    `follows` (1 + actions, actions) says what is legal at the start, then after each action. The
    memories (nodes, order) count actions from 1, latest first, with 0 before the start.
    """
    memories: list[tuple[int, ...]] = [(0,) * order]
    options = [np.flatnonzero(row).tolist() for row in follows]
    nodes = {memories[0]: 0}
    groups: dict[tuple[int, ...], int] = {}
    for memory in memories:  # The list grows as nodes are found.
        groups.setdefault(memory[:-1], len(groups))
        for action in options[memory[0]]:
            successor = (action + 1, *memory[:-1])
            if successor not in nodes:
                nodes[successor] = len(memories)
                memories.append(successor)
    targets = np.full((len(groups), follows.shape[1]), -1, np.int32)
    for node, memory in enumerate(memories[1:], 1):
        targets[groups[memory[1:]], memory[0] - 1] = node
    table = np.array(memories, np.int64)
    chain = Chain(
        starts=starts,
        groups=np.array([groups[memory[:-1]] for memory in memories], np.int32),
        targets=targets,
        legal=follows[table[:, 0]],
        features=NO_ROWS._replace(starts=np.zeros(len(memories) + 1, np.int64)),
    )
    return chain, table
