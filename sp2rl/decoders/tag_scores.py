"""The scores of a padded batch of tag sequences, as a network gives them, and sums over them."""

import numpy as np

from sp2rl.arrays import Array, Doubles, Flags, Longs
from sp2rl.compiling import Record, kernel

START, END = 0, -1
"""Rows of `TagScores.transitions`."""


class TagScores(Record):
    """A first-order chain. The scores are all float32 or all float64, and none is NaN or +inf.

    Attributes
    ----------
    emissions : array of shape (sequences, places, tags)
    transitions : array of shape (tags + 2, tags)
        The scores of each tag at the start, after each tag, and at the end.
    mask : array of shape (sequences, places)
        The places that are steps of the chain. Each sequence has one at least.
    """

    emissions: Array
    transitions: Array
    mask: Flags

    def list_steps(self, sequence: int, places: Longs) -> int:
        """Write the places of a sequence's steps, and return their number."""
        length = 0
        for place in range(self.mask.shape[1]):
            if self.mask[sequence, place]:
                places[length] = place
                length += 1
        return length

    def in_double(self) -> "TagScores":
        return TagScores(
            self.emissions.astype(np.float64), self.transitions.astype(np.float64), self.mask
        )


class Totals(Record):
    """A number for each sequence, with its gradient. Terms are added to both.

    Attributes
    ----------
    values : array of shape (sequences,)
    emissions : array of shape (sequences, places, tags)
    transitions : array of shape (sequences or 1, tags + 2, tags)
        With one table, it holds the sum over the sequences.
    """

    values: Doubles
    emissions: Array
    transitions: Array

    def table_of(self, sequence: int) -> int:
        return min(sequence, len(self.transitions) - 1)


def new_totals(scores: TagScores, apart: bool) -> Totals:
    """Zeros. `apart` keeps each sequence's gradient of the transitions."""
    n_sequences, dtype = len(scores.mask), scores.emissions.dtype
    return Totals(
        np.zeros(n_sequences),
        np.zeros(scores.emissions.shape, dtype),
        np.zeros((n_sequences if apart else 1, *scores.transitions.shape), dtype),
    )


@kernel
def add_path_scores(scores: TagScores, tags: Longs, sign: float, totals: Totals) -> None:
    """Add `sign` times the score of `tags` (sequences, places). That is NaN if one is no tag."""
    n_tags = scores.emissions.shape[2]
    for sequence in range(len(tags)):
        counts, total, row = totals.transitions[totals.table_of(sequence)], 0.0, START
        for place in range(tags.shape[1]):
            if scores.mask[sequence, place]:
                tag = tags[sequence, place]
                if not 0 <= tag < n_tags:
                    total = np.nan
                    break
                total += scores.emissions[sequence, place, tag]
                total += scores.transitions[row, tag]
                totals.emissions[sequence, place, tag] += sign
                counts[row, tag] += sign
                row = 1 + tag
        counts[END, row - 1] += sign
        totals.values[sequence] += sign * (total + scores.transitions[END, row - 1])
