"""Try the policies of a loaded model once, so that a broken estimator fails at loading."""

from typing import Any

import numpy as np

from sp2rl.features.rows import NO_ROWS
from sp2rl.scorers.decisions import Decisions, start_states
from sp2rl.storage.trust import is_built_in

_ACTIONS_AT_ONCE = 8


def rehearse(model: Any) -> None:
    """Have each policy choose once among all the actions.

    An estimator that lacks an attribute or expects other features shows it in no other way. A network
    was tried when it was built.
    """
    linear = all(hasattr(policy, "weights") for _, policy in model.policy_.components())
    if (
        linear or model.policy_.encodes or not is_built_in(type(model.task_))
    ):  # A user's may refuse an empty list.
        return
    layout = model.task_.encode([]).layout
    starts = np.append(np.arange(0, layout.n_actions, _ACTIONS_AT_ONCE), layout.n_actions)
    decisions = Decisions(
        layout=layout,
        origins=start_states(np.zeros(len(starts) - 1, np.int64)),
        rows=NO_ROWS,
        row_indices=np.full(len(starts) - 1, -1),
        own=NO_ROWS._replace(starts=np.zeros_like(starts)),
        starts=starts,
        actions=np.arange(layout.n_actions, dtype=np.int32),
        costs=np.zeros(layout.n_actions),
        shared=NO_ROWS._replace(starts=np.zeros(layout.n_actions + 1, np.int64)),
    )
    for _, policy in model.policy_.components():
        if policy.actor(layout) is None:
            policy.choose(decisions)
