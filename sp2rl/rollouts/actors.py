"""The part of a policy that runs inside the compiled rollout."""

from sp2rl.arrays import Ints
from sp2rl.compiling import Record
from sp2rl.features.hashing import bucket, mix, uniform
from sp2rl.scorers.base import CompiledScorer
from sp2rl.scorers.decisions import best_slot
from sp2rl.scorers.linear.weights import NO_SCORER
from sp2rl.search.contract import State, Tally
from sp2rl.search.problem import Problem

RANDOM, ORACLE, GREEDY = range(3)


class Actor(Record):
    """Acts at random, as the oracle, or greedily by `scorer`. One class, so that loops compile once."""

    kind: int
    scorer: CompiledScorer

    def choose(
        self, problem: Problem, state: State, tally: Tally, actions: Ints, draw: int, place: int
    ) -> int:
        """The slot of `actions` to take.

        `draw` is a random integer, and `place` is where `Episodes.actions` will hold the action.
        """
        scores = problem.scratch.scores[: len(actions)]
        if self.kind == GREEDY:
            self.scorer.score(problem, state, actions, scores)
            return best_slot(scores)
        if self.kind == RANDOM:
            return bucket(draw, len(actions))
        problem.regrets(state, tally, actions, scores)
        for slot in range(len(actions)):  # Ties between the best are broken at random.
            scores[slot] = uniform(mix(draw, slot)) if scores[slot] == 0 else -1.0
        return best_slot(scores)


RANDOM_ACTOR, ORACLE_ACTOR = Actor(RANDOM, NO_SCORER), Actor(ORACLE, NO_SCORER)
IDLE = RANDOM_ACTOR
"""For a rollout that only follows actions that are already planned."""
