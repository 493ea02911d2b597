"""What a checkpoint needs to know of a learner."""

from dataclasses import dataclass, field
from typing import Any

from sp2rl.policies.reference import RandomPolicy
from sp2rl.rollouts.policy import Policy


@dataclass
class LoopState:
    """What a learner's loop carries from pass to pass, besides the model in training.

    `kept` is the policy that it would return now, and `figures` has any running numbers.
    """

    history: list[dict[str, Any]]
    kept: Policy = field(default_factory=RandomPolicy)
    figures: dict[str, float] = field(default_factory=dict)
