"""Gather the cost-sensitive examples of one iteration."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from sp2rl import progress
from sp2rl.arrays import Flags, Longs
from sp2rl.errors import InputError
from sp2rl.learners.splits import Split
from sp2rl.policies import OraclePolicy, Policy
from sp2rl.rollouts.branching import with_rolled_out_costs
from sp2rl.rollouts.following import policy_slices, random_seeds, roll_out, roll_out_with_leads
from sp2rl.rollouts.recording import Visits, record
from sp2rl.search.batch import SearchBatch
from sp2rl.search.paths import Paths
from sp2rl.threads import ordered_map

Pricing = Callable[[SearchBatch, Visits, np.random.Generator], Visits]
"""Gives visits, which come with the judge's costs, other costs. It may leave states out."""


@dataclass(frozen=True)
class Collector:
    """Visits the states of `roll_in`.

    Costs are the losses that `roll_out` reaches after each action, or the judge's where it is None.
    With `restarts`, `roll_in` takes over at a uniformly drawn step of the oracle's path.
    `roll_in_sees` is the batch in the features of a `roll_in` that has its own.
    States in which `roll_in` takes a best action by a lead of `margin` are left out.
    """

    roll_in: Policy
    roll_out: Policy | Pricing | None = None
    restarts: bool = False
    roll_in_sees: SearchBatch | None = None
    margin: float = np.inf

    def collect(
        self, split: Split[SearchBatch], rng: np.random.Generator, n_jobs: int = 1
    ) -> Iterator[Visits]:
        """One shuffled pass. With threads, the next chunks are made while this one is in use."""
        order = rng.permutation(split.examples)
        parts = [
            order[part]
            for part in policy_slices(self.roll_in_sees or split.batch, self.roll_in, order)
        ]

        def visit(job: tuple[Longs, np.random.Generator]) -> list[Visits]:
            return list(self._visit(split.batch, *job))

        with progress.bar("rollouts", len(order)) as advance:
            jobs = zip(parts, rng.spawn(len(parts)), strict=True)
            for examples, chunks in zip(parts, ordered_map(visit, jobs, n_jobs), strict=True):
                yield from chunks
                advance(len(examples))

    def visits_of(
        self,
        batch: SearchBatch,
        paths: Paths,
        rng: np.random.Generator,
        skipped: Longs | None = None,
        sure: Flags | None = None,
    ) -> Iterator[Visits]:
        """The states of finished paths, with their costs."""
        for visits in record(batch, paths, skipped, sure):
            if self.roll_out is None:
                yield visits
            elif isinstance(self.roll_out, Policy):
                seeds = random_seeds(rng, len(visits.steps))
                yield with_rolled_out_costs(batch, visits, self.roll_out, seeds)
            else:
                yield self.roll_out(batch, visits, rng)

    def _visit(
        self, batch: SearchBatch, examples: Longs, rng: np.random.Generator
    ) -> Iterator[Visits]:
        origins = Paths.empty(examples)
        if self.restarts:
            optimal = roll_out(batch, OraclePolicy(), examples, random_seeds(rng, len(examples)))
            origins = optimal.take(slice(None), rng.integers(np.maximum(optimal.lengths, 1)))
        seeds = random_seeds(rng, len(examples))
        seen, sure = self.roll_in_sees or batch, None
        if self.margin == np.inf:
            paths = roll_out(seen, self.roll_in, origins, seeds)
        else:
            paths, leads = roll_out_with_leads(seen, self.roll_in, origins, seeds)
            sure = leads > self.margin
        return self.visits_of(batch, paths, rng, origins.lengths, sure)


def best_completion(batch: SearchBatch, learned: Policy) -> Policy | None:
    """The best `roll_out` that the task allows: none where the judge's costs serve as they are."""
    return {"reference": OraclePolicy(), "none": learned}.get(batch.oracle)


def require_oracle(batch: SearchBatch, user: str) -> None:
    if batch.oracle == "none":
        raise InputError(
            f"{user} follows the oracle, and {type(batch.task).__name__} has neither an oracle nor a "
            "reference policy: give it one, or use CPI with its defaults"
        )
