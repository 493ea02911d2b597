"""Show a query to an agent, and its episode to a person."""

from typing import Any

import numpy as np

from sp2rl.arrays import Ints, Longs
from sp2rl.features.items import is_frame
from sp2rl.tasks.common.vector import summary_of


def reordered(query: Any, order: Longs) -> Any:
    """A query's documents in this order, in the kind of container that they came in."""
    if is_frame(query):
        return query.iloc[order].reset_index(drop=True)
    if hasattr(query, "tocsr"):
        return query.tocsr()[order].asformat(query.format)
    if isinstance(query, np.ndarray):
        return query[order]
    return type(query)(map(list(query).__getitem__, order))


def as_text(documents: list[Any], order: Longs, actions: Ints) -> str:
    """A line for each document: those picked, in order, then the others.

    Action `a` picks the document `order[a]`.
    """
    picked = list(map(int, actions))
    ranks = {action: f"{rank}." for rank, action in enumerate(picked, 1)}
    return "\n".join(
        f"{ranks.get(action, ''):>4} document {order[action]:<3} action {action:<3} "
        + summary_of(documents[order[action]])
        for action in dict.fromkeys([*picked, *range(len(order))])
    )
