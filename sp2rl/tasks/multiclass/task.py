"""Multiclass classification: an episode of one step."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import Annotated, Any, ClassVar

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, Label
from sp2rl.constraints import AtLeast, Shape
from sp2rl.data.formats.vectors.classes import ClassReader
from sp2rl.data.formats.vectors.tables import FORMATS
from sp2rl.errors import InputError, check_choice
from sp2rl.features.items import is_frame, plain_table
from sp2rl.features.labels import label_codes, sorted_labels
from sp2rl.features.rows import Rows
from sp2rl.losses.classes import ClassCosts, class_scores
from sp2rl.losses.paired import check_paired
from sp2rl.search.chain import single_step
from sp2rl.search.contract import ActionList, Judge, Space, State
from sp2rl.search.files import Examples, Predictor, Source
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.paths import Paths
from sp2rl.tasks.common.pictures import captioned
from sp2rl.tasks.common.table_task import TableTask
from sp2rl.tasks.common.vector import lines_for, summary_of
from sp2rl.tasks.multiclass import samples

EXAMPLE, CHOICE = range(2)
"""The choice counts from 1; 0 is none yet."""


class Classes(Space):
    n_classes: int

    def start(self, example: int, state: State) -> None:
        state[EXAMPLE] = example

    def done(self, state: State) -> bool:
        return state[CHOICE] > 0

    def actions(self, state: State, out: ActionList) -> None:
        for label in range(self.n_classes):
            out.add(label)

    def step(self, state: State, action: int) -> None:
        state[CHOICE] = action + 1

    def row(self, state: State) -> int:
        return state[EXAMPLE]

    def key(self, state: State) -> int:
        return 0

    def choice(self, state: State) -> int:
        return state[CHOICE] - 1


class Multiclass(TableTask):
    """One label, text or an integer, for each vector.

    loss: `zero_one`, or a function of (gold label, predicted label).
    costs: in place of 0/1, `costs[gold][predicted]`: a square matrix in the order of the classes,
        or dictionaries by label, in which a pair that is left out costs 0 or 1.
    classes: all the labels, in order; by default those of the training data, sorted.
    label_column: of CSV or ARFF, by name or from 0; by default `label`, `class`, `target` or the last.
    header: whether a CSV file has one; by default this is told from its first rows.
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
        """The classes stay in the order that `costs` follows, so earlier ones may move."""
        earlier = self.labels_
        self.labels_ = self._classes_for([*earlier, *_plain(Y)])
        rows, features = self.extend_rows(X)
        return self._inputs(rows), Growth(label_codes(earlier, self.labels_), features)

    def encode(self, X: list[Any]) -> Inputs:
        return self._inputs(self.encode_rows(X))

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        return ClassCosts(label_codes(_plain(Y), self.labels_), self._cost_table())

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
        if format is not None:
            check_choice("format", format, self.formats)
        return ClassReader(
            format=format,
            header=self.header,
            text_columns=self.text_columns,
            label_column=self.label_column,
            schema=self.schema,
            notations=self.notations,
            labels=self.labels_ if self.schema else (),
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
        return Inputs(
            space=Classes(len(self.labels_)),
            max_steps=np.ones(len(rows.starts) - 1, np.int64),
            state_size=2,
            n_actions=len(self.labels_),
            n_features=self.features_.n_features,
            rows=rows,
            max_width=1,
            chain=single_step(len(rows.starts) - 1, len(self.labels_)),
        )

    def _cost_table(self) -> Doubles:
        if self.costs is None:
            return np.empty((0, 0))
        if callable(self.loss):
            raise InputError("give costs or a loss function, not both")
        size = len(self.labels_)
        try:
            table = np.array(self._cost_rows(), np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"costs must be a matrix or dictionaries of numbers: {error}"
            ) from None
        if table.shape != (size, size):
            raise InputError(
                f"costs has shape {table.shape}, but there are {size} classes; "
                "if the training data lacks some, list them all in classes"
            )
        if not (np.isfinite(table) & (table >= 0)).all():
            raise InputError("each cost must be a finite number from 0 up")
        return np.vstack([table, np.full(size, table.max())])

    def _cost_rows(self) -> Any:
        labels, costs = (
            self.labels_,
            plain_table(self.costs) if is_frame(self.costs) else self.costs,
        )
        if not isinstance(costs, Mapping):
            return costs
        for label in {*costs}.union(*costs.values()) - set(labels):
            raise ValueError(f"{label!r} is not one of the classes")
        return [[costs.get(y, {}).get(guess, y != guess) for guess in labels] for y in labels]


def _plain(labels: Any) -> list[Any]:
    """NumPy's scalars, and the rows of a one-column table, as Python's."""
    if set(map(type, labels)) <= {int, str}:
        return list(labels)
    return [
        y.item() if isinstance(y, np.generic | np.ndarray) and y.size == 1 else y for y in labels
    ]
