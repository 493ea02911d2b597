"""The base of the tasks that label tokens from left to right."""

from collections.abc import Callable, Sequence
from dataclasses import field
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Flags, Ints, Longs, offsets, ranges
from sp2rl.errors import InputError, check_flag
from sp2rl.features.rows import Rows
from sp2rl.features.text.history import History, tag_features
from sp2rl.features.text.sequences import SequenceFeatures
from sp2rl.features.text.template_language import Atom, mentions
from sp2rl.features.text.tokens import COLUMNS, sequence_starts
from sp2rl.search.chain import MAX_LINKS, Chain, markov_chain
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import FocusLayout, Items
from sp2rl.search.paths import Paths
from sp2rl.search.task import ArrayTask
from sp2rl.tasks.common.gold_labels import check_labels
from sp2rl.tasks.common.named_loss import NamedLossTask
from sp2rl.tasks.common.sequence_space import LAST_TAG, Sequences
from sp2rl.tasks.common.token_items import token_items


class SequenceTask(NamedLossTask):
    """Base of the tasks that give each token of a sequence a label, from left to right.

    A token is a word, a tuple of columns, a dictionary or list of features, or a vector.

    Parameters
    ----------
    loss : str or callable, default="hamming"
        One of the class's `losses`, or a function of (gold labels, predicted labels).
    history : int or None, default=None
        How many earlier tags the features see; 0 turns Markov features off. None means 2, or 1
        for a learner that decodes exactly.
    tags_alone : bool or None, default=None
        Drop the default templates that join earlier decisions with tokens or spans, which makes
        exact decoding fast. None does so only for a learner that decodes exactly.
    templates : list of str or None, default=None
        Feature templates such as `pos[-1] word[0]`, in place of the default ones.
    language : str or None, default=None
        A Snowball language for the attribute `stem`, which otherwise is a word's first five letters.

    Attributes
    ----------
    features_ : SequenceFeatures
        The form of the tokens, the templates in use, and the features seen in training.
    """

    space_class: ClassVar[type[Sequences]] = Sequences
    losses: ClassVar[tuple[str, ...]] = ("hamming",)

    loss: str | Callable[[Any, Any], float] = "hamming"
    history: int | None = None
    tags_alone: bool | None = None
    templates: Sequence[str] | None = None
    language: str | None = None
    features_: SequenceFeatures = field(init=False)

    def learn_labels(self, Y: list[Any]) -> None:
        """Learn the labels of the training data, which fix `action_names`."""
        raise NotImplementedError

    def extend_labels(self, Y: list[Any]) -> None:
        """Add the labels that are new after the known ones, whose actions stay as they are.

        By default none is added, and data with a new label is refused.
        """
        fresh, known = self.unfitted_copy(), set(self.action_names())
        fresh.learn_labels(Y)
        if new := [name for name in fresh.action_names() if name not in known]:
            raise InputError(
                f"the model to go on from lacks the label {new[0]!r}, and {type(self).__name__} "
                "has no extend_labels() to learn it: train on all the data at once"
            )

    def action_names(self) -> Sequence[str]:
        raise NotImplementedError

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        check_flag("tags_alone", self.tags_alone or False)
        starts = sequence_starts(X)
        check_labels(Y, np.diff(starts))
        self.learn_labels(Y)
        spans = self.space_class is not Sequences
        self.features_ = SequenceFeatures(
            templates=self.templates,
            history=2 if self.history is None else self.history,
            tags_alone=bool(self.tags_alone),
            language=self.language,
            spans=spans,
        )
        return self._inputs(starts, *self.features_.prepare(X, starts, len(self.action_names())))

    def encode(self, X: list[Any]) -> Inputs:
        starts = sequence_starts(X)
        return self._inputs(starts, *self.features_.encode(X, starts))

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """Learn the new labels and features of more training data, and say where the old ids went."""
        starts, old = sequence_starts(X), self.features_.blocks
        check_labels(Y, np.diff(starts))
        self.extend_labels(Y)
        self.features_, rows, history = self.features_.extended(X, starts, len(self.action_names()))
        new = self.features_.blocks
        # The last block is hashed. If it grows n times, the keys of each old id fall into n
        # neighbouring ids: the old weights move to the first, and the others inherit a copy.
        hashed = np.arange(new[-1]).reshape(old[-1], new[-1] // (old[-1] or 1)) + history.first_id
        firsts = hashed[:, :1]
        moves = np.append(ranges(offsets(new)[:-2], np.array(old[:-1])), firsts)
        heirs = np.reshape(np.broadcast_arrays(hashed[:, 1:], firsts), (2, -1))
        return self._inputs(starts, rows, history), Growth(features=moves, feature_heirs=heirs)

    def items(self, X: list[Any], inputs: Inputs) -> Items:
        """The tokens."""
        return token_items(self.features_, X, inputs.rows)

    def exact_variant(self) -> ArrayTask:
        """The task for a learner that decodes exactly: unless told otherwise, a first-order chain."""
        if self.tags_alone is not None:
            return self
        variant = self.unfitted_copy()
        variant.tags_alone = True
        if self.history is None and not mentions(self.templates, Atom("tag", -2)):
            variant.history = 1
        return variant

    def follows(self) -> Flags:
        """Which labels are legal, (1 + labels, labels): at the start, and then after each label."""
        n_labels = len(self.action_names())
        return np.ones((1 + n_labels, n_labels), bool)

    def output(self, x: Any, actions: Ints) -> Any:
        return self.outputs([x], Paths.single(actions))[0]

    def describe(self, x: Any, actions: Ints) -> str:
        """Each word with its label so far; the next word is in brackets."""
        names, size = self.action_names(), int(sequence_starts([x])[-1])
        textual = self.features_.form_ == COLUMNS
        words = (
            [str(token if isinstance(token, str) else token[0]) for token in x]
            if textual
            else list(map(str, range(size)))
        )
        labelled = [f"{word}/{names[action]}" for word, action in zip(words, actions, strict=False)]
        rest = words[len(actions) :]
        return " ".join([*labelled, *(f"[{word}]" for word in rest[:1]), *rest[1:]])

    def _inputs(self, starts: Longs, rows: Rows, history: History) -> Inputs:
        n_labels, order = len(self.action_names()), max(self.features_.history, 1)
        small = history.sees_tags_alone() and n_labels ** (order + 1) <= MAX_LINKS
        span_begins = np.diff(starts).max(initial=1) if history.reads_span else 1
        chain, tags = self._chain(starts, history, order) if small else (None, None)
        return Inputs(
            space=self.space_class(starts, history, n_labels),
            max_steps=np.diff(starts),
            state_size=LAST_TAG + order,
            n_actions=n_labels,
            n_features=self.features_.n_features,
            max_features=len(history.here),
            rows=rows,
            max_width=n_labels ** (order + history.reads_last_span) * int(span_begins),
            chain=chain,
            focus=FocusLayout(
                places=1, symbols=(n_labels + 1,) * self.features_.history, node_symbols=tags
            ),
        )

    def _chain(self, starts: Longs, history: History, order: int) -> tuple[Chain, Ints]:
        """The task as a Markov chain of this order, and the tags that each of its nodes has seen.

        Only `starts` depends on the data, so the rest is cached.
        """
        if getattr(self, "_automaton", (None,))[0] is not self.features_:
            chain, tags = markov_chain(np.zeros(1, np.int64), self.follows(), order)
            chain = chain._replace(features=tag_features(history, tags))
            seen = tags[:, : self.features_.history].astype(np.int32)
            self._automaton = self.features_, chain, seen
        return self._automaton[1]._replace(starts=starts), self._automaton[2]
