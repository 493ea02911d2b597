"""Two short cuts around scikit-learn's histogram boosting, which is built for a few large calls."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Ints, Longs, offsets
from sp2rl.compiling import Record, kernel
from sp2rl.errors import InputError
from sp2rl.storage.estimators import check_boosted_tree

_LEAF = -1


def is_plain_boosting(estimator: Any, X: Any) -> bool:
    from sklearn.ensemble import HistGradientBoostingClassifier

    return (
        type(estimator) is HistGradientBoostingClassifier
        and isinstance(estimator.categorical_features, str | None)
        and isinstance(X, np.ndarray)
        and X.dtype == np.float32
    )


def binned(X: Floats, n_bins: int) -> Floats:
    """Round each column to the nearest of at most `n_bins` quantiles.

    Given weights, scikit-learn passes over a column once per bin to find its edges, unless it has so
    few values. It then splits midway between them, so the model suits unrounded input too.
    """
    columns = X.T.copy()
    for column in columns:
        ordered = np.sort(column)
        if np.count_nonzero(np.diff(ordered)) >= n_bins:
            levels = np.unique(ordered[np.linspace(0, len(column) - 1, n_bins).astype(int)])
            column[:] = levels[np.searchsorted(levels[:-1] / 2 + levels[1:] / 2, column)]
    return columns.T


class _Forest(Record):
    """The nodes of all trees. `children` is (nodes, 2); a leaf's number is its value."""

    roots: Longs
    features: Ints
    numbers: Doubles
    children: Ints


_forests: WeakKeyDictionary[Any, tuple[Any, _Forest]] = WeakKeyDictionary()


def boosted_margins(fitted: Any, X: Floats) -> Doubles | None:
    """`decision_function` without its milliseconds per call, which each step of a path would pay.

    None if this version of scikit-learn stores its trees in another way.
    """
    try:
        trees, baseline = fitted._predictors, fitted._baseline_prediction.item()
        if fitted not in _forests or _forests[fitted][0] is not trees:
            _forests[fitted] = trees, _flattened([tree.nodes for (tree,) in trees])
    except AttributeError:
        return None
    forest = _forests[fitted][1]
    if forest.features.max() >= X.shape[1]:
        raise InputError("the model's trees were trained on other features")
    margins = np.full(len(X), baseline)
    _add_leaves(forest, np.ascontiguousarray(X), margins)
    return margins


def _flattened(trees: list[Array]) -> _Forest:
    for tree in trees:  # Compiled code checks no bounds, and the trees may come from a file.
        check_boosted_tree(tree, np.iinfo(np.int32).max)
    starts, nodes = offsets(list(map(len, trees))), np.concatenate(trees)
    leaves = nodes["is_leaf"] > 0
    children = np.stack([nodes["left"], nodes["right"]], axis=1).astype(np.int64)
    children += np.repeat(starts[:-1], np.diff(starts))[:, None]
    features = np.where(leaves, _LEAF, nodes["feature_idx"])
    return _Forest(
        roots=starts[:-1],
        features=features.astype(np.int32),
        numbers=np.where(leaves, nodes["value"], nodes["num_threshold"]),
        children=children.astype(np.int32),
    )


@kernel
def _add_leaves(forest: _Forest, X: Floats, margins: Doubles) -> None:
    for first in range(0, len(X), 256):  # A block of rows and one tree stay in the cache together.
        for root in forest.roots:
            for row in range(first, min(first + 256, len(X))):
                node = root
                while forest.features[node] != _LEAF:
                    right = X[row, forest.features[node]] > forest.numbers[node]
                    node = forest.children[node, np.int64(right)]
                margins[row] += forest.numbers[node]
