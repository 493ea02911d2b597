"""The policy that lets a binary classifier compare every pair of legal actions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Longs, owners, ranges, slices_by_size
from sp2rl.classifiers.estimators import as_log_odds, margins
from sp2rl.classifiers.matrices import SlotFeatures
from sp2rl.classifiers.pair_inputs import PairInputs
from sp2rl.policies.pairwise import PAIRS_AT_ONCE, PairwisePolicy
from sp2rl.rollouts.policy import SHARPNESS
from sp2rl.scorers.decisions import Decisions, best_slots

_CELLS_AT_ONCE = 1 << 24


class Tournament(PairwisePolicy):
    """Takes the action with the most wins; the sum of its margins breaks ties.

    `members` are fitted classifiers of pairs, shown as `inputs` says, whose margins are averaged.
    """

    members: list[Any]
    inputs: PairInputs

    def choose(self, decisions: Decisions) -> Longs:
        features, n_slots = SlotFeatures(decisions), len(decisions.actions)
        wins, lead = np.zeros(n_slots), np.zeros(n_slots)
        for first, second in self._matches(decisions):
            margin = self.compare(features, first, second)
            wins += np.bincount(np.where(margin >= 0, first, second), minlength=n_slots)
            lead += np.bincount(first, margin, n_slots) - np.bincount(second, margin, n_slots)
        return best_slots(decisions, wins + np.arctan(lead) / 4)

    def margins(self, decisions: Decisions, first: Longs, second: Longs) -> Doubles:
        features, size = SlotFeatures(decisions), self._pairs_at_once()
        parts = (slice(begin, begin + size) for begin in range(0, len(first), size))
        found = [self.compare(features, first[part], second[part]) for part in parts]
        return as_log_odds(self.members, np.concatenate(found)) / SHARPNESS

    def compare(self, features: SlotFeatures, first: Longs, second: Longs) -> Doubles:
        """For each pair of slots, a margin that is above 0 where the first looks cheaper."""
        matrix = self.inputs.matrix(features, first, second)
        return np.asarray(np.mean([margins(member, matrix) for member in self.members], axis=0))

    def _pairs_at_once(self) -> int:
        return max(min(PAIRS_AT_ONCE, _CELLS_AT_ONCE // max(self.inputs.dense_width(), 1)), 1)

    def _matches(self, decisions: Decisions) -> Iterator[tuple[Longs, Longs]]:
        slots = np.arange(len(decisions.actions))
        n_later = decisions.starts[1:][owners(decisions.starts)] - slots - 1
        # Cut between states, so that a state's sums do not depend on the rest of the batch.
        at_once = self._pairs_at_once()
        for states in slices_by_size(np.diff(decisions.starts) ** 2 // 2, at_once):
            part = slice(decisions.starts[states.start], decisions.starts[states.stop])
            first, second = (
                np.repeat(slots[part], n_later[part]),
                ranges(slots[part] + 1, n_later[part]),
            )
            for begin in range(0, len(first), at_once):
                some = slice(begin, begin + at_once)
                yield first[some], second[some]
