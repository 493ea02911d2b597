"""The templates of sequence tasks: the places that they can name, and the default ones."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sp2rl.features.text.template_language import (
    Atom,
    Places,
    Template,
    parse_templates,
    template_text,
)

MAX_HISTORY = 16
_TAGS = [Atom("tag", -back) for back in range(1, MAX_HISTORY + 1)]
_PREVIOUS_SPAN = Atom("span", -1)


class SequenceTemplate(NamedTuple):
    """A template whose atoms are sorted by what they read.

    Attributes
    ----------
    text
        Its standard spelling.
    here
        The atoms of words at an offset from the current token.
    at_span
        The atoms of the open span's first word, each with the offset 0.
    tags
        For each earlier tag that it reads, how many tokens ago that was chosen.
    previous_span
        Whether it reads the type of the last finished span.
    """

    text: str
    here: Template
    at_span: Template
    tags: tuple[int, ...]
    previous_span: bool

    @property
    def has_history(self) -> bool:
        """Whether its value depends on earlier decisions, and so is not known before the search."""
        return bool(self.at_span or self.tags or self.previous_span)


def sequence_templates(texts: Sequence[str], n_columns: int, spans: bool) -> list[SequenceTemplate]:
    """Read templates for tokens of `n_columns` columns, in a task with or without `spans`."""
    places = Places(
        words=["span"] if spans else [],
        offsets=True,
        n_columns=n_columns,
        decisions=[*_TAGS, _PREVIOUS_SPAN] if spans else _TAGS,
    )
    return [_sorted_atoms(template, n_columns) for template in parse_templates(texts, places)]


def _sorted_atoms(template: Template, n_columns: int) -> SequenceTemplate:
    of_words: list[Atom] = []
    for atom in template:
        if atom.attribute == "fine":
            of_words += (Atom(f"column{n}", atom.place) for n in range(2, n_columns + 1))
        elif atom not in (*_TAGS, _PREVIOUS_SPAN):
            of_words.append(atom)
    return SequenceTemplate(
        text=template_text(template),
        here=tuple(atom for atom in of_words if atom.place != "span"),
        at_span=tuple(Atom(atom.attribute, 0) for atom in of_words if atom.place == "span"),
        tags=tuple(-int(atom.place) for atom in template if atom in _TAGS),
        previous_span=_PREVIOUS_SPAN in template,
    )


def with_history(templates: Sequence[SequenceTemplate], history: int) -> list[str]:
    """The texts of the bias, of the templates that `history` earlier tags allow, and of the
    runs of the last 1 to `history` tags. None comes twice."""
    runs = [template_text(tuple(reversed(_TAGS[:depth]))) for depth in range(1, history + 1)]
    kept = [t.text for t in templates if max(t.tags, default=t.has_history) <= history]
    return list(dict.fromkeys(["bias", *kept, *runs]))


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
    """The templates that chunking and tagging use unless they are given others.

    Parameters
    ----------
    n_columns : int
        How many columns a token has: the word, then perhaps its part of speech, then any others.
    spans : bool
        Whether to include templates of spans, which only chunking has.
    skipped : collection of int, default=()
        Columns that no template should read, counted from 0.
    pos : bool, default=True
        Whether the second column is a part of speech. If not, it is treated like the later ones.

    Returns
    -------
    list of str
        A new list, to change or add to.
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
