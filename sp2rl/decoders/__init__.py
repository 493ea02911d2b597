"""Decoders: the best paths of a task under any scorer, and their probabilities."""

from sp2rl.decoders.base import Posterior, Prediction, Ranked
from sp2rl.decoders.decoding import decode, n_best, posteriors, predictions
from sp2rl.search.joint_task import JointTask

__all__ = [
    "JointTask",
    "Posterior",
    "Prediction",
    "Ranked",
    "decode",
    "n_best",
    "posteriors",
    "predictions",
]
