"""Decode a search space: greedily, on the trellis where it is a chain, and else on a lattice."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from sp2rl.arrays import Ints, Longs
from sp2rl.decoders import chain
from sp2rl.decoders.base import Decoder, Posterior, Prediction, Ranked
from sp2rl.decoders.confidence import path_scores, with_confidences
from sp2rl.decoders.searcher import SUMMING, Beam, Searcher, adding_loss
from sp2rl.decoders.stepwise import StepwiseSearch
from sp2rl.rollouts.actors import IDLE
from sp2rl.rollouts.following import encoding_slices, roll_out, sorted_paths, work_slices
from sp2rl.rollouts.policy import ActorPolicy, GreedyPolicy
from sp2rl.scorers.base import CompiledScorer, Scorer
from sp2rl.search.batch import SearchBatch
from sp2rl.search.paths import Paths
from sp2rl.threads import ordered_map

Result = TypeVar("Result")

_COMPILED_STEPS, _STEPWISE_STEPS = 1 << 11, 1 << 14
"""The size of a slice of work. A scorer that is called once per step wants wide ones."""


class OneByOneSearch:
    """Searches each example in turn, with a compiled scorer."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher

    def run(self, examples: Longs, **changes: Any) -> Iterator[Searcher]:
        """For each example, a searcher that has just searched it, with some `changes` to its plan."""
        for example in examples.tolist():
            self._searcher.run(example, **changes)
            yield self._searcher


Search = OneByOneSearch | StepwiseSearch
_ScoredPaths = dict[bytes, float]
"""The score of each of some paths, by the bytes of its actions."""


def _best_paths(searcher: Searcher, n: int) -> _ScoredPaths:
    nodes = searcher.finals()[:n]
    paths = (searcher.path(node).tobytes() for node in nodes)
    return dict(zip(paths, searcher.lattice.nodes["score"][nodes].tolist(), strict=True))


@dataclass(frozen=True)
class SpaceDecoder(Decoder):
    """The decoder of a task with a search space. Its fields are the arguments of `decode`."""

    batch: SearchBatch
    scorer: Scorer
    beam: Beam
    sharpness: float
    n_jobs: int

    def best(self, examples: Longs, loss_weight: float) -> Paths:
        batch = self.batch
        if self.scorer.encodes:
            return Paths.join(
                [ready.best(some, loss_weight) for ready, some in self._ready(examples)]
            )
        if self.beam == 1 and loss_weight == 0:
            return roll_out(batch, GreedyPolicy(by=self.scorer), examples, n_jobs=self.n_jobs)
        if loss_weight or self.sharpness:
            return self._searched(examples, loss_weight)
        if self.beam == "exact" and (linear := chain.as_linear(batch, self.scorer, examples)):
            paths = chain.best_paths(*linear, examples, self.n_jobs)
            return paths if batch.Y is None else self._judged(paths)
        known = sorted_paths(batch, self.scorer, examples)
        is_known = known.lengths > 0
        if not is_known.any():
            return self._searched(examples, 0.0)
        found = [self._searched(examples[~is_known], 0.0), self._judged(known.take(is_known))]
        places_found = np.argsort(is_known, kind="stable")
        return Paths.join(found).take(np.argsort(places_found))  # Back in the order of `examples`.

    def n_best(self, n: int, loss_weight: float) -> Iterator[Ranked]:
        changes = adding_loss(self.batch, self.beam, n, loss_weight)

        def ranked(search: Search, examples: Longs) -> Iterator[Ranked]:
            for searcher in search.run(examples, **changes):
                nodes = searcher.finals_with_loss(loss_weight)[:n]
                yield Ranked(searcher.paths(nodes), searcher.lattice.nodes["score"][nodes])

        return self._in_slices(ranked, np.arange(len(self.batch)), n)

    def posteriors(self) -> Iterator[Posterior]:
        def summed(search: Search, examples: Longs) -> Iterator[Posterior]:
            return map(Searcher.posterior, search.run(examples, **SUMMING))

        return self._in_slices(summed, np.arange(len(self.batch)), 1)

    def predictions(self, chosen: Paths, n: int) -> list[list[Prediction]]:
        def listed(search: Search, examples: Longs) -> Iterator[list[Prediction]]:
            lists = [_best_paths(searcher, n) for searcher in search.run(examples)]
            self._put_first(chosen.take(examples), lists)
            for searcher, scores in zip(search.run(examples, **SUMMING), lists, strict=True):
                paths = [np.frombuffer(path, np.int32).copy() for path in scores]
                yield with_confidences(searcher, paths, list(scores.values()))[:n]

        return list(self._in_slices(listed, np.arange(len(self.batch)), n))

    def _put_first(self, chosen: Paths, lists: list[_ScoredPaths]) -> None:
        """Start each list with its example's chosen path, and score those that the search missed."""
        keys = [chosen[index].astype(np.int32).tobytes() for index in range(len(chosen))]
        missed = [index for index, key in enumerate(keys) if key not in lists[index]]
        if missed:
            paths = chosen.take(np.array(missed))
            scorer = self.scorer.for_examples(self.batch, paths.examples)
            scores = path_scores(self.batch, scorer, paths, self.sharpness)
            for index, score in zip(missed, scores.tolist(), strict=True):
                lists[index][keys[index]] = score
        for index, key in enumerate(keys):
            lists[index] = {key: lists[index][key], **lists[index]}

    def _searched(self, examples: Longs, loss_weight: float) -> Paths:
        changes = adding_loss(self.batch, self.beam, 1, loss_weight)

        def best(search: Search, examples: Longs) -> Iterator[tuple[Ints, float]]:
            for searcher in search.run(examples, **changes):
                node = searcher.finals_with_loss(loss_weight)[0]
                yield searcher.path(node), searcher.lattice.nodes[node]["loss"]

        found = list(self._in_slices(best, examples, 1))
        return Paths.from_lists(examples, [path for path, _ in found], [loss for _, loss in found])

    def _judged(self, finished: Paths) -> Paths:
        """Following finished paths lets the judge count their losses."""
        return roll_out(self.batch, ActorPolicy(by=IDLE), finished)

    def _ready(self, examples: Longs) -> Iterator[tuple["SpaceDecoder", Longs]]:
        """For a scorer that encodes: some examples at a time, with a decoder that has encoded them."""
        for part in encoding_slices(self.batch, examples):
            some = examples[part]
            scorer = self.scorer.for_examples(self.batch, some)
            yield replace(self, scorer=scorer, n_jobs=1 if scorer.remembers else self.n_jobs), some

    def _in_slices(
        self, find: Callable[[Search, Longs], Iterable[Result]], examples: Longs, n_best: int
    ) -> Iterator[Result]:
        """What `find` gives for each example, in order. Each slice of work has a search of its own."""
        if self.scorer.encodes:
            for ready, some in self._ready(examples):
                yield from ready._in_slices(find, some, n_best)
            return

        def new_searcher(scorer: CompiledScorer) -> Searcher:
            merges = not self.scorer.remembers
            return Searcher(self.batch, scorer, self.beam, n_best, self.sharpness, merges)

        def work(part: slice) -> list[Result]:
            compiled = self.scorer.compiled(self.batch.layout)
            if compiled is None:
                return list(find(StepwiseSearch(self.scorer, new_searcher), examples[part]))
            return list(find(OneByOneSearch(new_searcher(compiled)), examples[part]))

        stepwise = self.scorer.compiled(self.batch.layout) is None
        parts = work_slices(self.batch, examples, _STEPWISE_STEPS if stepwise else _COMPILED_STEPS)
        for results in ordered_map(work, parts, self.n_jobs):
            yield from results
