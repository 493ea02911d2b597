"""Multilabel classification: decide each label in turn, seeing those already chosen."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import field
from itertools import chain, compress
from typing import Annotated, Any, ClassVar

import numpy as np

from sp2rl.arrays import Ints, Label
from sp2rl.constraints import Between, OneOf, Shape
from sp2rl.data.formats.vectors.label_sets import LabelSetReader
from sp2rl.data.formats.vectors.tables import FORMATS, Columns
from sp2rl.errors import check_flag, check_integer
from sp2rl.features.labels import sorted_labels
from sp2rl.features.rows import Rows
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples, Predictor, Source
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import Items
from sp2rl.search.paths import Paths
from sp2rl.tasks.common.table_task import TableTask
from sp2rl.tasks.common.vector import lines_for, summary_of
from sp2rl.tasks.common.vector_items import vector_items
from sp2rl.tasks.multilabel import samples
from sp2rl.tasks.multilabel.judge import LOSSES, SetLoss, SummedSetLoss, set_scores
from sp2rl.tasks.multilabel.labels import (
    FLAGS,
    LISTS,
    ROWS,
    SETS,
    SIGNS,
    as_rows,
    flag_matrix,
    form_of,
    learn_labels,
    more_labels,
    paired_flags,
)
from sp2rl.tasks.multilabel.space import n_chain_features, search_inputs

MAX_LABELS = 10_000


class Multilabel(TableTask):
    """Multilabel classification: a set of labels for each feature vector.

    An output is a row of 0 (or -1) and 1, or a set or a list of labels. Predictions take the form
    that the training outputs had.

    Parameters
    ----------
    loss : str or callable, default="f1"
        `f1` (1 − the example's F1), `hamming` (the share of wrong decisions), `subset` (1 for any
        mistake), or a function of (gold, predicted).
    n_labels : int or None, default=None
        How many labels a file has. In a table they are its last columns.
    chain : bool, default=True
        Let each decision see the labels that were chosen before it.
    label_columns : str, int, sequence or None, default=None
        The columns of labels in a CSV or ARFF file, by name or counted from 0, if they are not last.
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
        The labels, in the order in which they are decided.
    form_ : str
        The form of the outputs: `flags`, `signs`, `sets` or `lists`.
    features_ : VectorFeatures
        The columns, scaling and landmarks that were learned from the training vectors.
    """

    losses: ClassVar[tuple[str, ...]] = LOSSES
    formats: ClassVar[tuple[str, ...]] = FORMATS
    adjustable: ClassVar[tuple[str, ...]] = ("n_labels", "label_columns", "header")

    loss: str | Callable[[Any, Any], float] = "f1"
    n_labels: int | None = None
    chain: bool = True
    label_columns: Columns | None = None
    header: bool | None = None
    form_: Annotated[str, OneOf(*ROWS, SETS, LISTS)] = field(init=False)
    labels_: Annotated[list[Label], Shape(Between(1, MAX_LABELS))] = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        check_flag("chain", self.chain)
        rows = as_rows(Y)
        self.form_ = form_of(rows)
        self.labels_ = learn_labels(rows, self.form_, self._label_count())
        check_integer("the number of labels", len(self.labels_), 1, MAX_LABELS)
        return self._inputs(self.prepare_rows(X))

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """New labels are decided last, so that each earlier decision sees what it saw before."""
        n_chained = n_chain_features(len(self.labels_)) if self.chain else 0
        self.labels_ = more_labels(as_rows(Y), self.form_, self.labels_)
        check_integer("the number of labels", len(self.labels_), 1, MAX_LABELS)
        self.n_labels = self.n_labels and len(self.labels_)
        rows, moves = self.extend_rows(X)
        if moves is None:
            return self._inputs(rows), Growth()
        chained = self.features_.n_features + np.arange(n_chained)
        return self._inputs(rows), Growth(features=np.concatenate([moves, chained]))

    def encode(self, X: list[Any]) -> Inputs:
        return self._inputs(self.encode_rows(X))

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        gold, size = flag_matrix(as_rows(Y), self.form_, self.labels_)[0], len(self.labels_)
        kind = SummedSetLoss if self.chain or self.loss == "hamming" else SetLoss
        return kind(
            gold=np.array(gold[:, :size], order="C"),
            sizes=gold.sum(axis=1),
            unseen=gold[:, size:].sum(axis=1),
            kind=LOSSES.index("hamming" if callable(self.loss) else self.loss),
        )

    def items(self, X: list[Any], inputs: Inputs) -> Items:
        """One item for each example: its picture, or else its columns."""
        return vector_items(self.features_, X)

    def output(self, x: Any, actions: Ints) -> Any:
        return self._shaped([int(action) % 2 for action in actions])

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        return list(map(self._shaped, (paths.actions % 2).reshape(-1, len(self.labels_)).tolist()))

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        check_paired(Y, predictions)
        sides = as_rows(Y), as_rows(predictions)
        if hasattr(self, "labels_"):
            form, labels = self.form_, self.labels_
        else:
            form = form_of(rows := [*chain(*sides)])
            labels = learn_labels(rows, form, None)
        gold, predicted, every = paired_flags(*sides, form, labels)
        return set_scores(gold, predicted, list(map(str, every)))

    def read(self, source: Source, encoding: str = "utf-8", format: str | None = None) -> Examples:
        return self._reader(format).read(source, encoding)

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        rows = as_rows(Y)
        if (form := form_of(rows)) not in ROWS:
            return chain.from_iterable(rows)
        flags, labels = flag_matrix(rows, form, learn_labels(rows, form, None))
        return map(labels.__getitem__, flags.nonzero()[1].tolist())

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        # Labels that were learned later come last in the model, but a file's are sorted.
        shown = self.labels_ if self.form_ in ROWS else sorted_labels(self.labels_)
        return lines_for(
            source,
            self._reader(format).inputs(source, encoding),
            lambda X: flag_matrix(predict(X), self.form_, shown)[0].astype(int).tolist(),
            lambda flags: ",".join(map(str, flags)),
        )

    def sample_data(self, split: str = "train") -> Examples:
        return samples.label_sets(split)

    def action_names(self) -> list[str]:
        return [f"{sign}{label}" for label in self.labels_ for sign in "-+"]

    def describe(self, x: Any, actions: Ints) -> str:
        """Each label with its sign so far; the next one is in brackets."""
        names, rest = self.action_names(), list(map(str, self.labels_[len(actions) :]))
        words = [
            *(names[action] for action in actions),
            *(f"[{name}]" for name in rest[:1]),
            *rest[1:],
        ]
        return f"{summary_of(x)}\nlabels: {' '.join(words)}"

    def _reader(self, format: str | None) -> LabelSetReader:
        return self._table_reader(
            LabelSetReader,
            format,
            header=self.header,
            n_labels=self._label_count(),
            label_columns=self.label_columns,
        )

    def _label_count(self) -> int | None:
        if self.n_labels is not None:
            check_integer("n_labels", self.n_labels, 1, MAX_LABELS)
        return self.n_labels

    def _shaped(self, flags: list[int]) -> Any:
        if self.form_ == FLAGS:
            return flags
        if self.form_ == SIGNS:
            return [2 * flag - 1 for flag in flags]
        return (set if self.form_ == SETS else list)(compress(self.labels_, flags))

    def _inputs(self, rows: Rows) -> Inputs:
        return search_inputs(rows, len(self.labels_), bool(self.chain), self.features_.n_features)
