"""Labelled dependency parsing by arc-hybrid transitions, always into a tree with one root."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import field
from itertools import chain, compress
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Ints, Label, Longs, unflatten
from sp2rl.data import conllu, treebank, trees
from sp2rl.data.text import TextFile, collector_paused
from sp2rl.errors import InputError, check_choice
from sp2rl.features import stacks
from sp2rl.features.arc_templates import LABEL_TEMPLATES, TRANSITION_TEMPLATES
from sp2rl.features.arcs import ArcFeatures, is_template_table, template_table, word_table
from sp2rl.features.hashing import mix
from sp2rl.features.labels import label_codes, sorted_labels
from sp2rl.features.stacks import (
    DEPTH,
    FIRST_LABEL,
    FRONT,
    LEFT_ARC,
    LENGTH,
    PENDING,
    RIGHT_ARC,
    SHIFT,
)
from sp2rl.features.tokens import COLUMNS, form_of, sequence_starts
from sp2rl.losses.attachment import ANY_LABEL, NO_LABEL, attachment, attachment_scores
from sp2rl.search.contract import ActionList, FeatureList, Judge, Space, State
from sp2rl.search.paths import Paths
from sp2rl.search.task import Examples, Inputs, Predictor, Source
from sp2rl.tasks.named_loss import NamedLossTask
from sp2rl.tasks.sequence import check_labels

_BUCKETS_PER_WORD, _WORDS_PER_LABEL_ROW, _MOST_WORDS_SIZED = 20, 2, 500_000


class ArcHybrid(Space):
    """Each word takes three steps: its shift, its arc, and the arc's label.

    Transitions have action features and labels have state features, so that the many features of
    transitions need no weight for each label.
    """

    starts: Longs
    for_transitions: ArcFeatures
    for_labels: ArcFeatures
    root_labels: Ints
    other_labels: Ints

    def start(self, example: int, state: State) -> None:
        stacks.begin(state, self.starts[example], self.starts[example + 1])

    def done(self, state: State) -> bool:
        return state[FRONT] > state[LENGTH] and state[DEPTH] == 0

    def actions(self, state: State, out: ActionList) -> None:
        at_root = state[FRONT] > state[LENGTH]
        if state[PENDING] != SHIFT:
            for action in self.root_labels if at_root and state[DEPTH] == 1 else self.other_labels:
                out.add(action)
            return
        if not at_root:
            out.add(SHIFT)
        if state[DEPTH] == 1 or (state[DEPTH] > 1 and not at_root):
            out.add(LEFT_ARC)
        if state[DEPTH] > 1:
            out.add(RIGHT_ARC)

    def step(self, state: State, action: int) -> None:
        stacks.take(state, action)

    def features(self, state: State, out: FeatureList) -> None:
        if state[PENDING] != SHIFT:
            self.for_labels.write(state, 0, out)

    def action_features(self, state: State, action: int, out: FeatureList) -> None:
        if action < FIRST_LABEL:
            self.for_transitions.write(state, action, out)

    def key(self, state: State) -> int:
        key = 0
        for place in range(FRONT, stacks.item_at(state, -2)):
            key = mix(key, state[place])
        return key


class Parsing(NamedLossTask):
    """A token is a word, or a tuple of the word and its tags. Each gets (head, label); the root is 0.

    loss: `las` (the share of words with a wrong head or label), `uas` (a wrong head; labels are not
        learned), `zero_one` (1 for any mistake), or a function of (gold tree, predicted tree).
    columns: the CoNLL-U fields that make a token: the word, its main tag, then any others.
    templates, label_templates: features of transitions and of labels, in place of the default ones.
    """

    losses: ClassVar[tuple[str, ...]] = ("las", "uas", "zero_one")

    loss: str | Callable[[Any, Any], float] = "las"
    columns: Sequence[str] = ("form", "upos", "xpos", "feats")
    templates: Sequence[str] | None = None
    label_templates: Sequence[str] | None = None
    labels_: list[Label] = field(init=False)
    root_labels_: list[Label] = field(init=False)
    other_labels_: list[Label] = field(init=False)
    tables_: tuple[Ints, Ints] = field(init=False)
    filled_: list[bool] = field(init=False)
    """For each column of a token, whether most training words had a value."""
    n_words_: int = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        starts, (form, n_columns) = sequence_starts(X), form_of(X)
        if form != COLUMNS:
            raise InputError(f"a token must be a word, or a tuple of a word and tags, not {form}")
        check_labels(Y, np.diff(starts))
        heads, labels = trees.flat_trees(Y, starts)
        self.labels_ = sorted_labels(labels) or ["root"]
        if len(self.labels_) > stacks.MAX_LABELS:
            raise InputError(f"the data has more than the limit of {stacks.MAX_LABELS:,} labels")
        self.root_labels_ = sorted_labels(compress(labels, (heads == 0).tolist())) or self.labels_
        self.other_labels_ = sorted_labels(compress(labels, heads.tolist())) or self.labels_
        self.tables_ = (
            template_table(TRANSITION_TEMPLATES if self.templates is None else self.templates),
            template_table(
                LABEL_TEMPLATES if self.label_templates is None else self.label_templates
            ),
        )
        self.n_words_, self.filled_ = int(starts[-1]), [False] * n_columns
        inputs = self.encode(X)
        self.filled_ = [share > 0.5 for share in _filled_shares(X, n_columns)]
        return inputs

    def encode(self, X: list[Any]) -> Inputs:
        starts = sequence_starts(X)
        lengths = np.diff(starts)
        for index in np.flatnonzero(lengths > stacks.MAX_WORDS)[:1]:
            raise InputError(
                f"example {index} has more than the limit of {stacks.MAX_WORDS:,} words"
            )
        words = word_table(X, starts, len(self.filled_))
        size = min(self.n_words_, _MOST_WORDS_SIZED) + 1000
        transitions = ArcFeatures(words, self.tables_[0], size * _BUCKETS_PER_WORD)
        labels = ArcFeatures(words, self.tables_[1], size // _WORDS_PER_LABEL_ROW)
        choices = self._actions(self.root_labels_), self._actions(self.other_labels_)
        return Inputs(
            space=ArcHybrid(starts, transitions, labels, *choices),
            max_steps=3 * lengths,
            state_size=stacks.state_size(int(lengths.max(initial=0))),
            n_actions=FIRST_LABEL + len(self.labels_),
            n_features=labels.n_buckets,
            n_shared=transitions.n_buckets + FIRST_LABEL,
            max_features=max(transitions.room(), labels.room()),
        )

    def is_consistent(self) -> bool:
        return (
            all(map(is_template_table, self.tables_))
            and len(self.labels_) <= stacks.MAX_LABELS
            and {*self.root_labels_, *self.other_labels_} <= set(self.labels_)
            and all([self.root_labels_, self.other_labels_, self.filled_])
            and self.n_words_ >= 0
        )

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        starts = sequence_starts(X)
        check_labels(Y, np.diff(starts))
        heads, labels = trees.flat_trees(Y, starts)
        actions = self._actions(labels)
        buildable = np.where(
            heads == 0,
            np.isin(actions, self._actions(self.root_labels_)),
            np.isin(actions, self._actions(self.other_labels_)),
        )
        actions[~buildable] = NO_LABEL
        if self.loss == "uas":
            actions[:] = ANY_LABEL
        return attachment(starts, heads, actions, whole=self.loss == "zero_one")

    def output(self, x: Any, actions: Ints) -> Any:
        """Words that an unfinished path has not attached get None."""
        arcs = self._arcs(np.array([0, len(x)]), np.array([0, len(actions)]), actions)
        return [arc if arc[0] >= 0 else None for arc in arcs]

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        starts = paths.starts // 3
        with collector_paused():
            return unflatten(self._arcs(starts, paths.starts, paths.actions), starts)

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        return attachment_scores(trees.as_rows(Y), predictions)

    def read(self, source: Source, encoding: str = "utf-8") -> Examples:
        return trees.read(TextFile.of(source, encoding), self._fields())

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8"
    ) -> Iterator[str]:
        file, fields = TextFile.of(source, encoding), self._fields()[: len(self.filled_)]
        unchecked = [True]

        def predict_tagged(X: list[Any]) -> list[Any]:
            if unchecked and unchecked.pop():
                self._check_tags(file, fields, X)
            return predict(X)

        return conllu.annotate(file, predict_tagged, fields, ["head", "deprel"])

    def sample_data(self, split: str = "train") -> Examples:
        return treebank.parsed(split)

    def action_names(self) -> list[str]:
        return ["SHIFT", "LEFT", "RIGHT", *map(str, self.labels_)]

    def describe(self, x: Any, actions: Ints) -> str:
        """The stack, the buffer, and a line for each arc so far."""
        words = ["ROOT", *(str(token if isinstance(token, str) else token[0]) for token in x)]
        arcs, shifted = self.output(x, actions), list(actions).count(SHIFT)
        stack = [word for word, arc in zip(words[1 : shifted + 1], arcs, strict=False) if not arc]
        lines = [
            f"stack: {' '.join(stack)}",
            f"buffer: {' '.join([*words[shifted + 1 :], 'ROOT'])}",
        ]
        if len(actions) and actions[-1] in (LEFT_ARC, RIGHT_ARC):
            lines.append(f"to label: the {self.action_names()[actions[-1]]} arc of {stack[-1]}")
        pairs = zip(words[1:], arcs, strict=True)
        return "\n".join(
            lines + [f"{arc[1]}({words[arc[0]]}, {word})" for word, arc in pairs if arc]
        )

    def _actions(self, labels: list[Any]) -> Ints:
        return label_codes(labels, self.labels_) + np.int32(FIRST_LABEL)

    def _arcs(self, starts: Longs, path_starts: Longs, actions: Ints) -> list[tuple[int, Any]]:
        arcs = np.full((2, starts[-1]), -1, np.int64)
        state = np.empty(stacks.state_size(int(np.diff(starts).max(initial=0))), np.int64)
        stacks.replay(starts, path_starts, np.array(actions, np.int32), state, arcs)
        labels = np.array(self.labels_, object)[arcs[1]]
        return list(zip(arcs[0].tolist(), labels.tolist(), strict=True))

    def _fields(self) -> list[str]:
        if (
            isinstance(self.columns, str)
            or not isinstance(self.columns, Sequence)
            or not self.columns
        ):
            raise InputError(
                f"columns must be a list such as ['form', 'upos'], not {self.columns!r}"
            )
        for name in self.columns:
            check_choice("column", name, ("form", "lemma", "upos", "xpos", "feats"))
        return list(self.columns)

    def _check_tags(self, file: TextFile, fields: list[str], X: list[Any]) -> None:
        """A parser that lacks the tags that it was trained with writes nonsense."""
        shares = _filled_shares(X, len(fields))
        for column, name in enumerate(fields):
            if self.filled_[column] and shares[column] == 0:
                cause = (
                    f"{name.upper()} is empty, but the model was trained with it: tag the file "
                    "first, or train with only the fields that it has, in task.columns"
                )
                if column < 2:
                    raise file.error(None, cause)
                logging.getLogger("sp2rl").warning("%s", file.error(None, cause))


def _filled_shares(X: list[Any], n_columns: int) -> list[float]:
    sample = chain.from_iterable(trees.as_rows(X[:1000]))
    tokens = [token for token in sample if not isinstance(token, str)]
    return [
        sum(str(token[column]) != "_" for token in tokens) / len(tokens) if tokens else 1.0
        for column in range(n_columns)
    ]
