"""The search space of ranking: pick a query's documents one by one, best first."""

import math

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs
from sp2rl.errors import InputError
from sp2rl.features.hashing import mix
from sp2rl.features.rows import Rows
from sp2rl.search.contract import ActionList, FeatureList, Space, State
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import FocusLayout

BEGIN, SIZE, RANK, KEY, PICKED = range(5)
"""The fields of a state: the query's first row and its number of documents, how many are picked, a
hash of which, and from `PICKED` on a bit for each document, 32 to a number."""

MAX_DOCUMENTS = 100_000
_MOST_ENUMERATED = 20
_N_RANKS = 10
"""A network tells this many ranks apart. Later ones look like the last of them."""


class Rankings(Space):
    """Action `a` of query `i` picks row `order[starts[i] + a]` of `documents`.

    A pick's features are its document's, discounted by the rank. So a path's features tell its
    order, and picking greedily gives the path with the highest score.
    """

    starts: Longs
    order: Longs
    documents: Rows
    discounts: Doubles

    def start(self, example: int, state: State) -> None:
        state[BEGIN] = self.starts[example]
        state[SIZE] = self.starts[example + 1] - self.starts[example]

    def done(self, state: State) -> bool:
        return state[RANK] == self.depth(state)

    def actions(self, state: State, out: ActionList) -> None:
        for document in range(state[SIZE]):
            if not self.picked(state, document):
                out.add(document)

    def step(self, state: State, action: int) -> None:
        state[PICKED + action // 32] |= 1 << int(action % 32)
        state[KEY] ^= mix(mix(0, action), 0)
        state[RANK] += 1

    def action_features(self, state: State, action: int, out: FeatureList) -> None:
        vector = self.documents.at(self.order[state[BEGIN] + action])
        discount = self.discounts[state[RANK]]
        for place in range(len(vector.ids)):
            out.add(vector.ids[place], vector.values[place] * discount)

    def key(self, state: State) -> int:
        return state[KEY]

    def symbols(self, state: State, out: Ints) -> None:
        out[0] = min(state[RANK], _N_RANKS - 1)

    def action_focus(self, state: State, action: int, out: Ints) -> None:
        out[0] = state[BEGIN] + action

    def action_symbol(self, state: State, action: int) -> int:
        return 0

    def picked(self, state: State, document: int) -> int:
        return state[PICKED + document // 32] >> int(document % 32) & 1

    def begin(self, state: State) -> int:
        return state[BEGIN]

    def size(self, state: State) -> int:
        return state[SIZE]

    def rank(self, state: State) -> int:
        return state[RANK]

    def depth(self, state: State) -> int:
        return min(state[SIZE], len(self.discounts))


def search_inputs(starts: Longs, order: Longs, rows: Rows, depth: int, n_features: int) -> Inputs:
    """The space of some queries, whose episodes end after at most `depth` picks.

    `starts`, `order` and `rows`, the features of the documents, are as in `Rankings`.
    """
    longest = int(np.diff(starts).max(initial=1))
    if longest > MAX_DOCUMENTS:
        raise InputError(f"a query has {longest:,} documents, past the limit of {MAX_DOCUMENTS:,}")
    depth = min(depth, longest)
    few = longest <= _MOST_ENUMERATED
    return Inputs(
        space=Rankings(starts, order, rows, 1 / np.log2(np.arange(depth) + 2)),
        max_steps=np.minimum(np.diff(starts), depth),
        state_size=PICKED + -(-longest // 32),
        n_actions=max(longest, 1),
        n_shared=n_features,
        max_features=int(np.diff(rows.starts).max(initial=0)),
        max_width=math.comb(longest, min(depth, longest // 2)) if few else None,
        sorts_items=True,
        focus=FocusLayout(places=0, symbols=(_N_RANKS,), action_places=1, action_symbols=1),
    )
