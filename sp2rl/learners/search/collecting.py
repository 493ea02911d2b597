"""Gather the cost-sensitive examples of one iteration."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from sp2rl import progress
from sp2rl.arrays import Flags, Longs
from sp2rl.errors import InputError
from sp2rl.learners.splits import Split
from sp2rl.policies import OraclePolicy, Policy
from sp2rl.reductions.base import CostSensitiveLearner
from sp2rl.rollouts.branching import with_rolled_out_costs
from sp2rl.rollouts.following import policy_slices, random_seeds, roll_out
from sp2rl.rollouts.recording import Visits, record
from sp2rl.search.batch import SearchBatch
from sp2rl.search.paths import Paths
from sp2rl.threads import ordered_map

Pricing = Callable[[SearchBatch, Visits, np.random.Generator], Visits]
"""Gives visits, which come with the judge's costs, other costs. It may leave states out."""


@dataclass(frozen=True)
class Collector:
    """Visits the states of a policy, and gives each of their actions a cost.

    Attributes
    ----------
    roll_in
        The policy whose states are visited.
    pricing
        A policy, whose loss after an action is that action's cost; or a `Pricing`; or None, for the
        judge's own costs.
    restarts
        Whether `roll_in` takes over at a uniformly drawn step of the oracle's path.
    roll_in_sees
        The batch in the features of a `roll_in` that has its own.
    """

    roll_in: Policy
    pricing: Policy | Pricing | None = None
    restarts: bool = False
    roll_in_sees: SearchBatch | None = None

    def feed(
        self, learner: CostSensitiveLearner, split: Split[SearchBatch], n_jobs: int = 1
    ) -> Iterator[Visits]:
        """`collect` for a learner. A network has each minibatch visited when it has just encoded it."""
        if (minibatches := learner.minibatches(split.examples)) is None:
            yield from self.collect(split, learner.rng, n_jobs)
        for examples, rng in minibatches or ():
            yield from self._visit(split.batch, examples, rng)

    def collect(
        self, split: Split[SearchBatch], rng: np.random.Generator, n_jobs: int = 1
    ) -> Iterator[Visits]:
        """One shuffled pass. With threads, the next chunks are made while this one is in use."""
        order = rng.permutation(split.examples)
        parts = [
            order[part]
            for part in policy_slices(self.roll_in_sees or split.batch, self.roll_in, order)
        ]

        generators = rng.spawn(len(parts))

        def visit(index: int) -> list[Visits]:
            return list(self._visit(split.batch, parts[index], generators[index]))

        with progress.bar("rollouts", len(order)) as advance:
            visited = ordered_map(visit, range(len(parts)), n_jobs)
            for examples, chunks in zip(parts, visited, strict=True):
                yield from chunks
                advance(len(examples))

    def visits_of(
        self,
        batch: SearchBatch,
        paths: Paths,
        rng: np.random.Generator,
        wanted: Flags | None = None,
    ) -> Iterator[Visits]:
        """The states of finished paths, or the `wanted` ones, with their costs."""
        for visits in record(batch, paths, wanted):
            if self.pricing is None:
                yield visits
            elif isinstance(self.pricing, Policy):
                seeds = random_seeds(rng, len(visits.steps))
                yield with_rolled_out_costs(batch, visits, self.pricing, seeds)
            else:
                yield self.pricing(batch, visits, rng)

    def _visit(
        self, batch: SearchBatch, examples: Longs, rng: np.random.Generator
    ) -> Iterator[Visits]:
        prefixes = Paths.empty(examples)
        if self.restarts:
            optimal = roll_out(batch, OraclePolicy(), examples, random_seeds(rng, len(examples)))
            prefixes = optimal.take(slice(None), rng.integers(np.maximum(optimal.lengths, 1)))
        seeds = random_seeds(rng, len(examples))
        paths, wanted = self._follow(self.roll_in_sees or batch, prefixes, seeds)
        if self.restarts:
            wanted &= paths.steps >= np.repeat(prefixes.lengths, paths.lengths)
        return self.visits_of(batch, paths, rng, wanted)

    def _follow(self, batch: SearchBatch, prefixes: Paths, seeds: Longs) -> tuple[Paths, Flags]:
        """The paths of `roll_in`, and for each of their actions whether to learn from its state."""
        paths = roll_out(batch, self.roll_in, prefixes, seeds)
        return paths, np.ones(len(paths.actions), bool)


def best_completion(batch: SearchBatch, learned: Policy) -> Policy | None:
    """The policy to roll out for costs: the best that the task allows, or None if its judge gives them."""
    return {"reference": OraclePolicy(), "none": learned}.get(batch.oracle)


def require_oracle(batch: SearchBatch, user: str) -> None:
    if batch.oracle == "none":
        raise InputError(
            f"{user} follows the oracle, and {type(batch.task).__name__} has neither an oracle nor a "
            "reference policy: give it one, or use CPI with its defaults"
        )
