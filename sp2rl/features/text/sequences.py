"""Learn which features a sequence task's tokens have, and encode tokens by them."""

import copy
from collections.abc import Sequence
from dataclasses import field
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from sp2rl.arrays import Longs
from sp2rl.compiling.simd import LANES
from sp2rl.component import Component
from sp2rl.constraints import Between, Equals, Has, Indices, OneOf
from sp2rl.errors import InputError, check_integer
from sp2rl.features import familiarity
from sp2rl.features.dictionaries import NamedFeatures
from sp2rl.features.familiarity import Tags
from sp2rl.features.magnitudes import Magnitudes
from sp2rl.features.rows import Rows, check_finite, side_by_side
from sp2rl.features.templates import (
    MAX_HISTORY,
    default_templates,
    sequence_templates,
    with_history,
)
from sp2rl.features.text import tokens
from sp2rl.features.text.attributes import check_language
from sp2rl.features.text.history import History
from sp2rl.features.text.number_columns import NumberColumns, follows_words
from sp2rl.features.text.template_plan import TemplatePlan, plan_templates
from sp2rl.features.text.windows import Column, hash_corpus, token_keys, token_rows
from sp2rl.features.vocabulary import Vocabulary
from sp2rl.limits import check_weight_count

WEIGHT_BUDGET = 1 << 26
"""Past this many features × actions, the rarest features are dropped."""


class _ParsedTokens(NamedTuple):
    """The tokens of a corpus. Their form decides which one of the three optional fields is set."""

    starts: Longs
    columns: Sequence[Column] = ()
    named: NamedFeatures | None = None
    vectors: Rows | None = None


class _RawFeatures(NamedTuple):
    """Features whose real values are not scaled yet.

    `rows` has those of each token, `numbers` those of its columns of numbers, if it has any, and
    `keys` is for `History`.
    """

    starts: Longs
    rows: Rows
    numbers: Rows | None
    keys: Longs


class SequenceFeatures(Component):
    """Turns tokens into a row of features each, and into the `History` of earlier decisions.

    Parameters
    ----------
    templates, history, tags_alone, language
        As for `SequenceTask`, with the defaults settled.
    spans : bool, default=False
        Whether the task has spans for templates to read.

    Attributes
    ----------
    form_ : str
        The form of the tokens: columns, named features or vectors.
    width_ : int
        How many columns or dimensions a token has.
    templates_ : list of str
        All the templates in use, in their standard spelling.
    vocabulary_ : Vocabulary
        The ids of the features that were seen in training.
    numbers_ : NumberColumns
        The columns that hold numbers.
    magnitudes_ : Magnitudes
        How real values are scaled.
    n_hashed_ : int
        How many ids the features of earlier decisions are hashed into.
    keys_, tags_
        The usual keys of named features, and the counts of tags by column. `familiarity` refuses
        later input that is unlike them.
    """

    templates: Sequence[str] | None = None
    history: Annotated[int, Between(0, MAX_HISTORY)] = 2
    tags_alone: bool = False
    language: str | None = None
    spans: bool = False
    form_: Annotated[str, OneOf(tokens.COLUMNS, tokens.NAMED, tokens.VECTORS)] = field(init=False)
    width_: Annotated[int, Between("_least_width", np.iinfo(np.int32).max)] = field(init=False)
    templates_: list[str] = field(init=False)
    vocabulary_: Vocabulary = field(init=False)
    numbers_: Annotated[NumberColumns, Has(columns_=Indices("n_columns"))] = field(init=False)
    magnitudes_: Annotated[Magnitudes, Has(n_features_=Equals("_n_scaled"))] = field(init=False)
    n_hashed_: Annotated[int, Between("_least_hashed", WEIGHT_BUDGET)] = field(init=False)
    keys_: list[str] = field(init=False)
    tags_: dict[Annotated[int, Indices("n_columns")], dict[str, int]] = field(init=False)

    @property
    def n_columns(self) -> int:
        return self.width_ if self.form_ == tokens.COLUMNS else 0

    @property
    def n_features(self) -> int:
        return sum(self.blocks)

    @property
    def blocks(self) -> list[int]:
        """The sizes of the four consecutive ranges of feature ids.

        They are for the tokens' own features, their columns of numbers, the features derived from
        numbers, and earlier decisions.
        """
        own = self.width_ + 1 if self.form_ == tokens.VECTORS else len(self.vocabulary_)
        return [own, len(self.numbers_.vocabulary_), self.magnitudes_.n_derived, self.n_hashed_]

    def prepare(self, X: list[Any], starts: Longs, n_actions: int) -> tuple[Rows, History]:
        """Learn the features of the training data, and encode it."""
        check_integer("history", self.history, 0, MAX_HISTORY)
        check_language(self.language)
        X = tokens.spread(X)
        self.form_, self.width_ = tokens.form_of(X)
        # Scaling takes memory for each dimension of a sparse vector, before any weights are made.
        check_weight_count(self.width_ * max(n_actions, LANES), self.width_, n_actions)
        self.vocabulary_, self.magnitudes_ = Vocabulary(), Magnitudes()
        parsed = self._parse(X, starts)
        self.numbers_ = NumberColumns.among(parsed.columns)
        self.keys_, self.tags_ = self._expectations(parsed)
        self.templates_ = self._choose_templates(parsed.columns)
        self.n_hashed_ = self._hashed_size(starts, n_actions)
        found = self._extract(parsed, grow=True)
        rows = self.vocabulary_.keep_frequent(found.rows, _budget(n_actions) - self.n_hashed_)
        return self._finished(found._replace(rows=rows), learn=True)

    def encode(self, X: list[Any], starts: Longs) -> tuple[Rows, History]:
        """Encode tokens by the features that were learned. Unknown features are left out."""
        parsed = self._parse(X, starts)
        if parsed.named and self.keys_:
            familiarity.check_keys(parsed.named, starts, self.keys_, self.vocabulary_)
        for index, counts in self.tags_.items():
            familiarity.check_tags(parsed.columns[0], parsed.columns[index], starts, index, counts)
        return self._finished(self._extract(parsed, grow=False), learn=False)

    def columns(self, X: list[Any], starts: Longs) -> Sequence[Column]:
        """The texts of tokens whose form is columns."""
        return self._parse(X, starts).columns

    def extended(self, X: list[Any], starts: Longs, n_actions: int) -> tuple[Self, Rows, History]:
        """Return a copy that has also learned the features of `X`, and `X` as that copy encodes it.

        In each of the first three `blocks`, new ids follow the old ones. The last block is hashed, so
        it grows by a whole factor: then each old id splits into neighbouring new ones.
        """
        parsed, grown = self._parse(X, starts), copy.copy(self)
        grown.n_hashed_ *= max(self._hashed_size(starts, n_actions) // (self.n_hashed_ or 1), 1)
        grown.vocabulary_, grown.numbers_ = Vocabulary(), copy.deepcopy(self.numbers_)
        rows = grown._extract(parsed, grow=True).rows
        room = _budget(n_actions) - grown.n_hashed_ - len(self.vocabulary_)
        grown.vocabulary_ = self.vocabulary_.extended(grown.vocabulary_, rows, room)
        keys, tags = self._expectations(parsed)
        grown.keys_ = familiarity.merged_keys(self.keys_, keys)
        grown.tags_ = familiarity.merged_tags(self.tags_, tags)
        return grown, *grown._finished(grown._extract(parsed, grow=False), learn=True)

    @property
    def _n_scaled(self) -> int:
        """How many features may have real values."""
        return self.blocks[self.form_ == tokens.COLUMNS]

    @property
    def _least_width(self) -> int:
        """Columns must include the word."""
        return int(self.form_ == tokens.COLUMNS)

    @property
    def _least_hashed(self) -> int:
        """Templates of earlier decisions need an id to be hashed to."""
        return min(len(self._plan().here), 1)

    def _hashed_size(self, starts: Longs, n_actions: int) -> int:
        """How many ids to give the features of earlier decisions, for this much training data."""
        plan = self._plan()
        n_contexts = int(np.count_nonzero(plan.here + plan.at_span))
        wanted = n_contexts * int(starts[-1]) // 24 + len(plan.here) * 8 * n_actions**2
        return min(wanted, _budget(n_actions) // 4)

    def _expectations(self, parsed: _ParsedTokens) -> tuple[list[str], Tags]:
        """The values of `keys_` and `tags_` for these training tokens."""
        tags = {
            index: familiarity.tag_counts(parsed.columns[0], column, parsed.starts)
            for index, column in enumerate(parsed.columns)
            if index and index not in self.numbers_.columns_
        }
        keys = familiarity.usual_keys(parsed.named) if parsed.named else []
        return keys, {index: counts for index, counts in tags.items() if counts}

    def _choose_templates(self, columns: Sequence[Column]) -> list[str]:
        """The given templates, or the default ones for these columns, with those of `history`."""
        if self.templates is None:
            numbers = self.numbers_
            skipped = set(numbers.columns_) - set(numbers.categories_)
            pos = 1 not in numbers.columns_ or follows_words(columns[0], columns[1])
            texts = default_templates(self.n_columns, self.spans, skipped, pos)
            defaults = sequence_templates(texts, self.n_columns, self.spans)
            kept = [one for one in defaults if not (self.tags_alone and one.has_history)]
            return with_history(kept, self.history)
        given = sequence_templates(self.templates, self.n_columns, self.spans)
        for template in given:
            if 0 < self.history < max(template.tags, default=0):
                raise InputError(
                    f"template {template.text!r} looks back further than history={self.history}"
                )
        return with_history(given, self.history)

    def _parse(self, X: list[Any], starts: Longs) -> _ParsedTokens:
        as_text = self.vocabulary_.numbers_as_text
        X = X if as_text else tokens.spread(X)
        if self.form_ == tokens.COLUMNS:
            parsed = _ParsedTokens(starts, columns=tokens.text_columns(X, self.width_))
            n_tokens = len(parsed.columns[0][1])
        elif self.form_ == tokens.NAMED:
            named = tokens.named_tokens(X, as_text)
            parsed, n_tokens = _ParsedTokens(starts, named=named), len(named.starts) - 1
        else:
            rows = tokens.vector_rows(X, self.width_)
            parsed, n_tokens = _ParsedTokens(starts, vectors=rows), len(rows.starts) - 1
        if n_tokens != starts[-1]:
            raise InputError(f"the tokens are not {self.form_}, as they were in training")
        return parsed

    def _extract(self, parsed: _ParsedTokens, grow: bool) -> _RawFeatures:
        """Find the features of the tokens. With `grow`, unknown ones join the vocabulary."""
        plan, columns = self._plan(), list(parsed.columns)
        numbers = self.numbers_.read(columns, grow) if self.numbers_.columns_ else None
        corpus = hash_corpus(columns, parsed.starts, plan.attributes, self.language)
        if parsed.named:
            rows = parsed.named.rows(self.vocabulary_, grow, np.float64)
        else:
            rows = parsed.vectors or token_rows(corpus, plan.static, self.vocabulary_, grow)
        return _RawFeatures(parsed.starts, rows, numbers, token_keys(corpus, plan.contexts))

    def _finished(self, found: _RawFeatures, learn: bool) -> tuple[Rows, History]:
        """Scale the real values. With `learn`, first learn the size of those that are new."""
        rows = found.rows
        if found.numbers or self.form_ != tokens.COLUMNS:
            values = found.numbers or rows
            if learn:
                self.magnitudes_ = self.magnitudes_.extended(values, self._n_scaled, found.starts)
            values = self.magnitudes_.scaled(values)
            check_finite(values)
            rows = side_by_side(rows, values, len(self.vocabulary_)) if found.numbers else values
        return rows, self._plan().history(found.keys, sum(self.blocks[:-1]), self.n_hashed_)

    def _plan(self) -> TemplatePlan:
        return plan_templates(tuple(self.templates_), self.n_columns, self.history, self.spans)


def _budget(n_actions: int) -> int:
    """The most features that fit in `WEIGHT_BUDGET`. A row of weights has up to 7 of padding."""
    return WEIGHT_BUDGET // (n_actions + 7)
