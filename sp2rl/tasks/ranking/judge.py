"""Losses of a ranking, for spaces that pick a query's documents one by one.

The space gives `begin(state)`, `size(state)`, `rank(state)` (how many are picked), `depth(state)`
(how many will be) and `picked(state, document)`. A document is its place from `begin` on.
"""

from typing import Any, ClassVar, Literal

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, Longs, owners
from sp2rl.search.contract import Judge, State, Tally

LOSSES = ("ndcg", "map", "hamming")
LOST, SURPLUS = range(2)


class RankLoss(Judge):
    """A loss that is the sum of its `step_loss`es, each the rise of the least loss still reachable.

    `gains` has a number for each document, and `ideal` each query's documents, best first.
    """

    oracle: ClassVar[Literal["exact"]] = "exact"
    gains: Doubles
    ideal: Longs

    def tally_size(self) -> int:
        return 1

    def track(self, space: Any, state: State, action: int, tally: Tally) -> None:
        tally[LOST] += self.step_loss(space, state, action)

    def loss(self, space: Any, state: State, tally: Tally) -> float:
        return min(tally[LOST], 1.0)

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        """Documents of equal gain cost the same, so a run of them needs one `step_loss`."""
        gain, cost = -1.0, 0.0
        for slot in range(len(actions)):
            if self.gains[space.begin(state) + actions[slot]] != gain:
                gain = self.gains[space.begin(state) + actions[slot]]
                cost = self.step_loss(space, state, actions[slot])
            out[slot] = cost


class NDCG(RankLoss):
    """1 − NDCG@k. Gains are divided by the query's best DCG. `discounts` ends with a 0 at place k."""

    discounts: Doubles

    def step_loss(self, space: Any, state: State, action: int) -> float:
        """The DCG that a pick loses: each better document still to come moves one place down."""
        begin, rank, regret = space.begin(state), space.rank(state), 0.0
        for place in range(begin, begin + space.size(state)):
            lead = self.gains[begin + self.ideal[place]] - self.gains[begin + action]
            if lead <= 0 or rank >= len(self.discounts) - 1:
                break
            if not space.picked(state, self.ideal[place]):
                regret += lead * (self.discounts[rank] - self.discounts[rank + 1])
                rank += 1
        return regret


class AveragePrecision(RankLoss):
    """1 − AP, with gains of 0 and 1. A relevant document that is never picked earns nothing."""

    def step_loss(self, space: Any, state: State, action: int) -> float:
        """The regret: an irrelevant pick moves each relevant document still to come one place down."""
        begin, rank, depth = space.begin(state), space.rank(state), space.depth(state)
        n_relevant = found = 0
        while n_relevant < space.size(state) and self.gains[begin + self.ideal[begin + n_relevant]]:
            found += space.picked(state, self.ideal[begin + n_relevant])
            n_relevant += 1
        lost = float(max(n_relevant - depth, 0) * (rank == 0))
        if not self.gains[begin + action]:
            for ahead in range(1, min(n_relevant - found, depth - rank) + 1):
                place = rank + ahead
                lost += (found + ahead) * (1 / place - (place < depth) / (place + 1))
        return lost / max(n_relevant, 1)


class MisplacedGrades(RankLoss):
    """The share of the first `k` places whose grade is not the one that the ideal order has there.

    A document's entry in `levels` names its grade: it is the first place of that grade in the ideal
    order, or `k` if that is later. From `SURPLUS` on, the tally has for each level the number of its
    documents that are left, minus the number of its places that are left.
    """

    levels: Longs
    k: int

    def tally_size(self) -> int:
        return SURPLUS + self.k + 1

    def start(self, space: Any, state: State, tally: Tally) -> None:
        begin = space.begin(state)
        for place in range(self.k, space.size(state)):
            tally[SURPLUS + self.levels[begin + self.ideal[begin + place]]] += 1

    def track(self, space: Any, state: State, action: int, tally: Tally) -> None:
        tally[LOST] += self.step_loss(space, state, action)
        tally[SURPLUS + self.levels[space.begin(state) + action]] -= 1
        tally[SURPLUS + self.wanted(space, state)] += 1

    def costs(self, space: Any, state: State, tally: Tally, actions: Ints, out: Doubles) -> None:
        """A wrong pick costs this place if a right document is left for it, and a later place too if
        the picked document was needed there.
        """
        wanted, unit = self.wanted(space, state), self.unit(space, state)
        for slot in range(len(actions)):
            level = self.levels[space.begin(state) + actions[slot]]
            wasted = int(tally[SURPLUS + wanted] >= 0) + int(tally[SURPLUS + level] <= 0)
            out[slot] = unit * wasted * (level != wanted)

    def step_loss(self, space: Any, state: State, action: int) -> float:
        wrong = self.levels[space.begin(state) + action] != self.wanted(space, state)
        return self.unit(space, state) * wrong

    def wanted(self, space: Any, state: State) -> int:
        begin = space.begin(state)
        return self.levels[begin + self.ideal[begin + space.rank(state)]]

    def unit(self, space: Any, state: State) -> float:
        return (space.rank(state) < self.k) / min(self.k, space.size(state))


def rank_loss(name: str, grades: Doubles, starts: Longs, k: int) -> Judge:
    """The judge under the loss `name`. Query `i` has the `grades` from `starts[i]` on."""
    queries = owners(starts)
    order, firsts = _sorted(grades, starts)
    ideal, k = order - starts[queries], min(k, int(np.diff(starts).max(initial=1)))
    if name == "map":
        return AveragePrecision((grades > 0).astype(np.float64), ideal)
    if name == "hamming":
        levels = np.empty_like(order)
        levels[order] = np.minimum(firsts - starts[queries], k)
        return MisplacedGrades(grades, ideal, levels, k)
    gains = np.exp2(grades) - 1
    best = _dcg(gains, grades, starts, k)
    return NDCG(gains / np.where(best, best, 1)[queries], ideal, _discounts(np.arange(k + 1), k))


def ranking_scores(grades: Doubles, scores: Doubles, starts: Longs, k: int) -> dict[str, Any]:
    """Means over the queries that have a relevant document. Ties are scored as scikit-learn does."""
    gains, n_queries = np.exp2(grades) - 1, len(starts) - 1
    n_relevant = np.bincount(owners(starts), grades > 0, n_queries)
    counted = n_relevant > 0

    def mean(values: Array, wholes: Array) -> float:
        return float((values[counted] / wholes[counted]).mean()) if counted.any() else 0.0

    figures = {
        f"ndcg@{cut}": mean(_dcg(gains, scores, starts, cut), _dcg(gains, grades, starts, cut))
        for cut in dict.fromkeys((k, 1, 3, 5))
    }
    figures["map"] = mean(_precision_sums(grades > 0, scores, starts), n_relevant)
    return {**figures, "queries_without_relevant": int(n_queries - counted.sum())}


def _discounts(ranks: Array, k: int) -> Doubles:
    return (ranks < k) / np.log2(ranks + 2)


def _sorted(scores: Doubles, starts: Longs) -> tuple[Longs, Longs]:
    """Each query's documents by falling score, and for each place where its run of ties begins."""
    queries = owners(starts)
    order = np.lexsort((-scores, queries))
    begins = np.ones(len(order), bool)
    begins[1:] = (scores[order][1:] != scores[order][:-1]) | (queries[1:] != queries[:-1])
    return order, np.maximum.accumulate(np.arange(len(order)) * begins)


def _dcg(gains: Doubles, scores: Doubles, starts: Longs, k: int) -> Array:
    """Each query's DCG@k under `scores`. Tied documents share their gains, the mean over their orders."""
    (order, firsts), queries = _sorted(scores, starts), owners(starts)
    shared = np.bincount(firsts, gains[order])[firsts] / np.bincount(firsts)[firsts]
    ranks = np.arange(len(order)) - starts[queries]
    return np.bincount(queries, shared * _discounts(ranks, k), len(starts) - 1)


def _precision_sums(relevant: Array, scores: Doubles, starts: Longs) -> Array:
    """Each query's sum of the precisions at its relevant documents. Ties get that of their last place."""
    (order, firsts), queries = _sorted(scores, starts), owners(starts)
    found, ends = np.append(0, np.cumsum(relevant[order])), firsts + np.bincount(firsts)[firsts]
    precisions = (found[ends] - found[starts[queries]]) / (ends - starts[queries])
    return np.bincount(queries, precisions * relevant[order], len(starts) - 1)
