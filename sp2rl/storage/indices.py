"""Check the indices in a loaded estimator, which scikit-learn's compiled code follows blindly."""

from typing import Any

import numpy as np

from sp2rl.arrays import Array


def check_indices(estimator: Any) -> None:
    """Raises `ValueError` for a tree or a sparse matrix that points outside itself or its input."""
    pending: list[tuple[Any, float]] = [(estimator, np.inf)]
    seen = set()
    while pending:
        part, width = pending.pop()
        kind = type(part).__name__
        if (id(part), width) in seen:
            continue
        seen.add((id(part), width))
        if kind == "Tree":
            nodes = part.__getstate__()["nodes"]
            _check_tree(
                nodes["left_child"],
                nodes["right_child"],
                nodes["feature"],
                nodes["left_child"] == -1,
                width,
            )
        elif kind == "TreePredictor":
            nodes = part.nodes
            _check_tree(
                nodes["left"], nodes["right"], nodes["feature_idx"], nodes["is_leaf"] > 0, width
            )
        elif hasattr(part, "check_format"):
            part.check_format()
        else:
            # An ensemble checks its input once, for all its trees.
            width = min(width, getattr(part, "__dict__", {}).get("n_features_in_", np.inf))
            pending.extend((inner, width) for inner in _contents(part))


def _contents(part: Any) -> list[Any]:
    if isinstance(part, np.ndarray):
        return list(part.flat) if part.dtype.hasobject else []
    if isinstance(part, list | tuple):
        return list(part)
    if isinstance(part, dict):
        return list(part.values())
    return [] if callable(part) else list(getattr(part, "__dict__", {}).values())


def _check_tree(left: Array, right: Array, features: Array, leaves: Array, width: float) -> None:
    inner = np.flatnonzero(~leaves)
    forward = all(
        ((inner < child[inner]) & (child[inner] < len(leaves))).all() for child in (left, right)
    )
    if not (len(leaves) and forward and ((features[inner] >= 0) & (features[inner] < width)).all()):
        raise ValueError("a tree points outside itself")
