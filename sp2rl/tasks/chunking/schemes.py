"""Read spans from tags, and write them as tags, in schemes such as IOB2 and IOBES."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Annotated, Any

import numpy as np

from sp2rl.arrays import Array, Flags, Ints, lengths_of, offsets, ranges
from sp2rl.constraints import OneOf
from sp2rl.data.formats.tokens.span_tags import (
    LETTERS,
    OUTSIDE_TAGS,
    PLAIN,
    STYLES,
    SUFFIX,
    TagParts,
)
from sp2rl.errors import InputError
from sp2rl.features.vocabulary import intern
from sp2rl.tasks.chunking.misfits import first_misfit
from sp2rl.tasks.chunking.spans import Spans, sequence_edges
from sp2rl.tasks.chunking.styles import parse_tags

SCHEMES = {
    "IOB2": "BIIB",
    "IO": "IIII",
    "IOB1": "IIII",
    "IOE1": "IIII",
    "IOE2": "IIEE",
    "IOBES": "BIES",
    "BILOU": "BILU",
    "BMES": "BMES",
    "BMEWO": "BMEW",
    "BIOE": "BIEB",
    "BMEO": "BMEB",
}
"""The letters of a span's first, middle and last token, and of a span of one token.

Where two spans of a type touch, IOB1 starts the second with B, and IOE1 ends the first with E.
"""


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """How a corpus writes its tags.

    Attributes
    ----------
    scheme
        Which letters mark the places in a span: a key of `SCHEMES`.
    separator
        What stands between the letter and the type.
    lower_case
        Whether the letters are in lower case.
    style
        Whether the letter comes before the type, after it, or not at all.
    outside
        The tag of a token outside all spans.
    """

    scheme: Annotated[str, OneOf(*SCHEMES)]
    separator: str
    lower_case: bool
    style: Annotated[str, OneOf(*STYLES)]
    outside: str

    def tags(self, spans: Spans) -> list[str]:
        """Write spans as one tag for each token of their corpus."""
        table = _tag_table(self, tuple(spans.names))
        lengths, codes = (
            spans.ends - spans.begins,
            np.full(spans.sequence_starts[-1], len(table) - 1),
        )
        inside = ranges(spans.begins, lengths)
        codes[inside] = np.repeat(spans.types * len(LETTERS), lengths)
        codes += _letters_in(spans, self.scheme)
        return table[codes].tolist()

    def tag(self, letter: str, name: str) -> str:
        if not name or (self.style == PLAIN and self.scheme == "IO"):
            return name or letter
        return self.separator.join((name, letter) if self.style == SUFFIX else (letter, name))


@lru_cache(maxsize=16)
def _tag_table(spelling: Spelling, names: tuple[str, ...]) -> Array:
    """The tag for each name and letter, and last the one outside all spans."""
    letters = LETTERS.lower() if spelling.lower_case else LETTERS
    tags = [spelling.tag(letter, name) for name in names for letter in letters]
    return np.array([*tags, spelling.outside], object)


def read_spans(Y: Sequence[Sequence[Any]], plain_labels: Collection[str] = ()) -> Spans:
    """Find the spans in tags of any scheme. As in conlleval, an I that continues nothing starts one."""
    starts, (_, tags, codes) = offsets(lengths_of(Y)), _parsed(Y, plain_labels)
    names = sorted({tag.name for tag in tags if tag.letter not in OUTSIDE_TAGS})
    places = {name: place for place, name in enumerate(names)}
    kinds = [-1 if tag.letter in OUTSIDE_TAGS else places[tag.name] for tag in tags]
    types = np.array(kinds, np.int64)[codes]

    def marked(wanted: str) -> Flags:
        return np.array([tag.letter.upper() in wanted for tag in tags], bool)[codes]

    cut = sequence_edges(starts)  # cut[i]: token i does not continue token i - 1.
    cut[:-1] |= marked("BSUW")
    cut[1:] |= marked("ELSUW")
    cut[1:-1] |= types[1:] != types[:-1]
    begins = np.flatnonzero(cut[:-1] & (types >= 0))
    return Spans(starts, begins, np.flatnonzero(cut[1:] & (types >= 0)) + 1, types[begins], names)


def spelling_of(Y: Sequence[Sequence[Any]], spans: Spans) -> Spelling:
    """The spelling that reproduces the most tags of `Y` from their `spans`, so that a few strays lose."""
    style, tags, codes = _parsed(Y, ())
    letters = np.array([LETTERS.index(tag.letter.upper()) for tag in tags], np.int8)[codes]
    counts = list(zip(tags, np.bincount(codes, minlength=len(tags)).tolist(), strict=True))
    lower_case = _commonest(
        ((t.letter.islower(), n) for t, n in counts if t.letter not in OUTSIDE_TAGS), False
    )
    misses: dict[str, int] = {}
    for scheme in ["IO"] if style == PLAIN else SCHEMES:
        misses[scheme] = int(np.count_nonzero(_letters_in(spans, scheme) != letters))
        if not misses[scheme]:
            break
    return Spelling(
        scheme=min(misses, key=misses.__getitem__),
        separator=_commonest(((t.separator, n) for t, n in counts if t.separator), "-"),
        lower_case=lower_case,
        style=style,
        outside=_commonest(
            ((t.letter, n) for t, n in counts if t.letter in OUTSIDE_TAGS), OUTSIDE_TAGS[lower_case]
        ),
    )


def _letters_in(spans: Spans, scheme: str) -> Array:
    """Each token's letter in a scheme, as an index into `LETTERS`."""
    first, middle, last, single = map(LETTERS.index, SCHEMES[scheme])
    lengths, letters = spans.ends - spans.begins, np.zeros(spans.sequence_starts[-1], np.int8)
    letters[ranges(spans.begins, lengths)] = middle
    letters[spans.ends - 1] = last
    letters[spans.begins] = np.where(lengths == 1, single, first)
    if scheme in ("IOB1", "IOE1"):
        touching = spans.begins[spans.follows_same_type()]
        letters[touching - (scheme == "IOE1")] = LETTERS.index(scheme[2])
    return letters


def _parsed(
    Y: Sequence[Sequence[Any]], plain_labels: Collection[str]
) -> tuple[str, list[TagParts], Ints]:
    """The style of the tags, the parts of each distinct tag, and each token's index among those."""
    try:
        distinct, codes = intern(chain.from_iterable(Y), sum(map(len, Y)))
    except TypeError as error:
        raise InputError(f"a tag must be text: {error}") from None
    counts = dict(zip(distinct, np.bincount(codes).tolist(), strict=True))
    style, parsed = parse_tags(counts, plain_labels)
    tags = list(filter(None, parsed))
    if len(tags) < len(distinct) and (misfit := first_misfit(Y, plain_labels)):
        raise misfit.error()
    return style, tags, codes


def _commonest(counts: Iterable[tuple[Any, int]], default: Any) -> Any:
    """The value with the highest total among pairs of a value and a count."""
    totals: Counter[Any] = Counter()
    for value, count in counts:
        totals[value] += count
    return max(totals, key=totals.__getitem__, default=default)
