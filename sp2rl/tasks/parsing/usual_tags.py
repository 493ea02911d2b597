"""The tags that words had in training, which stand in for tags that an input lacks."""

from dataclasses import field
from typing import Annotated, Self

import numpy as np

from sp2rl.arrays import Array, Flags, Ints, Longs, owners
from sp2rl.component import Component
from sp2rl.constraints import Shape
from sp2rl.features.hashing import hash_strings
from sp2rl.tasks.parsing.tokens import BLANK, HashedTokens

_WORD, _SUFFIX, _BEFORE, _N_CUES = range(4)
_BACK_OFF = ((_WORD, _BEFORE), (_WORD,), (_SUFFIX, _BEFORE), (_SUFFIX,), ())
"""The cues that tags are guessed from, the most telling first."""
_GUESSED_ONE_IN = 4
_ODD = np.uint64(0x9E3779B97F4A7C15)


class UsualTags(Component):
    """Counts the tags of the training tokens, so as to guess tags that an input lacks.

    Attributes
    ----------
    values_ : list of set of str
        The tags that were seen in each tag column.
    rows_ : array of shape (rows, cues + tag columns)
        Each distinct combination of a token's cues and its tags, as hashes.
    counts_ : array of shape (rows,)
        How often each occurred.
    """

    values_: list[set[str]] = field(init=False)
    counts_: Annotated[Longs, Shape(None)] = field(init=False)
    rows_: Annotated[Ints, Shape("counts_", f"{_N_CUES} + values_")] = field(init=False)

    def fit(self, tokens: HashedTokens, earlier: "UsualTags | None" = None) -> Self:
        """Count these tokens, on top of those that `earlier` has counted."""
        rows, counts = _cues_and_tags(tokens), np.ones(len(tokens.codes), np.int64)
        self.values_ = [set(texts) - {BLANK} for texts in tokens.texts]
        if earlier:
            rows, counts = np.vstack([earlier.rows_, rows]), np.append(earlier.counts_, counts)
            self.values_ = list(map(set.union, earlier.values_, self.values_))
        _, firsts, kinds = np.unique(_keys(rows), return_index=True, return_inverse=True)
        self.rows_, self.counts_ = rows[firsts], np.bincount(kinds, counts).astype(np.int64)
        return self

    def completed(self, tokens: HashedTokens, training: bool) -> Ints:
        """Each token's tags, (tokens, tag columns), with guesses where they are of no use.

        A sentence's column is guessed if it is empty, or mostly holds unknown tags. In `training`,
        some sentences get guesses for all but the main tag, so that a model learns how far to trust them.
        """
        pairs = zip(self.values_, tokens.texts, strict=True)
        known = np.array(
            [list(map(values.__contains__, texts)) for values, texts in pairs], np.bool_
        )
        n_known, n_filled = tokens.per_sentence(known).T, tokens.per_sentence(tokens.filled()).T
        lacking = (3 * n_known <= n_filled) & (list(map(bool, self.values_)) | (n_filled > 0))
        if training:
            lacking[_GUESSED_ONE_IN - 1 :: _GUESSED_ONE_IN, 1:] = True
        if not lacking.any():
            return tokens.tags[tokens.codes]
        rows, sentences = _cues_and_tags(tokens), owners(tokens.starts)
        for columns in np.unique(lacking[lacking.any(axis=1)], axis=0):
            alike = np.flatnonzero((lacking == columns).all(axis=1)[sentences])
            rows[alike] = self._guessed(rows[alike], columns)
        return rows[:, _N_CUES:]

    def completed_texts(self, tokens: HashedTokens) -> list[list[str]]:
        """The tags that `completed` gives outside training, as a list of texts for each column."""
        columns, tags = [], self.completed(tokens, training=False)
        for hashes, known, given in zip(tags.T, self.values_, tokens.texts, strict=True):
            texts = sorted({BLANK, *known, *given})
            text_of = dict(zip(hash_strings(texts).astype(np.int32).tolist(), texts, strict=True))
            columns.append([text_of.get(key, BLANK) for key in hashes.tolist()])
        return columns

    def _guessed(self, rows: Ints, lacking: Flags) -> Ints:
        """Fill in the `lacking` columns from the training tokens with the same other tags and cues."""
        given, wanted = _N_CUES + np.flatnonzero(~lacking), _N_CUES + np.flatnonzero(lacking)
        unanswered = np.arange(len(rows))
        for cues in _BACK_OFF:
            keys, guesses = self._commonest((*cues, *given.tolist()), tuple(wanted.tolist()))
            asked = _keys(rows[unanswered][:, [*cues, *given]])
            places = np.searchsorted(keys, asked)
            found = np.append(keys, np.uint64(0))[places] == asked
            rows[np.ix_(unanswered[found], wanted)] = guesses[places[found]]
            unanswered = unanswered[~found]
        return rows

    def _commonest(self, context: tuple[int, ...], wanted: tuple[int, ...]) -> tuple[Array, Ints]:
        """A table for guessing the columns `wanted` of `rows_` from its columns `context`.

        It has the sorted key of each context, and the values that came most often with it.
        """
        tables = vars(self).setdefault("_tables", {})
        if (context, wanted) not in tables:
            _, firsts, kinds = np.unique(
                _keys(self.rows_[:, context + wanted]), return_index=True, return_inverse=True
            )
            rows = self.rows_[firsts[np.argsort(-np.bincount(kinds, self.counts_), kind="stable")]]
            keys, best = np.unique(_keys(rows[:, context]), return_index=True)
            tables[context, wanted] = keys, rows[best][:, wanted]
        return tables[context, wanted]


def _cues_and_tags(tokens: HashedTokens) -> Ints:
    """A row for each token: its word, its ending, the main tag before it, and then its own tags."""
    before = np.roll(tokens.tags[tokens.codes, 0], 1)
    before[tokens.starts[:-1][np.diff(tokens.starts) > 0]] = 0
    cues = tokens.words[tokens.codes], tokens.suffixes[tokens.codes], before
    return np.column_stack([*cues, tokens.tags[tokens.codes]])


def _keys(rows: Ints) -> Array:
    """A hash of each row. It is odd, so that 0 can stand for no row."""
    keys = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        keys = (keys + column.astype(np.uint64)) * _ODD
        keys ^= keys >> np.uint64(32)
    return keys | np.uint64(1)
