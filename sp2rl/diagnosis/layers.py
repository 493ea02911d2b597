"""The error of each reduction on the states of some paths."""

from dataclasses import dataclass

import numpy as np

from sp2rl import progress
from sp2rl.arrays import Doubles
from sp2rl.diagnosis.verdicts import pair_slices, verdicts
from sp2rl.learners.search.collecting import Collector, best_completion
from sp2rl.policies import Policy
from sp2rl.rollouts.following import work_slices
from sp2rl.search.batch import SearchBatch
from sp2rl.search.paths import Paths

PARTS = 10
"""Paths are cut into this many parts, to show where along them the mistakes fall."""


@dataclass(frozen=True)
class Layers:
    """The errors of a policy along one path of each example.

    Each example's figure is a mean over the states of its path. Theorem 2 and equation 1 hold for such
    means, and fail for a mean over the pooled states of all examples.

    Attributes
    ----------
    losses : ndarray of shape (n_examples,)
        The task loss of the path.
    costs : ndarray of shape (n_examples,)
        The mean cost of the policy's actions.
    mistakes : ndarray of shape (n_examples,)
        The share of its actions that cost more than the best.
    cost_sums : ndarray of shape (n_examples,)
        The mean sum of the costs of a state's actions.
    upsets : ndarray of shape (n_examples,)
        The mean WAP weight of the pairs of actions that the policy puts in the wrong order.
    mistakes_by_part : ndarray of shape (10,)
        The share of mistakes in each tenth of the way along the paths.
    costing_kept : float
        The mean weight of WAP's pairs over the largest weight, or NaN if there are no pairs.
    """

    losses: Doubles
    costs: Doubles
    mistakes: Doubles
    cost_sums: Doubles
    upsets: Doubles
    mistakes_by_part: Doubles
    costing_kept: float

    @property
    def binary_error(self) -> float:
        """The share of WAP's weight that is on pairs in the wrong order."""
        return float(self.upsets.sum() / (self.cost_sums.sum() or 1))


def measure(batch: SearchBatch, policy: Policy, paths: Paths, own: bool, seed: int) -> Layers:
    """Measure a policy's errors along one finished path per example. `own` says that it made them."""
    rng, collector = np.random.default_rng(seed), Collector(policy, best_completion(batch, policy))
    sums, part_mistakes, part_sizes = np.zeros((4, len(paths))), np.zeros(PARTS), np.zeros(PARTS)
    total_weight, top_weight, n_pairs = 0.0, 0.0, 0
    with progress.bar("own states" if own else "oracle's states", len(paths)) as advance:
        for some in work_slices(batch, paths.examples):
            ready = policy.ready_for(batch, paths.examples[some])
            for visits in collector.visits_of(batch, paths.take(some), rng):
                decisions, examples = visits.decisions, some.start + visits.owners
                cost, mistake, upset = verdicts(
                    ready, decisions, visits.taken if own else None, rng
                )
                cost_sum = np.add.reduceat(decisions.costs, decisions.starts[:-1])
                for row, values in zip(sums, (cost, mistake, cost_sum, upset), strict=True):
                    np.add.at(row, examples, values)
                parts = (2 * visits.steps + 1) * PARTS // (2 * visits.paths.lengths[visits.owners])
                part_mistakes += np.bincount(parts, mistake, PARTS)
                part_sizes += np.bincount(parts, minlength=PARTS)
                for _, pairs in pair_slices(decisions):
                    total_weight += pairs.weights.sum()
                    top_weight = pairs.weights.max(initial=top_weight)
                    n_pairs += len(pairs.weights)
            advance(some.stop - some.start)
    costs, mistakes, cost_sums, upsets = sums / np.maximum(paths.lengths, 1)
    return Layers(
        losses=batch.losses(paths),
        costs=costs,
        mistakes=mistakes,
        cost_sums=cost_sums,
        upsets=upsets,
        mistakes_by_part=part_mistakes / np.where(part_sizes, part_sizes, np.nan),
        costing_kept=float(total_weight / n_pairs / top_weight) if n_pairs else np.nan,
    )
