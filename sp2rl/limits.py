"""The limits that hold for every task. docs/limits.md lists them for users."""

from sp2rl.arrays import Longs
from sp2rl.errors import InputError

MAX_ACTIONS = 1_000_000
MAX_STEPS = 10_000_000
MAX_WEIGHTS = 1 << 30


def check_action_count(n_actions: int) -> None:
    if n_actions > MAX_ACTIONS:
        raise InputError(f"{n_actions:,} actions are more than the limit of {MAX_ACTIONS:,}")


def check_weight_count(count: int, n_features: int, n_actions: int) -> None:
    if count > MAX_WEIGHTS:
        raise InputError(
            f"{n_features:,} features for each of {n_actions:,} actions "
            f"is more than the limit of {MAX_WEIGHTS:,} weights"
        )


def check_steps(steps: Longs) -> None:
    """`steps` has each example's greatest number of steps."""
    if steps.max(initial=0) > MAX_STEPS:
        raise InputError(
            f"example {steps.argmax()} takes more than the limit of {MAX_STEPS:,} steps"
        )
