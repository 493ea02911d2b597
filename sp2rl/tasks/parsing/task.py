"""Labelled dependency parsing by arc-hybrid transitions, always into a tree with one root."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field
from itertools import chain, compress
from typing import Annotated, Any, ClassVar

import numpy as np

from sp2rl.arrays import Ints, Label, Longs, unflatten
from sp2rl.constraints import AtLeast, Between, Has, Indices, Shape
from sp2rl.data.formats import conllu
from sp2rl.data.text import TextFile, collector_paused
from sp2rl.errors import InputError, blamed_on
from sp2rl.features.arc_templates import LABEL_TEMPLATES, TRANSITION_TEMPLATES
from sp2rl.features.labels import extended_labels, label_codes
from sp2rl.features.text.attributes import OF_SPELLING
from sp2rl.features.text.tokens import COLUMNS, form_of, sequence_starts
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples, Predictor, Source, format_argument
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import Items
from sp2rl.search.paths import Paths
from sp2rl.tasks.common.constraints import Among
from sp2rl.tasks.common.gold_labels import check_labels, check_shared
from sp2rl.tasks.common.named_loss import NamedLossTask
from sp2rl.tasks.parsing import samples, stacks, tag_checks, treebanks, trees
from sp2rl.tasks.parsing.features import ArcFeatures
from sp2rl.tasks.parsing.focus import focus_layout
from sp2rl.tasks.parsing.judge import ANY_LABEL, NO_LABEL, attachment
from sp2rl.tasks.parsing.metrics import attachment_scores
from sp2rl.tasks.parsing.space import (
    STEPS_PER_WORD,
    TRANSITION_NAMES,
    ArcHybrid,
    built_arcs,
    describe_state,
)
from sp2rl.tasks.parsing.stacks import FIRST_LABEL
from sp2rl.tasks.parsing.templates import (
    MAX_ATOMS,
    count_atoms,
    extra_attributes,
    parse_arc_templates,
    template_table,
)
from sp2rl.tasks.parsing.tokens import HashedTokens, hashed_tokens, word_table
from sp2rl.tasks.parsing.usual_tags import UsualTags

# The tables of hashed features grow with the number of training words, up to a limit.
_BUCKETS_PER_WORD, _WORDS_PER_LABEL_ROW, _MOST_WORDS_SIZED = 20, 2, 500_000

_SomeLabels = Annotated[list[Label], Shape(AtLeast(1)), Among("labels_")]
_Table = Annotated[Ints, Shape(None, MAX_ATOMS), Indices("_n_atoms")]


class Parsing(NamedLossTask):
    """Dependency parsing: give each word a head and a label, so that they form a tree.

    An input is a list of words, or of tuples of a word and its tags. An output has (head, label)
    for each word, where words count from 1 and the root is 0.

    Parameters
    ----------
    loss : str or callable, default="las"
        `las` (the share of words with a wrong head or label), `uas` (with a wrong head; labels are
        then not learned), `zero_one` (1 for any mistake), or a function of (gold tree, predicted tree).
    columns : sequence of str, default=("form", "upos", "xpos", "feats")
        The CoNLL-U fields that make a token: the word, its main tag, then any others.
    templates : list of str or None, default=None
        Feature templates for transitions, such as `s0.word+b0.tag`, in place of the default ones.
    label_templates : list of str or None, default=None
        Feature templates for the labels of arcs, in place of the default ones.

    Attributes
    ----------
    labels_ : list
        The labels, in the order of their actions.
    root_labels_, other_labels_ : list
        The labels that an arc from the root may take, and that any other arc may.
    filled_ : list of bool
        For each column of a token, whether most training words had a value in it.
    extra_attributes_ : list of str
        The word attributes that the templates read beyond those that are always hashed.
    tables_ : tuple of two arrays
        The templates of transitions and of labels, as indices of atoms.
    usual_tags_ : UsualTags or None
        Guesses tags that an input lacks. None for bare words, and in a file of format 1.
    main_tags_ : dict
        How often each main tag occurred, commonest first. Empty if `usual_tags_` is None.
    n_words_ : int
        The number of training words, which sets the size of the tables of hashed features.
    """

    losses: ClassVar[tuple[str, ...]] = ("las", "uas", "zero_one")
    formats: ClassVar[tuple[str, ...]] = ("conllu",)

    loss: str | Callable[[Any, Any], float] = "las"
    columns: Sequence[str] = ("form", "upos", "xpos", "feats")
    templates: Sequence[str] | None = None
    label_templates: Sequence[str] | None = None
    labels_: Annotated[list[Label], Shape(Between(1, stacks.MAX_LABELS))] = field(init=False)
    root_labels_: _SomeLabels = field(init=False)
    other_labels_: _SomeLabels = field(init=False)
    filled_: Annotated[list[bool], Shape(AtLeast(1))] = field(init=False)
    extra_attributes_: Annotated[list[str], Among("_word_attributes")] = field(init=False)
    tables_: tuple[_Table, _Table] = field(init=False)
    usual_tags_: Annotated[UsualTags | None, Has(values_=Shape("filled_ - 1"))] = field(init=False)
    main_tags_: Annotated[dict[str, int], AtLeast(1)] = field(init=False)
    n_words_: Annotated[int, AtLeast(0)] = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        starts, (form, n_columns) = sequence_starts(X), form_of(X)
        if form != COLUMNS:
            raise InputError(f"a token must be a word, or a tuple of a word and tags, not {form}")
        self.labels_, self.root_labels_, self.other_labels_ = [], [], []
        self._learn_labels(Y, starts)
        self._learn_tables(n_columns)
        tokens, self.n_words_ = hashed_tokens(X, n_columns), int(starts[-1])
        counts = (tokens.n_filled(column).sum() for column in range(n_columns - 1))
        self.filled_ = [True, *(bool(2 * count > self.n_words_) for count in counts)]
        self.usual_tags_ = UsualTags().fit(tokens) if tokens.texts else None
        self.main_tags_ = tag_checks.count_main_tags(tokens, {}) if tokens.texts else {}
        return self._inputs(tokens, training=True)

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """Learn new labels and tags. Words and tags are hashed, so no feature ids are added."""
        tokens = hashed_tokens(X, len(self.filled_))
        self._learn_labels(Y, tokens.starts)
        if self.usual_tags_:
            self.usual_tags_ = UsualTags().fit(tokens, self.usual_tags_)
            self.main_tags_ = tag_checks.count_main_tags(tokens, self.main_tags_)
        self._check_tags(X, tokens)
        return self._inputs(tokens, training=True), Growth()

    def encode(self, X: list[Any]) -> Inputs:
        tokens = hashed_tokens(X, len(self.filled_))
        self._check_tags(X, tokens)
        return self._inputs(tokens)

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

    def items(self, X: list[Any], inputs: Inputs) -> Items:
        """The words, with a column of symbols for each column of tags. Missing tags are guessed."""
        tokens = hashed_tokens(X, len(self.filled_))
        columns = [tokens.spellings, *tokens.texts]
        words, *tags = (np.array(texts, object)[tokens.codes].tolist() for texts in columns)
        if self.usual_tags_:
            tags = self.usual_tags_.completed_texts(tokens)
        return Items(starts=tokens.starts, words=words, symbols=tags)

    def output(self, x: Any, actions: Ints) -> Any:
        """The (head, label) of each word, or None for one that an unfinished path has not attached."""
        arcs = built_arcs(np.array([0, len(x)]), np.array([0, len(actions)]), actions, self.labels_)
        return [arc if arc[0] >= 0 else None for arc in arcs]

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        starts = paths.starts // STEPS_PER_WORD
        with collector_paused():
            return unflatten(built_arcs(starts, paths.starts, paths.actions, self.labels_), starts)

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        golds = trees.as_rows(Y)
        scores = attachment_scores(golds, trees.as_rows(predictions))
        self._check_gold(golds)
        return scores

    def read(self, source: Source, encoding: str = "utf-8", format: str | None = None) -> Examples:
        format_argument(self, format)
        file = TextFile.of(source, encoding)
        X, Y = treebanks.read(file, treebanks.input_fields(self.columns))
        with blamed_on(file.name):
            self._check_gold(Y)
        return X, Y

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        return (label for _, label in chain.from_iterable(Y))

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        format_argument(self, format)
        file, fields = (
            TextFile.of(source, encoding),
            treebanks.input_fields(self.columns)[: len(self.filled_)],
        )

        def predict_for_file(X: list[Any]) -> list[Any]:
            with blamed_on(file.name):
                return predict(X)

        return conllu.annotate(file, predict_for_file, fields, treebanks.OUTPUT_FIELDS)

    def sample_data(self, split: str = "train") -> Examples:
        return samples.parsed(split)

    def action_names(self) -> list[str]:
        return [*TRANSITION_NAMES, *map(str, self.labels_)]

    def describe(self, x: Any, actions: Ints) -> str:
        return describe_state(x, actions, self.output(x, actions))

    @property
    def _word_attributes(self) -> list[str]:
        """Those that `word_table` can add for tokens like the training data's."""
        return [*OF_SPELLING, *(f"column{n}" for n in range(3, len(self.filled_) + 1))]

    @property
    def _n_atoms(self) -> int:
        return count_atoms(len(self.extra_attributes_))

    def _learn_labels(self, Y: list[Any], starts: Longs) -> None:
        """Add the new labels of these trees after the known ones."""
        check_labels(Y, np.diff(starts))
        heads, labels = trees.flat_trees(Y, starts)
        self.labels_ = extended_labels(self.labels_, labels) or ["root"]
        if len(self.labels_) > stacks.MAX_LABELS:
            raise InputError(f"the data has more than the limit of {stacks.MAX_LABELS:,} labels")
        of_roots, others = compress(labels, (heads == 0).tolist()), compress(labels, heads.tolist())
        self.root_labels_ = extended_labels(self.root_labels_, of_roots) or self.labels_
        self.other_labels_ = extended_labels(self.other_labels_, others) or self.labels_

    def _learn_tables(self, n_columns: int) -> None:
        """Turn the templates, or the default ones, into tables of atoms."""
        for_transitions = TRANSITION_TEMPLATES if self.templates is None else self.templates
        for_labels = LABEL_TEMPLATES if self.label_templates is None else self.label_templates
        first, second = (
            parse_arc_templates(texts, n_columns) for texts in (for_transitions, for_labels)
        )
        extras = self.extra_attributes_ = extra_attributes([*first, *second])
        self.tables_ = template_table(first, extras), template_table(second, extras)

    def _inputs(self, tokens: HashedTokens, training: bool = False) -> Inputs:
        lengths = np.diff(tokens.starts)
        longest = int(lengths.max(initial=0))
        if longest > stacks.MAX_WORDS:
            raise InputError(
                f"example {lengths.argmax()} has more than the limit of {stacks.MAX_WORDS:,} words"
            )
        usual = self.usual_tags_
        tags = usual.completed(tokens, training) if usual else tokens.tags[tokens.codes]
        words, size = (
            word_table(tokens, tags, self.extra_attributes_),
            min(self.n_words_, _MOST_WORDS_SIZED) + 1000,
        )
        transitions = ArcFeatures(words, self.tables_[0], size * _BUCKETS_PER_WORD)
        labels = ArcFeatures(words, self.tables_[1], size // _WORDS_PER_LABEL_ROW)
        choices = self._actions(self.root_labels_), self._actions(self.other_labels_)
        return Inputs(
            space=ArcHybrid(tokens.starts, transitions, labels, *choices),
            max_steps=STEPS_PER_WORD * lengths,
            state_size=stacks.state_size(longest),
            n_actions=FIRST_LABEL + len(self.labels_),
            n_features=labels.n_buckets,
            n_shared=transitions.n_buckets + FIRST_LABEL,
            max_features=max(transitions.room(), labels.room()),
            focus=focus_layout(len(self.labels_)),
        )

    def _actions(self, labels: list[Any]) -> Ints:
        """The action that gives each of these labels."""
        return label_codes(labels, self.labels_) + np.int32(FIRST_LABEL)

    def _check_gold(self, Y: list[Any]) -> None:
        if hasattr(self, "labels_") and self.loss != "uas":
            check_shared("label", set(self.labels_in(Y)), self.labels_)

    def _check_tags(self, X: list[Any], tokens: HashedTokens) -> None:
        if not self.main_tags_:
            tag_checks.check_columns(tokens, self.filled_[1:], self._tag_name)
        elif self.filled_[1]:
            tag_checks.check_main_tags(X, tokens, self.main_tags_, self._tag_name)

    def _tag_name(self, column: int) -> str:
        names = treebanks.input_fields(self.columns)[1:]
        return names[column].upper() if column < len(names) else f"column {column + 2}"
