"""Dictionaries and lists of strings as features, read as sklearn-crfsuite reads them."""

from collections.abc import Iterator, Mapping
from itertools import chain, count
from numbers import Integral
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, lengths_of, offsets, ranges
from sp2rl.features.hashing import hash_strings
from sp2rl.features.quantities import NUMBERS, QUANTITIES, as_number
from sp2rl.features.rows import ALL_ONES, Rows, known_only
from sp2rl.features.vocabulary import Vocabulary, intern

NAMED_TYPES = (Mapping, list, set, frozenset)
_NESTED_TYPES = (*NAMED_TYPES, tuple)
_PLACED_TYPES = (*QUANTITIES, *NAMED_TYPES, NoneType)
_MOST_IDS = 16
"""A list of at most this many integers may hold ids, so each is an indicator as well as a value."""


class NamedFeatures(NamedTuple):
    """The distinct features of some tokens, by name and value. The last is the bias.

    Token `i` has the features `codes[starts[i] : starts[i + 1]]`.
    """

    names: tuple[str, ...]
    values: Doubles
    starts: Longs
    codes: Ints

    def rows(self, vocabulary: Vocabulary, grow: bool, dtype: type) -> Rows:
        """Unknown names are added if `grow`, else left out. The values are not checked."""
        keys = hash_strings(self.names)
        ids = vocabulary.add(keys) if grow else vocabulary.ids(keys)
        with np.errstate(over="ignore"):
            values: Any = self.values.astype(dtype)
        ids[values == 0] = -1
        values = ALL_ONES if np.isin(values, (0, 1)).all() else values[self.codes]
        return known_only(Rows(self.starts.copy(), ids[self.codes], values))


def named_features(tokens: list[Any], numbers_as_text: bool) -> NamedFeatures:
    """See `Vocabulary` for `numbers_as_text`."""
    reader = _Reader(numbers_as_text)
    try:  # Flat tokens, the usual kind, are expanded once per distinct item.
        items = [
            token.items() if isinstance(token, Mapping) else _ordered(token) for token in tokens
        ]
        distinct, codes = intern(chain.from_iterable(items))
        features = list(map(reader.feature, distinct))
    except TypeError:
        items = [list(reader.flattened(token, "")) for token in tokens]
        distinct, codes = intern(chain.from_iterable(items))
        features = list(map(reader.feature, distinct))
    names, values = zip(*features, ("", 1.0), strict=True)
    lengths = lengths_of(items)
    starts = offsets(lengths + 1)
    with_bias = np.full(starts[-1], len(features), np.int32)
    with_bias[ranges(starts[:-1], lengths)] = codes
    return NamedFeatures(names, np.array(values), starts, with_bias)


class _Reader:
    def __init__(self, numbers_as_text: bool) -> None:
        self._as_text = numbers_as_text
        self._quantities = NUMBERS if numbers_as_text else QUANTITIES

    def feature(self, item: Any) -> tuple[str, float]:
        """The name and value of a flat item. Raises `TypeError` for one that must be flattened."""
        if type(item) is not str and self._has_place(item):
            raise TypeError("a feature that its place names")
        if not _is_pair(item):
            return str(item), 1.0
        name, value = item
        if type(value) is not str:
            if isinstance(value, self._quantities):
                return str(name), as_number(value)
            if isinstance(value, _NESTED_TYPES) or _is_array(value):
                raise TypeError("a nested feature")
        return f"{name}:{value}", 1.0

    def flattened(self, token: Any, prefix: str) -> Iterator[tuple[str, Any]]:
        for name, value in token.items() if isinstance(token, Mapping) else self._listed(token):
            if type(value) in (float, str):
                yield f"{prefix}{name}", value
            elif isinstance(value, _NESTED_TYPES):
                yield from self.flattened(value, f"{prefix}{name}:")
            elif _is_array(value):
                yield from self.flattened(dict(enumerate(_entries(value))), f"{prefix}{name}:")
            else:
                yield f"{prefix}{name}", value

    def _listed(self, items: Any) -> Iterator[tuple[Any, Any]]:
        """Numbers and nested items are named by their place among such items."""
        places, ordered = count(), not isinstance(items, set | frozenset)
        for item in _ordered(items):
            if ordered and self._has_place(item):
                yield next(places), item
            else:
                yield item if _is_pair(item) and not self._as_text else (item, 1.0)
        short = ordered and not self._as_text and len(items) <= _MOST_IDS
        if short and all(isinstance(item, Integral) for item in items):
            yield from ((f"={item}", 1.0) for item in dict.fromkeys(items))

    def _has_place(self, item: Any) -> bool:
        """Whether an item of a list holds values but has no name."""
        if self._as_text or _is_pair(item):
            return False
        return isinstance(item, _PLACED_TYPES) or _is_array(item) or _is_point(item)


def _is_point(item: Any) -> bool:
    return isinstance(item, tuple) and any(isinstance(part, float) for part in item)


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2


def _is_array(value: Any) -> bool:
    """Also a sparse matrix, a pandas column or a tensor."""
    return hasattr(value, "shape") and not isinstance(value, np.generic)


def _entries(value: Any) -> list[Any]:
    array = (value.toarray() if hasattr(value, "toarray") else np.asarray(value)).ravel()
    return list(array) if array.dtype.kind in "mM" else array.tolist()


def _ordered(names: Any) -> Any:
    """Sets come in another order in each process."""
    return sorted(names) if isinstance(names, set | frozenset) else names
