"""Find a tag that marks no span, and tell the user what to write instead."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

from sp2rl.data.formats.tokens.span_tags import (
    LETTERS,
    OUTSIDE_TAGS,
    PLAIN,
    span_type,
)
from sp2rl.errors import InputError
from sp2rl.tasks.chunking.styles import parse_tags

_PLACE = re.compile(
    rf"(?i:begin|beg|start|inside|in|middle|mid|continue|cont|end|last)|[{LETTERS[1:]}]"
)
"""Parts of a label that may give a token's place in its span, in a way that sp2rl cannot read."""
_LIKE_OUTSIDE = re.compile(r"(?i)0|[-_]+|others?|out(side)?|none")


class Misfit(NamedTuple):
    """Where a tag that marks no span is, and the message for the user."""

    example: int
    token: int
    cause: str

    def error(self) -> InputError:
        return InputError(f"example {self.example}: {self.cause}")


def first_misfit(
    Y: Sequence[Sequence[Any]],
    plain_labels: Collection[str] = (),
    *,
    doubts_plain: bool = False,
    keeps_all: bool = False,
) -> Misfit | None:
    """The first tag in `Y` that marks no span, if there is one.

    Parameters
    ----------
    plain_labels
        The span types that are already known to be written without a letter.
    doubts_plain
        Take new plain labels only beside O or known ones, since parts of speech are no spans, and
        only if they do not seem to mark a place in a span.
    keeps_all
        Every plain label but O will become a type, so none may be another name for O.
    """
    if None not in map(span_type, set(chain.from_iterable(Y))):
        return None
    counts = Counter(chain.from_iterable(Y))
    style, parsed = parse_tags(counts, plain_labels)
    wrong = {tag for tag, parts in zip(counts, parsed, strict=True) if parts is None}
    if style == PLAIN and not wrong:
        new = [tag for tag in counts if span_type(tag) is None and tag not in plain_labels]
        has_outside = not counts.keys().isdisjoint(OUTSIDE_TAGS)
        # Beside O, a word such as "other" is a type.
        doubted = [tag for tag in new if not (tag.isalpha() and (has_outside or plain_labels))]
        if keeps_all and (outside := next(filter(_LIKE_OUTSIDE.fullmatch, doubted), None)):
            return Misfit(
                *_first(Y, {outside}),
                cause=f"{outside!r} is not a span tag: write O for a token outside all spans, or "
                "set task.scheme=IO and list the types in task.keep",
            )
        if doubts_plain and (placed := _placed_label(Y, new)):
            return Misfit(
                *_first(Y, {placed}),
                cause=f"{placed!r} seems to mark a place in a span: write it like B-PER or I-PER, "
                "or set task.scheme=IO if it is a type of its own",
            )
        if doubts_plain and not has_outside and counts.keys().isdisjoint(plain_labels):
            wrong = set(new)
    if not wrong:
        return None
    example, token = _first(Y, wrong)
    like = next((str(t) for t, _ in counts.most_common() if t not in wrong and span_type(t)), None)
    return Misfit(example, token, _no_span_tag(Y[example][token], like))


def _no_span_tag(tag: Any, like: str | None) -> str:
    """The message for a tag that marks no span. `like` is a tag of the same corpus that does."""
    if like:
        return f"{tag!r} is not a span tag like the others, such as {like}"
    cause = f"{tag!r} is not a span tag such as O, B-NP or I-NP"
    if str(tag).lstrip("-").isdecimal():
        return f"{cause}; replace the numbers by their names, or use the tagging task"
    return (
        f"{cause}; for plain labels use the tagging task; if a run of one label is a span, write O "
        "outside the spans, or set task.scheme=IO if no token lies outside"
    )


def _first(Y: Sequence[Sequence[Any]], wanted: set[Any]) -> tuple[int, int]:
    """The example and the token at which one of the `wanted` tags first occurs."""
    example = next(i for i, tags in enumerate(Y) if not wanted.isdisjoint(tags))
    return example, next(i for i, tag in enumerate(Y[example]) if tag in wanted)


def _placed_label(Y: Sequence[Sequence[Any]], labels: list[str]) -> str | None:
    """A label that mostly follows one of the same name but for a place, as PER_END does PER_BEGIN."""
    names = {
        label: {label[: place.start()] + label[place.end() :] for place in _PLACE.finditer(label)}
        for label in labels
    }
    balance: Counter[str] = Counter()
    for (before, label), count in Counter(p for y in Y for p in pairwise(["O", *y])).items():
        if before != label and label in names:
            balance[label] += count if names[label] & names.get(before, set()) else -count
    return next(iter(+balance), None)
