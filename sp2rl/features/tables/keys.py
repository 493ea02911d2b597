"""What the keys of feature dictionaries hold: numbers or categories."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import field
from difflib import get_close_matches
from itertools import chain, compress
from typing import Any

import numpy as np

from sp2rl.arrays import Flags
from sp2rl.component import Component
from sp2rl.errors import InputError
from sp2rl.features.dictionaries import NAMED_TYPES
from sp2rl.features.hashing import hash_strings
from sp2rl.features.quantities import QUANTITIES, as_number
from sp2rl.features.table_cells import (
    BOTH,
    CATEGORICAL,
    MISSING,
    NUMERIC,
    cell_number,
    is_plain,
    kind_of,
)
from sp2rl.features.tables.categories import (
    as_text,
    mean_number,
    number_of,
    respelt,
    with_new,
    without_identifiers,
)
from sp2rl.features.vocabulary import Vocabulary

Dictionaries = list[Mapping[Any, Any]]

_N_USUAL, _FEWEST_ROWS = 32, 20


class Keys(Component):
    """Learns what each key of some feature dictionaries holds, and reads later ones in the same way.

    Attributes
    ----------
    known_, numeric_ : Vocabulary
        The hashes of all the keys, and of those that hold numbers.
    usual_ : list of str
        The commonest keys, for error messages.
    categories_ : dict
        The categories of each key that holds text.
    means_ : dict
        For each such key that also gives a number, the number of a word under it.
    required_ : list of str
        The keys that no vector may lack, since 0 would be far from all their training values.
    fixed_ : bool
        Whether some key was in every vector, as in a table and unlike the words of a text.
    """

    known_: Vocabulary = field(init=False)
    numeric_: Vocabulary = field(init=False)
    usual_: list[str] = field(init=False)
    categories_: dict[str, list[str]] = field(init=False)
    means_: dict[str, float] = field(init=False)
    required_: list[str] = field(init=False)
    fixed_: bool = field(init=False)

    def __post_init__(self) -> None:
        self.known_, self.numeric_, self.usual_, self.fixed_ = Vocabulary(), Vocabulary(), [], True
        self.categories_, self.means_, self.required_ = {}, {}, []

    def learn(self, items: Dictionaries, text_keys: Collection[Any] = ()) -> Dictionaries:
        """Learn the keys and categories that are new. Returns the items as `read` gives them."""
        counts, is_first = Counter(chain.from_iterable(items)), not self.usual_
        if is_first and (absent := [key for key in text_keys if key not in counts]):
            raise InputError(f"text_columns names {absent[0]!r}, but no vector has that key")
        types = _types(items)
        numeric = {key for key, kind in types if issubclass(kind, QUANTITIES)}
        spelt = {key for key, kind in types if issubclass(kind, str)}
        spelt.update(text_keys, (key for key in counts if str(key) in self.categories_))
        for key, texts in _texts(items, spelt.difference(self._numeric(spelt))).items():
            name = str(key)
            if name not in self.categories_:
                kind = CATEGORICAL if key in text_keys else _kind(key, texts, key in numeric)
                if kind == NUMERIC:
                    numeric.add(key)
                    continue
                if kind == BOTH:
                    self.means_[name] = mean_number(texts)
            found = without_identifiers(texts) if len(counts) > 1 else texts
            self.categories_[name] = with_new(self.categories_.get(name, []), found)
        names = list(map(str, counts))
        self.known_.add(hash_strings(names))
        self.numeric_.add(hash_strings(sorted(set(map(str, numeric)) - set(self.categories_))))
        self.fixed_ &= len(items) in counts.values()
        self.usual_ = self.usual_ or [str(key) for key, _ in counts.most_common(_N_USUAL)]
        items = self.read(items)
        if is_first and len(items) >= _FEWEST_ROWS:
            always = [key for key in numeric if counts[key] == len(items)]
            self.required_ = sorted(str(key) for key in always if _is_far_from_zero(items, key))
        return items

    def read(self, items: Dictionaries) -> Dictionaries:
        """The items with numbers as numbers, known categories as in training, and no unknown ones."""
        self._check_required(items)
        types = _types(items)
        odd = {key for key, kind in types if _is_cell(kind) and not issubclass(kind, QUANTITIES)}
        numeric = set(self._numeric(odd))
        texts = _texts(items, {key for key, _ in types if str(key) in self.categories_})
        if not numeric and not texts:
            return items
        features = {key: self._features(key, found) for key, found in texts.items()}
        changed: list[Any] = list(map(dict, items))
        for item, new in zip(items, changed, strict=True):
            for key, value in item.items():
                if key in features and _is_cell(type(value)):
                    del new[key]
                    new.update(features[key][value if type(value) is str else as_text(value)])
                elif key in numeric and _is_cell(type(value)):
                    new[key] = _number(key, value)
        return changed

    def check_shared(self, items: Dictionaries) -> None:
        """Refuse input that has keys, but no known one. If `fixed_`, each vector must have one."""
        keys = dict.fromkeys(chain.from_iterable(items))
        unknown = set(compress(keys, ~_among(self.known_, keys)))
        for item in items if self.fixed_ else [keys]:
            if item and self.usual_ and unknown.issuperset(item):
                raise nothing_shared("key", str(next(iter(item))), self.usual_)
        known = [key for key in keys if key not in unknown]
        if all(str(key) in self.categories_ and str(key) not in self.means_ for key in known):
            texts = _texts(items, set(known))
            check_some_known([(texts[key], self.categories_[str(key)]) for key in texts])

    def _numeric(self, keys: Collection[Any]) -> Iterable[Any]:
        return compress(keys, _among(self.numeric_, keys)) if keys else ()

    def _features(self, key: Any, texts: Collection[str]) -> dict[str, dict[Any, float]]:
        """What each of a key's texts stands for."""
        known, mean = self.categories_[str(key)], self.means_.get(str(key))
        meant = {text: text for text in set(texts).intersection(known)} | respelt(texts, known)
        features = {text: {f"{key}:{meant[text]}": 1.0} if text in meant else {} for text in texts}
        if mean is not None:
            for text in texts:
                features[text][key] = number_of(text, text in meant, mean, f"the key {key!r}")
        return features

    def _check_required(self, items: Dictionaries) -> None:
        required = set(self.required_)
        for index, item in enumerate(items if required else ()):
            if not item.keys() >= required and (absent := required.difference(map(str, item))):
                raise InputError(
                    f"feature row {index} lacks the key {min(absent)!r}, which training always had "
                    "far from 0: fill it in or remove the row"
                )


def check_some_known(columns: list[tuple[Collection[str], list[str]]]) -> None:
    """Refuse input that is all unknown categories, unless it has just one.

    Each pair has the distinct texts of a column, and its categories in training.
    """
    columns = [(texts, known) for texts, known in columns if known]
    if sum(len(texts) for texts, _ in columns) > 1 and not any(
        not set(texts).isdisjoint(known) or respelt(texts, known) for texts, known in columns
    ):
        texts, known = columns[0]
        raise nothing_shared("category", min(texts), known[:_N_USUAL])


def nothing_shared(what: str, found: Any, known: list[Any]) -> InputError:
    """The error for input that has `found` and none of the `known` names. It cites the nearest."""
    folded = {str(name).casefold(): name for name in known}
    (nearest,) = get_close_matches(str(found).casefold(), folded, n=1, cutoff=0)
    return InputError(
        f"the input shares no {what} with the training data: it has {found!r:.40}, where that had "
        f"{folded[nearest]!r:.40}; name the features as in training"
    )


def _among(vocabulary: Vocabulary, keys: Iterable[Any]) -> Flags:
    return vocabulary.ids(hash_strings(list(map(str, keys)))) >= 0


def _types(items: Dictionaries) -> set[tuple[Any, type]]:
    return {(key, type(value)) for item in items for key, value in item.items()}


def _is_cell(kind: type) -> bool:
    """Whether a value of this type is a single one, and not a list, a dictionary or an array."""
    if issubclass(kind, (str, float, int, np.generic)):
        return True
    return not (issubclass(kind, (*NAMED_TYPES, tuple)) or hasattr(kind, "shape"))


def _texts(items: Dictionaries, keys: set[Any]) -> dict[Any, Counter[str]]:
    """How often each of these keys has each text."""
    pairs = Counter(
        (key, value if type(value) is str else as_text(value))
        for item in (items if keys else ())
        for key, value in item.items()
        if key in keys and _is_cell(type(value))
    )
    texts = defaultdict[Any, Counter[str]](Counter)
    for (key, text), count in pairs.items():
        texts[key][text] = count
    return texts


def _kind(key: Any, texts: Counter[str], has_numbers: bool) -> str:
    """Whether a key is `NUMERIC`, `CATEGORICAL` or `BOTH`. Numbers among a few words keep their values."""
    if has_numbers and any(map(is_plain, texts)):
        words = Counter({text: count for text, count in texts.items() if not is_plain(text)})
        if all(text.strip().lower() in MISSING for text in words):
            return NUMERIC
        return BOTH if kind_of(words, f"the key {key!r}", key) == CATEGORICAL else NUMERIC
    return kind_of(texts, f"the key {key!r}", key)


def _is_far_from_zero(items: Dictionaries, key: Any) -> bool:
    """Whether a key's values lie so far from 0 that a missing one cannot be meant as 0.

    That is not so for a count that is as low as 1, and it does not matter for a constant.
    """
    if not all(isinstance(item.get(key), QUANTITIES) for item in items):
        return False
    values = np.array([as_number(item[key]) for item in items])
    low, high = np.sort(np.abs([values.min(), values.max()]))
    if not (np.isfinite(high) and 0 < low < high and low != 1 and np.ptp(np.sign(values)) == 0):
        return False
    return bool(abs((values / high).mean()) > 2 * (values / high).std())


def _number(key: Any, value: Any) -> Any:
    try:
        number = cell_number(value if isinstance(value, QUANTITIES) else str(value))
    except ValueError as error:
        raise InputError(f"the key {key!r} holds numbers, but {error}") from None
    if np.isnan(number):
        raise InputError(
            f"the key {key!r} holds numbers, but one is missing ({value!r}): "
            "fill it in or remove the row"
        )
    return number
