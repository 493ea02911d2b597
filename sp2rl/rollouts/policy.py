"""What a rollout asks of a policy."""

from sp2rl.arrays import Longs
from sp2rl.component import Component
from sp2rl.rollouts.episodes import Actor
from sp2rl.scorers.decisions import Decisions
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.contract import Layout


class Policy(Component):
    """Chooses actions: inside the compiled loop if it has an `actor`, else on batches of states."""

    def actor(self, layout: Layout) -> Actor | None:
        return None

    def choose(self, decisions: Decisions) -> Longs:
        """The slot to take in each state."""
        raise NotImplementedError(f"{type(self).__name__} acts only inside a rollout")

    def components(self) -> list[tuple[float, "Policy"]]:
        """The policies that each step is drawn from, with their probabilities."""
        return [(1.0, self)]

    def linear_weights(self, layout: Layout) -> Weights | None:
        """Weights for decoders, if the policy is linear."""
        return None
