"""Typed spans, and the tag schemes that spell them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from sp2rl.arrays import Flags, Longs, lengths_of, offsets, ranges
from sp2rl.errors import InputError
from sp2rl.features.vocabulary import intern

SCHEMES = {"IOB1": "IIII", "IOB2": "BIIB", "IOBES": "BIES", "BILOU": "BILU"}
"""The prefixes of a span's first, middle and last token, and of a span of one token."""

_TAG = re.compile(r"(O)|([BIESLU])(?:([-_])(.+))?", re.IGNORECASE | re.DOTALL)


def is_span_tag(tag: object) -> bool:
    return isinstance(tag, str) and _TAG.fullmatch(tag) is not None


@dataclass(frozen=True)
class Spans:
    """Spans over a flat corpus of tokens: from `begins[i]` up to `ends[i]`, of `names[types[i]]`."""

    sequence_starts: Longs
    begins: Longs
    ends: Longs
    types: Longs
    names: Sequence[str]

    def keep(self, names: Collection[str]) -> "Spans":
        kept = self.types_among(list(names)) >= 0
        return Spans(
            self.sequence_starts, self.begins[kept], self.ends[kept], self.types[kept], self.names
        )

    def types_among(self, names: Sequence[str]) -> Longs:
        """Each span's type as a place in `names`, or -1."""
        places = {name: place for place, name in enumerate(names)}
        return np.array([places.get(name, -1) for name in self.names], np.int64)[self.types]

    def follows_same_type(self) -> Flags:
        """Which spans touch one of their own type, where IOB1 needs a B."""
        touching = np.zeros(len(self.begins), bool)
        touching[1:] = (self.begins[1:] == self.ends[:-1]) & (self.types[1:] == self.types[:-1])
        return touching & ~_marks(self.sequence_starts)[self.begins]


@dataclass(frozen=True)
class Spelling:
    """How a corpus writes its tags."""

    scheme: str
    separator: str = "-"
    lower_case: bool = False

    def tags(self, spans: Spans) -> list[str]:
        """One tag per token."""
        letters = SCHEMES[self.scheme] + "BO"
        *prefixes, outside = list(letters.lower() if self.lower_case else letters)
        table = [
            f"{prefix}{self.separator}{name}" if name else prefix
            for name in spans.names
            for prefix in prefixes
        ]
        lengths, firsts = spans.ends - spans.begins, spans.types * len(prefixes)
        codes = np.full(spans.sequence_starts[-1], len(table))
        codes[ranges(spans.begins, lengths)] = np.repeat(firsts + 1, lengths)
        codes[spans.ends - 1] = firsts + 2
        codes[spans.begins] = firsts + np.where(lengths == 1, 3, 0)
        if self.scheme == "IOB1":
            touching = spans.follows_same_type()
            codes[spans.begins[touching]] = firsts[touching] + 4
        return np.array([*table, outside], object)[codes].tolist()


def read_spans(Y: Sequence[Sequence[Any]]) -> tuple[Spans, Spelling]:
    """The spans in tags of any scheme. As for conlleval, an I that continues nothing starts one."""
    starts = offsets(lengths_of(Y))
    distinct, codes = intern(chain.from_iterable(Y), starts[-1])
    matches = [_match(tag, Y) for tag in distinct]
    names = sorted({match[4] or "" for match in matches if match[2]})
    places = {name: place for place, name in enumerate(names)}
    types = np.array([places[match[4] or ""] if match[2] else -1 for match in matches], np.int64)[
        codes
    ]
    letters = [(match[2] or "O").upper() for match in matches]

    def marked(wanted: str) -> Flags:
        return np.array([letter in wanted for letter in letters], bool)[codes]

    cut = _marks(starts)  # cut[i]: token i does not continue token i - 1.
    cut[:-1] |= marked("BSU")
    cut[1:] |= marked("ESLU")
    cut[1:-1] |= types[1:] != types[:-1]
    begins = np.flatnonzero(cut[:-1] & (types >= 0))
    spans = Spans(starts, begins, np.flatnonzero(cut[1:] & (types >= 0)) + 1, types[begins], names)
    opens_with_i = marked("I")[begins[~spans.follows_same_type()]]
    iob = "IOB1" if 2 * opens_with_i.sum() > len(opens_with_i) else "IOB2"
    scheme = "BILOU" if {"L", "U"} & {*letters} else "IOBES" if {"E", "S"} & {*letters} else iob
    separator = next((match[3] for match in matches if match[3]), "-")
    return spans, Spelling(
        scheme, separator, bool(distinct) and all(tag[0].islower() for tag in distinct)
    )


def _match(tag: Any, Y: Sequence[Sequence[Any]]) -> re.Match[str]:
    match = _TAG.fullmatch(tag) if isinstance(tag, str) else None
    if match is None:
        example = next(index for index, tags in enumerate(Y) if tag in list(tags) or tag != tag)
        raise InputError(f"example {example}: {not_a_span_tag(tag)}")
    return match


def not_a_span_tag(tag: object) -> str:
    return (
        f"{tag!r} is not a span tag such as O, B-NP or I-NP; for plain labels use the tagging task"
    )


def _marks(starts: Longs) -> Flags:
    marks = np.zeros(starts[-1] + 1, bool)
    marks[starts] = True
    return marks
