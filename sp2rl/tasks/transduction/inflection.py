"""Inputs whose output depends on features, such as a lemma with `V;PST`.

Such an input is framed by two more symbols, which name its features and write the prefix and the
suffix. So an affix that was seen with one lemma can be given to any other.
"""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from sp2rl.arrays import Array, offsets
from sp2rl.errors import InputError
from sp2rl.features.hashing import hash_strings

_BEGIN, _END = "\x02", "\x03"
_SEPARATOR = re.compile(r"[;|\s]+")
_MOST_TAGS = 6
_SHORTEST_STEM = 3


def bundle_of(features: Any) -> str:
    """Features, given as text or as a list, in one spelling whatever their order."""
    tags = _SEPARATOR.split(features) if isinstance(features, str) else features
    if not isinstance(tags, list | tuple | set | frozenset):
        raise InputError(f"features must be text such as 'V;PST' or a list, not {features!r:.60}")
    return ";".join(sorted(set(map(str, tags)) - {""}))


def framed(symbols: Sequence[Any], bundle: str) -> list[Any]:
    """The symbols between a first and a last one that name the features in `bundle`."""
    return [_BEGIN + bundle, *symbols, _END + bundle]


def is_frame(symbol: Any) -> bool:
    return isinstance(symbol, str) and symbol.startswith((_BEGIN, _END))


def tags_of(frame: str) -> set[str]:
    return set(frame[1:].split(";"))


def nearest_frame(frame: str, known: Iterable[Any]) -> str:
    """The known frame of the same side that has the most similar features."""
    tags = tags_of(frame)
    sides = (other for other in known if is_frame(other) and other[0] == frame[0])
    return max(
        sides,
        key=lambda other: len(tags & tags_of(other)) / len(tags | tags_of(other)),
        default=frame,
    )


def feature_hashes(inputs: list[Any]) -> Array:
    """For each framed input, a hash of all its features and then one of each, padded with 0."""
    rows = {}
    for frame in {symbols[0] for symbols in inputs}:
        hashes = hash_strings([frame, *sorted(tags_of(frame))[-_MOST_TAGS:]])
        rows[frame] = np.pad(hashes, (0, 1 + _MOST_TAGS - len(hashes)))
    table = np.array([rows[symbols[0]] for symbols in inputs], np.int64)
    return table.reshape(-1, 1 + _MOST_TAGS).view(np.uint64)


def feature_columns(inputs: list[Any]) -> list[list[str]]:
    """What `feature_hashes` gives, as columns of text with an entry for each symbol of each input."""
    rows = {
        frame: [frame[1:], *sorted(tags_of(frame))[-_MOST_TAGS:], *[""] * _MOST_TAGS]
        for frame in {symbols[0] for symbols in inputs}
    }
    own = [rows[symbols[0]] for symbols in inputs for _ in symbols]
    return [[row[column] for row in own] for column in range(1 + _MOST_TAGS)]


def align_stems(inputs: list[Any], outputs: list[Any]) -> Array:
    """Align framed inputs that are largely copied. The result is as that of `alignment.align`.

    The longest common pieces are copies. The two frames write what the output has before and after.
    """
    lengths = [length for pair in zip(inputs, outputs, strict=True) for length in _runs(*pair)]
    bounds = offsets(lengths)
    return np.column_stack([bounds[:-1], bounds[1:]])


def _runs(symbols: list[Any], output: Sequence[Any]) -> list[int]:
    """How many tokens each symbol writes."""
    lemma = symbols[1:-1]
    pieces = SequenceMatcher(None, lemma, list(output), autojunk=False).get_matching_blocks()[:-1]
    longest = max((piece.size for piece in pieces), default=0)
    # In `machen` and `machten` the suffix is `ten`: the short piece after an insertion is no stem.
    for outer, inner in ((-1, -2), (0, 1)):
        if len(pieces) > 1 and pieces[outer].size < min(longest, _SHORTEST_STEM):
            first, second = sorted([pieces[outer], pieces[inner]])
            if second.b - first.b > second.a - first.a:
                del pieces[outer]
    lengths, read, written = [0] * len(symbols), 0, 0
    for piece in pieces:
        replaces = 0 < read < piece.a
        lengths[read + replaces] += piece.b - written
        lengths[piece.a + 1 : piece.a + 1 + piece.size] = [1] * piece.size
        read, written = piece.a + piece.size, piece.b + piece.size
    lengths[-1] = len(output) - written
    return lengths
