"""Run a special `Actor` in the shared rollout."""

from sp2rl.rollouts.episodes import Actor
from sp2rl.rollouts.policy import Policy
from sp2rl.search.contract import Layout


class Acting(Policy):
    """The policy of a ready-made actor."""

    by: Actor

    def actor(self, layout: Layout) -> Actor:
        return self.by
