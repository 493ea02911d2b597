"""The language of feature templates, which sequence tasks and the parser share.

A template is one or more atoms, joined by spaces or by `+`. An atom names an attribute at a place,
and has two spellings: `word[s0]` and `s0.word`. A task says which places it has with `Places`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple

from sp2rl.errors import InputError
from sp2rl.features.text.attributes import WORD_ATTRIBUTES, column_of, is_word_attribute

_JOINT = re.compile(r"\s*(?<!\[)\+\s*|\s+")  # The plus in `word[+1]` is a sign.
_BRACKETED = re.compile(r"(?P<attribute>\w+)\[(?P<place>[+-]?\w+)\]")
_DOTTED = re.compile(r"(?P<place>-?\w+)\.(?P<attribute>\w+)")
_OFFSET = re.compile(r"[+-]?\d{1,4}")
_SYNONYMS = {"suffix": "suffix3"}


class Atom(NamedTuple):
    """An attribute at a place. The place is a name, or an offset from the current token.

    An attribute of the whole state, such as the parser's `depth`, has the place "".
    """

    attribute: str
    place: int | str = ""

    def __str__(self) -> str:
        """The spelling with brackets. Feature hashes are made from it, so it must not change."""
        return self.attribute if self.place == "" else f"{self.attribute}[{self.place}]"


Template = tuple[Atom, ...]
"""A conjunction of atoms. The template `bias` has none."""


@dataclass(frozen=True, kw_only=True)
class Places:
    """What the templates of one task can refer to.

    Attributes
    ----------
    words
        The named places that hold a word, such as `s0`. Each has all the word attributes.
    offsets
        Whether a number is such a place too: the word that far from the current token.
    n_columns
        How many columns a token has.
    decisions
        The other atoms. They read what earlier actions have built, as `tag[-1]` does.
    synonyms
        The task's own names for word attributes.
    max_atoms
        The most atoms that one template may join, if there is a limit.
    """

    words: Sequence[str]
    offsets: bool
    n_columns: int
    decisions: Sequence[Atom]
    synonyms: Mapping[str, str] = field(default_factory=dict)
    max_atoms: int | None = None

    def has(self, atom: Atom) -> bool:
        holds_word = self.offsets if isinstance(atom.place, int) else atom.place in self.words
        return (holds_word and is_word_attribute(atom.attribute)) or atom in self.decisions


def parse_templates(texts: Sequence[str], places: Places) -> list[Template]:
    """Read a list of templates. Raises `InputError` for one that the task has no meaning for."""
    if isinstance(texts, str) or not isinstance(texts, Sequence):
        raise InputError(f"templates must be a list of texts, not {texts!r}")
    return [_parse_template(text, places) for text in texts]


def template_text(template: Template) -> str:
    """The standard spelling of a template, which is the same however it was written."""
    return " ".join(map(str, template)) or "bias"


def mentions(texts: object, atom: Atom) -> bool:
    """Whether a list of templates has this atom, in either spelling. The list is not checked."""
    parts = _JOINT.split(" ".join(map(str, texts))) if isinstance(texts, Sequence) else []
    return any(_parse_atom(part, {}) == atom for part in parts)


def _parse_template(text: str, places: Places) -> Template:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"a template is text such as {_example(places)!r}, not {text!r}")
    parts = [part for part in _JOINT.split(text.strip()) if part != "bias"]
    atoms = tuple(_parse_atom(part, places.synonyms) for part in parts)
    for part, atom in zip(parts, atoms, strict=True):
        if not places.has(atom):
            raise InputError(f"template {text!r}: cannot read {part!r}; {_advice(part, places)}")
        if atom not in places.decisions and column_of(atom.attribute) >= places.n_columns:
            raise InputError(
                f"template {text!r} reads column {column_of(atom.attribute) + 1}, "
                f"but tokens have {places.n_columns}"
            )
    if places.max_atoms is not None and len(atoms) > places.max_atoms:
        raise InputError(f"template {text!r} has more than {places.max_atoms} parts")
    return atoms


def _parse_atom(text: str, synonyms: Mapping[str, str]) -> Atom:
    match = _BRACKETED.fullmatch(text) or _DOTTED.fullmatch(text)
    if match is None:
        return Atom(text)
    name, place = match["attribute"], match["place"]
    attribute = synonyms.get(name) or _SYNONYMS.get(name, name)
    return Atom(attribute, int(place) if _OFFSET.fullmatch(place) else place)


def _example(places: Places) -> str:
    first, second = (-1, 0) if places.offsets else places.words[:2]
    return template_text((Atom("pos", first), Atom("word", second)))


def _advice(text: str, places: Places) -> str:
    """For an atom that cannot be read: the nearest valid one, and what the task offers."""
    written = _parse_atom(text, places.synonyms).place
    of_words: list[int | str] = [*places.words]
    if places.offsets:
        of_words.append(written if isinstance(written, int) else 0)
    attributes = [*(name.replace("N", "3") for name in WORD_ATTRIBUTES), *places.synonyms]
    valid = [Atom(name, place) for name in attributes for place in of_words]
    spellings = [
        f"{atom.place}.{atom.attribute}" if "." in text and atom.place != "" else str(atom)
        for atom in (*valid, *places.decisions)
    ]
    nearest = get_close_matches(text.lower(), spellings, n=1, cutoff=0.75)
    others = {atom.attribute: str(atom) for atom in reversed(places.decisions)}
    return (
        (f"did you mean {nearest[0]!r}? " if nearest else "")
        + "write ATTRIBUTE[PLACE] or PLACE.ATTRIBUTE; "
        + f"the attributes of a word: {', '.join(WORD_ATTRIBUTES)}; "
        + f"its places: {', '.join(['an offset such as -1'] * places.offsets + [*places.words])}; "
        + f"other atoms are like {', '.join(reversed(others.values()))}"
    )
