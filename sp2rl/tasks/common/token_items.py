"""The tokens of a sequence task as items, in whichever form they came."""

from typing import Any

import numpy as np

from sp2rl.features.rows import Rows
from sp2rl.features.text import tokens
from sp2rl.features.text.sequences import SequenceFeatures
from sp2rl.search.items import Items, dense_if_narrow


def token_items(features: SequenceFeatures, X: list[Any], rows: Rows) -> Items:
    """Columns give words and symbols. Numbers and named features give vectors, taken from `rows`."""
    starts, (n_own, n_numbers, *_) = tokens.sequence_starts(X), features.blocks

    def columns_of_rows(first: int, end: int) -> Any:
        return rows.to_scipy(features.n_features)[:, first:end]

    if features.form_ == tokens.NAMED:
        return Items(starts=starts, vectors=columns_of_rows(0, n_own))
    if features.form_ == tokens.VECTORS:
        return Items(starts=starts, vectors=dense_if_narrow(columns_of_rows(0, features.width_)))
    numbers = features.numbers_
    texts = {
        index: np.array(distinct, object)[places].tolist()
        for index, (distinct, places) in enumerate(features.columns(X, starts))
        if index not in numbers.columns_ or index in numbers.categories_
    }
    return Items(
        starts=starts,
        words=texts.pop(0, None),
        symbols=list(texts.values()),
        vectors=dense_if_narrow(columns_of_rows(n_own, n_own + n_numbers)) if n_numbers else None,
    )
