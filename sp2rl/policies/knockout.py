"""The policy that plays a knock-out among the legal actions: one match fewer than there are."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from sp2rl.arrays import Doubles, Flags, Longs, offsets, owners
from sp2rl.constraints import AtLeast, Shape
from sp2rl.policies.pairwise import PAIRS_AT_ONCE, PairwisePolicy
from sp2rl.rollouts.policy import Policy
from sp2rl.scorers.decision_subsets import take_duels
from sp2rl.scorers.decisions import Decisions


class Bracket:
    """The knock-outs of many states, round by round. Neighbours meet; an odd one out has a bye."""

    def __init__(self, decisions: Decisions) -> None:
        self.alive, self._starts = np.arange(len(decisions.actions)), decisions.starts

    @property
    def decided(self) -> bool:
        return len(self.alive) == len(self._starts) - 1

    def matches(self) -> tuple[Longs, Longs]:
        """The two slots of each of this round's matches."""
        seconds = self._seconds()
        return self.alive[seconds - 1], self.alive[seconds]

    def play(self, referee: Policy, decisions: Decisions) -> None:
        losers = self._seconds() - second_wins(referee, decisions, *self.matches())
        self.alive = np.delete(self.alive, losers)
        self._starts = offsets((np.diff(self._starts) + 1) // 2)

    def _seconds(self) -> Longs:
        ranks = np.arange(len(self.alive)) - self._starts[owners(self._starts)]
        return np.flatnonzero(ranks % 2)


class Knockout(PairwisePolicy):
    """`referees` has a policy for each round, which picks one of two; the last serves later rounds."""

    referees: Annotated[list[Policy], Shape(AtLeast(1))]

    def choose(self, decisions: Decisions) -> Longs:
        bracket, played = Bracket(decisions), 0
        while not bracket.decided:
            bracket.play(self.referees[min(played, len(self.referees) - 1)], decisions)
            played += 1
        return bracket.alive

    def margins(self, decisions: Decisions, first: Longs, second: Longs) -> Doubles:
        """Those of the final's referee."""
        scorer, margins = self.referees[-1].scorer(decisions.layout), np.empty(len(first))
        assert scorer is not None
        for part, duels in _duels(decisions, first, second):
            scores = scorer.scores(duels)
            margins[part] = scores[::2] - scores[1::2]
        return margins


def second_wins(referee: Policy, decisions: Decisions, first: Longs, second: Longs) -> Flags:
    """For each pair of slots, whether the policy takes the second when only these two are legal."""
    wins = np.empty(len(first), bool)
    for part, duels in _duels(decisions, first, second):
        wins[part] = referee.choose(duels) % 2
    return wins


def _duels(decisions: Decisions, first: Longs, second: Longs) -> Iterator[tuple[slice, Decisions]]:
    for begin in range(0, len(first), PAIRS_AT_ONCE):
        part = slice(begin, begin + PAIRS_AT_ONCE)
        yield part, take_duels(decisions, first[part], second[part])
