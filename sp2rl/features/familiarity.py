"""Refuse an example that has nothing in common with the training data.

Unseen words are ordinary, so only what all of the training data had is expected: the keys of named
features, and the tags of a column that has few. Each example is judged alone.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from sp2rl.arrays import Flags, Longs
from sp2rl.errors import InputError
from sp2rl.features.dictionaries import NamedFeatures
from sp2rl.features.text.windows import Column
from sp2rl.features.vocabulary import Vocabulary, intern

Tags = dict[int, dict[str, int]]
"""For each column of tags, counted from 0, how often each tag came."""

_KEY = re.compile(r"[^=:]*[=:]?")
_WORD = re.compile(r"\w")
_MOST_TAGS = 1000
_ENOUGH_TAGS = 3
"""An example with this many different unknown tags, and no known one, is suspect."""
_LONGEST_RUN = 12
"""So is one with more tokens than this and a single unknown tag, such as a placeholder."""
_CHANCE = 1e-4
"""A suspect example is refused if the training data makes its tags less likely than this."""


def key_of(name: str) -> str:
    """What a feature's name has in common with those of its other values: `word=` in `word=Ann`."""
    return _KEY.match(name)[0]  # type: ignore[index]


def usual_keys(features: NamedFeatures) -> list[str]:
    """The keys to expect of later tokens: those that have values on most of the training tokens.

    There are none if some token with features lacks them all. A name that only ever stands alone,
    such as `bias` or a bare word, is no key.
    """
    keys, codes = intern(map(key_of, features.names))
    valued = np.array([key.endswith(("=", ":")) for key in keys])
    valued[codes[features.values != 1]] = True
    codes, sizes = codes[features.codes], np.diff(features.starts)
    filled = sizes > 1  # Every token has the bias.
    usual = valued & (2 * np.bincount(codes, minlength=len(keys)) > filled.sum())
    if not _any_in_each(usual[codes], features.starts)[filled].all():
        return []
    return [key for key, is_usual in zip(keys, usual, strict=True) if is_usual]


def merged_keys(old: list[str], new: list[str]) -> list[str]:
    """The usual keys of old and new training data together. There are none unless both had some."""
    return list(dict.fromkeys(old + new)) if old and new else []


def check_keys(features: NamedFeatures, starts: Longs, keys: list[str], known: Vocabulary) -> None:
    """Apply `check_names` to each example whose keys are suspect. `starts` has their first tokens."""
    bounds, usual, folded = features.starts[starts], set(keys), set(map(_folded, keys))
    found, codes = intern(map(key_of, features.names))
    codes = codes[features.codes]
    suspects = ~_any_in_each(np.array([key in usual for key in found])[codes], bounds)
    alike = np.array([key not in usual and _folded(key) in folded for key in found])
    if alike.any():
        suspects |= _any_in_each(alike[codes], bounds)
    for example in np.flatnonzero(suspects).tolist():
        own = dict.fromkeys(features.codes[bounds[example] : bounds[example + 1]].tolist())
        names = [features.names[code] for code in own]
        check_names(example, names, known.unknown(names), keys)


def check_names(example: int, names: list[str], unknown: list[str], keys: list[str]) -> None:
    """Refuse an example whose `unknown` features stand in for all the usual `keys`, or misspell one."""
    present, strange = set(map(key_of, names)), list(map(key_of, unknown))
    missing = {_folded(key): key for key in keys if key not in present}
    if misspelt := [key for key in strange if _folded(key) in missing]:
        strange, expected = misspelt, [missing[_folded(key)] for key in misspelt]
    elif strange and present.isdisjoint(keys):
        expected = keys
    else:
        return
    found, wanted = (_listed(key.removesuffix(":") for key in side) for side in (strange, expected))
    raise InputError(
        f"example {example} has the feature keys {found}, where the training data had {wanted}: "
        "name the features as in training"
    )


def tag_counts(words: Column, column: Column, starts: Longs) -> dict[str, int]:
    """How often each tag occurs, commonest first. It is empty unless the column is a small set of
    tags.
    """
    texts, codes = column
    tags, inner = intern(texts)
    if not 1 < len(tags) <= min(_MOST_TAGS, len(set(words[0][: 10 * _MOST_TAGS]))):
        return {}
    if _from_word(words[0][:500], texts[:500]).mean() > 0.5:
        return {}
    # What never changes within an example, such as its speaker, may well be new in the next.
    if np.isin(np.flatnonzero(np.diff(inner[codes])) + 1, starts).all():
        return {}
    counts = np.bincount(inner[codes], minlength=len(tags))
    return {tags[tag]: int(counts[tag]) for tag in np.argsort(-counts, kind="stable")}


def merged_tags(old: Tags, new: Tags) -> Tags:
    """Add up the counts of old and new training data, for the columns that hold tags in both."""
    both = sorted(old.keys() & new.keys())
    return {
        index: dict((Counter(old[index]) + Counter(new[index])).most_common()) for index in both
    }


def check_tags(
    words: Column, column: Column, starts: Longs, index: int, counts: dict[str, int]
) -> None:
    """Refuse an example whose column `index` has tags of another kind than `counts` has."""
    texts, codes = column
    if counts.keys() >= set(texts):
        return
    # Punctuation is often its own tag, also where the columns are swapped.
    telling = ~_from_word(words[0], texts)
    known = np.array([text in counts for text in texts]) & telling
    # Good and Turing: a new tag is about as likely as one that was seen once.
    novelty = (sum(count == 1 for count in counts.values()) + 0.1) / max(sum(counts.values()), 1)
    for example in np.flatnonzero(~_any_in_each(known[codes], starts)).tolist():
        cells = codes[starts[example] : starts[example + 1]]
        cells = cells[telling[cells]].tolist()
        tags = [texts[cell] for cell in cells]
        # Corpora of one tag set differ most in punctuation, so all its tags count as one.
        of_words = {texts[cell] for cell in cells if _WORD.search(words[0][cell])}
        kinds = len(of_words) + (of_words != set(tags))
        if len(tags) > _LONGEST_RUN:
            kinds = max(kinds, _ENOUGH_TAGS)
        if kinds >= min(_ENOUGH_TAGS, len(counts)) and novelty**kinds < _CHANCE:
            raise InputError(
                f"example {example} shares no tag in column {index + 1} with the training data: it "
                f"has {_listed(tags)}, where that had {_listed(counts)}; give the same columns, "
                "in the same order and tag set"
            )


def _folded(key: str) -> str:
    return key.strip(" =:").casefold()


def _from_word(words: Sequence[str], cells: Sequence[str]) -> Flags:
    """Whether each cell is a piece of its word, as a lemma or an affix mostly is."""
    pairs = zip(words, cells, strict=True)
    return np.array([cell in word or cell in word.lower() for word, cell in pairs], bool)


def _any_in_each(flags: Flags, starts: Longs) -> Flags:
    """For each run of flags between two `starts`, whether any is set."""
    found = np.zeros(len(starts) - 1, bool)
    filled = np.diff(starts) > 0
    found[filled] = np.logical_or.reduceat(flags, starts[:-1][filled])
    return found


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"{name!r:.40}" for name in list(dict.fromkeys(names))[:4])
