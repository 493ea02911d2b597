"""Items as arrays of numbers, by a vocabulary and a scale that are learned from training data."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Self
from zlib import crc32

import numpy as np

from sp2rl.arrays import Array, Floats, Ints, lengths_of, offsets, owners, ranges
from sp2rl.component import Component
from sp2rl.constraints import Finite, Shape
from sp2rl.errors import InputError
from sp2rl.features.vocabulary import intern
from sp2rl.search.items import IMAGES, PIXELS, Items

PADDING, UNKNOWN, FIRST_ID = range(3)
VOCABULARY_SIZE = 20_000
N_CASES = 8
"""Padding, then: lower, Title, UPPER, mIxed, digits alone, with digits, neither letters nor digits."""
LETTERS = 16
"""A longer word is spelt by its first and its last half of this many letters."""
_SIDE = 32
_LARGEST = 20.0
"""Standardised numbers are clipped to this size, so that one outlier cannot upset training."""


@dataclass(frozen=True)
class ItemCodes:
    """Items as numbers. Ids go by frequency in training, after `PADDING` and `UNKNOWN`.

    Attributes
    ----------
    items : Items
        What they were made from.
    ids : array of shape (items, columns)
        For words: the word in lower case, and its case. Then each column of symbols.
    spellings : array of shape (distinct words, `LETTERS`)
        The ids of letters, padded.
    distinct, places
        The distinct words, and each item's place among them.
    values : array or SciPy CSR array, or None
        The vectors or the images, standardised.
    """

    items: Items
    ids: Ints
    spellings: Ints
    distinct: list[str]
    places: Ints
    values: Any
    derived: dict[Any, Any] = field(default_factory=dict)
    """What an encoder has computed from them and will need again, by its owner."""


class ItemVocabulary(Component):
    """Turns `Items` into `ItemCodes`.

    Parameters
    ----------
    size : int, default=20000
        Ids are below this. The rarest words and symbols are unknown if there are too many.

    Attributes
    ----------
    kind_ : str
        The `Items.kind` of the training data.
    words_, letters_ : list of str or None
        The known words and letters, commonest first.
    symbols_ : list of lists of str
        The same for each column of symbols.
    shape_ : list of int
        The shape of one item's vector or image, or [] if it has none.
    means_, factors_ : array
        What standardises each dimension of a vector, or each channel of an image.
    """

    size: int = VOCABULARY_SIZE
    kind_: str = field(init=False)
    words_: list[str] | None = field(init=False)
    letters_: list[str] = field(init=False)
    symbols_: list[list[str]] = field(init=False)
    shape_: list[int] = field(init=False)
    means_: Annotated[Floats, Finite()] = field(init=False)
    factors_: Annotated[Floats, Shape("means_"), Finite()] = field(init=False)

    def fit(self, items: Items) -> Self:
        words = Counter(items.words or ())
        self.kind_ = items.kind
        lower = (word.lower() for word in items.words or ())
        self.words_ = None if items.words is None else self._commonest(lower)
        self.letters_ = self._commonest("".join(words))
        self.symbols_ = [self._commonest(column) for column in items.symbols]
        values = _values_of(items)
        self.shape_ = [] if values is None else list(values.shape[1:])
        self.means_, self.factors_ = _standardisers(values)
        return self

    @property
    def id_sizes(self) -> list[int]:
        """For each column of `ItemCodes.ids`, how many ids it has."""
        of_words = [] if self.words_ is None else [FIRST_ID + len(self.words_), N_CASES]
        return of_words + [FIRST_ID + len(known) for known in self.symbols_]

    @property
    def n_letters(self) -> int:
        return FIRST_ID + len(self.letters_)

    def encode(self, items: Items) -> ItemCodes:
        values = _values_of(items)
        found = (items.kind, len(items.symbols), [] if values is None else list(values.shape[1:]))
        if found != (self.kind_, len(self.symbols_), self.shape_):
            raise InputError(
                f"the network was trained on {_described(self.kind_, len(self.symbols_), self.shape_)}"
                f", and these inputs have {_described(*found)}"
            )
        distinct, places = intern(items.words or ())
        columns = []
        if self.words_ is not None:
            cases = np.fromiter(map(_case_of, distinct), np.int32, len(distinct))
            columns += [_ids(map(str.lower, distinct), self.words_)[places], cases[places]]
        columns += map(_ids, items.symbols, self.symbols_)
        ids = np.array(columns, np.int32).reshape(len(columns), items.starts[-1]).T.copy()
        scaled = None if values is None else self._standardised(values)
        return ItemCodes(items, ids, self._spellings(distinct), distinct, places, scaled)

    def made_up_items(self) -> Items:
        """Two examples of the kind that it was fitted on, to try an encoder with.

        Pictures are large enough for a module that halves them a few times.
        """
        size = 2 * _SIDE**2 if self.kind_ == PIXELS else 8

        def texts(known: list[str]) -> list[str]:
            return ((known[:3] + known[-1:] or ["the", "cat", "sat", "."]) * size)[:size]

        waves = np.sin(np.arange(size * np.prod(self.shape_, dtype=int), dtype=np.float32))
        values: Any = waves.reshape(size, *self.shape_) if self.shape_ else None
        if values is not None:  # On the scale of the data.
            shape, factors = self._channel_shape(values), np.where(self.factors_, self.factors_, 1)
            values = values / factors.reshape(shape) + self.means_.reshape(shape)
        return Items(
            starts=np.array([0, size // 2, size]),
            words=None if self.words_ is None else texts(self.words_),
            symbols=list(map(texts, self.symbols_)),
            images=values if self.kind_ == IMAGES else None,
            vectors=None if self.kind_ == IMAGES else values,
            widths=np.full(2, _SIDE) if self.kind_ == PIXELS else None,
        )

    def _channel_shape(self, values: Array) -> tuple[int, ...]:
        return -1, *[1] * (values.ndim - 2)

    def _commonest(self, texts: Iterable[str]) -> list[str]:
        """Ties go by a hash. In order of appearance, rare words would spell out the training text."""
        counts = Counter(texts)
        ranked = sorted(
            counts, key=lambda text: (-counts[text], crc32(text.encode(errors="replace")))
        )
        return ranked[: self.size - FIRST_ID]

    def _spellings(self, words: Sequence[str]) -> Ints:
        half = LETTERS // 2
        short = [word if len(word) <= LETTERS else word[:half] + word[-half:] for word in words]
        lengths, spellings = lengths_of(short), np.zeros((len(words), LETTERS), np.int32)
        cells = owners(offsets(lengths)), ranges(np.zeros_like(lengths), lengths)
        spellings[cells] = _ids("".join(short), self.letters_)
        return spellings

    def _standardised(self, values: Any) -> Any:
        if hasattr(values, "tocsr"):
            scaled = values.tocsr().astype(np.float32)
            scaled.data = _bounded(scaled.data * self.factors_[scaled.indices])
            return scaled
        shape = self._channel_shape(values)
        shifted = np.asarray(values, np.float32) - self.means_.reshape(shape)
        shifted *= self.factors_.reshape(shape)
        return _bounded(shifted)


def _values_of(items: Items) -> Any:
    return items.vectors if items.images is None else items.images


def _standardisers(values: Any) -> tuple[Floats, Floats]:
    """A sparse column keeps its zeros, and is divided by its largest value."""
    if values is None or not values.shape[0]:
        means = spreads = np.zeros(0 if values is None else values.shape[1])
    elif hasattr(values, "tocsr"):
        spreads = abs(values).max(axis=0).toarray().ravel()
        means = np.zeros_like(spreads)
    else:
        axes = (0, *range(2, values.ndim))
        means, spreads = values.mean(axes, np.float64), values.std(axes, np.float64)
    varies = spreads > 1e-6 * abs(means) + 1e-30
    return means.astype(np.float32), (varies / np.where(varies, spreads, 1)).astype(np.float32)


def _bounded(values: Array) -> Floats:
    if not np.isfinite(values).all():
        raise InputError("an item holds NaN, infinity or a number too large for float32")
    return np.clip(values, -_LARGEST, _LARGEST, out=values)


def _ids(texts: Iterable[str], known: list[str]) -> Ints:
    distinct, places = intern(texts)
    ids = dict(zip(known, range(FIRST_ID, FIRST_ID + len(known)), strict=True))
    return np.array([ids.get(text, UNKNOWN) for text in distinct], np.int32)[places]


def _case_of(word: str) -> int:
    if word.isdigit():
        return 5
    if any(map(str.isdigit, word)):
        return 6
    if not any(map(str.isalpha, word)):
        return 7
    if word == word.lower():
        return 1
    return 2 if word[1:] == word[1:].lower() else 3 if word.isupper() else 4


def _described(kind: str, n_columns: int, shape: list[int]) -> str:
    numbers = f" and {' × '.join(map(str, shape))} numbers" if shape else ""
    return f"{kind} with {n_columns} column(s) of symbols{numbers}"
