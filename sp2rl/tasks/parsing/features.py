"""Features of a parser's state: conjunctions of *atoms*, such as `s0.word+b0.tag`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sp2rl.arrays import Array, Ints, Longs, within
from sp2rl.compiling import Record, jitable
from sp2rl.errors import InputError, check_choice
from sp2rl.features.hashing import bucket, hash_strings, mix
from sp2rl.features.text.attributes import WordAttributes
from sp2rl.features.text.tokens import text_columns
from sp2rl.tasks.parsing import stacks
from sp2rl.tasks.parsing.stacks import FRONT, LABEL_SETS, LEFT, LENGTH, OFFSET, PENDING, RIGHT, WORD
from sp2rl.tasks.parsing.usual_tags import Tagged

if TYPE_CHECKING:
    from sp2rl.search.contract import FeatureList

_ATTRIBUTES = ("word", "tag", "fine", "label")
_TREES, _CHILDREN = ("s0", "s1", "b0"), ("", "l", "l2", "r")
_WORDS = ("s2", "b1", "b2", "b3", "s0p", "s0n", "s1n")
_NODES = (*(tree + child for tree in _TREES for child in _CHILDREN), *_WORDS)
_SHAPES = ("n_left", "n_right", "left_labels", "right_labels")
ATOMS = (
    *(f"{node}.{attribute}" for node in _NODES for attribute in _ATTRIBUTES),
    *(f"{tree}.{shape}" for tree in _TREES for shape in _SHAPES),
    *("s0.gap", "s1.gap", "s0.suffix", "s1.suffix", "b0.suffix", "depth", "bias"),
)
_NODE_SIZE, _N_ATOMS = len(_ATTRIBUTES), len(ATOMS)
_S2, _B1, _B2, _B3, _BEFORE_S0, _AFTER_S0, _AFTER_S1 = (ATOMS.index(f"{n}.word") for n in _WORDS)
_FIRST_SHAPE, _FIRST_OTHER = ATOMS.index("s0.n_left"), ATOMS.index("s0.gap")
_BIAS = ATOMS.index("bias")
_MOST_PARTS = 4
_WORD, _TAG, _FINE, _SUFFIX = range(4)
_NO_WORD, _ROOT, N_SPECIAL_ROWS = range(3)


class ArcFeatures(Record):
    """`words` (2 + tokens, 4) holds hashed attributes; `templates` (features, 4) places of atoms."""

    words: Ints
    templates: Ints
    n_buckets: int

    def room(self) -> int:
        """Kernels cannot allocate, so the atoms are kept behind the features in their buffer."""
        return len(self.templates) + _N_ATOMS

    def write(self, state: Array, shift: int, out: "FeatureList") -> None:
        """Fill an empty list with ids from `shift` to `shift + n_buckets`."""
        atoms = out.ids[len(self.templates) :]
        self._find_atoms(state, atoms)
        arc = state[PENDING]
        for index in range(len(self.templates)):
            key = arc
            for part in range(_MOST_PARTS):
                key += atoms[np.uint32(self.templates[index, part])]
            out.ids[index] = bucket(key, self.n_buckets) + shift
            out.values[index] = 1.0
        out.used[0] = len(self.templates)

    def _find_atoms(self, state: Array, atoms: Ints) -> None:
        """While an arc awaits its label, its head stands in for `s1`."""
        second = stacks.head_level(state[PENDING])
        s0, s1, b0 = (
            self._tree(state, 0, 0, atoms),
            self._tree(state, second, 1, atoms),
            self._tree(state, -1, 2, atoms),
        )
        self._node(state, stacks.field_at(state, 2, WORD), 0, _S2, atoms)
        self._node(state, b0 + 1, 0, _B1, atoms)
        self._node(state, b0 + 2, 0, _B2, atoms)
        self._node(state, b0 + 3, 0, _B3, atoms)
        self._node(state, s0 - 1, 0, _BEFORE_S0, atoms)
        self._node(state, s0 + 1 if s0 else 0, 0, _AFTER_S0, atoms)
        self._node(state, s1 + 1 if s1 else 0, 0, _AFTER_S1, atoms)
        _set(atoms, _FIRST_OTHER, _gap(s0, state[FRONT]))
        _set(atoms, _FIRST_OTHER + 1, _gap(s1, s0))
        _set(atoms, _FIRST_OTHER + 2, self.words[_row(state, s0), _SUFFIX])
        _set(atoms, _FIRST_OTHER + 3, self.words[_row(state, s1), _SUFFIX])
        _set(atoms, _FIRST_OTHER + 4, self.words[_row(state, b0), _SUFFIX])
        _set(atoms, _FIRST_OTHER + 5, min(state[stacks.DEPTH], 5))
        atoms[_BIAS] = 0

    def _tree(self, state: Array, level: int, slot: int, atoms: Ints) -> int:
        """Describe an item and its outer dependents, and return its word."""
        word = stacks.field_at(state, level, WORD)
        left, right = stacks.field_at(state, level, LEFT), stacks.field_at(state, level, RIGHT)
        first, shape = 4 * _NODE_SIZE * slot, _FIRST_SHAPE + 4 * slot
        self._node(state, word, 0, first, atoms)
        for place in range(1, 4):
            dependent, label = stacks.child(right if place == 3 else left, int(place == 2))
            self._node(state, dependent, label, first + place * _NODE_SIZE, atoms)
        left_labels, right_labels = stacks.label_sets(stacks.field_at(state, level, LABEL_SETS))
        _set(atoms, shape, stacks.valency(left))
        _set(atoms, shape + 1, stacks.valency(right))
        _set(atoms, shape + 2, left_labels)
        _set(atoms, shape + 3, right_labels)
        return word

    def _node(self, state: Array, word: int, label: int, first: int, atoms: Ints) -> None:
        row = _row(state, word)
        _set(atoms, first, self.words[row, _WORD])
        _set(atoms, first + 1, self.words[row, _TAG])
        _set(atoms, first + 2, self.words[row, _FINE])
        _set(atoms, first + 3, label)


@jitable
def _set(atoms: Ints, place: int, value: int) -> None:
    """Each atom has its own hash function, so a sum of atoms tells its template too."""
    atoms[place] = mix(place, value) >> 32


@jitable
def _row(state: Array, word: int) -> int:
    if 0 < word <= state[LENGTH]:
        return N_SPECIAL_ROWS + state[OFFSET] + word
    return _ROOT if word == state[LENGTH] + 1 else _NO_WORD


@jitable
def _gap(one: int, other: int) -> int:
    distance = abs(one - other) if one else 0
    return distance if distance < 5 else 5 + (distance > 6) + (distance > 10)


def template_table(templates: Sequence[str]) -> Ints:
    if isinstance(templates, str) or not isinstance(templates, Sequence) or not templates:
        raise InputError(f"templates must be a list such as ['s0.word+b0.tag'], not {templates!r}")
    table = np.full((len(templates), _MOST_PARTS), _BIAS, np.int32)
    for row, template in zip(table, templates, strict=True):
        parts = str(template).replace(" ", "").split("+")
        if len(parts) > _MOST_PARTS:
            raise InputError(f"template {template!r} has more than {_MOST_PARTS} parts")
        for part in parts:
            check_choice("atom", part, ATOMS)
        row[: len(parts)] = list(map(ATOMS.index, parts))
    return table


def is_template_table(table: Ints) -> bool:
    return table.shape[1:] == (_MOST_PARTS,) and within(table, 0, _N_ATOMS)


def hashed_tokens(X: list[Any], starts: Longs, n_columns: int) -> Tagged:
    """The second column is the main tag. For bare words, it is made of their endings and case."""
    (words, places), *columns = text_columns(X, n_columns)
    attributes, texts = WordAttributes(words), [values for values, _ in columns]
    lower, suffixes = (attributes.hashes(name).astype(np.int32) for name in ("lower", "suffix3"))
    tags = [hash_strings(values).astype(np.int32) for values in texts] or [
        (attributes.hashes("suffix2") + attributes.hashes("case")).astype(np.int32)
    ]
    return Tagged(starts, places, lower, suffixes, np.column_stack(tags), texts)


def word_table(tagged: Tagged, tags: Ints) -> Ints:
    """`tags` has a row for each token, and `fine` joins them. For bare words it is their ending."""
    table = np.zeros((N_SPECIAL_ROWS + len(tags), 4), np.int32)
    table[_ROOT] = 1
    tokens = table[N_SPECIAL_ROWS:]
    tokens[:, _WORD] = tagged.words[tagged.places]
    tokens[:, _SUFFIX] = tagged.suffixes[tagged.places]
    tokens[:, _TAG] = tags[:, 0]
    for hashes in tags.T if tagged.texts else [tokens[:, _SUFFIX]]:
        tokens[:, _FINE] = 31 * tokens[:, _FINE] + hashes
    return table
