"""Scorers give each legal action of a state a score. Rollouts and decoders take any of them."""

from sp2rl.scorers.base import Scorer
from sp2rl.scorers.decisions import Decisions
from sp2rl.scorers.function import FunctionScorer
from sp2rl.scorers.linear.weights import Weights

__all__ = ["Decisions", "FunctionScorer", "Scorer", "Weights"]
