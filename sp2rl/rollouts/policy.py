"""What a rollout asks of a policy."""

from collections.abc import Callable
from typing import Any

from sp2rl.arrays import Longs
from sp2rl.component import Component
from sp2rl.rollouts.actors import GREEDY, Actor
from sp2rl.scorers.base import CompiledScorer, Scorer, checked_scores
from sp2rl.scorers.decisions import Decisions, best_slots
from sp2rl.search.batch import SearchBatch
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

    def with_parts(self, change: Callable[["Policy"], "Policy"]) -> "Policy":
        """The same policy with `change` applied to each component."""
        return change(self)

    @property
    def encodes(self) -> bool:
        """Whether it has to read the inputs before it can act, by `ready_for`."""
        return False

    def ready_for(self, batch: SearchBatch, examples: Longs) -> "Policy":
        """The policy for the states of some examples, which does not encode."""
        return self

    def move_to(self, device: Any) -> None:
        """Run on this device of PyTorch's, if it is a network."""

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

    def ready_for(self, batch: SearchBatch, examples: Longs) -> Policy:
        if not self.encodes:
            return self
        return GreedyPolicy(by=self.scorer(batch.layout).for_examples(batch, examples))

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

    @property
    def encodes(self) -> bool:
        return self.by.encodes

    def scorer(self, layout: Layout) -> Scorer:
        return self.by


class ActorPolicy(Policy):
    """The policy of a ready-made actor. Like the actor, it serves one thread."""

    by: Actor

    def actor(self, layout: Layout) -> Actor:
        return self.by


def with_greedy_actors(
    policy: Policy, layout: Layout, new_actor: Callable[[CompiledScorer], Actor]
) -> Policy:
    """`policy` with `new_actor(scorer)` in place of each component that is greedy and compiled."""

    def changed(part: Policy) -> Policy:
        actor = part.actor(layout)
        greedy = type(actor) is Actor and actor.kind == GREEDY
        return ActorPolicy(by=new_actor(actor.scorer)) if actor and greedy else part

    return policy.with_parts(changed)
