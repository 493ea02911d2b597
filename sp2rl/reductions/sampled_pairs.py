"""An unbiased sample of WAP's pairs, with fewer pairs than actions.

WAP's weight for costs a < b is the integral from a to b of dt / (how many costs are at most t).
So an action of cost b draws t evenly from 0 to b, then a rival evenly among the actions that cost
at most t, and the pair gets weight b. Nothing is sorted.
"""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs
from sp2rl.compiling import Record, kernel
from sp2rl.policies import Policy
from sp2rl.policies.knockout import Knockout
from sp2rl.reductions.base import CostSensitiveLearner
from sp2rl.reductions.pairs import Pairs
from sp2rl.reductions.wap import WAP
from sp2rl.scorers.decisions import Decisions


class SampledPairs(WAP):
    """WAP with one cheaper rival for each action, drawn so that the expected weights are WAP's.

    A classifier that is not linear then predicts by a knock-out, not by all pairs.

    Parameters
    ----------
    costing_rounds : int, default=10
        How many classifiers Costing trains and combines.
    max_pairs : int, default=500000
        The most pairs that a scikit-learn classifier is fit on; a member of Costing gets a fifth.
        Beyond that, pairs are sampled by weight.
    """

    pairs: ClassVar[str] = "all"  # type: ignore[misc]

    def train(
        self, learner: CostSensitiveLearner, chunks: Iterable[Decisions], n_states: int
    ) -> Policy:
        policy = super().train(learner, chunks, n_states)
        return policy if learner.online else Knockout(referees=[policy])

    def _list_pairs(self, learner: CostSensitiveLearner, decisions: Decisions) -> Pairs:
        pairs = sample_pairs(decisions.starts, decisions.costs / decisions.mean_cost(), learner.rng)
        return pairs if learner.weighted else pairs.unweighted()


def sample_pairs(starts: Longs, costs: Doubles, rng: np.random.Generator) -> Pairs:
    """A pair for each cost above 0. Slots are laid out as in `Decisions`: each state's least is 0."""
    worse = np.flatnonzero(costs > 0).astype(np.int32)
    pairs = Pairs(np.searchsorted(worse, starts), np.empty_like(worse), worse, costs[worse])
    order = np.empty(np.diff(starts).max(initial=0), np.int32)
    limits = rng.random(len(worse)) * pairs.weights
    _draw_rivals(_Draws(starts, costs, rng.random(len(costs)), limits), order, pairs)
    return pairs


class _Draws(Record):
    """`shuffles` has a number from 0 to 1 for each slot, and `limits` each pair's t."""

    starts: Longs
    costs: Doubles
    shuffles: Doubles
    limits: Doubles

    def shuffled_lows(self, state: int, order: Ints) -> int:
        """Shuffle a state's slots, keep those cheaper than all before them, and count them.

        The first that is under a limit is an even draw from all the slots that are.
        """
        first, last = self.starts[state], self.starts[state + 1]
        for place in range(last - first):
            other = min(int(self.shuffles[first + place] * (place + 1)), place)
            order[place] = order[other]
            order[other] = first + place
        size = 1
        for slot in order[1 : last - first]:
            if self.costs[slot] < self.costs[order[size - 1]]:
                order[size] = slot
                size += 1
        return size


@kernel
def _draw_rivals(draws: _Draws, lows: Ints, pairs: Pairs) -> None:
    for state in range(len(draws.starts) - 1):
        n_lows = draws.shuffled_lows(state, lows)
        for pair in range(pairs.starts[state], pairs.starts[state + 1]):
            low = n_lows - 1
            while low > 0 and draws.costs[lows[low - 1]] <= draws.limits[pair]:
                low -= 1
            pairs.better[pair] = lows[low]
