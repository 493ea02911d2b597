"""The features of many tokens that are dictionaries or lists of strings, as arrays."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, lengths_of, offsets, ranges
from sp2rl.features.hashing import hash_strings
from sp2rl.features.named_values import TokenReader
from sp2rl.features.rows import ALL_ONES, Rows, known_only
from sp2rl.features.vocabulary import Vocabulary, intern

BIAS = ""
"""The name of the feature that every token has."""
NAMED_TYPES = (Mapping, list, set, frozenset)
"""The types of a token that names its features."""


class NamedFeatures(NamedTuple):
    """The distinct features of some tokens, by name and value. The last is the bias.

    Token `i` has the features `codes[starts[i] : starts[i + 1]]`.
    """

    names: tuple[str, ...]
    values: Doubles
    starts: Longs
    codes: Ints

    def rows(self, vocabulary: Vocabulary, grow: bool, dtype: type) -> Rows:
        """A sparse row per token, with the ids that `vocabulary` gives the names.

        Unknown names are added to it if `grow` is set, and left out otherwise. Values are not
        checked.
        """
        keys = hash_strings(self.names)
        ids = vocabulary.add(keys) if grow else vocabulary.ids(keys)
        with np.errstate(over="ignore"):
            values: Any = self.values.astype(dtype)
        ids[values == 0] = -1
        values = ALL_ONES if np.isin(values, (0, 1)).all() else values[self.codes]
        return known_only(Rows(self.starts.copy(), ids[self.codes], values))


def named_features(tokens: list[Any], numbers_as_text: bool) -> NamedFeatures:
    """Read tokens that are dictionaries, lists or sets. See `FeatureReader` for `numbers_as_text`."""
    reader = TokenReader(numbers_as_text)
    try:  # Flat tokens, the usual kind, need only one reading of each distinct item.
        items: list[Any] = list(map(reader.entries, tokens))
        distinct, codes = intern(chain.from_iterable(items))
        features = reader.read_flat(distinct)
    except TypeError:  # A list or an array among the values has no hash.
        features = None
    if features is None:
        items = list(map(reader.read, tokens))
        features, codes = intern(chain.from_iterable(items))
    names, values = zip(*features, (BIAS, 1.0), strict=True)
    lengths = lengths_of(items)
    starts = offsets(lengths + 1)
    with_bias = np.full(starts[-1], len(features), np.int32)
    with_bias[ranges(starts[:-1], lengths)] = codes
    return NamedFeatures(names, np.array(values), starts, with_bias)
