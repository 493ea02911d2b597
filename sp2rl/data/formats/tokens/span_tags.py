"""Take apart one tag that marks a span, such as `B-PER`, `PER-B` or `O`."""

import re
from typing import NamedTuple

PREFIX, SUFFIX, PLAIN = STYLES = ("prefix", "suffix", "plain")
"""Where a tag has its letter: `B-PER`, `PER-B`, or nowhere, as in `PER`."""

LETTERS = "OBIMELSUW"
"""O for a token outside all spans, then the letters that any scheme has for places in a span."""
OUTSIDE_TAGS = ("O", "o")
_LETTER = f"(?P<letter>[{LETTERS[1:]}{LETTERS[1:].lower()}])"
_PATTERNS = {
    PREFIX: re.compile(rf"{_LETTER}(?:(?P<separator>[-_:.])(?P<name>.+))?", re.DOTALL),
    SUFFIX: re.compile(rf"(?:(?P<name>.+)(?P<separator>[-_]))?{_LETTER}", re.DOTALL),
}


class TagParts(NamedTuple):
    """`B-PER` has the letter B, the separator - and the name PER, which is the span's type."""

    letter: str
    separator: str = ""
    name: str = ""


def split_tag(tag: object, style: str) -> TagParts | None:
    """The parts of a tag in the style `PREFIX` or `SUFFIX`, or None if it is not written that way."""
    if not isinstance(tag, str):
        return None
    match = _PATTERNS[style].fullmatch(tag)
    return (
        TagParts(**match.groupdict("")) if match else TagParts(tag) if tag in OUTSIDE_TAGS else None
    )


def span_type(tag: object) -> str | None:
    """The type that a tag with a letter names: empty for O or a bare letter, None for other text."""
    parts = split_tag(tag, PREFIX) or split_tag(tag, SUFFIX)
    return None if parts is None else parts.name
