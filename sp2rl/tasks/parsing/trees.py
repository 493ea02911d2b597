"""Gold dependency trees: checked, as arrays, and from CoNLL-U."""

from collections.abc import Sequence
from itertools import chain
from numbers import Integral
from operator import itemgetter
from typing import Any

import numpy as np

from sp2rl.arrays import Ints, Longs, lengths_of, offsets, owners
from sp2rl.data.formats import conllu
from sp2rl.data.text import TextFile, collector_paused
from sp2rl.errors import InputError

_FAR = 10**9


def as_rows(sentences: list[Any]) -> list[Any]:
    """A data frame has a row per word, but iterates over its columns."""
    return [each.to_numpy() if hasattr(each, "to_numpy") else each for each in sentences]


def flat_trees(Y: list[Any], starts: Longs) -> tuple[Ints, list[Any]]:
    """The heads and the labels of all words. Each example must be a tree of the given length."""
    arcs = list(chain.from_iterable(as_rows(Y)))
    if not set(map(type, arcs)) <= {tuple, list} or set(map(len, arcs)) - {2}:
        _check_each(arcs, starts)
    numbers = list(map(itemgetter(0), arcs))
    if set(map(type, numbers)) - {int} or max(map(abs, numbers), default=0) > _FAR:
        _check_each(arcs, starts)
    heads = np.array(numbers, np.int32)
    if fault := first_fault(starts, heads):
        raise _error_at(fault[0], starts, fault[1])
    return heads, list(map(itemgetter(1), arcs))


def first_fault(starts: Longs, heads: Ints) -> tuple[int, str] | None:
    """A word that keeps its sentence from being a tree, and why. Several roots are allowed."""
    sentences = owners(starts)
    lengths = np.diff(starts)[sentences]
    outside = (heads < 0) | (heads > lengths)
    if outside.any():
        word = int(outside.argmax())
        return word, f"head {heads[word]} is neither 0 nor one of the {lengths[word]} words"
    root = len(heads)
    ancestors = np.append(np.where(heads == 0, root, starts[sentences] + heads - 1), root)
    for _ in range(int(lengths.max(initial=0)).bit_length()):
        ancestors = ancestors[ancestors]
    rootless = ancestors != root
    if rootless.any():
        return int(rootless.argmax()), "its heads lead round a cycle, never to the root (head 0)"
    return None


def read(file: TextFile, columns: Sequence[str]) -> tuple[list[Any], list[Any]]:
    """Per word, a tuple of the fields `columns`, and (head, label)."""
    X, Y, lines = [], [], []
    with collector_paused():
        for sentence in conllu.gold_sentences(file, columns, ["head", "deprel"]):
            numbers = sentence.values("head")
            for place, head in zip(sentence.places, numbers, strict=True):
                if not (head.isdecimal() and len(head) < 10):
                    cause = f"HEAD must be a word's number or 0, not {head!r}"
                    raise file.error(sentence.first + place, cause)
                lines.append(sentence.first + place)
            X.append(conllu.tokens(sentence, columns))
            Y.append(list(zip(map(int, numbers), sentence.values("deprel"), strict=True)))
    heads = np.fromiter(map(itemgetter(0), chain.from_iterable(Y)), np.int32)
    if fault := first_fault(offsets(lengths_of(Y)), heads):
        raise file.error(lines[fault[0]], fault[1])
    return X, Y


def _check_each(arcs: list[Any], starts: Longs) -> None:
    for word, arc in enumerate(arcs):
        paired = isinstance(arc, tuple | list | np.ndarray) and len(arc) == 2
        if not (paired and isinstance(arc[0], Integral) and abs(int(arc[0])) <= _FAR):
            raise _error_at(word, starts, f"expected (head's number, label), not {arc!r:.60}")


def _error_at(word: int, starts: Longs, cause: str) -> InputError:
    example = np.searchsorted(starts, word, "right") - 1
    return InputError(f"example {example}, word {word - starts[example] + 1}: {cause}")
