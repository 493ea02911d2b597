"""What the keys of feature dictionaries hold: numbers or categories."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import field
from difflib import get_close_matches
from itertools import chain
from typing import Any

from sp2rl.arrays import Ints
from sp2rl.component import Component
from sp2rl.errors import InputError
from sp2rl.features.hashing import hash_strings
from sp2rl.features.table_cells import are_categories, cell_number, without_identifiers
from sp2rl.features.vocabulary import Vocabulary

Dictionaries = list[Mapping[Any, Any]]

_N_USUAL = 32


class Keys(Component):
    """The `known_` keys as hashes, the commonest ones by name, and those that hold categories.

    They are `fixed_` if some key was in every training vector, unlike the words of a text.
    """

    known_: Vocabulary = field(init=False)
    usual_: list[str] = field(init=False)
    categorical_: list[str] = field(init=False)
    fixed_: bool = field(init=False)

    def __post_init__(self) -> None:
        self.known_, self.usual_, self.categorical_, self.fixed_ = Vocabulary(), [], [], True

    def learn(self, items: Dictionaries) -> Dictionaries:
        """Learn the keys that are new. Returns the items without their identifiers."""
        counts, texts = Counter(chain.from_iterable(items)), defaultdict[Any, Counter[str]](Counter)
        pairs = (pair for item in items for pair in item.items() if isinstance(pair[1], str))
        for (key, text), count in Counter(pairs).items():
            texts[key][text] = count
        self.categorical_ = self.categorical_ + [
            str(key)
            for key, place in zip(texts, self._ids(texts), strict=True)
            if place < 0 and are_categories(texts[key], f"the key {key!r}")
        ]
        self.known_.add(hash_strings(list(map(str, counts))))
        self.fixed_ &= len(items) in counts.values()
        self.usual_ = self.usual_ or [str(key) for key, _ in counts.most_common(_N_USUAL)]
        items, categorical = self.with_numbers(items), set(self.categorical_)
        for key in texts:
            kept = set(without_identifiers(texts[key]))
            if str(key) in categorical and len(kept) < len(texts[key]) and len(counts) > 1:
                items = [_without(item, key, kept) for item in items]
        return items

    def with_numbers(self, items: Dictionaries) -> Dictionaries:
        """Text under a key that holds numbers becomes numbers."""
        spelt = {key for item in items for key, value in item.items() if isinstance(value, str)}
        categorical = set(self.categorical_)
        numeric = [
            key
            for key, place in zip(spelt, self._ids(spelt), strict=True)
            if place >= 0 and str(key) not in categorical
        ]
        if not numeric:
            return items
        return [
            {**item, **{key: _number(key, item[key]) for key in numeric if key in item}}
            for item in items
        ]

    def check_shared(self, items: Dictionaries) -> None:
        """Refuse input that has keys, but no known one. With fixed keys, each vector is judged."""
        keys = dict.fromkeys(chain.from_iterable(items))
        unknown = {key for key, place in zip(keys, self._ids(keys), strict=True) if place < 0}
        for item in items if self.fixed_ else [keys]:
            if item and self.usual_ and unknown.issuperset(item):
                raise nothing_shared("key", str(next(iter(item))), self.usual_)

    def _ids(self, keys: Iterable[Any]) -> Ints:
        return self.known_.ids(hash_strings(list(map(str, keys))))


def nothing_shared(what: str, found: Any, known: list[Any]) -> InputError:
    """Names one of each side, choosing the training data's that is most like the input's."""
    folded = {str(name).casefold(): name for name in known}
    (nearest,) = get_close_matches(str(found).casefold(), folded, n=1, cutoff=0)
    return InputError(
        f"the input shares no {what} with the training data: it has {found!r:.40}, where that had "
        f"{folded[nearest]!r:.40}; name the features as in training"
    )


def _without(item: Mapping[Any, Any], key: Any, kept: set[str]) -> Mapping[Any, Any]:
    if not isinstance(item.get(key), str) or item[key] in kept:
        return item
    return {other: value for other, value in item.items() if other != key}


def _number(key: Any, value: Any) -> Any:
    try:
        return cell_number(value) if isinstance(value, str) else value
    except ValueError as error:
        raise InputError(f"the key {key!r} holds numbers, but {error}") from None
