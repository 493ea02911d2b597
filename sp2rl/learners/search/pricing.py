"""Where the costs of an imitation learner come from. Each class is a `collecting.Pricing`."""

from dataclasses import dataclass, field, replace

import numpy as np

from sp2rl.arrays import Flags, ranges
from sp2rl.learners.search.guides import Guide
from sp2rl.rollouts.branching import branching_steps, with_rolled_out_costs
from sp2rl.rollouts.following import random_seeds
from sp2rl.rollouts.recording import Visits
from sp2rl.scorers.subsets import take_states
from sp2rl.search.batch import SearchBatch


@dataclass(frozen=True)
class ZeroOne:
    """0 for what the oracle would do, else 1. In a share `noise` of states it picks at random."""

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
    """Each state draws one of `guides` to roll out after all its actions; None is the judge's costs.

    `budget` is the mean number of roll-out steps that a state may take. Past it, a random share of
    the states is rolled out, and the rest are left out or, with `fall_back`, keep the judge's costs.
    """

    guides: list[tuple[float, Guide | None]]
    budget: float
    fall_back: bool
    rolled_out: list[int] = field(default_factory=list)
    """How many states of each chunk so far were rolled out."""

    def __call__(self, batch: SearchBatch, visits: Visits, rng: np.random.Generator) -> Visits:
        shares, guides = zip(*self.guides, strict=True)
        size = visits.decisions.size()
        drawn, seeds = rng.choice(len(guides), size, p=shares), random_seeds(rng, size)
        wanted = np.array([guide is not None for guide in guides])[drawn]
        steps = branching_steps(visits)[wanted].sum()
        afforded = wanted & (rng.random(size) * steps <= self.budget * size)
        for index, guide in enumerate(guides):
            if guide is not None:
                states = np.flatnonzero(afforded & (drawn == index))
                visits = with_rolled_out_costs(guide.batch, visits, guide.policy, seeds, states)
        self.rolled_out.append(int(afforded.sum()))
        return visits if self.fall_back else _only(visits, afforded | ~wanted)


def _only(visits: Visits, kept: Flags) -> Visits:
    if kept.all():
        return visits
    decisions = take_states(visits.decisions, np.flatnonzero(kept))
    places = (visits.taken - visits.decisions.starts[:-1])[kept]
    taken = decisions.starts[:-1] + places
    return Visits(decisions, visits.paths, visits.owners[kept], visits.steps[kept], taken)
