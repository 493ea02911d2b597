"""Search with a scorer that cannot run in compiled code, such as trees or a Python function.

Many examples advance together, a layer at a time, so the scorer is called once per step for all
their hypotheses. The search itself is the usual one: it is handed the scores of each layer.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, Longs, lengths_of, offsets
from sp2rl.compiling import copy_into
from sp2rl.decoders.expansion import UNLIMITED
from sp2rl.decoders.searcher import Searcher
from sp2rl.rollouts.recording import observe
from sp2rl.scorers.base import CompiledScorer, Scorer, StateFeatures, checked_scores
from sp2rl.scorers.decisions import Origins

_HYPOTHESES_AT_ONCE = 2048
_UNLIMITED_WIDTH = 128
"""About how many hypotheses an exact search is taken to have in a layer."""


class GivenScores(CompiledScorer):
    """The scores of one layer's arcs, in the order in which the search asks for them."""

    scores: Doubles
    used: Longs

    def start_layer(self) -> None:
        self.used[0] = 0

    def score(self, states: StateFeatures, state: Any, actions: Ints, out: Doubles) -> None:
        copy_into(out, self.scores[self.used[0] : self.used[0] + len(actions)])
        self.used[0] += len(actions)


class _Frontier:
    """The unfinished hypotheses of one example's latest layer, with the actions that led to each."""

    def __init__(self, searcher: Searcher, example: int, changes: dict[str, Any]) -> None:
        self.searcher, self._changes = searcher, changes
        searcher.run(example, last=0, **changes)
        self._histories = np.empty((1, 0), np.int32)
        self._select(searcher.lattice.nodes[:1])

    def advance(self, scores: Doubles) -> None:
        """Build the next layer from the scores of this one's arcs."""
        searcher, layer = self.searcher, self.searcher.layer
        searcher.scorer = GivenScores(scores, np.zeros(1, np.int64))
        searcher.run(searcher.example, layer, last=layer + 1, **self._changes)
        previous, first, end = searcher.lattice.layers[layer : layer + 3].tolist()
        nodes = searcher.lattice.nodes[first:end]
        earlier = self._histories[nodes["parent"] - previous]
        self._histories = np.concatenate([earlier, nodes["action"][:, None]], axis=1)
        self._select(nodes)

    def _select(self, nodes: Array) -> None:
        lattice, live = self.searcher.lattice, np.flatnonzero(~nodes["done"])
        self.states = lattice.states[(self.searcher.layer & 1) * lattice.room() + live]
        self.histories = self._histories[live]


class StepwiseSearch:
    """Like `OneByOneSearch`, for any scorer. Its searchers are used again for each group of examples."""

    def __init__(self, scorer: Scorer, new_searcher: Callable[[CompiledScorer], Searcher]) -> None:
        placeholder = GivenScores(np.empty(0), np.zeros(1, np.int64))
        self._scorer, self._new_searcher = scorer, lambda: new_searcher(placeholder)
        self._searchers = [self._new_searcher()]
        width = self._searchers[0].plan.width
        self._group = (
            _HYPOTHESES_AT_ONCE // (_UNLIMITED_WIDTH if width == UNLIMITED else width) or 1
        )

    def run(self, examples: Longs, **changes: Any) -> Iterator[Searcher]:
        while len(self._searchers) < min(self._group, len(examples)):
            self._searchers.append(self._new_searcher())
        for first in range(0, len(examples), self._group):
            group = zip(
                self._searchers, examples[first : first + self._group].tolist(), strict=False
            )
            live = frontiers = [
                _Frontier(searcher, example, changes) for searcher, example in group
            ]
            while live := [frontier for frontier in live if len(frontier.states)]:
                for frontier, scores in zip(live, self._score(live), strict=True):
                    frontier.advance(scores)
            yield from (frontier.searcher for frontier in frontiers)

    def _score(self, frontiers: list[_Frontier]) -> list[Doubles]:
        """The scores of the arcs that leave each frontier."""
        searcher, counts = frontiers[0].searcher, lengths_of([each.states for each in frontiers])
        examples = np.repeat([each.searcher.example for each in frontiers], counts)
        histories = np.concatenate([each.histories for each in frontiers])
        steps, firsts = (
            np.full(len(examples), searcher.layer),
            np.arange(len(examples)) * searcher.layer,
        )
        origins = Origins(examples, steps, firsts, histories.ravel())
        states, scores, sizes = np.concatenate([each.states for each in frontiers]), [], []
        for _, decisions in observe(searcher.batch, searcher.problem, states, origins):
            scores.append(checked_scores(self._scorer, decisions))
            sizes.append(np.diff(decisions.starts))
        return np.split(
            np.concatenate(scores), offsets(np.concatenate(sizes))[offsets(counts)[1:-1]]
        )
