"""Multiclass classification: an episode of one step."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field
from typing import Annotated, Any, ClassVar

import numpy as np

from sp2rl.arrays import Array, Ints, Label
from sp2rl.constraints import AtLeast, Shape
from sp2rl.data.formats.vectors.classes import ClassReader
from sp2rl.data.formats.vectors.tables import FORMATS
from sp2rl.errors import InputError
from sp2rl.features.labels import label_codes, sorted_labels
from sp2rl.features.rows import Rows
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples, Predictor, Source
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import Items
from sp2rl.search.paths import Paths
from sp2rl.tasks.common.pictures import captioned
from sp2rl.tasks.common.table_task import TableTask
from sp2rl.tasks.common.vector import lines_for, summary_of
from sp2rl.tasks.common.vector_items import vector_items
from sp2rl.tasks.multiclass import samples
from sp2rl.tasks.multiclass.judge import class_costs, class_scores
from sp2rl.tasks.multiclass.space import search_inputs


class Multiclass(TableTask):
    """Multiclass classification: one label, text or an integer, for each feature vector.

    A vector is a row of numbers and categories, a SciPy sparse row, or a dictionary.

    Parameters
    ----------
    loss : str or callable, default="zero_one"
        `zero_one`, or a function of (gold label, predicted label).
    costs : array-like, dict or None, default=None
        `costs[gold][predicted]`, in place of 0/1 loss: a square matrix in the order of the classes, or
        dictionaries by label, in which a pair that is left out costs 0 or 1.
    classes : sequence or None, default=None
        All the labels, in order. By default those of the training data, sorted.
    label_column : int, str or None, default=None
        The column of labels in a CSV or ARFF file, by name or counted from 0. By default the one named
        `label`, `class` or `target`, or else the last.
    header : bool or None, default=None
        Whether a CSV file has a header. By default this is told from its first rows.
    scale : bool, default=True
        Bring the columns to one scale, learned from the training data.
    landmarks : int or None, default=None
        How many training vectors give Gaussian kernel features. 0 keeps the model linear, and None
        chooses by the size of the data.
    text_columns : str, int, sequence or None, default=None
        The columns or keys that hold categories, although they look like numbers.

    Attributes
    ----------
    labels_ : list
        The classes. Action `k` chooses `labels_[k]`.
    features_ : VectorFeatures
        The columns, scaling and landmarks that were learned from the training vectors.
    """

    losses: ClassVar[tuple[str, ...]] = ("zero_one",)
    formats: ClassVar[tuple[str, ...]] = (*FORMATS, "idx")
    loss_settings: ClassVar[tuple[str, ...]] = ("costs",)
    adjustable: ClassVar[tuple[str, ...]] = ("classes", "label_column", "header")
    is_classification: ClassVar[bool] = True

    loss: str | Callable[[Any, Any], float] = "zero_one"
    costs: Any = None
    classes: Sequence[Any] | None = None
    label_column: int | str | None = None
    header: bool | None = None
    labels_: Annotated[list[Label], Shape(AtLeast(1))] = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        self.labels_ = self._classes_for(_plain(Y))
        return self._inputs(self.prepare_rows(X))

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """Learn new classes and columns. Earlier classes may move, to keep the order of `costs`."""
        earlier = self.labels_
        self.labels_ = self._classes_for([*earlier, *_plain(Y)])
        rows, features = self.extend_rows(X)
        return self._inputs(rows), Growth(label_codes(earlier, self.labels_), features)

    def encode(self, X: list[Any]) -> Inputs:
        return self._inputs(self.encode_rows(X))

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        if self.costs is not None and callable(self.loss):
            raise InputError("give costs or a loss function, not both")
        return class_costs(_plain(Y), self.labels_, self.costs)

    def items(self, X: list[Any], inputs: Inputs) -> Items:
        """One item for each example: its picture, or else its columns."""
        return vector_items(self.features_, X)

    def output(self, x: Any, actions: Ints) -> Any:
        return self.labels_[actions[0]]

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        return list(map(self.labels_.__getitem__, paths.actions.tolist()))

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        check_paired(Y, predictions)
        return class_scores(_plain(Y), _plain(predictions))

    def read(self, source: Source, encoding: str = "utf-8", format: str | None = None) -> Examples:
        return self._reader(format).read(source, encoding)

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        return _plain(Y)

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        return lines_for(source, self._reader(format).inputs(source, encoding), predict, str)

    def sample_data(self, split: str = "train") -> Examples:
        return samples.digits(split)

    def action_names(self) -> list[str]:
        return list(map(str, self.labels_))

    def describe(self, x: Any, actions: Ints) -> str:
        return f"{summary_of(x)}\nclass: {self._answer(actions)}"

    def draw(self, x: Any, actions: Ints) -> Array | None:
        """A vector whose length is a square, from 64 up, is drawn as an image."""
        side = math.isqrt(x.size) if isinstance(x, np.ndarray) and x.dtype != object else 0
        if side < 8 or side * side != x.size:
            return None
        return captioned([x.reshape(side, side)], [self._answer(actions)], zoom=-(-128 // side))

    def _reader(self, format: str | None) -> ClassReader:
        return self._table_reader(
            ClassReader, format, header=self.header, label_column=self.label_column
        )

    def _classes_for(self, labels: list[Any]) -> list[Label]:
        seen = sorted_labels(labels)
        if self.classes is None:
            return seen
        if isinstance(self.classes, str) or np.ndim(self.classes) != 1:
            raise InputError(f"classes must be a list of labels, not {self.classes!r}")
        classes = dict.fromkeys(_plain(self.classes))
        if lacking := [label for label in seen if label not in classes]:
            raise InputError(
                f"the training data has the label {lacking[0]!r}, but classes does not"
            )
        return list(classes)

    def _answer(self, actions: Ints) -> str:
        return str(self.labels_[actions[0]]) if len(actions) else "?"

    def _inputs(self, rows: Rows) -> Inputs:
        return search_inputs(rows, len(self.labels_), self.features_.n_features)


def _plain(labels: Any) -> list[Any]:
    """The labels as Python values, if they are NumPy's scalars or the rows of a one-column table."""
    if set(map(type, labels)) <= {int, str}:
        return list(labels)
    return [
        y.item() if isinstance(y, np.generic | np.ndarray) and y.size == 1 else y for y in labels
    ]
