"""Feature templates for sequences, such as `pos[-1] word[0]` or `tag[-1] suffix3[0]`."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sp2rl.errors import InputError
from sp2rl.features.text.attributes import WORD_ATTRIBUTE

MAX_HISTORY = 16
_ATOM = re.compile(r"([a-z]+\d*)\[([+-]?\d{1,4}|span)\]")
_COLUMN = re.compile(r"pos|column([1-9]\d{0,3})")


class Atom(NamedTuple):
    """An attribute of the token `offset` places from the current one."""

    attribute: str
    offset: int


class Template(NamedTuple):
    """A conjunction of atoms here, atoms of the open span's first token, and earlier decisions."""

    text: str
    here: tuple[Atom, ...]
    at_span: tuple[Atom, ...]
    tags: tuple[int, ...]
    previous_span: bool

    @property
    def has_history(self) -> bool:
        return bool(self.at_span or self.tags or self.previous_span)


def column_of(attribute: str) -> int:
    """The column, counted from 0, that an attribute reads."""
    match = _COLUMN.fullmatch(attribute)
    return 0 if match is None else int(match[1] or 2) - 1


def parse_template(text: str, n_columns: int) -> Template:
    here, at_span, tags, previous_span = [], [], [], False
    if not isinstance(text, str) or not text.split():
        raise InputError(f"a template is text such as 'pos[-1] word[0]', not {text!r}")
    for part in [] if text == "bias" else text.split():
        match = _ATOM.fullmatch(part)
        name, place = match.groups() if match else ("", "")
        if part == "span[-1]":
            previous_span = True
        elif name == "tag" and place.startswith("-") and int(place):
            tags.append(-int(place))
        elif not (WORD_ATTRIBUTE.fullmatch(name) or _COLUMN.fullmatch(name)):
            raise InputError(
                f"template {text!r}: cannot read {part!r}; write NAME[OFFSET] with word, lower, stem, "
                "case, prefixN, suffixN, pos or columnN, or tag[-N], or span[-1]"
            )
        elif column_of(name) >= n_columns:
            raise InputError(
                f"template {text!r} reads column {column_of(name) + 1}, but tokens have {n_columns}"
            )
        elif place == "span":
            at_span.append(Atom(name, 0))
        else:
            here.append(Atom(name, int(place)))
    return Template(" ".join(text.split()), tuple(here), tuple(at_span), tuple(tags), previous_span)


def with_history(templates: Sequence[Template], history: int) -> list[str]:
    """The templates that `history` earlier tags allow, and every run of those tags."""
    runs = [
        " ".join(f"tag[-{back}]" for back in range(depth, 0, -1)) for depth in range(1, history + 1)
    ]
    kept = [t.text for t in templates if max(t.tags, default=t.has_history) <= history]
    return list(dict.fromkeys([*kept, *runs]))


def _split(text: str) -> list[str]:
    return [template.strip() for template in text.split(",")]


_WORD = _split(
    """bias, word[0], lower[-2], lower[-1], lower[0], lower[1], lower[2], lower[-1] lower[0],
    lower[0] lower[1], stem[0], prefix3[0], suffix2[0], suffix3[0], suffix4[0], case[0], case[1],
    case[-1] case[0] case[1], lower[-1] case[0], case[0] lower[1], case[0] case[1] case[2],
    tag[-1] lower[0], tag[-1] lower[-1], tag[-1] case[0] case[1]"""
)
_WITHOUT_POS = _split(
    """prefix1[0], prefix2[0], suffix1[0], suffix3[-1], suffix3[1], suffix2[1], case[-1],
    suffix2[0] suffix2[1], tag[-1] suffix2[0], tag[-1] lower[1]"""
)
_WITH_POS = _split(
    """pos[-2], pos[-1], pos[0], pos[1], pos[2], pos[-2] pos[-1], pos[-1] pos[0], pos[0] pos[1],
    pos[1] pos[2], pos[-2] pos[-1] pos[0], pos[-1] pos[0] pos[1], pos[0] pos[1] pos[2], pos[-1] pos[1],
    pos[1] pos[2] pos[3], lower[0] pos[0], lower[-1] pos[0], lower[0] pos[1], pos[-1] lower[0],
    pos[0] lower[1], lower[1] pos[1], lower[-1] pos[-1], lower[1] pos[2],
    tag[-1] pos[0], tag[-1] pos[-1] pos[0], tag[-1] pos[0] pos[1], tag[-2] tag[-1] pos[0]"""
)
_SPANS = _split("tag[-1] lower[span], tag[-1] span[-1]")
_SPANS_WITH_POS = _split("tag[-1] pos[span] pos[0], tag[-1] span[-1] pos[0] pos[1]")
_FURTHER_COLUMN = _split("C[-1], C[0], C[1], C[-1] C[0], C[0] C[1], tag[-1] C[0]")


def default_templates(
    n_columns: int, spans: bool, skipped: Collection[int] = (), pos: bool = True
) -> list[str]:
    """For tokens of `n_columns` columns: the word, then perhaps its POS, then anything else.

    `skipped` lists columns to leave out, from 0. `pos` says whether the second may be a POS.
    """
    read = [column for column in range(n_columns) if column not in skipped]
    has_word = 0 in read
    has_pos = has_word and 1 in read and pos
    templates = ["tag[-1] span[-1]"] if spans else []
    if has_word:
        templates = _WORD + (_WITH_POS if has_pos else _WITHOUT_POS)
        if spans:
            templates += _SPANS + (_SPANS_WITH_POS if has_pos else [])
    further = [column + 1 for column in read if column > has_pos]
    return templates + [
        text.replace("C", f"column{column}") for column in further for text in _FURTHER_COLUMN
    ]
