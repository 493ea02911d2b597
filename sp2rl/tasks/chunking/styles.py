"""Decide in which style a corpus writes its tags: `B-PER`, `PER-B` or plain `PER`."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from sp2rl.data.formats.tokens.span_tags import (
    OUTSIDE_TAGS,
    PLAIN,
    PREFIX,
    SUFFIX,
    TagParts,
    span_type,
    split_tag,
)


def parse_tags(
    counts: Mapping[Any, int], plain_labels: Collection[str] = ()
) -> tuple[str, list[TagParts | None]]:
    """The style of most tags, and the parts of each distinct tag, or None for one that marks no span.

    `counts` says how often each tag occurs. `plain_labels` are labels that are known to have no letter.
    """
    inside = Counter({tag: count for tag, count in counts.items() if tag not in OUTSIDE_TAGS})
    covered = {
        style: sum(count for tag, count in inside.items() if split_tag(tag, style))
        for style in (PREFIX, SUFFIX)
    }
    style = max(covered, key=covered.__getitem__)
    # A type that has two letters is no chance, however many other labels there are.
    types = Counter(name for name in map(span_type, inside) if name and name not in inside)
    are_few = 2 * covered[style] < inside.total() and max(types.values(), default=0) < 2
    if are_few or (inside and inside.keys() <= {*plain_labels}):
        return PLAIN, [_among_plain(tag, inside) for tag in counts]
    other = SUFFIX if style == PREFIX else PREFIX
    return style, [split_tag(tag, style) or split_tag(tag, other) for tag in counts]


def _among_plain(tag: object, labels: Collection[str]) -> TagParts | None:
    """The parts of a tag in a corpus of plain `labels`, each of which counts as an I.

    `B-PER` beside `PER` is a stray tag of that type, but `e-mail` beside `person` is a label.
    """
    if tag in OUTSIDE_TAGS or span_type(tag) in labels:
        return split_tag(tag, PREFIX) or split_tag(tag, SUFFIX)
    return TagParts("I", name=tag) if isinstance(tag, str) and tag else None
