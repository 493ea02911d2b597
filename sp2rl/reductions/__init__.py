"""From cost-sensitive examples to binary ones. Everything here works without a task."""

from sp2rl.reductions.base import Reduction
from sp2rl.reductions.cost_sensitive import CostSensitiveClassifier
from sp2rl.reductions.costing import Costing, costing_sample
from sp2rl.reductions.filter_tree import FilterTree
from sp2rl.reductions.pairs import wap_pairs, wap_values
from sp2rl.reductions.regression import CostRegression
from sp2rl.reductions.sampled_pairs import SampledPairs
from sp2rl.reductions.softmax import Softmax
from sp2rl.reductions.wap import WAP

__all__ = [
    "WAP",
    "CostRegression",
    "CostSensitiveClassifier",
    "Costing",
    "FilterTree",
    "Reduction",
    "SampledPairs",
    "Softmax",
    "costing_sample",
    "wap_pairs",
    "wap_values",
]
