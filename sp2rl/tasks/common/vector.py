"""What the tasks whose inputs are feature vectors share."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field
from os import fspath
from typing import Any

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data.formats.vectors.tables import Columns
from sp2rl.errors import blamed_on
from sp2rl.features.items import SparseRow, split_rows
from sp2rl.features.rows import Rows
from sp2rl.features.tables.schema import Schema
from sp2rl.features.tables.vectors import VectorFeatures
from sp2rl.search.files import Predictor, Source
from sp2rl.tasks.common.named_loss import NamedLossTask


class VectorTask(NamedLossTask):
    """A task whose inputs are feature vectors.

    A vector is a row of numbers and categories, a SciPy sparse row, or a dictionary.

    Parameters
    ----------
    scale : bool, default=True
        Bring the columns to one scale, learned from the training data.
    landmarks : int or None, default=None
        How many training vectors give Gaussian kernel features. 0 keeps the model linear, and None
        chooses by the size of the data.
    text_columns : str, int, sequence or None, default=None
        The columns or keys that hold categories, although they look like numbers.

    Attributes
    ----------
    features_ : VectorFeatures
        The columns, scaling and landmarks that were learned from the training vectors.
    """

    scale: bool = True
    landmarks: int | None = None
    text_columns: Columns | None = None
    features_: VectorFeatures = field(init=False)

    @property
    def schema(self) -> Schema | None:
        """The columns of the training data, or None before training."""
        return self.features_.schema_ if hasattr(self, "features_") else None

    def prepare_rows(self, vectors: list[Any]) -> Rows:
        """For `prepare`: learn the features of the training vectors, and return their rows."""
        self.features_ = VectorFeatures(scale=self.scale, landmarks=self.landmarks)
        return self.features_.prepare(vectors, self.text_columns)

    def extend_rows(self, vectors: list[Any]) -> tuple[Rows, Array | None]:
        """For `extend`: the rows of more training data, and the new id of each old feature."""
        self.features_ = copy.copy(self.features_)
        return self.features_.extend(vectors, self.text_columns)

    def split_inputs(self, X: Any) -> Any:
        return split_rows(X)


def lines_for(
    source: Source, blocks: Iterable[list[Any]], predict: Predictor, text_of: Callable[[Any], str]
) -> Iterator[str]:
    """Predict the inputs of a file, block by block, and give a line of `text_of` for each."""
    for block in blocks:
        with blamed_on(fspath(source)):
            outputs = predict(block)
        yield "".join(f"{text_of(output)}\n" for output in outputs)


def summary_of(vector: Any) -> str:
    """The start of a vector, on one line."""
    if hasattr(vector, "tocsr"):
        vector = split_rows(vector.reshape(1, -1))[0]
    if isinstance(vector, SparseRow):
        vector = dict(zip(vector.indices.tolist(), vector.values.tolist(), strict=True))
    if isinstance(vector, Mapping):
        cells = [f"{key}:{_short(value)}" for key, value in vector.items()]
    else:
        cells = list(map(_short, np.asarray(vector, object).ravel()))
    return " ".join(cells[:8]) + (f" … ({len(cells)} features)" if len(cells) > 8 else "")


def _short(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float | np.floating) else str(value)
