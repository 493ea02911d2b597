"""A policy that draws, at each step, which of several policies acts."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from sp2rl.arrays import Doubles, Longs
from sp2rl.constraints import AtLeast, Between, Shape
from sp2rl.rollouts.policy import Policy
from sp2rl.scorers.base import Scorer
from sp2rl.scorers.decisions import Decisions
from sp2rl.scorers.linear.weights import Weights, blend
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import Layout


class Mixture(Policy):
    """At each step, one of several policies acts.

    The draw is a hash of the seed, the input and the step, so it does not depend on the other inputs.

    Parameters
    ----------
    shares : list of float
        The probability of each policy.
    policies : list of Policy
    """

    shares: Annotated[list[float], Shape(AtLeast(1)), Between(math.ulp(0), 1.001)]
    policies: Annotated[list[Policy], Shape("shares")]

    def components(self) -> list[tuple[float, Policy]]:
        return list(zip(self.shares, self.policies, strict=True))

    def with_parts(self, change: Callable[[Policy], Policy]) -> Policy:
        return Mixture(shares=self.shares, policies=list(map(change, self.policies)))

    @property
    def encodes(self) -> bool:
        return any(policy.encodes for policy in self.policies)

    def ready_for(self, batch: SearchBatch, examples: Longs) -> Policy:
        return self.with_parts(lambda part: part.ready_for(batch, examples))

    def scorer(self, layout: Layout) -> Scorer | None:
        """The components' scores averaged by share: a stand-in, as a mixture draws one at each step."""
        parts: list[Any] = [(share, policy.scorer(layout)) for share, policy in self.components()]
        if any(scorer is None for _, scorer in parts):
            return None
        if all(isinstance(scorer, Weights) for _, scorer in parts):
            return blend(parts, layout)
        return _MeanScorer(parts)


@dataclass(frozen=True)
class _MeanScorer(Scorer):
    parts: list[tuple[float, Scorer]]

    @property
    def encodes(self) -> bool:
        return any(scorer.encodes for _, scorer in self.parts)

    @property
    def remembers(self) -> bool:
        return any(scorer.remembers for _, scorer in self.parts)

    def for_examples(self, batch: SearchBatch, examples: Longs) -> Scorer:
        return _MeanScorer(
            [(share, part.for_examples(batch, examples)) for share, part in self.parts]
        )

    def scores(self, decisions: Decisions) -> Doubles:
        return np.sum([share * scorer.scores(decisions) for share, scorer in self.parts], axis=0)


def mixed(old: Policy, new: Policy, alpha: float) -> Policy:
    """Follow `new` with probability `alpha`, else `old`. Components without weight are dropped."""
    parts = [((1 - alpha) * share, policy) for share, policy in old.components()]
    parts += [(alpha * share, policy) for share, policy in new.components()]
    shares, policies = zip(*(part for part in parts if part[0] > 0), strict=True)
    return (
        policies[0] if len(policies) == 1 else Mixture(shares=list(shares), policies=list(policies))
    )
