"""Growth in which new features start with the weights of old ones."""

from dataclasses import dataclass, field

import numpy as np

from sp2rl.arrays import Longs
from sp2rl.linear.growth import Growth
from sp2rl.linear.weights import Layout, Weights


def _none() -> Longs:
    return np.empty((2, 0), np.int64)


@dataclass(frozen=True)
class Inheritance(Growth):
    """For features that shared a hashed id, and now have ids of their own.

    Each array is (2, heirs): the heirs' ids, then the new ids of those whose weights they copy.
    """

    feature_heirs: Longs = field(default_factory=_none)
    shared_heirs: Longs = field(default_factory=_none)

    def moved(self, weights: Weights, layout: Layout) -> Weights:
        grown = super().moved(weights, layout)
        grown.per_action[self.feature_heirs[0]] = grown.per_action[self.feature_heirs[1]]
        grown.shared[self.shared_heirs[0]] = grown.shared[self.shared_heirs[1]]
        return grown
