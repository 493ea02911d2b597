"""Costs found by trying each action and rolling a policy out, for where no exact oracle serves."""

from dataclasses import replace

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, offsets, owners, ranges
from sp2rl.rollouts.episodes import NOBODY, Episodes, paused_after
from sp2rl.rollouts.following import finish_episodes, work_slices
from sp2rl.rollouts.memo import remembered_losses, remembering
from sp2rl.rollouts.policy import Policy
from sp2rl.rollouts.recording import Visits
from sp2rl.scorers.subsets import slots_of
from sp2rl.search.batch import SearchBatch
from sp2rl.search.paths import Paths
from sp2rl.search.problem import TIE

_SLICE_STEPS = 1 << 19


def with_rolled_out_costs(
    batch: SearchBatch, visits: Visits, policy: Policy, seeds: Longs, states: Longs | None = None
) -> Visits:
    """Replace each cost by the loss that `policy` reaches after the action, above the state's best.

    `seeds` has one entry per state: its actions share their random draws, which cuts the variance.
    If `states` are given, the others keep their costs.
    """
    decisions = visits.decisions
    states = np.arange(decisions.size()) if states is None else states
    if not len(states):
        return visits
    starts = offsets(np.diff(decisions.starts)[states])
    slots, ranks = slots_of(decisions, states), owners(starts)
    origins, policy = states[ranks], remembering(batch, policy)
    losses = np.empty(len(slots))
    for part in work_slices(batch, visits.paths.examples[visits.owners[origins]], _SLICE_STEPS):
        forked, copies = np.unique(origins[part], return_inverse=True)
        prefixes = visits.paths.take(visits.owners[forked], visits.steps[forked])
        trunks = paused_after(batch, prefixes, seeds[forked])
        branches = _fork(batch, trunks, copies, decisions.actions[slots[part]])
        finish_episodes(batch, policy, branches)
        losses[part] = _losses(batch, branches)
    regrets = losses - np.minimum.reduceat(losses, starts[:-1])[ranks]
    costs = decisions.costs.copy()
    costs[slots] = (
        np.where(regrets < TIE, 0, regrets) * visits.paths.lengths[visits.owners[origins]]
    )
    return replace(visits, decisions=decisions._replace(costs=costs))


def branching_steps(visits: Visits) -> Longs:
    """For each state, about how many steps it takes to roll out after each of its actions."""
    return np.diff(visits.decisions.starts) * (visits.paths.lengths[visits.owners] - visits.steps)


def _fork(batch: SearchBatch, trunks: Episodes, copies: Longs, actions: Ints) -> Episodes:
    """A copy of trunk `copies[i]` that is about to take `actions[i]`, for each `i`."""
    starts, steps = offsets(np.diff(trunks.starts)[copies]), trunks.steps[copies]
    branches = Episodes(
        examples=trunks.examples[copies],
        seeds=trunks.seeds[copies],
        states=trunks.states[copies],
        tallies=trunks.tallies[copies],
        starts=starts,
        actions=np.empty(starts[-1], np.int32),
        steps=steps,
        planned=steps.copy(),
        turns=np.full(len(copies), NOBODY, np.int64),
        losses=trunks.losses[copies],
        leads=trunks.leads,
    )
    if batch.task.output_loss() is not None:  # A judge's tally knows the past without the actions.
        past = trunks.actions[ranges(trunks.starts[copies], steps)]
        branches.actions[ranges(starts[:-1], steps)] = past
    branches.plan(np.arange(len(copies)), actions)
    return branches


def _losses(batch: SearchBatch, branches: Episodes) -> Doubles:
    if batch.task.output_loss() is not None:
        return remembered_losses(batch, branches.paths())
    return batch.losses(replace(Paths.empty(branches.examples), losses=branches.losses))
