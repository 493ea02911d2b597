"""A task without a search space: joint features, a loss and a decoder, in plain Python."""

from collections.abc import Iterable, Mapping
from dataclasses import field
from typing import Annotated, Any

import numpy as np

from sp2rl.arrays import Doubles, Longs
from sp2rl.constraints import Has, Shape
from sp2rl.errors import TaskError, check_integer
from sp2rl.features.joint_scale import JointScale, Sparse, weighted_sum
from sp2rl.search.task import BaseTask, OutputLoss

_SAMPLE = 100
"""How many examples are decoded to see how much outputs differ."""


class JointTask(BaseTask):
    """Give `features`, `loss`, and either `decode` or `candidates`. The batch trainers train it.

    A model's weights are for φ as `scale_` changes it; `decode` and `score` get weights for φ itself.

    Parameters
    ----------
    n_features : int, optional
        The length of φ. It is needed only if `features` returns dictionaries.
    """

    n_features: int | None = None
    size_: int = field(init=False)
    scale_: Annotated[JointScale, Has(settled_=Shape("size_"))] = field(init=False)

    def features(self, x: Any, y: Any) -> Any:
        """φ(x, y): a vector, or a dictionary from places in it to values."""
        raise TaskError(f"{type(self).__name__} needs features(x, y)")

    def loss(self, gold: Any, y: Any) -> float:
        raise TaskError(f"{type(self).__name__} needs loss(gold, y)")

    def candidates(self, x: Any) -> Iterable[Any]:
        """Every output. The CRF needs them, and so does the default `decode`."""
        raise TaskError(
            f"{type(self).__name__} needs candidates(x); with decode() alone, any trainer but the CRF works"
        )

    def decode(self, x: Any, weights: Doubles, gold: Any, loss_weight: float) -> Any:
        """The y with the most `weights @ φ(x, y) + loss_weight * loss(gold, y)`.

        `loss_weight` may be negative. Where it is 0, `gold` is None.
        """

        def value(y: Any) -> float:
            return self.score(x, y, weights) + (loss_weight and loss_weight * self.loss(gold, y))

        return max(self.listed(x), key=value)

    def listed(self, x: Any) -> list[Any]:
        outputs = list(self.candidates(x))
        if not outputs:
            raise TaskError(f"{type(self).__name__}.candidates gave no output for an input")
        return outputs

    def score(self, x: Any, y: Any, weights: Doubles) -> float:
        places, values = self.sparse_features(x, y)
        return float(weights[places] @ values)

    def sparse_features(self, x: Any, y: Any) -> Sparse:
        """`features`, checked, as places and values."""
        found, name = self.features(x, y), type(self).__name__
        if isinstance(found, Mapping):
            places, values = (
                np.array(list(found) or np.arange(0)),
                np.array([*found.values()], float),
            )
            if places.dtype.kind not in "iu" or ((places < 0) | (places >= self.size_)).any():
                raise TaskError(f"{name}.features gave a place outside range({self.size_})")
        else:
            places, values = np.arange(self.size_), np.asarray(found, float)
            if values.shape != places.shape:
                raise TaskError(f"{name}.features gave shape {values.shape}, not ({self.size_},)")
        if not np.isfinite(values).all():
            raise TaskError(f"{name}.features gave a value that is NaN or infinite")
        return places.astype(np.int64), values

    def prepare(self, X: list[Any], Y: list[Any]) -> None:
        """Learn the length and the scale of φ from training data."""
        first = self.features(X[0], Y[0])
        size = self.n_features or (None if isinstance(first, Mapping) else np.size(first))
        check_integer("n_features", size, 1)
        self.size_ = int(size or 0)
        self.scale_ = JointScale.unscaled(np.zeros(self.size_, bool))
        self.extend(X, Y)

    def extend(self, X: list[Any], Y: list[Any]) -> None:
        """φ keeps its length, and the places that had no value so far get their scale."""
        golds = [_without_zeros(*self.sparse_features(x, y)) for x, y in zip(X, Y, strict=True)]
        rng, differences = np.random.default_rng(0), []
        for example in rng.permutation(len(X))[:_SAMPLE].tolist():
            x, weights = X[example], rng.normal(size=self.size_)
            for sign in (1, -1):
                rival = self.sparse_features(x, self.decode(x, sign * weights, None, 0.0))
                differences.append(weighted_sum([golds[example], rival], [1, -1]))
        self.scale_ = self.scale_.extended(differences, golds)

    def output_loss(self) -> OutputLoss:
        return self.loss


def _without_zeros(places: Longs, values: Doubles) -> Sparse:
    return places[values != 0], values[values != 0]
