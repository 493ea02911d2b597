"""What may roll in or roll out besides the oracle and the policy in training."""

from dataclasses import replace
from typing import Any, NamedTuple

from sp2rl.errors import InputError
from sp2rl.learners.base import Learner, unfitted_model
from sp2rl.policies import Policy
from sp2rl.policies.agent import as_policy
from sp2rl.search.batch import SearchBatch


class BoundPolicy(NamedTuple):
    """A policy, with the training examples in the features that it knows."""

    policy: Policy
    batch: SearchBatch

    @property
    def compiled(self) -> bool:
        return not self.batch.inputs.space.interpreted and self.policy.has_actors(self.batch.layout)


def bind_policy(name: str, choice: Any, batch: SearchBatch) -> BoundPolicy:
    """A fitted model acts on its own features of the inputs; anything else, on the batch's."""
    if hasattr(choice, "policy_") and hasattr(choice, "task_"):
        return BoundPolicy(
            choice.policy_, _as_seen_by(name, choice.task_, batch, choice.policy_.encodes)
        )
    if isinstance(choice, Learner):
        raise unfitted_model(name)
    return BoundPolicy(as_policy(choice), batch)


def _as_seen_by(name: str, task: Any, batch: SearchBatch, reads_items: bool) -> SearchBatch:
    """The judge stays the batch's own, so the loss is the one that is being learned."""
    ours = batch.task
    if type(task) is not type(ours):
        raise InputError(f"{name} is a model of {type(task).__name__}, not {type(ours).__name__}")
    inputs = task.encode_with_gold(batch.X, batch.Y or [])
    if (
        not ours.has_actions_of(task)
        or inputs.n_actions != batch.inputs.n_actions
        or type(inputs.space) is not type(batch.inputs.space)
        or (inputs.max_steps != batch.inputs.max_steps).any()
    ):
        raise InputError(
            f"{name} is a model with other actions than this data has: "
            "train it with the same settings, on data with the same labels"
        )
    seen = replace(batch, inputs=inputs)
    if reads_items:  # They too must be those of the model's own task.
        vars(seen)["items"] = task.items(batch.X, inputs)
    return seen
