"""An order of candidates that says nothing about the order in which they were given."""

import numpy as np

from sp2rl.arrays import Ints, Longs, owners
from sp2rl.compiling import kernel
from sp2rl.features.hashing import mix
from sp2rl.features.rows import Rows


def content_order(rows: Rows, starts: Longs) -> Longs:
    """The rows of each group, from `starts[i]` on, sorted by a hash of their features.

    Only the order of rows that are equal depends on their places, and that through a hash.
    """
    contents, places = np.empty((2, starts[-1]), np.int64)
    _hash_groups(rows, rows.values.view(np.int32), starts, contents, places)
    return np.lexsort((places, contents, owners(starts)))


@kernel
def _hash_groups(rows: Rows, bits: Ints, starts: Longs, contents: Longs, places: Longs) -> None:
    for group in range(len(starts) - 1):
        whole = 0
        for row in range(starts[group], starts[group + 1]):
            key = 0
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                if rows.values[entry] != 0:
                    key ^= mix(mix(0, rows.ids[entry]), bits[entry])
            contents[row] = key
            whole += (key >> 32) + 1
        for row in range(starts[group], starts[group + 1]):
            contents[row] = mix(whole, contents[row])
            places[row] = mix(mix(contents[row], row - starts[group]), 0)
