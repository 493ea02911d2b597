"""The features of a parser's state, hashed from a table of templates in compiled code."""

import numpy as np

from sp2rl.arrays import Array, Ints
from sp2rl.compiling import Record, jitable
from sp2rl.features.hashing import bucket, mix
from sp2rl.features.text.template_language import Atom
from sp2rl.search.contract import FeatureList
from sp2rl.tasks.parsing import stacks
from sp2rl.tasks.parsing.stacks import FRONT, LABEL_SETS, LEFT, LENGTH, OFFSET, PENDING, RIGHT, WORD
from sp2rl.tasks.parsing.templates import ATOMS, MAX_ATOMS, NODE_ATTRIBUTES, NODES, count_atoms
from sp2rl.tasks.parsing.tokens import (
    FINE,
    FIRST_EXTRA,
    LOWER,
    N_SPECIAL_ROWS,
    NO_WORD,
    POS,
    ROOT,
    SUFFIX,
)

_NODE_SIZE, _N_NODES, _N_ATOMS = len(NODE_ATTRIBUTES), len(NODES), len(ATOMS)
_S2, _B1, _B2, _B3, _BEFORE_S0, _AFTER_S0, _AFTER_S1 = map(
    NODES.index, ("s2", "b1", "b2", "b3", "s0p", "s0n", "s1n")
)
_FIRST_SHAPE, _FIRST_OTHER = ATOMS.index(Atom("n_left", "s0")), ATOMS.index(Atom("gap", "s0"))
_BIAS = ATOMS.index(Atom("bias"))


class ArcFeatures(Record):
    """Hashes each template's value in a state into one of `n_buckets` feature ids.

    `words` is the corpus's `word_table`, and `templates` is a `template_table`.
    """

    words: Ints
    templates: Ints
    n_buckets: int

    def room(self) -> int:
        """The size of the buffer that `write` needs: kernels cannot allocate, so it holds the atoms too."""
        n_extras = self.words.shape[1] - FIRST_EXTRA
        return len(self.templates) + count_atoms(
            max(n_extras, 1)
        )  # `_node` uses the first's place.

    def write(self, state: Array, shift: int, out: FeatureList) -> None:
        """Fill an empty list with ids from `shift` to `shift + n_buckets`."""
        atoms = out.ids[len(self.templates) :]
        self._find_atoms(state, atoms)
        if self.words.shape[1] > FIRST_EXTRA:
            self._find_extra_atoms(atoms)
        arc = state[PENDING]
        for index in range(len(self.templates)):
            key = arc
            for part in range(MAX_ATOMS):
                key += atoms[np.uint32(self.templates[index, part])]
            out.ids[index] = bucket(key, self.n_buckets) + shift
            out.values[index] = 1.0
        out.used[0] = len(self.templates)

    def _find_atoms(self, state: Array, atoms: Ints) -> None:
        """Hash the value of every atom. While an arc awaits its label, its head stands in for `s1`."""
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
        _set(atoms, _FIRST_OTHER, stacks.gap(s0, state[FRONT]))
        _set(atoms, _FIRST_OTHER + 1, stacks.gap(s1, s0))
        _set(atoms, _FIRST_OTHER + 2, self.words[_row(state, s0), SUFFIX])
        _set(atoms, _FIRST_OTHER + 3, self.words[_row(state, s1), SUFFIX])
        _set(atoms, _FIRST_OTHER + 4, self.words[_row(state, b0), SUFFIX])
        _set(atoms, _FIRST_OTHER + 5, min(state[stacks.DEPTH], 5))
        atoms[_BIAS] = 0

    def _tree(self, state: Array, level: int, slot: int, atoms: Ints) -> int:
        """Set the atoms of the stack's item at `level` and of its outer dependents, and return its word.

        `slot` is 0 for `s0`, 1 for `s1` and 2 for `b0`. Each has four nodes: itself and three dependents.
        """
        word = stacks.field_at(state, level, WORD)
        left, right = stacks.field_at(state, level, LEFT), stacks.field_at(state, level, RIGHT)
        first, shape = 4 * slot, _FIRST_SHAPE + 4 * slot
        self._node(state, word, 0, first, atoms)
        for place in range(1, 4):
            dependent, label = stacks.child(right if place == 3 else left, int(place == 2))
            self._node(state, dependent, label, first + place, atoms)
        left_labels, right_labels = stacks.label_sets(stacks.field_at(state, level, LABEL_SETS))
        _set(atoms, shape, stacks.valency(left))
        _set(atoms, shape + 1, stacks.valency(right))
        _set(atoms, shape + 2, left_labels)
        _set(atoms, shape + 3, right_labels)
        return word

    def _node(self, state: Array, word: int, label: int, node: int, atoms: Ints) -> None:
        """Set the atoms of the place `NODES[node]`, which holds this word with this label."""
        row, first = _row(state, word), node * _NODE_SIZE
        _set(atoms, first, self.words[row, LOWER])
        _set(atoms, first + 1, self.words[row, POS])
        _set(atoms, first + 2, self.words[row, FINE])
        _set(atoms, first + 3, label)
        atoms[_N_ATOMS + node] = row

    def _find_extra_atoms(self, atoms: Ints) -> None:
        """Hash the extra attributes of each node, whose row `_node` left in the first one's place.

        A loop inside `_node` would be simpler, but slows down templates that have no extras.
        """
        for node in range(_N_NODES):
            row = atoms[_N_ATOMS + node]
            for extra in range(self.words.shape[1] - FIRST_EXTRA):
                place = _N_ATOMS + extra * _N_NODES + node
                _set(atoms, place, self.words[row, FIRST_EXTRA + extra])


@jitable
def _set(atoms: Ints, place: int, value: int) -> None:
    """Hash a value with its atom's index, so that a sum of atoms also identifies the template."""
    atoms[place] = mix(place, value) >> 32


@jitable
def _row(state: Array, word: int) -> int:
    """The row of the word table for a word's number in its sentence."""
    if 0 < word <= state[LENGTH]:
        return N_SPECIAL_ROWS + state[OFFSET] + word
    return ROOT if word == state[LENGTH] + 1 else NO_WORD
