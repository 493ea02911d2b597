"""Multilabel classification: decide each label in turn, seeing those already chosen."""

from collections.abc import Callable, Iterator
from dataclasses import field
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Flags, Ints, Label
from sp2rl.data import label_sets as files
from sp2rl.data import synthetic
from sp2rl.errors import check_flag, check_integer
from sp2rl.features.hashing import mix
from sp2rl.features.label_sets import (
    FLAGS,
    LISTS,
    SETS,
    as_rows,
    flag_matrix,
    form_of,
    learn_labels,
)
from sp2rl.features.rows import Rows
from sp2rl.losses.label_sets import LOSSES, SetLoss, SummedSetLoss, set_scores
from sp2rl.search.contract import ActionList, FeatureList, Judge, Space, State
from sp2rl.search.paths import Paths
from sp2rl.search.task import Examples, Inputs, Predictor, Source
from sp2rl.tasks.vector import VectorTask, lines_for, summary_of

EXAMPLE, LABEL, KEY, N_CHOSEN, CHOSEN = range(5)
"""The labels chosen so far stand from `CHOSEN` on."""

MAX_LABELS = 10_000
_COUNTS = 4
_MOST_ENUMERATED = 20


class LabelSets(Space):
    """Action 2i leaves label i out, and 2i + 1 takes it. The chain's features start at `first_id`."""

    n_labels: int
    chain: bool
    first_id: int

    def start(self, example: int, state: State) -> None:
        state[EXAMPLE] = example

    def done(self, state: State) -> bool:
        return state[LABEL] == self.n_labels

    def actions(self, state: State, out: ActionList) -> None:
        out.add(2 * state[LABEL])
        out.add(2 * state[LABEL] + 1)

    def step(self, state: State, action: int) -> None:
        if action % 2:
            state[CHOSEN + state[N_CHOSEN]] = state[LABEL]
            state[N_CHOSEN] += 1
            state[KEY] = mix(state[KEY], action)
        state[LABEL] += 1

    def row(self, state: State) -> int:
        return state[EXAMPLE]

    def features(self, state: State, out: FeatureList) -> None:
        """How many labels are chosen, and which."""
        if self.chain:
            out.add(self.first_id + min(state[N_CHOSEN], _COUNTS - 1), 1.0)
            for place in range(state[N_CHOSEN]):
                out.add(self.first_id + _COUNTS + state[CHOSEN + place], 1.0)

    def key(self, state: State) -> int:
        return state[KEY] if self.chain else 0

    def label(self, state: State) -> int:
        return state[LABEL]

    def n_chosen(self, state: State) -> int:
        return state[N_CHOSEN]

    def chosen(self, state: State, place: int) -> int:
        return state[CHOSEN + place]


class Multilabel(VectorTask):
    """An output is a row of 0 and 1, or a set or list of labels; predictions take the same form.

    loss: `f1` (1 − the example's F1), `hamming`, `subset`, or a function of (gold, predicted).
    n_labels: how many of an ARFF file's last attributes are labels, or how many SVMlight's are.
    chain: let each decision see the earlier ones.
    """

    losses: ClassVar[tuple[str, ...]] = LOSSES

    loss: str | Callable[[Any, Any], float] = "f1"
    n_labels: int | None = None
    chain: bool = True
    form_: str = field(init=False)
    labels_: list[Label] = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        check_flag("chain", self.chain)
        rows = as_rows(Y)
        self.form_ = form_of(rows)
        self.labels_ = learn_labels(rows, self.form_, self._label_count())
        check_integer("the number of labels", len(self.labels_), 1, MAX_LABELS)
        return self._inputs(self.prepare_rows(X))

    def encode(self, X: list[Any]) -> Inputs:
        return self._inputs(self.features_.encode(X))

    def is_consistent(self) -> bool:
        return self.form_ in (FLAGS, SETS, LISTS) and 0 < len(self.labels_) <= MAX_LABELS

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        gold, size = self._flags(Y)[0], len(self.labels_)
        kind = SummedSetLoss if self.chain or self.loss == "hamming" else SetLoss
        return kind(
            gold=np.array(gold[:, :size], order="C"),
            sizes=gold.sum(axis=1),
            unseen=gold[:, size:].sum(axis=1),
            kind=LOSSES.index("hamming" if callable(self.loss) else self.loss),
        )

    def output(self, x: Any, actions: Ints) -> Any:
        return self._shaped([int(action) % 2 for action in actions])

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        return list(map(self._shaped, (paths.actions % 2).reshape(-1, len(self.labels_)).tolist()))

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        if hasattr(self, "labels_"):
            flags, labels = self._flags([*Y, *predictions])
        else:
            rows = as_rows([*Y, *predictions])
            flags, labels = flag_matrix(rows, form := form_of(rows), learn_labels(rows, form, None))
        return set_scores(flags[: len(Y)], flags[len(Y) :], list(map(str, labels)))

    def read(self, source: Source, encoding: str = "utf-8") -> Examples:
        count = len(self.labels_) if self.schema else self._label_count()
        return files.read(source, encoding, count, self.schema)

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8"
    ) -> Iterator[str]:
        blocks = files.inputs(source, encoding, len(self.labels_), self.features_.schema_)
        return lines_for(
            source,
            blocks,
            lambda X: self._flags(predict(X))[0].astype(int).tolist(),
            lambda flags: ",".join(map(str, flags)),
        )

    def sample_data(self, split: str = "train") -> Examples:
        return synthetic.label_sets(split)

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

    def _label_count(self) -> int | None:
        if self.n_labels is not None:
            check_integer("n_labels", self.n_labels, 1, MAX_LABELS)
        return self.n_labels

    def _flags(self, Y: list[Any]) -> tuple[Flags, list[Any]]:
        return flag_matrix(as_rows(Y), self.form_, self.labels_)

    def _shaped(self, flags: list[int]) -> Any:
        if self.form_ == FLAGS:
            return flags
        return (set if self.form_ == SETS else list)(compress(self.labels_, flags))

    def _inputs(self, rows: Rows) -> Inputs:
        size, first_id = len(self.labels_), self.features_.n_features
        widest = 2**size if size <= _MOST_ENUMERATED else None
        return Inputs(
            space=LabelSets(size, bool(self.chain), first_id),
            max_steps=np.full(len(rows.starts) - 1, size),
            state_size=CHOSEN + size,
            n_actions=2 * size,
            n_features=first_id + (_COUNTS + size if self.chain else 0),
            max_features=size if self.chain else 0,
            rows=rows,
            max_width=widest if self.chain else 1,
        )
