"""Shrinking: leave out the states that the policy already gets right by the classifier's margin.

The classifier would take no step on them, and on much data they are the great majority. As in SVM
solvers, the test is made anew on each pass, so a state comes back when its lead falls.
"""

from dataclasses import dataclass

import numpy as np

from sp2rl.arrays import Doubles, Flags, Ints, Longs
from sp2rl.compiling import jitable
from sp2rl.learners.search.collecting import Collector
from sp2rl.reductions.base import CostSensitiveLearner
from sp2rl.reductions.pairs import HardestPair
from sp2rl.rollouts.actors import GREEDY, Actor
from sp2rl.rollouts.episodes import new_episodes
from sp2rl.rollouts.following import finish_episodes
from sp2rl.rollouts.policy import with_greedy_actors
from sp2rl.scorers.decisions import best_slot
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import State, Tally
from sp2rl.search.paths import Paths
from sp2rl.search.problem import Problem

_MANY_STATES = 100_000
"""With fewer, shrinking saves little time and can cost some quality."""
_WEIGHTS_PER_UPDATE = 8
"""With fewer weights in use, each update upsets many other states, and the easy ones must push back."""


def shrinking(collector: Collector, learner: CostSensitiveLearner, n_states: int) -> Collector:
    """`collector` with shrinking where that is safe and pays, and else as it is."""
    judged = collector.pricing is None  # The judge's costs then say which actions are right.
    if not (judged and n_states >= _MANY_STATES and learner.sees_states_once(n_states)):
        return collector
    descent = learner.descent()
    margin = descent.step_size.margin()  # Without one, the next step may undo any lead.
    if margin == 0 or not isinstance(descent.last_surrogate, HardestPair):
        return collector
    n_weights = np.count_nonzero(descent.iterate.values.view(np.int32))
    if n_weights < _WEIGHTS_PER_UPDATE * descent.n_changes:
        return collector
    return ShrinkingCollector(**vars(collector), margin=margin)


@dataclass(frozen=True, kw_only=True)
class ShrinkingCollector(Collector):
    """Leaves out the states in which `roll_in` takes a best action by a lead above `margin`."""

    margin: float

    def _follow(self, batch: SearchBatch, prefixes: Paths, seeds: Longs) -> tuple[Paths, Flags]:
        episodes = new_episodes(batch, prefixes, seeds)
        wanted = np.ones(len(episodes.actions), bool)
        policy = with_greedy_actors(
            self.roll_in,
            batch.layout,
            lambda scorer: _ShrinkingActor(GREEDY, scorer, self.margin, wanted),
        )
        finish_episodes(batch, policy, episodes)
        return episodes.paths(), episodes.taken(wanted)


class _ShrinkingActor(Actor):
    """Acts greedily, and notes in `wanted` whether each state still has something to teach."""

    margin: float
    wanted: Flags

    def choose(
        self, problem: Problem, state: State, tally: Tally, actions: Ints, draw: int, place: int
    ) -> int:
        scores, regrets = (
            problem.scratch.scores[: len(actions)],
            problem.scratch.regrets[: len(actions)],
        )
        self.scorer.score(problem, state, actions, scores)
        best = best_slot(scores)
        if _lead(scores, best) > self.margin:
            problem.regrets(state, tally, actions, regrets)
            self.wanted[place] = regrets[best] > 0
        return best


@jitable
def _lead(scores: Doubles, best: int) -> float:
    """How far the best score is above the next. It overwrites that score."""
    top, rival = scores[best], -np.inf
    scores[best] = rival
    for score in scores:
        rival = max(rival, score)
    return top - rival
