"""Check a user's bags and sentences, and turn them into lists of words."""

from collections import Counter
from typing import Any

import numpy as np

from sp2rl.errors import InputError

MAX_WORDS = 500


def words_of(item: Any) -> list[str]:
    """The words of a bag or a sentence. A `Counter` gives each word as often as it counts it."""
    return list(item.elements() if isinstance(item, Counter) else item)


def sorted_bags(X: list[Any]) -> list[list[str]]:
    """Each input's words, sorted. Nothing else is read of an input, so its order cannot leak."""
    return [sorted(_checked(index, x)) for index, x in enumerate(X)]


def gold_sentences(X: list[Any], Y: list[Any]) -> list[list[str]]:
    """The gold outputs as lists, each checked to hold the words of its input."""
    inputs = sorted_bags(X)
    sentences = [_checked(index, y) for index, y in enumerate(Y)]
    for index, (bag, sentence) in enumerate(zip(inputs, sentences, strict=True)):
        if bag != sorted(sentence):
            raise InputError(f"example {index}: the output does not have the words of the input")
    return sentences


def _checked(index: int, item: Any) -> list[str]:
    if not isinstance(item, (list, tuple, set, frozenset, Counter)) and np.ndim(item) != 1:
        raise InputError(f"example {index}: expected a list of words, not {type(item).__name__}")
    words = words_of(item)
    if len(words) > MAX_WORDS:
        raise InputError(f"example {index} has more than the limit of {MAX_WORDS:,} words")
    if set(map(type, words)) <= {str}:
        return words
    for word in words:
        if not isinstance(word, str):
            raise InputError(f"example {index}: a word must be text, not {word!r:.60}")
    return list(map(str, words))
