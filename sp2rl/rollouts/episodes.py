"""The rollout loop. Episodes can pause, so compiled and Python policies take turns in one loop."""

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, Longs, offsets, ranges
from sp2rl.compiling import Record, jitable, kernel
from sp2rl.errors import TaskError
from sp2rl.features.hashing import mix, uniform
from sp2rl.rollouts.actors import IDLE, Actor
from sp2rl.scorers.decisions import Origins
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import State
from sp2rl.search.paths import Paths
from sp2rl.search.problem import Problem

FINISHED, FRESH, NOBODY = -1, -2, -3
"""Turns that are no mixture component's. An episode is `FRESH` until it has a start state. `NOBODY` is
the turn of one that has its next action planned, and of a rollout that only follows planned actions."""


class Episodes(Record):
    """Paths in progress.

    Episode `i` has taken `steps[i]` actions. They stand in `actions` from `starts[i]` on, followed
    by any that are already decided, up to `planned[i]`. `turns[i]` is the mixture component that
    it waits for, or `FRESH`, `NOBODY` or `FINISHED`.
    """

    examples: Longs
    seeds: Longs
    states: Array
    tallies: Doubles
    starts: Longs
    actions: Ints
    steps: Longs
    planned: Longs
    turns: Longs
    losses: Doubles

    def plan(self, which: Longs, actions: Array) -> None:
        """Decide the next action, which must be legal, of some waiting episodes."""
        self.actions[self.starts[which] + self.steps[which]] = actions
        self.planned[which] = self.steps[which] + 1

    def paths(self) -> Paths:
        return Paths(self.examples, offsets(self.steps), self.taken(self.actions), self.losses)

    def taken(self, per_step: Array) -> Array:
        """`actions`, or an array laid out like it, without the room that paths did not use."""
        return per_step[ranges(self.starts[:-1], self.steps)]

    def origins(self) -> Origins:
        """The states that the episodes are now in."""
        return Origins(self.examples, self.steps, self.starts[:-1], self.actions)


def new_episodes(batch: SearchBatch, prefixes: Paths, seeds: Longs) -> Episodes:
    """Episodes that will first follow `prefixes`."""
    size, planned = len(prefixes), prefixes.lengths
    starts = offsets(batch.inputs.max_steps[prefixes.examples])
    actions = np.empty(starts[-1], np.int32)
    actions[ranges(starts[:-1], planned)] = prefixes.actions
    return Episodes(
        examples=prefixes.examples.copy(),
        seeds=np.array(seeds, np.int64),
        states=batch.new_states(size),
        tallies=batch.new_tallies(size),
        starts=starts,
        actions=actions,
        steps=np.zeros(size, np.int64),
        planned=planned,
        turns=np.full(size, FRESH, np.int64),
        losses=np.full(size, np.nan),
    )


def paused_after(batch: SearchBatch, prefixes: Paths, seeds: Longs) -> Episodes:
    """Episodes paused at the ends of the prefixes."""
    episodes = new_episodes(batch, prefixes, seeds)
    advance(batch.problem(), episodes, IDLE, NOBODY, np.empty(0))
    return episodes


@kernel
def advance(
    problem: Problem, episodes: Episodes, actor: Actor, turn: int, thresholds: Doubles
) -> None:
    """Run each episode for as long as its actions are planned or it is component `turn`'s move.

    `thresholds` are the mixture's cumulative probabilities, without the last.
    """
    for index in range(len(episodes.examples)):
        if episodes.turns[index] == FINISHED:
            continue
        state, tally = episodes.states[index], episodes.tallies[index]
        if episodes.turns[index] == FRESH:
            problem.start(episodes.examples[index], state, tally)
            if len(thresholds) and not problem.space.done(state):
                episodes.seeds[index] = _mix_input(problem, state, episodes.seeds[index])
        path = episodes.actions[episodes.starts[index] : episodes.starts[index + 1]]
        step, waiting_for = episodes.steps[index], FINISHED
        while not problem.space.done(state):
            if step == len(path):
                raise TaskError("endless episode: the task took more steps than its max_steps")
            if step >= episodes.planned[index]:
                draw = mix(episodes.seeds[index], step)
                component = _component(thresholds, uniform(mix(draw, -1)))
                if component != turn:
                    waiting_for = component
                    break
                actions = problem.scratch.actions.items[: problem.list_actions(state)]
                place = episodes.starts[index] + step
                path[step] = actions[actor.choose(problem, state, tally, actions, draw, place)]
            problem.step(state, tally, path[step])
            step += 1
        episodes.steps[index], episodes.turns[index] = step, waiting_for
        if waiting_for == FINISHED:
            episodes.losses[index] = problem.judge.loss(problem.space, state, tally)


@jitable
def _component(thresholds: Doubles, chance: float) -> int:
    component = 0
    for threshold in thresholds:
        component += chance >= threshold
    return component


@jitable
def _mix_input(problem: Problem, state: State, seed: int) -> int:
    """Hash the start state's features, so a mixture's draws depend on the input, not the batch."""
    problem.list_actions(state)
    first = problem.action_features(state, problem.scratch.actions.items[0])
    for vector in (problem.row_features(state), problem.own_features(state), first):
        for place in range(len(vector.ids)):
            seed = mix(mix(seed, vector.ids[place]), int(vector.value(place) % 1 * 65536))
    return seed
