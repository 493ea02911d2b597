"""The base of chunking and tagging, which read and annotate files of tokens."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, field, replace
from functools import cache
from itertools import chain
from typing import Annotated, Any, ClassVar

from sp2rl.data.formats.tokens import token_files
from sp2rl.data.formats.tokens.layouts import ModelExpectation, ReadRequest, TokenLayout
from sp2rl.data.formats.tokens.tagged import TaggedSentences
from sp2rl.errors import InputError, check_integer
from sp2rl.features.text.tokens import VECTORS
from sp2rl.search.files import Examples, Predictor, Source
from sp2rl.search.inputs import Inputs
from sp2rl.tasks.common.constraints import FieldsOf
from sp2rl.tasks.common.sequence import SequenceTask


class Tagger(SequenceTask):
    """Base of the sequence tasks that read files of tokens with their tags.

    A column is named by its number from 1, its header, its JSON key or its CoNLL-U field.

    Parameters
    ----------
    word_column : int, str or None, default=None
        The column of words, by its number from 1 or its name. None means the first that holds
        neither ids nor tags.
    tag_column : int, str or None, default=None
        The column of tags. None means the one that holds span tags, or else the last.
    feature_columns : list, int, str or None, default=None
        The other columns that give features. None means those before the tag, except ids and
        other annotation.
    sentence_column : int, str or None, default=None
        The column whose value changes with each sentence. None means one of ids, if there is one.

    Attributes
    ----------
    layout_ : dict or None
        The fields of the training file's `TokenLayout`, or None if the data came from no file.
    """

    formats: ClassVar[tuple[str, ...]] = token_files.FORMATS
    adjustable: ClassVar[tuple[str, ...]] = (
        "word_column",
        "tag_column",
        "feature_columns",
        "sentence_column",
    )
    reads_spans: ClassVar[bool] = False

    word_column: int | str | None = None
    tag_column: int | str | None = None
    feature_columns: Sequence[int | str] | int | str | None = None
    sentence_column: int | str | None = None
    layout_: Annotated[dict[str, Any] | None, FieldsOf(TokenLayout)] = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        inputs = super().prepare(X, Y)
        self.layout_ = vars(self).get("_layouts_read", {}).get(self.features_.n_columns)
        return inputs

    def read(
        self, source: Source, encoding: str = "utf-8", *, format: str | None = None
    ) -> Examples:
        """Read sentences and their tags. A model trained with this task keeps the first file's layout."""
        request = self._request()
        if request.model and not request.model.n_columns and not request.trained:
            # The model's features were made in Python, and the caller will make them again.
            request = replace(request, model=None)
        found = token_files.read(source, encoding, format, request)
        Y = self.gold_in(found)
        if not hasattr(self, "features_"):
            layouts = {found.n_columns: asdict(found.layout)}
            self._layouts_read: dict[int, Any] = layouts | vars(self).get("_layouts_read", {})
        return found.X, Y

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        if self.features_.form_ == VECTORS:
            raise InputError("this model was trained on vectors, so it cannot tag a file of text")
        return token_files.annotate(source, predict, encoding, format, self._request())

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        return chain.from_iterable(Y)

    def gold_in(self, found: TaggedSentences) -> list[Any]:
        """The tags of a file. A subclass refuses those that it cannot learn or, once fitted, score."""
        return found.Y

    def is_label(self, text: str) -> bool:
        """Whether a cell of a file is one of the labels that this task has learned."""
        return text in self.action_names()

    def _request(self) -> ReadRequest:
        """What the readers need to know of this task: its column options, and what it has learned."""
        features = self.feature_columns
        listed: Any = features if isinstance(features, list | tuple | None) else [features]
        request = ReadRequest(
            spans=self.reads_spans,
            word=self.word_column,
            tag=self.tag_column,
            features=listed,
            sentence=self.sentence_column,
            model=self._expectation(),
        )
        for column in request.chosen:
            if not isinstance(column, str) or not column:
                check_integer("a column that is not named by its header", column, 1)
        return request

    def _expectation(self) -> ModelExpectation | None:
        if not hasattr(self, "features_"):
            return None
        layout = getattr(self, "layout_", None)
        return ModelExpectation(
            self.features_.n_columns, cache(self.is_label), layout and TokenLayout(**layout)
        )
