"""The columns of a token that hold numbers or dates, in Python or as text from a file."""

import re
from collections.abc import Sequence
from dataclasses import field
from typing import Self

import numpy as np

from sp2rl.arrays import Array, Doubles
from sp2rl.component import Component
from sp2rl.features.hashing import hash_strings
from sp2rl.features.rows import Rows, known_only
from sp2rl.features.table_cells import cell_number
from sp2rl.features.text.windows import Column
from sp2rl.features.vocabulary import Vocabulary, intern

_CODE = re.compile(r"0\d+")
"""A leading zero marks a code, such as a Brown cluster's path."""
_UNITS = "%$€£¥ "
_DURATION = re.compile(r"(?:(-?\d+) days?,? \+?)?(\d+):(\d\d):(\d\d(?:\.\d+)?)")
_FEW_VALUES, _REPEATS = 20, 4
"""Numbers may be categories if they are this few, or whole and each seen this often on average."""


class NumberColumns(Component):
    """Finds the columns of tokens that hold numbers, and makes each a feature with a real value.

    A cell without a number, such as `_` or NaN, becomes an indicator instead.

    Attributes
    ----------
    columns_ : list of int
        The columns of numbers, counted from 0.
    categories_ : list of int
        Those of them whose numbers may be ids, so that templates read them as well.
    vocabulary_ : Vocabulary
        The ids of the features.
    """

    columns_: list[int] = field(init=False)
    categories_: list[int] = field(init=False)
    vocabulary_: Vocabulary = field(init=False)

    def __post_init__(self) -> None:
        self.columns_, self.categories_, self.vocabulary_ = [], [], Vocabulary()

    @classmethod
    def among(cls, columns: Sequence[Column]) -> Self:
        """Find the columns in which most distinct cells are numbers."""
        found = cls()
        for index, (texts, codes) in enumerate(columns):
            distinct = list(dict.fromkeys(texts))
            sample = _numbers(distinct[:: len(distinct) // 200 + 1])
            if 4 * np.isfinite(sample).sum() <= len(sample):  # Spares reading every word.
                continue
            numbers = _numbers(distinct)
            values = numbers[np.isfinite(numbers)]
            if 2 * len(values) <= len(numbers) or np.isin(values, (0, 1)).all():
                continue
            whole = (values % 1 == 0).all()
            repeated = len(values) <= _FEW_VALUES or (
                whole and _REPEATS * len(values) <= len(codes)
            )
            if index == 0 and repeated:  # These are the words, or their ids.
                continue
            found.columns_.append(index)
            if repeated or (index == 0 and whole):
                found.categories_.append(index)
        return found

    def read(self, columns: list[Column], grow: bool) -> Rows:
        """A row of features for each token, unscaled and in float64.

        This also edits `columns`: in a column of categories 3.0 becomes 3, so that templates find the
        two equal. With `grow`, new indicators join the vocabulary.
        """
        n_tokens, width = len(columns[0][1]), len(self.columns_)
        ids = np.empty((n_tokens, width), np.int32)
        values: Array = np.empty((n_tokens, width))
        for place, index in enumerate(self.columns_):
            texts, codes = columns[index]
            distinct, inner = intern(texts)
            numbers = _numbers(distinct)
            others = np.flatnonzero(~np.isfinite(numbers))
            keys = hash_strings([f"{index}", *(f"{index}:{distinct[i]}" for i in others.tolist())])
            known = self.vocabulary_.add(keys) if grow else self.vocabulary_.ids(keys)
            features = np.where(numbers == 0, np.int32(-1), known[0])
            features[others], numbers[others] = known[1:], 1
            codes = inner[codes].astype(np.int64)
            ids[:, place], values[:, place] = features[codes], numbers[codes]
            if index in self.categories_:
                columns[index] = [text.removesuffix(".0") for text in distinct], codes
        return known_only(Rows(np.arange(n_tokens + 1) * width, ids.ravel(), values.ravel()))


def follows_words(words: Column, column: Column) -> bool:
    """Whether a word mostly has the same cell each time, as with a POS and not with a position."""
    n_words, n_pairs = len(set(words[0])), len(set(zip(words[0], column[0], strict=True)))
    return 4 * (n_pairs - n_words) <= len(words[1]) - n_words


def _numbers(texts: list[str]) -> Doubles:
    return np.fromiter(map(_number, texts), np.float64, len(texts))


def _number(text: str) -> float:
    """The value of a number, an amount, an ISO date or a duration as Python prints it; else NaN."""
    if duration := _DURATION.fullmatch(text):
        days, hours, minutes, seconds = map(float, duration.groups("0"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    try:
        return np.nan if _CODE.fullmatch(text) else cell_number(text.strip(_UNITS))
    except ValueError:
        return np.nan
