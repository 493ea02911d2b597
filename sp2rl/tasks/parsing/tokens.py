"""The parser's input: words and tags as hashes, and the table of them that its features read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Array, Flags, Ints, Longs
from sp2rl.features.hashing import hash_strings
from sp2rl.features.text.attributes import WordAttributes, column_of
from sp2rl.features.text.tokens import sequence_starts, text_columns

BLANK = "_"
"""The text of a missing tag, as in CoNLL-U."""

LOWER, POS, FINE, SUFFIX, FIRST_EXTRA = range(5)
"""The columns of `word_table`."""
NO_WORD, ROOT, N_SPECIAL_ROWS = range(3)
"""The rows of `word_table` that come before those of the tokens."""


class HashedTokens(NamedTuple):
    """A corpus in which each distinct token is hashed only once.

    Attributes
    ----------
    starts
        Where each sentence begins among the tokens.
    codes
        For each token, its index among the distinct tokens. The other fields are about those.
    spellings
        Their words as text.
    attributes
        Gives the hash of any attribute of their words.
    words, suffixes
        The hashes of their words in lower case, and of the last three letters.
    tags
        The hashes of their tags: (distinct tokens, tag columns). The main tag is first.
    texts
        The same tags as text, a list for each column. Empty if the tokens are bare words.
    """

    starts: Longs
    codes: Array
    spellings: list[str]
    attributes: WordAttributes
    words: Ints
    suffixes: Ints
    tags: Ints
    texts: list[list[str]]

    def per_sentence(self, flags: Flags) -> Longs:
        """Count flagged tokens. `flags` is (kinds, distinct tokens), the result (kinds, sentences)."""
        totals = np.zeros((len(flags), len(self.codes) + 1), np.int64)
        np.cumsum(flags[:, self.codes], axis=1, out=totals[:, 1:])
        return totals[:, self.starts[1:]] - totals[:, self.starts[:-1]]

    def filled(self) -> Flags:
        """Whether each tag is given rather than blank: (tag columns, distinct tokens)."""
        return np.array([list(map(BLANK.__ne__, texts)) for texts in self.texts], np.bool_)

    def n_filled(self, column: int) -> Longs:
        """For each sentence, how many of its tokens have a tag in this tag column."""
        return self.per_sentence(self._replace(texts=[self.texts[column]]).filled())[0]


def hashed_tokens(X: list[Any], n_columns: int) -> HashedTokens:
    """Hash sentences of words or of tuples. A bare word's ending and case stand in for its tag."""
    starts = sequence_starts(X)
    (words, codes), *columns = text_columns(X, n_columns)
    attributes, texts = WordAttributes(words), [values for values, _ in columns]
    lower, suffixes = (attributes.hashes(name).astype(np.int32) for name in ("lower", "suffix3"))
    tags = [hash_strings(values).astype(np.int32) for values in texts] or [
        (attributes.hashes("suffix2") + attributes.hashes("case")).astype(np.int32)
    ]
    return HashedTokens(
        starts, codes, words, attributes, lower, suffixes, np.column_stack(tags), texts
    )


def word_table(tokens: HashedTokens, tags: Ints, extras: Sequence[str]) -> Ints:
    """The hashed attributes of each token, a row for each after the special rows.

    `tags` is (tokens, tag columns), with guesses for any that were missing. `FINE` joins all of a
    token's tags; for a bare word it is the ending. Each of the `extras` adds a column.
    """
    table = np.zeros((N_SPECIAL_ROWS + len(tags), FIRST_EXTRA + len(extras)), np.int32)
    table[ROOT] = 1
    rows = table[N_SPECIAL_ROWS:]
    rows[:, LOWER] = tokens.words[tokens.codes]
    rows[:, SUFFIX] = tokens.suffixes[tokens.codes]
    rows[:, POS] = tags[:, 0]
    for hashes in tags.T if tokens.texts else [rows[:, SUFFIX]]:
        rows[:, FINE] = 31 * rows[:, FINE] + hashes
    for place, attribute in enumerate(extras, FIRST_EXTRA):
        if column := column_of(attribute):
            rows[:, place] = tags[:, column - 1]
        else:
            rows[:, place] = tokens.attributes.hashes(attribute).astype(np.int32)[tokens.codes]
    return table
