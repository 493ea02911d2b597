"""The places that the parser's templates can name, and the tables of numbers that they become.

Compiled code works out the value of every atom once for a state, and a template is a row of indices
into those values. Model files hold such tables, so the order of `ATOMS` must not change.
"""

from collections.abc import Sequence

import numpy as np

from sp2rl.arrays import Ints
from sp2rl.errors import InputError
from sp2rl.features.text.template_language import Atom, Places, Template, parse_templates

_TREES, _CHILDREN = ("s0", "s1", "b0"), ("", "l", "l2", "r")
NODES = (
    *(tree + child for tree in _TREES for child in _CHILDREN),
    *("s2", "b1", "b2", "b3", "s0p", "s0n", "s1n"),
)
"""The places that hold a word."""

NODE_ATTRIBUTES = ("lower", "pos", "fine", "label")
_SHAPES = ("n_left", "n_right", "left_labels", "right_labels")
ATOMS = (
    *(Atom(attribute, node) for node in NODES for attribute in NODE_ATTRIBUTES),
    *(Atom(shape, tree) for tree in _TREES for shape in _SHAPES),
    *(Atom("gap", tree) for tree in ("s0", "s1")),
    *(Atom("suffix3", tree) for tree in _TREES),
    Atom("depth"),
    Atom("bias"),
)
"""The atoms that are always worked out. Those of any extra word attributes follow them."""

MAX_ATOMS = 4


def parse_arc_templates(texts: Sequence[str], n_columns: int) -> list[Template]:
    """Read templates for tokens of `n_columns` columns."""
    structure = ("label", *_SHAPES, "gap", "depth")
    places = Places(
        words=NODES,
        offsets=False,
        n_columns=max(n_columns, 2),  # Bare words get a stand-in for their tag.
        decisions=[atom for atom in ATOMS if atom.attribute in structure],
        synonyms={"word": "lower", "tag": "pos", "column1": "word", "column2": "pos"},
        max_atoms=MAX_ATOMS,
    )
    templates = parse_templates(texts, places)
    if not templates:
        raise InputError("the parser needs at least one template, such as 's0.word+b0.tag'")
    return templates


def extra_attributes(templates: Sequence[Template]) -> list[str]:
    """The word attributes that these templates read and `ATOMS` does not cover, such as `case`."""
    atoms = {atom for template in templates for atom in template}
    return sorted({atom.attribute for atom in atoms - set(ATOMS)})


def template_table(templates: Sequence[Template], extras: Sequence[str]) -> Ints:
    """The index of each atom of each template: (templates, `MAX_ATOMS`), padded with the bias."""
    atoms = [*ATOMS, *(Atom(attribute, node) for attribute in extras for node in NODES)]
    table = np.full((len(templates), MAX_ATOMS), atoms.index(Atom("bias")), np.int32)
    for row, template in zip(table, templates, strict=True):
        row[: len(template)] = list(map(atoms.index, template))
    return table


def count_atoms(n_extras: int) -> int:
    """How many atoms there are with this many extra word attributes."""
    return len(ATOMS) + n_extras * len(NODES)
