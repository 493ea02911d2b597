"""An order of candidates that says nothing about the order in which they were given."""

import numpy as np

from sp2rl.arrays import Ints, Longs, owners
from sp2rl.compiling import kernel
from sp2rl.features.hashing import mix
from sp2rl.features.rows import Rows


def content_order(rows: Rows, starts: Longs) -> Longs:
    """The rows of each group, which starts at `starts[i]`, sorted by a hash of their features.

    Files often list the best documents first, and the numbers of actions must not give that away.
    Only rows that are equal are ordered by a hash of their places. Values are compared in float32
    first, so that it rarely matters in which precision they are given.
    """
    exact = rows.values.astype(np.float64) + 0.0  # Minus zero becomes zero.
    with np.errstate(over="ignore"):
        rounded = exact.astype(np.float32) + np.float32(0)
    rough, places = _hashes(rows, rounded.view(np.int32).astype(np.int64), starts)
    fine, _ = _hashes(rows, exact.view(np.int64), starts)
    return np.lexsort((places, fine, rough, owners(starts)))


def _hashes(rows: Rows, bits: Longs, starts: Longs) -> tuple[Longs, Longs]:
    """For each row, a hash of its group and its features, and one that also has its place."""
    contents, places = np.empty((2, starts[-1]), np.int64)
    _hash_groups(rows.starts, rows.ids, bits, starts, contents, places)
    return contents, places


@kernel
def _hash_groups(
    entries: Longs, ids: Ints, bits: Longs, starts: Longs, contents: Longs, places: Longs
) -> None:
    for group in range(len(starts) - 1):
        whole = 0
        for row in range(starts[group], starts[group + 1]):
            key = 0
            for entry in range(entries[row], entries[row + 1]):
                if bits[entry]:
                    key ^= mix(mix(0, ids[entry]), bits[entry])
            contents[row] = key
            whole += (key >> 32) + 1
        for row in range(starts[group], starts[group + 1]):
            contents[row] = mix(whole, contents[row])
            places[row] = mix(mix(contents[row], row - starts[group]), 0)
