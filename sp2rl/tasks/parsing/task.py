"""Labelled dependency parsing by arc-hybrid transitions, always into a tree with one root."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field
from itertools import chain, compress
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Ints, Label, Longs, unflatten
from sp2rl.data.formats import conllu
from sp2rl.data.text import TextFile, collector_paused
from sp2rl.errors import InputError, blamed_on, check_choice
from sp2rl.features import familiarity
from sp2rl.features.hashing import mix
from sp2rl.features.labels import extended_labels, label_codes
from sp2rl.features.text.tokens import COLUMNS, form_of, sequence_starts, text_columns
from sp2rl.search.contract import ActionList, FeatureList, Judge, Space, State
from sp2rl.search.files import Examples, Predictor, Source, format_argument
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.paths import Paths
from sp2rl.tasks.common.named_loss import NamedLossTask
from sp2rl.tasks.common.sequence import check_labels
from sp2rl.tasks.common.tagger import check_shared
from sp2rl.tasks.parsing import samples, stacks, trees
from sp2rl.tasks.parsing.features import (
    ArcFeatures,
    hashed_tokens,
    is_template_table,
    template_table,
    word_table,
)
from sp2rl.tasks.parsing.judge import ANY_LABEL, NO_LABEL, attachment, attachment_scores
from sp2rl.tasks.parsing.stacks import (
    DEPTH,
    FIRST_LABEL,
    FRONT,
    LEFT_ARC,
    LENGTH,
    PENDING,
    RIGHT_ARC,
    SHIFT,
)
from sp2rl.tasks.parsing.templates import LABEL_TEMPLATES, TRANSITION_TEMPLATES
from sp2rl.tasks.parsing.usual_tags import Tagged, UsualTags

_BUCKETS_PER_WORD, _WORDS_PER_LABEL_ROW, _MOST_WORDS_SIZED = 20, 2, 500_000
_MANY_WORDS = 20
"""Fewer may well have no FEATS among them."""
_USUALLY_BLANK = 0.01
"""If this share of the training words had no main tag, a sentence may have none."""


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
    formats: ClassVar[tuple[str, ...]] = ("conllu",)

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
    usual_tags_: UsualTags | None = field(init=False)
    """None for bare words, and in a model from a file of format 1."""
    main_tags_: dict[str, int] = field(init=False)
    """How often each main tag came, commonest first. Empty where `usual_tags_` is None."""
    n_words_: int = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        starts, (form, n_columns) = sequence_starts(X), form_of(X)
        if form != COLUMNS:
            raise InputError(f"a token must be a word, or a tuple of a word and tags, not {form}")
        self.labels_, self.root_labels_, self.other_labels_ = [], [], []
        self._learn_labels(Y, starts)
        self.tables_ = (
            template_table(TRANSITION_TEMPLATES if self.templates is None else self.templates),
            template_table(
                LABEL_TEMPLATES if self.label_templates is None else self.label_templates
            ),
        )
        tagged, self.n_words_ = hashed_tokens(X, starts, n_columns), int(starts[-1])
        counts = (tagged.n_filled(column).sum() for column in range(n_columns - 1))
        self.filled_ = [True, *(bool(2 * count > self.n_words_) for count in counts)]
        self.usual_tags_ = UsualTags().fit(tagged) if tagged.texts else None
        self.main_tags_ = _main_tags(tagged, {}) if tagged.texts else {}
        return self._inputs(tagged, training=True)

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """Words and tags are hashed, so new ones need no room of their own."""
        tagged = hashed_tokens(X, sequence_starts(X), len(self.filled_))
        self._learn_labels(Y, tagged.starts)
        if self.usual_tags_:
            self.usual_tags_ = UsualTags().fit(tagged, self.usual_tags_)
            self.main_tags_ = _main_tags(tagged, self.main_tags_)
        self._check_tags(X, tagged)
        return self._inputs(tagged, training=True), Growth()

    def encode(self, X: list[Any]) -> Inputs:
        tagged = hashed_tokens(X, sequence_starts(X), len(self.filled_))
        self._check_tags(X, tagged)
        return self._inputs(tagged)

    def is_consistent(self) -> bool:
        return (
            all(map(is_template_table, self.tables_))
            and len(self.labels_) <= stacks.MAX_LABELS
            and {*self.root_labels_, *self.other_labels_} <= set(self.labels_)
            and all([self.root_labels_, self.other_labels_, self.filled_])
            and self.n_words_ >= 0
            and all(count > 0 for count in self.main_tags_.values())
            and (not self.usual_tags_ or len(self.usual_tags_.values_) == len(self.filled_) - 1)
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
        golds = trees.as_rows(Y)
        scores = attachment_scores(golds, trees.as_rows(predictions))
        self._check_gold(golds)
        return scores

    def read(self, source: Source, encoding: str = "utf-8", format: str | None = None) -> Examples:
        format_argument(self, format)
        file = TextFile.of(source, encoding)
        X, Y = trees.read(file, self._fields())
        with blamed_on(file.name):
            self._check_gold(Y)
        return X, Y

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        return (label for _, label in chain.from_iterable(Y))

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        format_argument(self, format)
        file, fields = TextFile.of(source, encoding), self._fields()[: len(self.filled_)]

        def predict_for_file(X: list[Any]) -> list[Any]:
            with blamed_on(file.name):
                return predict(X)

        return conllu.annotate(file, predict_for_file, fields, ["head", "deprel"])

    def sample_data(self, split: str = "train") -> Examples:
        return samples.parsed(split)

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

    def _learn_labels(self, Y: list[Any], starts: Longs) -> None:
        """Add the labels of these trees behind the known ones."""
        check_labels(Y, np.diff(starts))
        heads, labels = trees.flat_trees(Y, starts)
        self.labels_ = extended_labels(self.labels_, labels) or ["root"]
        if len(self.labels_) > stacks.MAX_LABELS:
            raise InputError(f"the data has more than the limit of {stacks.MAX_LABELS:,} labels")
        of_roots, others = compress(labels, (heads == 0).tolist()), compress(labels, heads.tolist())
        self.root_labels_ = extended_labels(self.root_labels_, of_roots) or self.labels_
        self.other_labels_ = extended_labels(self.other_labels_, others) or self.labels_

    def _inputs(self, tagged: Tagged, training: bool = False) -> Inputs:
        lengths = np.diff(tagged.starts)
        longest = int(lengths.max(initial=0))
        if longest > stacks.MAX_WORDS:
            raise InputError(
                f"example {lengths.argmax()} has more than the limit of {stacks.MAX_WORDS:,} words"
            )
        usual = self.usual_tags_
        tags = usual.completed(tagged, training) if usual else tagged.tags[tagged.places]
        words, size = word_table(tagged, tags), min(self.n_words_, _MOST_WORDS_SIZED) + 1000
        transitions = ArcFeatures(words, self.tables_[0], size * _BUCKETS_PER_WORD)
        labels = ArcFeatures(words, self.tables_[1], size // _WORDS_PER_LABEL_ROW)
        choices = self._actions(self.root_labels_), self._actions(self.other_labels_)
        return Inputs(
            space=ArcHybrid(tagged.starts, transitions, labels, *choices),
            max_steps=3 * lengths,
            state_size=stacks.state_size(longest),
            n_actions=FIRST_LABEL + len(self.labels_),
            n_features=labels.n_buckets,
            n_shared=transitions.n_buckets + FIRST_LABEL,
            max_features=max(transitions.room(), labels.room()),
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

    def _check_gold(self, Y: list[Any]) -> None:
        if hasattr(self, "labels_") and self.loss != "uas":
            check_shared("label", set(self.labels_in(Y)), self.labels_)

    def _check_tags(self, X: list[Any], tagged: Tagged) -> None:
        """A parser that lacks the tags that it was trained with writes nonsense.

        Only the tags after the main one can be guessed well enough. Each sentence is judged alone.
        """
        counts = self.main_tags_
        if not counts:
            self._check_columns(tagged)
            return
        if not self.filled_[1]:
            return
        if "_" in tagged.texts[0] and counts.get("_", 0) < _USUALLY_BLANK * sum(counts.values()):
            untagged = (tagged.n_filled(0) == 0) & (np.diff(tagged.starts) > 0)
            if untagged.any():
                raise InputError(f"example {untagged.argmax()}: {self._lack(0)}")
        if not counts.keys() >= set(tagged.texts[0]):
            words, tags, *_ = text_columns(X, len(self.filled_))
            with blamed_on(self._tag_name(0)):
                familiarity.check_tags(words, tags, tagged.starts, 1, counts)

    def _check_columns(self, tagged: Tagged) -> None:
        """A model from a file of format 1 cannot guess tags, and predicts what it always did."""
        n_words = len(tagged.places)
        for column in range(len(tagged.texts) if n_words else 0):
            if self.filled_[column + 1] and not tagged.n_filled(column).any():
                if column == 0:
                    raise InputError(self._lack(column))
                if n_words >= _MANY_WORDS:
                    logging.getLogger("sp2rl").warning("%s", self._lack(column))

    def _lack(self, column: int) -> str:
        return (
            f"{self._tag_name(column)} is empty, but the model was trained with it: tag the input "
            "first, or train with only the fields that it has, in task.columns"
        )

    def _tag_name(self, column: int) -> str:
        names = self._fields()[1:]
        return names[column].upper() if column < len(names) else f"column {column + 2}"


def _main_tags(tagged: Tagged, earlier: dict[str, int]) -> dict[str, int]:
    counts = Counter(earlier)
    counts.update(map(tagged.texts[0].__getitem__, tagged.places.tolist()))
    return dict(counts.most_common())
