"""Typed spans, and the tag schemes that spell them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from sp2rl.arrays import Array, Flags, Ints, Longs, lengths_of, offsets, ranges
from sp2rl.errors import InputError
from sp2rl.features.vocabulary import intern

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

PREFIX, SUFFIX, PLAIN = STYLES = ("prefix", "suffix", "plain")
"""Where a tag has its letter: `B-PER`, `PER-B`, or nowhere, as in `PER`."""

_LETTERS = "OBIMELSUW"
_OUTSIDE = ("O", "o")
_LETTER = f"(?P<letter>[{_LETTERS[1:]}{_LETTERS[1:].lower()}])"
_PATTERNS = {
    PREFIX: re.compile(rf"{_LETTER}(?:(?P<separator>[-_:.])(?P<name>.+))?", re.DOTALL),
    SUFFIX: re.compile(rf"(?:(?P<name>.+)(?P<separator>[-_]))?{_LETTER}", re.DOTALL),
}
_PLACE = re.compile(
    rf"(?i:begin|beg|start|inside|in|middle|mid|continue|cont|end|last)|[{_LETTERS[1:]}]"
)
"""What in a label may give a token's place in its span, in a spelling that is not read."""
_LIKE_OUTSIDE = re.compile(r"(?i)0|[-_]+|others?|out(side)?|none")


class Tag(NamedTuple):
    letter: str
    separator: str = ""
    name: str = ""


def span_type(tag: object) -> str | None:
    """The type in a tag with a letter: empty for O and for a bare letter, None for any other text."""
    parts = _lettered(tag, PREFIX) or _lettered(tag, SUFFIX)
    return None if parts is None else parts.name


def parse_tags(
    counts: Mapping[Any, int], plain_labels: Collection[str] = ()
) -> tuple[str, list[Tag | None]]:
    """The style of most of these tags, and the parts of each, or None for one that spells no span.

    plain_labels: labels that are known to have no letter.
    """
    inside = Counter({tag: count for tag, count in counts.items() if tag not in _OUTSIDE})
    covered = {
        style: sum(count for tag, count in inside.items() if _lettered(tag, style))
        for style in _PATTERNS
    }
    style = max(covered, key=covered.__getitem__)
    # A type that has two letters is no chance, however many other labels there are.
    types = Counter(name for name in map(span_type, inside) if name and name not in inside)
    are_few = 2 * covered[style] < inside.total() and max(types.values(), default=0) < 2
    if are_few or (inside and inside.keys() <= {*plain_labels}):
        return PLAIN, [_among_plain(tag, inside) for tag in counts]
    other = SUFFIX if style == PREFIX else PREFIX
    return style, [_lettered(tag, style) or _lettered(tag, other) for tag in counts]


def _lettered(tag: object, style: str) -> Tag | None:
    if not isinstance(tag, str):
        return None
    match = _PATTERNS[style].fullmatch(tag)
    return Tag(**match.groupdict("")) if match else Tag(tag) if tag in _OUTSIDE else None


def _among_plain(tag: object, labels: Collection[str]) -> Tag | None:
    """`B-PER` beside `PER` is a stray tag of that type, but `e-mail` beside `person` is a label."""
    if tag in _OUTSIDE or span_type(tag) in labels:
        return _lettered(tag, PREFIX) or _lettered(tag, SUFFIX)
    return Tag("I", name=tag) if isinstance(tag, str) and tag else None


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
        """Which spans touch one of their own type before them."""
        touching = np.zeros(len(self.begins), bool)
        touching[1:] = (self.begins[1:] == self.ends[:-1]) & (self.types[1:] == self.types[:-1])
        return touching & ~_marks(self.sequence_starts)[self.begins]

    def letters(self, scheme: str) -> Array:
        """Each token's letter in a scheme, as a place in `_LETTERS`."""
        first, middle, last, single = map(_LETTERS.index, SCHEMES[scheme])
        lengths, letters = self.ends - self.begins, np.zeros(self.sequence_starts[-1], np.int8)
        letters[ranges(self.begins, lengths)] = middle
        letters[self.ends - 1] = last
        letters[self.begins] = np.where(lengths == 1, single, first)
        if scheme in ("IOB1", "IOE1"):
            touching = self.begins[self.follows_same_type()]
            letters[touching - (scheme == "IOE1")] = _LETTERS.index(scheme[2])
        return letters


@dataclass(frozen=True)
class Spelling:
    """How a corpus writes its tags."""

    scheme: str
    separator: str = "-"
    lower_case: bool = False
    style: str = PREFIX
    outside: str = "O"

    def tags(self, spans: Spans) -> list[str]:
        """One tag per token."""
        letters = _LETTERS.lower() if self.lower_case else _LETTERS
        table = [self._tag(letter, name) for name in spans.names for letter in letters]
        lengths, codes = spans.ends - spans.begins, np.full(spans.sequence_starts[-1], len(table))
        inside = ranges(spans.begins, lengths)
        codes[inside] = np.repeat(spans.types * len(letters), lengths)
        codes += spans.letters(self.scheme)
        return np.array([*table, self.outside], object)[codes].tolist()

    def _tag(self, letter: str, name: str) -> str:
        if not name or (self.style == PLAIN and self.scheme == "IO"):
            return name or letter
        return self.separator.join((name, letter) if self.style == SUFFIX else (letter, name))


def read_spans(Y: Sequence[Sequence[Any]], plain_labels: Collection[str] = ()) -> Spans:
    """The spans in tags of any scheme. As for conlleval, an I that continues nothing starts one."""
    starts, (_, tags, codes) = offsets(lengths_of(Y)), _parsed(Y, plain_labels)
    names = sorted({tag.name for tag in tags if tag.letter not in _OUTSIDE})
    places = {name: place for place, name in enumerate(names)}
    kinds = [-1 if tag.letter in _OUTSIDE else places[tag.name] for tag in tags]
    types = np.array(kinds, np.int64)[codes]

    def marked(wanted: str) -> Flags:
        return np.array([tag.letter.upper() in wanted for tag in tags], bool)[codes]

    cut = _marks(starts)  # cut[i]: token i does not continue token i - 1.
    cut[:-1] |= marked("BSUW")
    cut[1:] |= marked("ELSUW")
    cut[1:-1] |= types[1:] != types[:-1]
    begins = np.flatnonzero(cut[:-1] & (types >= 0))
    return Spans(starts, begins, np.flatnonzero(cut[1:] & (types >= 0)) + 1, types[begins], names)


def spelling_of(Y: Sequence[Sequence[Any]], spans: Spans) -> Spelling:
    """The spelling that gives back the most of the tags `Y` from their spans, so strays lose."""
    style, tags, codes = _parsed(Y, ())
    letters = np.array([_LETTERS.index(tag.letter.upper()) for tag in tags], np.int8)[codes]
    counts = list(zip(tags, np.bincount(codes, minlength=len(tags)).tolist(), strict=True))
    lower_case = _commonest(
        ((t.letter.islower(), n) for t, n in counts if t.letter not in _OUTSIDE), False
    )
    misses: dict[str, int] = {}
    for scheme in ["IO"] if style == PLAIN else SCHEMES:
        misses[scheme] = int(np.count_nonzero(spans.letters(scheme) != letters))
        if not misses[scheme]:
            break
    return Spelling(
        scheme=min(misses, key=misses.__getitem__),
        separator=_commonest(((t.separator, n) for t, n in counts if t.separator), "-"),
        lower_case=lower_case,
        style=style,
        outside=_commonest(
            ((t.letter, n) for t, n in counts if t.letter in _OUTSIDE), _OUTSIDE[lower_case]
        ),
    )


def first_misfit(
    Y: Sequence[Sequence[Any]],
    plain_labels: Collection[str] = (),
    doubts_plain: bool = False,
    keeps_all: bool = False,
) -> tuple[int, int, str] | None:
    """The example and the token of the first tag that spells no span, and the cause.

    doubts_plain: take new plain labels only beside O or known ones, as parts of speech are no spans,
        and only if they are types alone.
    keeps_all: every plain label but O will be a type, so none may be another name for O.
    """
    if None not in map(span_type, set(chain.from_iterable(Y))):
        return None
    counts = Counter(chain.from_iterable(Y))
    style, parsed = parse_tags(counts, plain_labels)
    wrong = {tag for tag, parts in zip(counts, parsed, strict=True) if parts is None}
    if style == PLAIN and not wrong:
        new = [tag for tag in counts if span_type(tag) is None and tag not in plain_labels]
        has_outside = not counts.keys().isdisjoint(_OUTSIDE)
        # Beside O, a word such as "other" is a type.
        doubted = [tag for tag in new if not (tag.isalpha() and (has_outside or plain_labels))]
        if keeps_all and (outside := next(filter(_LIKE_OUTSIDE.fullmatch, doubted), None)):
            cause = f"{outside!r} is not a span tag: write O for a token outside all spans, or "
            return *_first(
                Y, {outside}
            ), cause + "set task.scheme=IO and list the types in task.keep"
        if doubts_plain and (placed := _placed_label(Y, new)):
            cause = f"{placed!r} seems to mark a place in a span: write it like B-PER or I-PER, or "
            return *_first(Y, {placed}), cause + "set task.scheme=IO if it is a type of its own"
        if doubts_plain and not has_outside and counts.keys().isdisjoint(plain_labels):
            wrong = set(new)
    if not wrong:
        return None
    example, token = _first(Y, wrong)
    tag = Y[example][token]
    cause = f"{tag!r} is not a span tag"
    like = next((str(t) for t, _ in counts.most_common() if t not in wrong and span_type(t)), None)
    if like:
        return example, token, f"{cause} like the others, such as {like}"
    cause += " such as O, B-NP or I-NP; "
    if str(tag).lstrip("-").isdecimal():
        return example, token, cause + "replace the numbers by their names, or use the tagging task"
    fix = "for plain labels use the tagging task; if a run of one label is a span, write O outside "
    return example, token, cause + fix + "the spans, or set task.scheme=IO if no token lies outside"


def check_tags(
    Y: Sequence[Sequence[Any]],
    plain_labels: Collection[str] = (),
    doubts_plain: bool = False,
    keeps_all: bool = False,
) -> None:
    if misfit := first_misfit(Y, plain_labels, doubts_plain, keeps_all):
        raise InputError(f"example {misfit[0]}: {misfit[2]}")


def _first(Y: Sequence[Sequence[Any]], wanted: set[Any]) -> tuple[int, int]:
    example = next(i for i, tags in enumerate(Y) if not wanted.isdisjoint(tags))
    return example, next(i for i, tag in enumerate(Y[example]) if tag in wanted)


def _placed_label(Y: Sequence[Sequence[Any]], labels: list[str]) -> str | None:
    """A label whose runs mostly follow one that differs in its place, as PER_END does PER_BEGIN."""
    names = {
        label: {label[: place.start()] + label[place.end() :] for place in _PLACE.finditer(label)}
        for label in labels
    }
    balance: Counter[str] = Counter()
    for (before, label), count in Counter(p for y in Y for p in pairwise(["O", *y])).items():
        if before != label and label in names:
            balance[label] += count if names[label] & names.get(before, set()) else -count
    return next(iter(+balance), None)


def _parsed(
    Y: Sequence[Sequence[Any]], plain_labels: Collection[str]
) -> tuple[str, list[Tag], Ints]:
    """The style, the distinct tags, and each token's place among them."""
    try:
        distinct, codes = intern(chain.from_iterable(Y), sum(map(len, Y)))
    except TypeError as error:
        raise InputError(f"a tag must be text: {error}") from None
    counts = dict(zip(distinct, np.bincount(codes).tolist(), strict=True))
    style, parsed = parse_tags(counts, plain_labels)
    tags = list(filter(None, parsed))
    if len(tags) < len(distinct):
        check_tags(Y, plain_labels)
    return style, tags, codes


def _commonest(counts: Iterable[tuple[Any, int]], default: Any) -> Any:
    totals: Counter[Any] = Counter()
    for value, count in counts:
        totals[value] += count
    return max(totals, key=totals.__getitem__, default=default)


def _marks(starts: Longs) -> Flags:
    marks = np.zeros(starts[-1] + 1, bool)
    marks[starts] = True
    return marks
