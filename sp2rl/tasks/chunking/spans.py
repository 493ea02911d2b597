"""Typed spans over a corpus, as arrays."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from sp2rl.arrays import Flags, Longs


@dataclass(frozen=True)
class Spans:
    """Spans that do not overlap, in order, over the tokens of a whole corpus.

    Span `i` covers the tokens from `begins[i]` up to `ends[i]`, and has the type `names[types[i]]`.
    `sequence_starts` says where each sentence begins.
    """

    sequence_starts: Longs
    begins: Longs
    ends: Longs
    types: Longs
    names: Sequence[str]

    def keep(self, names: Collection[str]) -> "Spans":
        """The spans of these types only."""
        kept = self.types_among(list(names)) >= 0
        return Spans(
            self.sequence_starts, self.begins[kept], self.ends[kept], self.types[kept], self.names
        )

    def types_among(self, names: Sequence[str]) -> Longs:
        """Each span's type as an index into `names`, or -1 if it is not there."""
        places = {name: place for place, name in enumerate(names)}
        return np.array([places.get(name, -1) for name in self.names], np.int64)[self.types]

    def follows_same_type(self) -> Flags:
        """For each span, whether it begins where one of its own type ends, in the same sentence."""
        touching = np.zeros(len(self.begins), bool)
        touching[1:] = (self.begins[1:] == self.ends[:-1]) & (self.types[1:] == self.types[:-1])
        return touching & ~sequence_edges(self.sequence_starts)[self.begins]


def sequence_edges(starts: Longs) -> Flags:
    """For each token, and for the end of the corpus, whether a sentence begins or ends there."""
    marks = np.zeros(starts[-1] + 1, bool)
    marks[starts] = True
    return marks
