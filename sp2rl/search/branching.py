"""Costs found by trying each action and rolling a policy out, for where no exact oracle serves."""

from dataclasses import replace

import numpy as np

from sp2rl.arrays import Longs, owners
from sp2rl.linear.decisions import regrets_of
from sp2rl.search.batch import Batch
from sp2rl.search.policy import Policy
from sp2rl.search.problem import TIE
from sp2rl.search.recording import Visits
from sp2rl.search.rollouts import roll_out, work_slices


def with_rolled_out_costs(batch: Batch, visits: Visits, policy: Policy, seeds: Longs) -> Visits:
    """Replace each cost by the loss that `policy` reaches after the action, above the state's best.

    `seeds` has one entry per state: its actions share their random draws, which cuts the variance.
    """
    decisions = visits.decisions
    states = owners(decisions.starts)
    sources = visits.owners[states]
    losses = np.empty(len(states))
    for part in work_slices(batch, visits.paths.examples[sources]):
        branches = visits.paths.take(sources[part], visits.steps[states[part]] + 1)
        branches.actions[branches.starts[1:] - 1] = decisions.actions[part]
        losses[part] = batch.losses(roll_out(batch, policy, branches, seeds[states[part]]))
    regrets = regrets_of(decisions, losses)
    costs = np.where(regrets < TIE, 0, regrets) * visits.paths.lengths[sources]
    return replace(visits, decisions=decisions._replace(costs=costs))
