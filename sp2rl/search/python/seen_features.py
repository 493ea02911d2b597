"""The names and the values of the features that a survey meets."""

from array import array
from collections import defaultdict
from math import isfinite

import numpy as np

from sp2rl.arrays import Array, lengths_of, offsets
from sp2rl.features.named_values import Feature
from sp2rl.features.rows import Rows
from sp2rl.search.python.named import BIAS, FeatureNames, bad_value

_FEWEST_SPARE, _MOST_SPARE_WEIGHTS = 256, 1 << 22


class SeenFeatures:
    """Collects feature vectors, from which it then learns the names and their scales.

    `given` says whether the task has this kind of features at all.
    """

    def __init__(self, given: bool) -> None:
        self._indicators = {BIAS[0]} if given else set[str]()
        self._values: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._n_vectors = 0

    def add(self, features: list[Feature]) -> None:
        self._n_vectors += 1
        for name, value in features:
            if value == 1:
                self._indicators.add(name)
            elif isfinite(value):
                self._values[name].append(value)
            else:
                raise bad_value(name, value)

    def added_to(self, old: FeatureNames, n_actions: int) -> FeatureNames:
        """A copy of `old` that also has the names seen here, after its own, with their scales."""
        names = list(dict.fromkeys([*old.names, *sorted(self._indicators.union(self._values))]))
        spare = max(min(2 * len(names), _MOST_SPARE_WEIGHTS // max(n_actions, 1)), _FEWEST_SPARE)
        if old.spare:  # A whole multiple keeps the names of each spare id together.
            spare = old.spare * max(spare // old.spare, 1)
        return FeatureNames(
            names=names,
            spare=spare if names else 0,
            magnitudes=old.magnitudes.extended(
                self._entries(names), len(names), offsets([self._n_vectors])
            ),
            raw=old.raw,
        )

    def _entries(self, names: list[str]) -> Rows:
        """The values seen, as the rows that `Magnitudes` learns from.

        Only the number of rows matters to it, so all entries are in the last. A name's 1s count
        once.
        """
        ones = [place for place, name in enumerate(names) if name in self._indicators]
        real = [place for place, name in enumerate(names) if name in self._values]
        lists = [self._values[names[place]] for place in real]
        ids = np.append(np.repeat(real, lengths_of(lists)), ones).astype(np.int32)
        values: Array = np.concatenate([*lists, np.ones(len(ones))])
        starts = np.append(np.zeros(self._n_vectors, np.int64), np.count_nonzero(values))
        return Rows(starts, ids[values != 0], values[values != 0])
