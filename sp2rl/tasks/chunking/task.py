"""Chunking and named entities: find typed spans that do not overlap."""

from collections.abc import Callable, Sequence
from dataclasses import field
from typing import Annotated, Any, ClassVar

import numpy as np

from sp2rl.arrays import Flags, unflatten
from sp2rl.data.formats.tokens.span_tags import PLAIN, span_type
from sp2rl.data.formats.tokens.tagged import TaggedSentences
from sp2rl.errors import InputError, blamed_on, check_choice
from sp2rl.features.labels import extended_labels
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples
from sp2rl.search.inputs import Inputs
from sp2rl.search.paths import Paths
from sp2rl.tasks.chunking import samples
from sp2rl.tasks.chunking.judge import span_f, span_hamming
from sp2rl.tasks.chunking.metrics import span_scores
from sp2rl.tasks.chunking.misfits import Misfit, first_misfit
from sp2rl.tasks.chunking.schemes import SCHEMES, Spelling, read_spans, spelling_of
from sp2rl.tasks.chunking.space import Chunks, continues_span, spans_of_actions, type_of
from sp2rl.tasks.chunking.spans import Spans
from sp2rl.tasks.common.constraints import FieldsOf
from sp2rl.tasks.common.gold_labels import check_labels, check_shared
from sp2rl.tasks.common.sequence_space import Sequences
from sp2rl.tasks.common.tagger import Tagger


class Chunking(Tagger):
    """Find typed spans that do not overlap, such as phrases or named entities.

    An input is a list of tokens, and an output has a tag for each.
    A token is a word, a tuple of columns, a dictionary or list of features, or a vector.
    Tags may be in any usual scheme, such as IOB2, IOBES or IO, and written B-PER, PER-B or PER.

    Parameters
    ----------
    loss : str or callable, default="weighted_f"
        `weighted_f` (1 - F, with half credit for a span of the wrong type), `f1`, `hamming` (on
        IOB2 tags), or a function of (gold tags, predicted tags).
    keep : list of str or None, default=None
        The span types to find, such as ["NP", "VP", "PP"]; the others count as O. None keeps all.
    scheme : str or None, default=None
        The scheme of the predicted tags. None means that of the training data.
    history, tags_alone, templates, language
        These choose the features, as in `SequenceTask`.
    word_column, tag_column, feature_columns, sentence_column
        These name the columns of a file, as in `Tagger`.

    Attributes
    ----------
    types_ : list of str
        The span types, in the order of their actions.
    spelling_ : dict
        How predicted tags are written: the fields of a `Spelling`.
    """

    space_class: ClassVar[type[Sequences]] = Chunks
    losses: ClassVar[tuple[str, ...]] = ("weighted_f", "f1", "hamming")
    reads_spans: ClassVar[bool] = True

    loss: str | Callable[[Any, Any], float] = "weighted_f"
    keep: Sequence[str] | None = None
    scheme: str | None = None
    types_: list[str] = field(init=False)
    spelling_: Annotated[dict[str, Any], FieldsOf(Spelling)] = field(init=False)

    def learn_labels(self, Y: list[Any]) -> None:
        found = read_spans(Y)
        spelling = spelling_of(Y, found)
        if spelling.style == PLAIN and (misfit := self._first_misfit(Y, plain_labels=())):
            raise misfit.error()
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
        if misfit := self._first_misfit(Y, self._plain_labels()):
            raise misfit.error()
        names = read_spans(Y, self._plain_labels()).names
        kept = (name for name in names if self.keep is None or name in self.keep)
        self.types_ = extended_labels(self.types_, kept)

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
            return span_hamming(self._spans(Y), self.types_)
        return span_f(self._spans(Y), self.types_, partial=0.0 if self.loss == "f1" else 0.5)

    def outputs(self, X: list[Any], paths: Paths) -> list[Any]:
        found = spans_of_actions(paths.actions, paths.starts, self.types_)
        return unflatten(Spelling(**self.spelling_).tags(found), paths.starts)

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        check_paired(Y, predictions, equal_lengths=True)
        gold = self._spans(Y)
        if hasattr(self, "types_") and self.keep is None:
            check_shared("span type", gold.names, self.types_)
        return span_scores(gold, self._spans(predictions))

    def gold_in(self, found: TaggedSentences) -> list[Any]:
        if misfit := self._first_misfit(found.Y, self._plain_labels()):
            raise found.error(misfit.example, misfit.token, misfit.cause)
        if hasattr(self, "types_") and self.keep is None:
            with blamed_on(found.file.name):
                check_shared("span type", self._spans(found.Y).names, self.types_)
        return found.Y

    def is_label(self, text: str) -> bool:
        return (
            text in ("O", self.spelling_["outside"], *self._plain_labels())
            or span_type(text) in self.types_
        )

    def sample_data(self, split: str = "train") -> Examples:
        return samples.chunked(split)

    def _spans(self, Y: list[Any]) -> Spans:
        """The spans that these tags mark, of the types to keep."""
        found = read_spans(Y, self._plain_labels())
        return found if self.keep is None else found.keep(self.keep)

    def _plain_labels(self) -> list[str]:
        """The known span types, if the training data wrote them without a letter."""
        is_plain = hasattr(self, "spelling_") and self.spelling_["style"] == PLAIN
        return self.types_ if is_plain else []

    def _first_misfit(self, Y: list[Any], plain_labels: Sequence[str]) -> Misfit | None:
        """With `scheme="IO"` and `keep`, the user has said which plain labels are span types."""
        doubts_plain, keeps_all = str(self.scheme).upper() != "IO", self.keep is None
        return first_misfit(Y, plain_labels, doubts_plain=doubts_plain, keeps_all=keeps_all)
