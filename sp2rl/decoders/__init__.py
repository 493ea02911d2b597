"""Decoders: the best paths of a task under linear weights, and their probabilities."""

from sp2rl.decoders.decoding import Posterior, Ranked, decode, n_best, posteriors
from sp2rl.search.joint_task import JointTask

__all__ = ["JointTask", "Posterior", "Ranked", "decode", "n_best", "posteriors"]
