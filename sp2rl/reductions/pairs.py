"""The weighted pairs of actions that WAP asks about (Beygelzimer et al., 2005)."""

import numpy as np
from numpy.typing import ArrayLike

from sp2rl.arrays import Array, Doubles, Ints, Longs
from sp2rl.classifiers.online import StepSize
from sp2rl.classifiers.surrogates import SurrogateLoss, Workspace
from sp2rl.compiling import Record, jitable, kernel
from sp2rl.errors import InputError
from sp2rl.scorers.decisions import Decisions

MAX_PAIRS = 200_000_000


class Pairs(SurrogateLoss):
    """Binary examples: slot `better[i]` costs less than slot `worse[i]`, with weight `weights[i]`.

    Those of a state run from `starts[state]` to `starts[state + 1]`.
    """

    starts: Longs
    better: Ints
    worse: Ints
    weights: Doubles

    def add_steps(
        self, step_size: StepSize, decisions: Decisions, state: int, work: Workspace
    ) -> None:
        first = decisions.starts[state]
        for pair in range(self.starts[state], self.starts[state + 1]):
            better, worse = self.better[pair] - first, self.worse[pair] - first
            if not step_size.satisfied(work.scores[better] - work.scores[worse]):
                work.step_on_pair(step_size, decisions, state, better, worse, self.weights[pair])

    def take(self, which: Longs) -> "Pairs":
        """Some of the pairs; `which` is sorted."""
        return Pairs(
            np.searchsorted(which, self.starts),
            self.better[which],
            self.worse[which],
            self.weights[which],
        )

    def thinned(self, most: int, rng: np.random.Generator) -> "Pairs":
        """About `most` pairs, drawn by weight and reweighted so that sums keep their expectation."""
        if len(self.weights) <= most:
            return self
        floor = self.weights.sum() / most
        kept = self.take(np.flatnonzero(rng.random(len(self.weights)) * floor < self.weights))
        return kept._replace(weights=np.maximum(kept.weights, floor))

    def unweighted(self) -> "Pairs":
        return self._replace(weights=np.ones(len(self.weights)))


class HardestPair(SurrogateLoss):
    """Of each state, only the best-scoring cheapest action against the best-scoring costlier one.

    The pair's weight is divided by `unit`; a `unit` of 0 gives every pair weight 1.
    """

    unit: float

    def add_steps(
        self, step_size: StepSize, decisions: Decisions, state: int, work: Workspace
    ) -> None:
        costs = decisions.costs[decisions.starts[state] : decisions.starts[state + 1]]
        better, worse, better_score, worse_score = -1, -1, -np.inf, -np.inf
        for place in range(len(costs)):
            score = work.scores[place]
            if costs[place] == 0:
                if score > better_score:
                    better, better_score = place, score
            elif score > worse_score:
                worse, worse_score = place, score
        if better >= 0 and worse >= 0 and not step_size.satisfied(better_score - worse_score):
            _fill_values(costs, work.order, work.values)
            weight = work.values[worse] / self.unit if self.unit else 1.0
            work.step_on_pair(step_size, decisions, state, better, worse, weight)


def wap_values(costs: ArrayLike) -> Doubles:
    """Each action's WAP value; a pair's weight is the difference of two. Infinite costs stay so."""
    costs, legal = _legal_costs(costs)
    values = np.empty(len(legal))
    _values_kernel(costs[legal], np.empty(len(legal), np.int64), values)
    costs[legal] = values
    return costs


def wap_pairs(costs: ArrayLike) -> tuple[Longs, Longs, Doubles]:
    """The cheaper action, the costlier action and the weight of each pair of unequal finite costs."""
    costs, legal = _legal_costs(costs)
    pairs = all_pairs(np.array([0, len(legal)]), costs[legal])
    return legal[pairs.better], legal[pairs.worse], pairs.weights


def all_pairs(starts: Longs, costs: Doubles) -> Pairs:
    """The pairs of weight above 0 of many states, whose slots are laid out as in `Decisions`."""
    sizes = np.diff(starts)
    most = int((sizes * (sizes - 1) // 2).sum())
    if most > MAX_PAIRS:
        raise InputError(
            f"all-pairs would compare {most:,} pairs of actions, past the limit of {MAX_PAIRS:,}: "
            "use the default classifier without Costing, or fewer examples"
        )
    pairs = Pairs(
        np.zeros(len(starts), np.int64),
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most),
    )
    widest = sizes.max(initial=0)
    _list_pairs(_Costs(starts, costs), np.empty(widest, np.int64), np.empty(widest), pairs)
    size = pairs.starts[-1]
    return Pairs(pairs.starts, pairs.better[:size], pairs.worse[:size], pairs.weights[:size])


def _legal_costs(costs: ArrayLike) -> tuple[Doubles, Array]:
    vector = np.array(costs, np.float64)
    if vector.ndim != 1 or not (vector > -np.inf).all():
        raise InputError("costs must be a vector of numbers, with infinity for an illegal action")
    return vector, np.flatnonzero(vector != np.inf)


class _Costs(Record):
    starts: Longs
    costs: Doubles


@kernel
def _list_pairs(states: _Costs, order: Longs, values: Doubles, out: Pairs) -> None:
    size = 0
    for state in range(len(states.starts) - 1):
        first, last = states.starts[state], states.starts[state + 1]
        _fill_values(states.costs[first:last], order, values)
        for high in range(last - first):
            for low in range(high):
                weight = values[order[high]] - values[order[low]]
                if weight > 0:
                    out.better[size], out.worse[size] = first + order[low], first + order[high]
                    out.weights[size] = weight
                    size += 1
        out.starts[state + 1] = size


@jitable
def _fill_values(costs: Doubles, order: Longs, values: Doubles) -> None:
    """In order of cost, v[0] = 0 and v[i] = v[i - 1] + (c[i] - c[i - 1]) / i."""
    _sort_places(costs, order)
    value = 0.0
    for rank in range(len(costs)):
        if rank:
            value += (costs[order[rank]] - costs[order[rank - 1]]) / rank
        values[order[rank]] = value


_values_kernel = kernel(_fill_values)


@jitable
def _sort_places(keys: Doubles, order: Longs) -> None:
    """`argsort` by Shell's method, as numba's own allocates."""
    for place in range(len(keys)):
        order[place] = place
    gap = 1
    while gap < len(keys) // 9:
        gap = 3 * gap + 1
    while gap:
        for place in range(gap, len(keys)):
            item, hole = order[place], place
            while hole >= gap and keys[order[hole - gap]] > keys[item]:
                order[hole] = order[hole - gap]
                hole -= gap
            order[hole] = item
        gap //= 3
