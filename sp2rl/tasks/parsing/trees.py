"""Dependency trees as flat arrays of heads, and the checks that they are trees."""

from itertools import chain
from numbers import Integral
from operator import itemgetter
from typing import Any

import numpy as np

from sp2rl.arrays import Flags, Ints, Longs, owners
from sp2rl.compiling import kernel
from sp2rl.errors import InputError

_FAR = 10**9


def as_rows(sentences: list[Any]) -> list[Any]:
    """Turn data frames into arrays: a frame has a row for each word, but iterates over its columns."""
    return [each.to_numpy() if hasattr(each, "to_numpy") else each for each in sentences]


def flat_trees(Y: list[Any], starts: Longs) -> tuple[Ints, list[Any]]:
    """The heads and the labels of all the words of `Y`. An example that is no tree is refused."""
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
    """The first word that keeps its sentence from being a tree, and why. Several roots are allowed."""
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


def has_crossing_arcs(starts: Longs, heads: Ints) -> Flags:
    """For each tree, whether two of its arcs cross, counting the arc from the root."""
    found = np.zeros(len(starts) - 1, np.bool_)
    _find_crossings(starts, heads, found)
    return found


@kernel
def _find_crossings(starts: Longs, heads: Ints, found: Flags) -> None:
    for tree in range(len(found)):
        own = heads[starts[tree] : starts[tree + 1]]
        for word in range(1, len(own) + 1):
            low, high = min(word, own[word - 1]), max(word, own[word - 1])
            for inner in range(low + 1, high):
                found[tree] |= not low <= own[inner - 1] <= high


def _check_each(arcs: list[Any], starts: Longs) -> None:
    """The slow check of arcs of unusual types, which refuses the first that is not (head, label)."""
    for word, arc in enumerate(arcs):
        paired = isinstance(arc, tuple | list | np.ndarray) and len(arc) == 2
        if not (paired and isinstance(arc[0], Integral) and abs(int(arc[0])) <= _FAR):
            raise _error_at(word, starts, f"expected (head's number, label), not {arc!r:.60}")


def _error_at(word: int, starts: Longs, cause: str) -> InputError:
    example = np.searchsorted(starts, word, "right") - 1
    return InputError(f"example {example}, word {word - starts[example] + 1}: {cause}")
