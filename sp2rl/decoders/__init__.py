"""Decoders: the best paths of a task under linear weights, and their probabilities."""

from sp2rl.decoders.decoding import Posterior, Ranked, decode, n_best, posteriors

__all__ = ["Posterior", "Ranked", "decode", "n_best", "posteriors"]
