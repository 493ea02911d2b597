"""Check the indices in a loaded estimator, which scikit-learn's compiled code follows blindly."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sp2rl.arrays import Array, within
from sp2rl.errors import InputError


def check_indices(estimator: Any) -> None:
    """Raises `ValueError` for a tree, a sparse matrix or a kernel machine that points outside itself."""
    for part, width in parts_of(estimator):
        if type(part).__name__ == "Tree":
            nodes = part.__getstate__()["nodes"]
            left, right = nodes["left_child"], nodes["right_child"]
            _check_tree(left, right, nodes["feature"], left == -1, width)
        elif type(part).__name__ == "TreePredictor":
            nodes = part.nodes
            leaves = nodes["is_leaf"] > 0
            _check_tree(nodes["left"], nodes["right"], nodes["feature_idx"], leaves, width)
        elif hasattr(part, "check_format"):
            part.check_format()
        elif hasattr(part, "_dual_coef_"):
            _check_support_vectors(part)


def parts_of(estimator: Any) -> Iterator[tuple[Any, float]]:
    """An estimator and all that it holds, each with a bound on the columns of its input."""
    pending: list[tuple[Any, float]] = [(estimator, np.inf)]
    seen = set()
    while pending:
        part, width = pending.pop()
        if (id(part), width) not in seen:
            seen.add((id(part), width))
            yield part, width
            # An ensemble checks its input once, for all its trees.
            width = min(width, getattr(part, "__dict__", {}).get("n_features_in_", np.inf))
            pending.extend((inner, width) for inner in _contents(part))


def _check_support_vectors(machine: Any) -> None:
    """Check the shapes in a support vector machine. Those in a model are binary, or regressors."""
    count, width = machine.support_vectors_.shape
    shapes = [part.shape for part in (machine._dual_coef_, machine._intercept_, machine.support_)]
    if (
        shapes != [(1, count), (1,), (count,)]
        or width != machine.n_features_in_
        or machine._n_support.shape != (2,)
        or not within(machine._n_support, 0, count + 1)
    ):
        raise ValueError("the support vectors and their weights disagree")


def _contents(part: Any) -> list[Any]:
    if isinstance(part, np.ndarray):
        return list(part.flat) if part.dtype.hasobject else []
    if isinstance(part, list | tuple):
        return list(part)
    if isinstance(part, dict):
        return list(part.values())
    return [] if callable(part) else list(getattr(part, "__dict__", {}).values())


def _check_tree(left: Array, right: Array, features: Array, leaves: Array, width: float) -> None:
    """Check that children come after their parents, and that features are below `width`."""
    inner = np.flatnonzero(~leaves)
    forward = all(
        ((inner < child[inner]) & (child[inner] < len(leaves))).all() for child in (left, right)
    )
    if not (len(leaves) and forward and ((features[inner] >= 0) & (features[inner] < width)).all()):
        raise InputError("the model is damaged: a tree points outside itself")
