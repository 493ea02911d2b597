"""A policy that draws, at each step, which of several policies acts."""

from sp2rl.rollouts.policy import Policy
from sp2rl.scorers.linear.weights import Weights, blend
from sp2rl.search.contract import Layout


class Mixture(Policy):
    """The draw is a hash of seed, input and step, so it does not depend on the rest of the batch."""

    shares: list[float]
    policies: list[Policy]

    def is_consistent(self) -> bool:
        return len(self.shares) == len(self.policies) > 0 and all(
            0 < s <= 1.001 for s in self.shares
        )

    def components(self) -> list[tuple[float, Policy]]:
        return list(zip(self.shares, self.policies, strict=True))

    def linear_weights(self, layout: Layout) -> Weights | None:
        """The components' weights averaged by share: a stand-in, as a mixture is not linear."""
        parts = []
        for share, policy in self.components():
            weights = policy.linear_weights(layout)
            if weights is None:
                return None
            parts.append((share, weights))
        return blend(parts, layout)


def mixed(old: Policy, new: Policy, alpha: float) -> Policy:
    """Follow `new` with probability `alpha`, else `old`. Components without weight are dropped."""
    parts = [((1 - alpha) * share, policy) for share, policy in old.components()]
    parts += [(alpha * share, policy) for share, policy in new.components()]
    shares, policies = zip(*(part for part in parts if part[0] > 0), strict=True)
    return (
        policies[0] if len(policies) == 1 else Mixture(shares=list(shares), policies=list(policies))
    )
