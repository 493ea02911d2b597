"""Where the costs of an imitation learner come from. Each class is a `collecting.Pricing`."""

from dataclasses import dataclass, field, replace

import numpy as np

from sp2rl.arrays import Flags, ranges
from sp2rl.learners.search.bound_policies import BoundPolicy
from sp2rl.rollouts.branching import branching_steps, with_rolled_out_costs
from sp2rl.rollouts.following import random_seeds
from sp2rl.rollouts.recording import Visits
from sp2rl.scorers.decision_subsets import take_states
from sp2rl.search.batch import SearchBatch


@dataclass(frozen=True)
class ZeroOne:
    """Costs of 0 for the oracle's best actions and 1 for the others.

    In a share `noise` of the states, one action at random gets the 0 instead.
    """

    noise: float = 0.0

    def __call__(self, batch: SearchBatch, visits: Visits, rng: np.random.Generator) -> Visits:
        decisions = visits.decisions
        costs = np.sign(decisions.costs)
        misled = np.flatnonzero(rng.random(decisions.size()) < self.noise)
        firsts, sizes = decisions.starts[misled], np.diff(decisions.starts)[misled]
        costs[ranges(firsts, sizes)] = 1
        costs[firsts + rng.integers(sizes)] = 0
        return replace(visits, decisions=decisions._replace(costs=costs))


@dataclass(frozen=True)
class RollOuts:
    """Costs found by rolling a policy out after each action.

    Attributes
    ----------
    policies
        Each state draws one of them by its probability. None stands for the judge's own costs.
    budget
        The mean number of roll-out steps that a state may take. Past it, only a random share of the
        states is rolled out.
    fall_back
        Whether the other states then keep the judge's costs. Otherwise they are left out.
    """

    policies: list[tuple[float, BoundPolicy | None]]
    budget: float
    fall_back: bool
    rolled_out: list[int] = field(default_factory=list)
    """How many states of each chunk so far were rolled out."""

    def __call__(self, batch: SearchBatch, visits: Visits, rng: np.random.Generator) -> Visits:
        shares, policies = zip(*self.policies, strict=True)
        size = visits.decisions.size()
        drawn, seeds = rng.choice(len(policies), size, p=shares), random_seeds(rng, size)
        wanted = np.array([bound is not None for bound in policies])[drawn]
        steps = branching_steps(visits)[wanted].sum()
        afforded = wanted & (rng.random(size) * steps <= self.budget * size)
        for index, bound in enumerate(policies):
            if bound is not None:
                states = np.flatnonzero(afforded & (drawn == index))
                visits = with_rolled_out_costs(bound.batch, visits, bound.policy, seeds, states)
        self.rolled_out.append(int(afforded.sum()))
        return visits if self.fall_back else _only(visits, afforded | ~wanted)


def _only(visits: Visits, kept: Flags) -> Visits:
    if kept.all():
        return visits
    decisions = take_states(visits.decisions, np.flatnonzero(kept))
    places = (visits.taken - visits.decisions.starts[:-1])[kept]
    taken = decisions.starts[:-1] + places
    return Visits(decisions, visits.paths, visits.owners[kept], taken)
