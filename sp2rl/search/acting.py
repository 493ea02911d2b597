"""Run a special `Actor` in the shared rollout."""

from sp2rl.linear.weights import Layout
from sp2rl.search.episodes import Actor
from sp2rl.search.policy import Policy


class Acting(Policy):
    """The policy of a ready-made actor."""

    by: Actor

    def actor(self, layout: Layout) -> Actor:
        return self.by
