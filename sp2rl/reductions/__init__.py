"""From cost-sensitive examples to binary ones. Everything here works without a task."""

from sp2rl.reductions.base import Reduction
from sp2rl.reductions.cost_sensitive import CostSensitiveClassifier
from sp2rl.reductions.costing import Costing, costing_sample
from sp2rl.reductions.pairs import wap_pairs, wap_values
from sp2rl.reductions.wap import WAP

__all__ = [
    "WAP",
    "CostSensitiveClassifier",
    "Costing",
    "Reduction",
    "costing_sample",
    "wap_pairs",
    "wap_values",
]
