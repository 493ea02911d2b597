"""What the oracle, or any policy, makes of the states in a player's lanes."""

import numpy as np

from sp2rl.arrays import Doubles, Longs, owners
from sp2rl.envs.lanes import ENDED, EXAMPLE, NO_ACTION, STEPS, TAKEN
from sp2rl.envs.player import Player
from sp2rl.errors import InputError
from sp2rl.policies import OraclePolicy, Policy
from sp2rl.rollouts.branching import rolled_out_regrets
from sp2rl.rollouts.following import roll_out
from sp2rl.search.batch import SearchBatch


def require_oracle(batch: SearchBatch) -> None:
    if batch.oracle == "none":
        raise InputError(
            f"{type(batch.task).__name__} has neither an oracle nor a reference policy, "
            "so it has no oracle costs and no dense reward"
        )


def oracle_costs(player: Player) -> Doubles:
    """The regrets (lanes, actions), infinite where an action is illegal."""
    batch, masks = player.batch, player.lanes.masks
    require_oracle(batch)
    costs = np.where(masks, 0.0, np.inf)
    if batch.oracle != "reference":
        player.judge(costs)
        return costs
    for lanes, decisions in player.decisions():
        states = np.arange(len(lanes))
        regrets = rolled_out_regrets(
            batch, decisions, OraclePolicy(), np.zeros_like(states), states
        )
        costs[lanes[owners(decisions.starts)], decisions.actions] = regrets
    return costs


def dense_rewards(player: Player, costs: Doubles) -> Doubles:
    """For the step just taken from states with these costs. The last makes up the whole loss."""
    status = player.lanes.status
    moved = status[:, TAKEN] != NO_ACTION
    player.paid[status[:, STEPS] <= 1] = 0
    regrets = np.where(moved, costs[np.arange(len(costs)), status[:, TAKEN]], 0.0)
    owed = np.where(status[:, ENDED], player.lanes.losses - player.paid, regrets)
    player.paid += owed
    return 0.0 - owed


def chosen_actions(player: Player, policy: Policy, seed: int) -> Longs:
    """Each lane's next action under a policy; 0 where there is nothing to decide."""
    actions = np.zeros(player.count, np.int64)
    policy = policy.ready_for(player.batch, player.lanes.status[:, EXAMPLE].copy())
    if type(policy).choose is Policy.choose:  # It acts only inside a rollout.
        deciding = player.deciding()
        prefixes = player.paths(deciding)
        paths = roll_out(player.batch, policy, prefixes, seed)
        actions[deciding] = paths.actions[paths.starts[:-1] + prefixes.lengths]
    else:
        for which, decisions in player.decisions():
            actions[which] = decisions.actions[policy.choose(decisions)]
    return actions
