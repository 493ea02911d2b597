"""Policies: what chooses the next action."""

from sp2rl.policies.agent import AgentPolicy, as_policy
from sp2rl.policies.linear import LinearPolicy
from sp2rl.policies.mixture import Mixture, mixed
from sp2rl.policies.reference import OraclePolicy, RandomPolicy
from sp2rl.rollouts.policy import GreedyPolicy, Policy

__all__ = [
    "AgentPolicy",
    "GreedyPolicy",
    "LinearPolicy",
    "Mixture",
    "OraclePolicy",
    "Policy",
    "RandomPolicy",
    "as_policy",
    "mixed",
]
