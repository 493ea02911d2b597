"""Boosted trees: scikit-learn's histogram boosting fits them, and sp2rl stores and evaluates them."""

from typing import Annotated, Any, Self

import numpy as np

from sp2rl.arrays import Array, Doubles, Floats, Ints, Longs, offsets
from sp2rl.compiling import Record, kernel
from sp2rl.component import Component
from sp2rl.constraints import AtLeast, Indices, Shape
from sp2rl.errors import InputError

_LEAF = -1


def is_plain_boosting(estimator: Any, X: Any) -> bool:
    """Whether an estimator and its input are ones that `BoostedTrees` can stand for."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    return (
        type(estimator) is HistGradientBoostingClassifier
        and isinstance(estimator.categorical_features, str | None)
        and isinstance(X, np.ndarray)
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


class Forest(Record):
    """The nodes of all the trees, each of which starts at one of the `roots`.

    An inner node compares its entry in `features` with the threshold in `numbers`, and goes to the
    second of its `children` if the feature is greater. A leaf has the feature -1, and its value in
    `numbers`.
    """

    roots: Annotated[Longs, Shape(None), Indices("features")]
    features: Annotated[Ints, Shape(None), AtLeast(_LEAF)]
    numbers: Annotated[Doubles, Shape("features")]
    children: Annotated[Ints, Shape("features", 2)]


class BoostedTrees(Component):
    """A fitted binary classifier as plain arrays, which load under any version of scikit-learn.

    It also avoids scikit-learn's milliseconds per call, which each step of a path would pay.

    Parameters
    ----------
    forest : Forest
        The trees.
    baseline : float
        The margin before any tree has added to it.
    """

    forest: Forest
    baseline: float

    @classmethod
    def from_nodes(cls, trees: list[Array], baseline: float) -> Self:
        """Convert from scikit-learn. `trees` has the `nodes` of each of its `TreePredictor`s."""
        starts, nodes = offsets(list(map(len, trees))), np.concatenate(trees)
        leaves = nodes["is_leaf"] > 0
        children = np.stack([nodes["left"], nodes["right"]], axis=1).astype(np.int64)
        children += np.repeat(starts[:-1], np.diff(starts))[:, None]
        forest = Forest(
            roots=starts[:-1],
            features=np.where(leaves, _LEAF, nodes["feature_idx"]).astype(np.int32),
            numbers=np.where(leaves, nodes["value"], nodes["num_threshold"]).astype(np.float64),
            children=children.astype(np.int32),
        )
        return cls(forest=forest, baseline=baseline)

    def is_consistent(self) -> bool:
        """Children come after their parent, so that every descent ends at a leaf."""
        inner = np.flatnonzero(self.forest.features != _LEAF)
        children = self.forest.children[inner]
        return bool(((inner[:, None] < children) & (children < len(self.forest.features))).all())

    def decision_function(self, X: Array) -> Doubles:
        if self.forest.features.max(initial=_LEAF) >= X.shape[1]:
            raise InputError("the model's trees were trained on other features")
        margins = np.full(len(X), float(self.baseline))
        _add_leaves(self.forest, np.ascontiguousarray(X), margins)
        return margins


def portable(fitted: Any, X: Any) -> Any:
    """A binary classifier that was fitted on `X`, converted to `BoostedTrees` if it can be."""
    if not is_plain_boosting(fitted, X):
        return fitted
    trees = [tree.nodes for (tree,) in fitted._predictors]
    return BoostedTrees.from_nodes(trees, fitted._baseline_prediction.item())


@kernel
def _add_leaves(forest: Forest, X: Array, margins: Doubles) -> None:
    for first in range(0, len(X), 256):  # A block of rows and one tree stay in the cache together.
        for root in forest.roots:
            for row in range(first, min(first + 256, len(X))):
                node = root
                while forest.features[node] != _LEAF:
                    right = X[row, forest.features[node]] > forest.numbers[node]
                    node = forest.children[node, np.int64(right)]
                margins[row] += forest.numbers[node]
