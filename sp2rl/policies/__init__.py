"""Policies: what chooses the next action."""

from sp2rl.policies.linear import LinearPolicy
from sp2rl.policies.mixture import Mixture, mixed
from sp2rl.policies.reference import OraclePolicy, RandomPolicy
from sp2rl.search.policy import Policy

__all__ = ["LinearPolicy", "Mixture", "OraclePolicy", "Policy", "RandomPolicy", "mixed"]
