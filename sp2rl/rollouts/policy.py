"""What a rollout asks of a policy."""

from collections.abc import Callable

from sp2rl.arrays import Longs
from sp2rl.component import Component
from sp2rl.rollouts.actors import GREEDY, Actor
from sp2rl.scorers.base import CompiledScorer, Scorer, checked_scores
from sp2rl.scorers.decisions import Decisions, best_slots
from sp2rl.search.contract import Layout

SHARPNESS = 3.0
"""The log odds that a lead of 1 in a policy's scores stands for. Classifiers seek a margin of about 1."""


class Policy(Component):
    """Chooses actions: inside the compiled loop if it has an `actor`, and else for many states at once."""

    def actor(self, layout: Layout) -> Actor | None:
        """The policy in compiled form, for one thread, if it has one."""
        return None

    def choose(self, decisions: Decisions) -> Longs:
        """The slot to take in each state."""
        raise NotImplementedError(f"{type(self).__name__} acts only inside a rollout")

    def components(self) -> list[tuple[float, "Policy"]]:
        """The policies that each step is drawn from, with their probabilities."""
        return [(1.0, self)]

    def has_actors(self, layout: Layout) -> bool:
        """Whether all its components run inside the compiled loop."""
        return all(part.actor(layout) is not None for _, part in self.components())

    def scorer(self, layout: Layout) -> Scorer | None:
        """What beams and n-best lists rank actions by, or None if the policy can only choose."""
        return None


class ScoringPolicy(Policy):
    """Takes the action to which its `scorer` gives the highest score."""

    def scorer(self, layout: Layout) -> Scorer:
        raise NotImplementedError

    def actor(self, layout: Layout) -> Actor | None:
        compiled = self.scorer(layout).compiled(layout)
        return None if compiled is None else Actor(GREEDY, compiled)

    def choose(self, decisions: Decisions) -> Longs:
        return best_slots(decisions, checked_scores(self.scorer(decisions.layout), decisions))


class GreedyPolicy(ScoringPolicy):
    """The policy of any scorer.

    Parameters
    ----------
    by : Scorer
        The action with its highest score is taken.
    """

    by: Scorer

    def scorer(self, layout: Layout) -> Scorer:
        return self.by


class ActorPolicy(Policy):
    """The policy of a ready-made actor. Like the actor, it serves one thread."""

    by: Actor

    def actor(self, layout: Layout) -> Actor:
        return self.by


class _Components(Policy):
    parts: list[tuple[float, Policy]]

    def components(self) -> list[tuple[float, Policy]]:
        return self.parts


def with_greedy_actors(
    policy: Policy, layout: Layout, new_actor: Callable[[CompiledScorer], Actor]
) -> Policy:
    """`policy` with `new_actor(scorer)` in place of each component that is greedy and compiled."""
    parts = []
    for share, part in policy.components():
        actor = part.actor(layout)
        if type(actor) is Actor and actor.kind == GREEDY:
            part = ActorPolicy(by=new_actor(actor.scorer))
        parts.append((share, part))
    return _Components(parts=parts)
