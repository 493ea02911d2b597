"""The features of a sequence task: those of each token, and those of the decisions before it."""

import copy
from collections.abc import Sequence
from dataclasses import field
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from sp2rl.arrays import Array, Ints, Longs, within
from sp2rl.compiling import Record, kernel
from sp2rl.compiling.simd import LANES, prefetch
from sp2rl.component import Component
from sp2rl.errors import InputError, check_integer
from sp2rl.features import familiarity
from sp2rl.features.dictionaries import NamedFeatures
from sp2rl.features.familiarity import Tags
from sp2rl.features.hashing import bucket, hash_strings, mix
from sp2rl.features.magnitudes import Magnitudes
from sp2rl.features.rows import ALL_ONES, Rows, check_finite, side_by_side
from sp2rl.features.templates import MAX_HISTORY, default_templates, parse_template, with_history
from sp2rl.features.text import tokens
from sp2rl.features.text.attributes import check_language
from sp2rl.features.text.number_columns import NumberColumns, follows_words
from sp2rl.features.text.windows import (
    Column,
    Conjunctions,
    conjunctions,
    hash_corpus,
    token_keys,
    token_rows,
)
from sp2rl.features.vocabulary import Vocabulary
from sp2rl.limits import check_weight_count

WEIGHT_BUDGET = 1 << 26
"""Past this many features × actions, the rarest features are dropped."""


class History(Record):
    """Features of earlier decisions, hashed into `size` ids from `first_id` on.

    A *memory* is the type of the last finished span, then the earlier tags, latest first. Template
    `i` sums `factors[i]` times the memory, and two of a token's `keys`: column `here[i]` of the
    current token and column `at_span[i]` of the open span's first. Column 0 is a constant.
    """

    keys: Longs
    here: Longs
    at_span: Longs
    factors: Array
    first_id: int
    size: int
    reads_span: bool
    reads_last_span: bool

    def sees_tags_alone(self) -> bool:
        return not (self.reads_span or self.reads_last_span or self.here.any())

    def prefetch(self, token: int) -> None:
        width = self.keys.shape[1]
        prefetch(self.keys, token * width)
        prefetch(self.keys, (token + 1) * width - 1)

    def feature(self, template: int, token: int, span_token: int, memory: Array) -> int:
        # Unsigned indices spare numba's check for negative ones.
        here = self.keys[np.uint64(token), np.uint64(self.here[template])]
        at_span = self.keys[np.uint64(span_token), np.uint64(self.at_span[template])]
        key = np.uint64(here) + np.uint64(at_span) * np.uint64(3)
        for place in range(self.factors.shape[1]):
            if self.factors[template, place]:  # Also keeps LLVM from vectorising three items.
                key += self.factors[template, place] * np.uint64(memory[place])
        return self.first_id + bucket(mix(template, key), self.size)


def tag_features(history: History, tags: Longs) -> Rows:
    """For a history that sees tags alone: its features after each row of `tags`, latest first."""
    memories = np.pad(tags, ((0, 0), (1, 0)))
    ids = np.empty((len(tags), len(history.here)), np.int32)
    constant = token_keys(hash_corpus([], np.arange(2), [], None), conjunctions([()], []))
    _fill_tag_features(history._replace(keys=constant), memories, ids)
    return Rows(np.arange(len(tags) + 1) * ids.shape[1], ids.ravel(), ALL_ONES)


@kernel
def _fill_tag_features(history: History, memories: Longs, ids: Ints) -> None:
    for node in range(len(ids)):
        for template in range(ids.shape[1]):
            ids[node, template] = history.feature(template, 0, 0, memories[node])


class SequenceFeatures(Component):
    """Learns the form and the vocabulary of tokens, and encodes them.

    After `prepare`: `keys_` and `tags_` (by column) are what `familiarity` expects of later tokens.
    """

    templates: Sequence[str] | None = None
    history: int = 2
    tags_alone: bool = False
    language: str | None = None
    spans: bool = False
    form_: str = field(init=False)
    width_: int = field(init=False)
    templates_: list[str] = field(init=False)
    vocabulary_: Vocabulary = field(init=False)
    numbers_: NumberColumns = field(init=False)
    magnitudes_: Magnitudes = field(init=False)
    n_hashed_: int = field(init=False)
    keys_: list[str] = field(init=False)
    tags_: Tags = field(init=False)

    @property
    def n_columns(self) -> int:
        return self.width_ if self.form_ == tokens.COLUMNS else 0

    @property
    def n_features(self) -> int:
        return sum(self.blocks)

    @property
    def blocks(self) -> list[int]:
        """How many ids there are of each kind, in order: those of the tokens, of their columns of
        numbers, of what is derived from numbers, and of earlier decisions."""
        own = self.width_ + 1 if self.form_ == tokens.VECTORS else len(self.vocabulary_)
        return [own, len(self.numbers_.vocabulary_), self.magnitudes_.n_derived, self.n_hashed_]

    def prepare(self, X: list[Any], starts: Longs, n_actions: int) -> tuple[Rows, History]:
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
        parsed = self._parse(X, starts)
        if parsed.named and self.keys_:
            familiarity.check_keys(parsed.named, starts, self.keys_, self.vocabulary_)
        for index, counts in self.tags_.items():
            familiarity.check_tags(parsed.columns[0], parsed.columns[index], starts, index, counts)
        return self._finished(self._extract(parsed, grow=False), learn=False)

    def extended(self, X: list[Any], starts: Longs, n_actions: int) -> tuple[Self, Rows, History]:
        """A copy that also has the features of `X`, and their encoding by it.

        Each of the `blocks` keeps its ids in front, but the last: that grows by a whole factor.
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

    def is_consistent(self) -> bool:
        return (
            self.form_ in (tokens.COLUMNS, tokens.NAMED, tokens.VECTORS)
            and (self.form_ == tokens.COLUMNS) <= self.width_ <= np.iinfo(np.int32).max
            and isinstance(self.history, int)
            and 0 <= self.history <= MAX_HISTORY
            and (len(self._plan().here) > 0) <= self.n_hashed_ <= WEIGHT_BUDGET
            and within([*self.numbers_.columns_, *self.tags_], 0, self.n_columns)
            and self.magnitudes_.n_features_ == self._n_scaled
        )

    @property
    def _n_scaled(self) -> int:
        """How many features may have real values."""
        return self.blocks[self.form_ == tokens.COLUMNS]

    def _hashed_size(self, starts: Longs, n_actions: int) -> int:
        plan = self._plan()
        n_contexts = int(np.count_nonzero(plan.here + plan.at_span))
        wanted = n_contexts * int(starts[-1]) // 24 + len(plan.here) * 8 * n_actions**2
        return min(wanted, _budget(n_actions) // 4)

    def _expectations(self, parsed: "_Parsed") -> tuple[list[str], Tags]:
        tags = {
            index: familiarity.tag_counts(parsed.columns[0], column, parsed.starts)
            for index, column in enumerate(parsed.columns)
            if index and index not in self.numbers_.columns_
        }
        keys = familiarity.usual_keys(parsed.named) if parsed.named else []
        return keys, {index: counts for index, counts in tags.items() if counts}

    def _choose_templates(self, columns: list[Column]) -> list[str]:
        if isinstance(self.templates, str) or not isinstance(self.templates, Sequence | None):
            raise InputError(f"templates must be a list of texts, not {self.templates!r}")
        numbers, texts = self.numbers_, self.templates
        if texts is None:
            skipped = set(numbers.columns_) - set(numbers.categories_)
            pos = 1 not in numbers.columns_ or follows_words(columns[0], columns[1])
            texts = default_templates(self.n_columns, self.spans, skipped, pos)
        parsed = [parse_template(text, self.n_columns) for text in texts]
        if self.tags_alone and self.templates is None:
            parsed = [template for template in parsed if not template.has_history]
        for template in parsed if self.templates is not None else ():
            if 0 < self.history < max(template.tags, default=0):
                raise InputError(
                    f"template {template.text!r} looks back further than history={self.history}"
                )
            if not self.spans and (template.at_span or template.previous_span):
                raise InputError(f"template {template.text!r} needs spans, and this task has none")
        return with_history([parse_template("bias", 0), *parsed], self.history)

    def _parse(self, X: list[Any], starts: Longs) -> "_Parsed":
        as_text = self.vocabulary_.numbers_as_text
        X = X if as_text else tokens.spread(X)
        if self.form_ == tokens.COLUMNS:
            parsed = _Parsed(starts, tokens.text_columns(X, self.width_), None, None)
            n_tokens = len(parsed.columns[0][1])
        elif self.form_ == tokens.NAMED:
            named = tokens.named_tokens(X, as_text)
            parsed, n_tokens = _Parsed(starts, [], named, None), len(named.starts) - 1
        else:
            rows = tokens.vector_rows(X, self.width_)
            parsed, n_tokens = _Parsed(starts, [], None, rows), len(rows.starts) - 1
        if n_tokens != starts[-1]:
            raise InputError(f"the tokens are not {self.form_}, as they were in training")
        return parsed

    def _extract(self, parsed: "_Parsed", grow: bool) -> "_Extracted":
        plan, columns = self._plan(), list(parsed.columns)
        numbers = self.numbers_.read(columns, grow) if self.numbers_.columns_ else None
        corpus = hash_corpus(columns, parsed.starts, plan.attributes, self.language)
        if parsed.named:
            rows = parsed.named.rows(self.vocabulary_, grow, np.float64)
        else:
            rows = parsed.vectors or token_rows(corpus, plan.static, self.vocabulary_, grow)
        return _Extracted(parsed.starts, rows, numbers, token_keys(corpus, plan.contexts))

    def _finished(self, found: "_Extracted", learn: bool) -> tuple[Rows, History]:
        """Scales the real values; with `learn`, first learns the size of those that are new."""
        rows = found.rows
        if found.numbers or self.form_ != tokens.COLUMNS:
            values = found.numbers or rows
            if learn:
                self.magnitudes_ = self.magnitudes_.extended(values, self._n_scaled, found.starts)
            values = self.magnitudes_.scaled(values)
            check_finite(values)
            rows = side_by_side(rows, values, len(self.vocabulary_)) if found.numbers else values
        return rows, self._history(found.keys)

    def _history(self, keys: Longs) -> History:
        plan = self._plan()
        return History(
            keys=keys,
            here=plan.here,
            at_span=plan.at_span,
            factors=plan.factors,
            first_id=sum(self.blocks[:-1]),
            size=self.n_hashed_,
            reads_span=bool(plan.at_span.any()),
            reads_last_span=bool(plan.factors[:, 0].any()),
        )

    def _plan(self) -> "_Plan":
        return _make_plan(tuple(self.templates_), self.n_columns, self.history)


def _budget(n_actions: int) -> int:
    """The most features; rows of weights are padded."""
    return WEIGHT_BUDGET // (n_actions + 7)


class _Parsed(NamedTuple):
    """Tokens, taken apart as their form demands."""

    starts: Longs
    columns: list[Column]
    named: NamedFeatures | None
    vectors: Rows | None


class _Extracted(NamedTuple):
    """The tokens' features and those of their columns of numbers, unscaled, and `History.keys`."""

    starts: Longs
    rows: Rows
    numbers: Rows | None
    keys: Longs


class _Plan(NamedTuple):
    attributes: list[str]
    static: Conjunctions
    contexts: Conjunctions
    here: Longs
    at_span: Longs
    factors: Array


@lru_cache(maxsize=32)
def _make_plan(texts: tuple[str, ...], n_columns: int, history: int) -> _Plan:
    templates = [parse_template(text, n_columns) for text in texts]
    dynamic = [template for template in templates if template.has_history]
    attributes = sorted(
        {atom.attribute for template in templates for atom in template.here + template.at_span}
    )
    contexts = list(
        dict.fromkeys(
            [(), *(group for template in dynamic for group in (template.here, template.at_span))]
        )
    )
    used = np.zeros((len(dynamic), history + 1), np.int64)
    for row, template in zip(used, dynamic, strict=True):
        row[0], row[list(template.tags)] = template.previous_span, 1
    return _Plan(
        attributes=attributes,
        static=conjunctions(
            [template.here for template in templates if not template.has_history], attributes
        ),
        contexts=conjunctions(contexts, attributes),
        here=np.array([contexts.index(template.here) for template in dynamic], np.int64),
        at_span=np.array([contexts.index(template.at_span) for template in dynamic], np.int64),
        factors=(
            used * (hash_strings([f"memory {place}" for place in range(history + 1)]) | 1)
        ).view(np.uint64),
    )
