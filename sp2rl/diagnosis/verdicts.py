"""What a policy does in each state: the action that it takes, and the pairs that it gets wrong."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sp2rl.arrays import Doubles, Flags, Longs, owners, slices_by_size
from sp2rl.policies import LinearPolicy, Policy, RandomPolicy
from sp2rl.policies.knockout import second_wins
from sp2rl.policies.regressors import LeastCost
from sp2rl.policies.tournament import Tournament
from sp2rl.reductions.pairs import Pairs, all_pairs
from sp2rl.rollouts.policy import GreedyPolicy
from sp2rl.scorers.decisions import Decisions, best_slots

_PAIRS_AT_ONCE = 1 << 21

Referee = Callable[[Longs, Longs], Flags]
"""Given the lower and the higher slot of each pair, says whether the policy prefers the higher."""


class Verdicts(NamedTuple):
    """How a policy did in each state.

    `cost` is the cost of its action, and `mistake` is whether that is above 0. `upset` is the WAP
    weight of the pairs that it puts in the wrong order, or NaN if it does not compare all pairs.
    """

    cost: Doubles
    mistake: Doubles
    upset: Doubles


def verdicts(
    policy: Policy, decisions: Decisions, taken: Longs | None, rng: np.random.Generator
) -> Verdicts:
    """Judge a policy in each state. `taken` has the slots that it took, if the paths are its own.

    For a mixture, each verdict is the mean over the components, weighted by the chance that each
    was the one that acted.
    """
    sums, total = np.zeros((len(Verdicts._fields), decisions.size())), np.zeros(decisions.size())
    for share, part in policy.components():
        chosen, referee = _choices(part, decisions, taken, rng)
        chance = np.full(decisions.size(), share)
        if taken is not None and isinstance(part, RandomPolicy):
            chance /= np.diff(decisions.starts)
        elif taken is not None:
            # Not quite 0: a scikit-learn model's ties may fall otherwise in another batch.
            chance[chosen != taken] *= 1e-30
        cost = decisions.costs[chosen if taken is None else taken]
        sums += chance * np.array([cost, cost > 0, _upset_weights(decisions, referee)])
        total += chance
    return Verdicts(*sums / total)


def pair_slices(decisions: Decisions) -> Iterator[tuple[slice, Pairs]]:
    """WAP's pairs, for a run of states at a time."""
    for states in slices_by_size(np.diff(decisions.starts) ** 2 // 2, _PAIRS_AT_ONCE):
        yield states, all_pairs(decisions.starts[states.start : states.stop + 1], decisions.costs)


def _choices(
    policy: Policy, decisions: Decisions, taken: Longs | None, rng: np.random.Generator
) -> tuple[Longs, Referee | None]:
    """The slot that a policy chooses in each state, and how it orders pairs, if it does."""
    if isinstance(policy, Tournament):
        return policy.choose(decisions), lambda *pairs: second_wins(policy, decisions, *pairs)
    if isinstance(policy, LinearPolicy | GreedyPolicy):
        scores = policy.scorer(decisions.layout).scores(decisions)
    elif isinstance(policy, LeastCost):
        scores = -policy.predicted_costs(decisions)
    elif isinstance(policy, RandomPolicy):  # It ranks the actions in a random order.
        scores = rng.random(len(decisions.actions))
        if taken is not None:
            scores[taken] = 1
    else:
        return policy.choose(decisions), None
    return best_slots(decisions, scores), lambda first, second: scores[second] > scores[first]


def _upset_weights(decisions: Decisions, referee: Referee | None) -> Doubles:
    upset = np.full(decisions.size(), np.nan)
    if referee is None:
        return upset
    for states, pairs in pair_slices(decisions):
        first, second = np.minimum(pairs.better, pairs.worse), np.maximum(pairs.better, pairs.worse)
        wrong = referee(first, second) == (second == pairs.worse)
        upset[states] = np.bincount(
            owners(pairs.starts), pairs.weights * wrong, states.stop - states.start
        )
    return upset
