"""Costs found by trying each action and rolling a policy out, for where no exact oracle serves."""

from dataclasses import replace

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, offsets, owners, ranges
from sp2rl.rollouts.episodes import NOBODY, Episodes, paused_after
from sp2rl.rollouts.following import finish_episodes, work_slices
from sp2rl.rollouts.memo import remembered_losses, remembering
from sp2rl.rollouts.policy import Policy
from sp2rl.rollouts.recording import Visits
from sp2rl.scorers.decision_subsets import slots_of
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.batch import SearchBatch
from sp2rl.search.paths import Paths
from sp2rl.search.problem import TIE

_SLICE_STEPS = 1 << 19


def rolled_out_regrets(
    batch: SearchBatch, decisions: Decisions, policy: Policy, seeds: Longs, states: Longs
) -> Doubles:
    """For each slot of `states`, the loss that `policy` reaches after it, above its state's least.

    `seeds` has one entry per decision: its actions share their random draws, which cuts the variance.
    """
    starts = offsets(np.diff(decisions.starts)[states])
    slots, ranks = slots_of(decisions, states), owners(starts)
    policy = policy.ready_for(batch, decisions.origins.examples[states])
    sources, policy = states[ranks], remembering(batch, policy)
    losses = np.empty(len(slots))
    # Compiled policies and a judge's tally know the past without the actions.
    with_past = batch.task.output_loss() is not None or not policy.has_actors(batch.layout)
    for part in work_slices(batch, decisions.origins.examples[sources], _SLICE_STEPS):
        forked, copies = np.unique(sources[part], return_inverse=True)
        trunks = paused_after(batch, decisions.origins.take(forked).paths(), seeds[forked])
        branches = _fork(trunks, copies, decisions.actions[slots[part]], with_past)
        finish_episodes(batch, policy, branches)
        losses[part] = _losses(batch, branches)
    regrets = losses - np.minimum.reduceat(losses, starts[:-1])[ranks]
    return np.where(regrets < TIE, 0, regrets)


def with_rolled_out_costs(
    batch: SearchBatch, visits: Visits, policy: Policy, seeds: Longs, states: Longs | None = None
) -> Visits:
    """Replace the judge's costs by those of `rolled_out_regrets`, in `states` or else in all."""
    decisions = visits.decisions
    states = np.arange(decisions.size()) if states is None else states
    if not len(states):
        return visits
    lengths = np.repeat(visits.path_lengths[states], np.diff(decisions.starts)[states])
    regrets = rolled_out_regrets(batch, decisions, policy, seeds, states)
    costs = decisions.costs.copy()
    costs[slots_of(decisions, states)] = regrets * lengths
    return replace(visits, decisions=decisions._replace(costs=costs))


def branching_steps(visits: Visits) -> Longs:
    """For each state, about how many steps it takes to roll out after each of its actions."""
    return np.diff(visits.decisions.starts) * (visits.path_lengths - visits.steps)


def _fork(trunks: Episodes, copies: Longs, actions: Ints, with_past: bool) -> Episodes:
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
    )
    if with_past:
        past = trunks.actions[ranges(trunks.starts[copies], steps)]
        branches.actions[ranges(starts[:-1], steps)] = past
    branches.plan(np.arange(len(copies)), actions)
    return branches


def _losses(batch: SearchBatch, branches: Episodes) -> Doubles:
    if batch.task.output_loss() is not None:
        return remembered_losses(batch, branches.paths())
    return batch.losses(replace(Paths.empty(branches.examples), losses=branches.losses))
