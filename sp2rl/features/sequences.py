"""The features of a sequence task: those of each token, and those of the decisions before it."""

from collections.abc import Sequence
from dataclasses import field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Array, Ints, Longs
from sp2rl.compiling import Record, kernel
from sp2rl.compiling.simd import prefetch
from sp2rl.component import Component
from sp2rl.errors import InputError, check_integer
from sp2rl.features import tokens
from sp2rl.features.attributes import check_language
from sp2rl.features.hashing import bucket, hash_strings, mix
from sp2rl.features.rows import ALL_ONES, Rows
from sp2rl.features.templates import MAX_HISTORY, default_templates, parse_template, with_history
from sp2rl.features.vocabulary import Vocabulary
from sp2rl.features.windows import Conjunctions, conjunctions, hash_corpus, token_keys, token_rows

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
    """Learns the form and the vocabulary of tokens, and encodes them."""

    templates: Sequence[str] | None = None
    history: int = 2
    tags_alone: bool = False
    language: str | None = None
    spans: bool = False
    form_: str = field(init=False)
    width_: int = field(init=False)
    templates_: list[str] = field(init=False)
    vocabulary_: Vocabulary = field(init=False)
    n_hashed_: int = field(init=False)

    @property
    def n_columns(self) -> int:
        return self.width_ if self.form_ == tokens.COLUMNS else 0

    @property
    def n_features(self) -> int:
        return self._n_token_features + self.n_hashed_

    @property
    def _n_token_features(self) -> int:
        return self.width_ + 1 if self.form_ == tokens.VECTORS else len(self.vocabulary_)

    def prepare(self, X: list[Any], starts: Longs, n_actions: int) -> tuple[Rows, History]:
        check_integer("history", self.history, 0, MAX_HISTORY)
        check_language(self.language)
        self.form_, self.width_ = tokens.form_of(X)
        self.templates_, self.vocabulary_ = self._choose_templates(), Vocabulary()
        most = WEIGHT_BUDGET // (n_actions + 7)
        plan = self._plan()
        n_contexts = int(np.count_nonzero(plan.here + plan.at_span))
        wanted = n_contexts * int(starts[-1]) // 24 + len(plan.here) * 8 * n_actions**2
        self.n_hashed_ = min(wanted, most // 4)
        rows, keys = self._extract(X, starts, grow=True)
        rows = self.vocabulary_.keep_frequent(rows, most - self.n_hashed_)
        return rows, self._history(keys)

    def encode(self, X: list[Any], starts: Longs) -> tuple[Rows, History]:
        rows, keys = self._extract(X, starts, grow=False)
        return rows, self._history(keys)

    def is_consistent(self) -> bool:
        return (
            self.form_ in (tokens.COLUMNS, tokens.NAMED, tokens.VECTORS)
            and (self.form_ == tokens.COLUMNS) <= self.width_ <= np.iinfo(np.int32).max
            and isinstance(self.history, int)
            and 0 <= self.history <= MAX_HISTORY
            and (len(self._plan().here) > 0) <= self.n_hashed_ <= WEIGHT_BUDGET
        )

    def _choose_templates(self) -> list[str]:
        if isinstance(self.templates, str) or not isinstance(self.templates, Sequence | None):
            raise InputError(f"templates must be a list of texts, not {self.templates!r}")
        texts = (
            default_templates(self.n_columns, self.spans)
            if self.templates is None
            else self.templates
        )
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

    def _extract(self, X: list[Any], starts: Longs, grow: bool) -> tuple[Rows, Longs]:
        plan = self._plan()
        columns = tokens.text_columns(X, self.width_) if self.form_ == tokens.COLUMNS else []
        corpus = hash_corpus(columns, starts, plan.attributes, self.language)
        if self.form_ == tokens.COLUMNS:
            rows = token_rows(corpus, plan.static, self.vocabulary_, grow)
        elif self.form_ == tokens.NAMED:
            rows = tokens.named_rows(X, self.vocabulary_, grow)
        else:
            rows = tokens.vector_rows(X, self.width_)
        if len(rows.starts) != starts[-1] + 1:
            raise InputError(f"the tokens are not {self.form_}, as they were in training")
        return rows, token_keys(corpus, plan.contexts)

    def _history(self, keys: Longs) -> History:
        plan = self._plan()
        return History(
            keys=keys,
            here=plan.here,
            at_span=plan.at_span,
            factors=plan.factors,
            first_id=self._n_token_features,
            size=self.n_hashed_,
            reads_span=bool(plan.at_span.any()),
            reads_last_span=bool(plan.factors[:, 0].any()),
        )

    def _plan(self) -> "_Plan":
        return _make_plan(tuple(self.templates_), self.n_columns, self.history)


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
