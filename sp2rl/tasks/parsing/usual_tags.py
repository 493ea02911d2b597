"""The tags that words had in training, which stand in for tags that an input lacks."""

from dataclasses import field
from typing import NamedTuple, Self

import numpy as np

from sp2rl.arrays import Array, Flags, Ints, Longs, owners
from sp2rl.component import Component

_BLANK = "_"
_WORD, _SUFFIX, _BEFORE, _N_CUES = range(4)
_BACK_OFF = ((_WORD, _BEFORE), (_WORD,), (_SUFFIX, _BEFORE), (_SUFFIX,), ())
"""The cues that tags are guessed from, the most telling first."""
_GUESSED_ONE_IN = 4
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Tagged(NamedTuple):
    """Sentences whose token `i` is the distinct token `places[i]`.

    For each distinct token, `words`, `suffixes` and `tags` (tokens, columns) hold hashes, and
    `texts[column]` its tag as text. Bare words have no `texts`.
    """

    starts: Longs
    places: Array
    words: Ints
    suffixes: Ints
    tags: Ints
    texts: list[list[str]]

    def per_sentence(self, flags: Flags) -> Longs:
        """Given `flags` (kinds, distinct tokens), how many tokens have each: (kinds, sentences)."""
        totals = np.zeros((len(flags), len(self.places) + 1), np.int64)
        np.cumsum(flags[:, self.places], axis=1, out=totals[:, 1:])
        return totals[:, self.starts[1:]] - totals[:, self.starts[:-1]]

    def filled(self) -> Flags:
        """(columns, distinct tokens): whether there is a tag."""
        return np.array([list(map(_BLANK.__ne__, texts)) for texts in self.texts], np.bool_)

    def n_filled(self, column: int) -> Longs:
        return self.per_sentence(self._replace(texts=[self.texts[column]]).filled())[0]

    def rows(self) -> Ints:
        """The cues of each token, and then its tags. `_BEFORE` is the main tag of the last word."""
        before = np.roll(self.tags[self.places, 0], 1)
        before[self.starts[:-1][np.diff(self.starts) > 0]] = 0
        cues = self.words[self.places], self.suffixes[self.places], before
        return np.column_stack([*cues, self.tags[self.places]])


class UsualTags(Component):
    """`values_` lists the tags of each column. `rows_` has the distinct `Tagged.rows` of training,
    and `counts_` how often each occurred."""

    values_: list[set[str]] = field(init=False)
    rows_: Ints = field(init=False)
    counts_: Longs = field(init=False)

    def fit(self, tagged: Tagged, earlier: "UsualTags | None" = None) -> Self:
        """Count the tokens of `tagged`, on top of those that `earlier` has counted."""
        rows, counts = tagged.rows(), np.ones(len(tagged.places), np.int64)
        self.values_ = [set(texts) - {_BLANK} for texts in tagged.texts]
        if earlier:
            rows, counts = np.vstack([earlier.rows_, rows]), np.append(earlier.counts_, counts)
            self.values_ = list(map(set.union, earlier.values_, self.values_))
        _, firsts, kinds = np.unique(_keys(rows), return_index=True, return_inverse=True)
        self.rows_, self.counts_ = rows[firsts], np.bincount(kinds, counts).astype(np.int64)
        return self

    def is_consistent(self) -> bool:
        shape = (*self.counts_.shape, _N_CUES + len(self.values_))
        return self.counts_.ndim == 1 and self.rows_.shape == shape

    def completed(self, tagged: Tagged, training: bool) -> Ints:
        """Each token's tags, guessed wherever a sentence has a column empty or in unknown tags.

        Some `training` sentences get guesses for all but the main tag, so that a model learns how
        far to trust them.
        """
        pairs = zip(self.values_, tagged.texts, strict=True)
        known = np.array(
            [list(map(values.__contains__, texts)) for values, texts in pairs], np.bool_
        )
        n_known, n_filled = tagged.per_sentence(known).T, tagged.per_sentence(tagged.filled()).T
        lacking = (3 * n_known <= n_filled) & (list(map(bool, self.values_)) | (n_filled > 0))
        if training:
            lacking[_GUESSED_ONE_IN - 1 :: _GUESSED_ONE_IN, 1:] = True
        if not lacking.any():
            return tagged.tags[tagged.places]
        rows, sentences = tagged.rows(), owners(tagged.starts)
        for columns in np.unique(lacking[lacking.any(axis=1)], axis=0):
            tokens = np.flatnonzero((lacking == columns).all(axis=1)[sentences])
            rows[tokens] = self._guessed(rows[tokens], columns)
        return rows[:, _N_CUES:]

    def _guessed(self, rows: Ints, lacking: Flags) -> Ints:
        """Fill in the commonest tags of the training tokens with the same other tags and cues."""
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
        """The sorted keys of the columns `context`, and what each most often has in `wanted`."""
        tables = vars(self).setdefault("_tables", {})
        if (context, wanted) not in tables:
            _, firsts, kinds = np.unique(
                _keys(self.rows_[:, context + wanted]), return_index=True, return_inverse=True
            )
            rows = self.rows_[firsts[np.argsort(-np.bincount(kinds, self.counts_), kind="stable")]]
            keys, best = np.unique(_keys(rows[:, context]), return_index=True)
            tables[context, wanted] = keys, rows[best][:, wanted]
        return tables[context, wanted]


def _keys(rows: Ints) -> Array:
    """An odd hash of each row."""
    keys = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        keys = (keys + column.astype(np.uint64)) * _ODD
        keys ^= keys >> np.uint64(32)
    return keys | np.uint64(1)
