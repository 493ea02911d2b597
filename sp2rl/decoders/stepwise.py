"""Search with a scorer that cannot run in compiled code, such as trees or a Python function.

Many examples advance together, a layer at a time, so the scorer is called once per step for all
their hypotheses. The search itself is the usual one: it is handed the scores of each layer.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, lengths_of, offsets
from sp2rl.compiling import copy_into
from sp2rl.decoders.searcher import Searcher
from sp2rl.rollouts.recording import observe
from sp2rl.scorers.base import CompiledScorer, Scorer, StateFeatures, checked_scores
from sp2rl.scorers.decisions import Origins

_HYPOTHESES_AT_ONCE, _EXAMPLES_AT_ONCE = 2048, 256


class GivenScores(CompiledScorer):
    """The scores of all the arcs that leave one layer, handed out from first to last.

    They are in the order of `observe`: by node, and then by legal action. The search asks in the same
    order, as long as its plan has no `oracle_steps`, which pass over some arcs.
    """

    scores: Doubles
    used: Longs

    def start_layer(self) -> None:
        self.used[0] = 0

    def score(self, states: StateFeatures, state: Any, actions: Ints, out: Doubles) -> None:
        copy_into(out, self.scores[self.used[0] : self.used[0] + len(actions)])
        self.used[0] += len(actions)


class _Frontier:
    """One example's search, at its latest layer.

    `states` are those of the layer's unfinished nodes, and `live_paths` has a row of actions for each.
    """

    def __init__(self, searcher: Searcher, example: int, changes: dict[str, Any]) -> None:
        assert not changes.get("oracle_steps")
        self.searcher, self._changes = searcher, changes
        searcher.run(example, last_layer=0, **changes)
        self._layer_paths = np.empty((1, 0), np.int32)
        self._find_live_nodes(0, 1)

    def advance(self, scores: Doubles) -> None:
        """Build the next layer from the scores of this one's arcs."""
        searcher, layer = self.searcher, self.searcher.layer
        searcher.scorer = GivenScores(scores, np.zeros(1, np.int64))
        searcher.run(searcher.example, layer, last_layer=layer + 1, **self._changes)
        first_parent, first, end = searcher.lattice.layers[layer : layer + 3].tolist()
        nodes = searcher.lattice.nodes[first:end]
        parents_paths = self._layer_paths[nodes["parent"] - first_parent]
        self._layer_paths = np.concatenate([parents_paths, nodes["action"][:, None]], axis=1)
        self._find_live_nodes(first, end)

    def _find_live_nodes(self, first: int, end: int) -> None:
        lattice = self.searcher.lattice
        live = np.flatnonzero(~lattice.nodes["done"][first:end])
        self.states = lattice.states[lattice.place(self.searcher.layer, first + live)]
        self.live_paths = self._layer_paths[live]


class StepwiseSearch:
    """Searches groups of examples in step with each other, each with a searcher of its own."""

    def __init__(self, scorer: Scorer, new_searcher: Callable[[CompiledScorer], Searcher]) -> None:
        self._scorer = scorer
        self._new_searcher = partial(new_searcher, GivenScores(np.empty(0), np.zeros(1, np.int64)))
        self._searchers = [self._new_searcher()]
        fitting = _HYPOTHESES_AT_ONCE // _most_nodes(self._searchers[0])
        self._group_size = min(max(fitting, 1), _EXAMPLES_AT_ONCE)

    def run(self, examples: Longs, **changes: Any) -> Iterator[Searcher]:
        """For each example, a searcher that has searched it. Read it at once: it will be used again."""
        while len(self._searchers) < min(self._group_size, len(examples)):
            self._searchers.append(self._new_searcher())
        for first in range(0, len(examples), self._group_size):
            group = enumerate(examples[first : first + self._group_size].tolist())
            frontiers = [_Frontier(self._searchers[i], example, changes) for i, example in group]
            while live := [frontier for frontier in frontiers if len(frontier.states)]:
                for frontier, scores in zip(live, self._score(live), strict=True):
                    frontier.advance(scores)
            yield from (frontier.searcher for frontier in frontiers)

    def _score(self, frontiers: list[_Frontier]) -> list[Doubles]:
        """The scores of the arcs that leave each frontier. All are at the same layer."""
        searcher = frontiers[0].searcher
        states = np.concatenate([each.states for each in frontiers])
        counts = lengths_of([each.states for each in frontiers])
        origins = Origins(
            examples=np.repeat([each.searcher.example for each in frontiers], counts),
            steps=np.full(len(states), searcher.layer),
            firsts=np.arange(len(states)) * searcher.layer,
            actions=np.concatenate([each.live_paths for each in frontiers]).ravel(),
        )
        scores, n_actions = [], []
        for _, decisions in observe(searcher.batch, searcher.problem, states, origins):
            scores.append(checked_scores(self._scorer, decisions))
            n_actions.append(np.diff(decisions.starts))
        first_arcs, first_states = offsets(np.concatenate(n_actions)), offsets(counts)
        return np.split(np.concatenate(scores), first_arcs[first_states[1:-1]])


def _most_nodes(searcher: Searcher) -> int:
    """A bound on the size of a layer. A search without one runs alone, within one searcher's limits."""
    plan, inputs = searcher.plan, searcher.batch.inputs
    n_states = inputs.max_width if inputs.chain is None else len(inputs.chain.legal)
    if inputs.max_steps.max(initial=0) <= 1:
        return 1
    return min(plan.width, n_states * plan.n_best) if n_states and plan.merges else plan.width
