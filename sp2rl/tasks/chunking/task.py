"""Chunking and named entities: find typed spans that do not overlap."""

from collections.abc import Callable, Sequence
from dataclasses import field
from typing import Any, ClassVar

import numpy as np

from sp2rl.arrays import Flags, unflatten
from sp2rl.data.formats.tokens.tagged import Tagged
from sp2rl.errors import InputError, blamed_on, check_choice
from sp2rl.features.labels import extended_labels
from sp2rl.losses import spans
from sp2rl.losses.paired import check_paired
from sp2rl.losses.spans import PLAIN, SCHEMES, STYLES, Spans, Spelling, read_spans
from sp2rl.search.contract import ActionList, Judge, State
from sp2rl.search.files import Examples
from sp2rl.search.inputs import Inputs
from sp2rl.search.paths import Paths
from sp2rl.tasks.chunking import judge as span_f
from sp2rl.tasks.chunking.judge import OUTSIDE, begins_span, continues_span, type_of
from sp2rl.tasks.common import sentences
from sp2rl.tasks.common.gold_labels import check_labels, check_shared
from sp2rl.tasks.common.sequence_space import LAST_SPAN, LAST_TAG, POSITION, SPAN_BEGIN, Sequences
from sp2rl.tasks.common.tagger import Tagger


class Chunks(Sequences):
    """O, or B of any type, or I of the open span's type: no path is ill-formed."""

    def actions(self, state: State, out: ActionList) -> None:
        out.add(OUTSIDE)
        previous = state[LAST_TAG] - 1
        for begin in range(1, self.n_labels, 2):
            out.add(begin)
            if type_of(begin) == type_of(previous):
                out.add(begin + 1)

    def step(self, state: State, action: int) -> None:
        previous = state[LAST_TAG] - 1
        if not continues_span(action):
            state[SPAN_BEGIN] = state[POSITION]
            if begins_span(previous) or continues_span(previous):
                state[LAST_SPAN] = type_of(previous) + 1
        self.move_on(state, action)


class Chunking(Tagger):
    """Tags are in any usual scheme, such as IOB2, IOBES or IO, and written B-PER, PER-B or PER.

    loss: `weighted_f` (half credit for a span of the wrong type), `f1`, `hamming` (on IOB2 tags),
        or a function of (gold tags, predicted tags).
    keep: the span types to find, such as ["NP", "VP", "PP"]; the others count as O.
    scheme: the scheme of the predicted tags; by default that of the training data.
    """

    space_class: ClassVar[type[Sequences]] = Chunks
    losses: ClassVar[tuple[str, ...]] = ("weighted_f", "f1", "hamming")
    reads_spans: ClassVar[bool] = True

    loss: str | Callable[[Any, Any], float] = "weighted_f"
    keep: Sequence[str] | None = None
    scheme: str | None = None
    types_: list[str] = field(init=False)
    spelling_: dict[str, Any] = field(init=False)

    def learn_labels(self, Y: list[Any]) -> None:
        found = read_spans(Y)
        spelling = spans.spelling_of(Y, found)
        if spelling.style == PLAIN:
            spans.check_tags(Y, (), *self._doubts())
        if isinstance(self.keep, str) or not isinstance(self.keep, Sequence | None):
            raise InputError(
                f"keep must be a list of span types, such as ['NP'], not {self.keep!r}"
            )
        for name in self.keep or ():
            check_choice("span type", name, found.names)
        self.types_ = [name for name in found.names if self.keep is None or name in self.keep]
        self.spelling_ = vars(spelling) | {"scheme": str(self.scheme or spelling.scheme).upper()}
        check_choice("scheme", self.spelling_["scheme"], SCHEMES)

    def extend_labels(self, Y: list[Any]) -> None:
        spans.check_tags(Y, self._plain_labels(), *self._doubts())
        names = read_spans(Y, self._plain_labels()).names
        kept = (name for name in names if self.keep is None or name in self.keep)
        self.types_ = extended_labels(self.types_, kept)

    def is_consistent(self) -> bool:
        spelling = Spelling(**self.spelling_)
        texts = isinstance(spelling.separator, str) and isinstance(spelling.outside, str)
        known = spelling.scheme in SCHEMES and spelling.style in STYLES
        return texts and known and super().is_consistent()

    def action_names(self) -> list[str]:
        return [
            "O",
            *(f"{prefix}-{name}" if name else prefix for name in self.types_ for prefix in "BI"),
        ]

    def follows(self) -> Flags:
        actions = np.arange(len(self.action_names()))
        previous = np.arange(-1, len(actions))[:, None]
        return ~continues_span(actions) | (type_of(actions) == type_of(previous))

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        check_labels(Y, inputs.max_steps)
        if self.loss == "hamming":
            return span_f.span_hamming(self._spans(Y), self.types_)
        return span_f.span_f(self._spans(Y), self.types_, partial=0.0 if self.loss == "f1" else 0.5)

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        found = span_f.spans_of_actions(paths.actions, paths.starts, self.types_)
        return unflatten(Spelling(**self.spelling_).tags(found), paths.starts)

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        check_paired(Y, predictions, equal_lengths=True)
        gold = self._spans(Y)
        if hasattr(self, "types_") and self.keep is None:
            check_shared("span type", gold.names, self.types_)
        return span_f.span_scores(gold, self._spans(predictions))

    def gold_in(self, found: Tagged) -> list[Any]:
        if misfit := spans.first_misfit(found.Y, self._plain_labels(), *self._doubts()):
            raise found.error(*misfit)
        if hasattr(self, "types_") and self.keep is None:
            with blamed_on(found.file.name):
                check_shared("span type", self._spans(found.Y).names, self.types_)
        return found.Y

    def is_label(self, text: str) -> bool:
        return (
            text in ("O", self.spelling_["outside"], *self._plain_labels())
            or spans.span_type(text) in self.types_
        )

    def sample_data(self, split: str = "train") -> Examples:
        return sentences.chunked(split)

    def _spans(self, Y: list[Any]) -> Spans:
        found = read_spans(Y, self._plain_labels())
        return found if self.keep is None else found.keep(self.keep)

    def _plain_labels(self) -> list[str]:
        is_plain = hasattr(self, "spelling_") and self.spelling_["style"] == PLAIN
        return self.types_ if is_plain else []

    def _doubts(self) -> tuple[bool, bool]:
        """What the settings leave open about plain labels: `doubts_plain` and `keeps_all`."""
        return str(self.scheme).upper() != "IO", self.keep is None
