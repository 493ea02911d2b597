"""Apply templates to the window of words around each token of a corpus, in compiled code."""

from collections.abc import Iterator, Sequence

import numpy as np

from sp2rl.arrays import Array, Ints, Longs, offsets, owners
from sp2rl.compiling import Record, kernel
from sp2rl.features.hashing import hash_strings, mix
from sp2rl.features.rows import ALL_ONES, Rows
from sp2rl.features.text.attributes import OF_SPELLING, WordAttributes, column_of
from sp2rl.features.text.template_language import Template
from sp2rl.features.vocabulary import Vocabulary

Column = tuple[list[str], Longs]
"""One column of a corpus: the text of each distinct token, and each token's index among those."""

_MANY = 100_000
"""Past this many features, rare conjunctions cost more in cache misses than they add."""
_RARE = 2
_BLOCK = 2000
"""Tokens at a time: a block's keys stay in the cache while its templates are looked up in turn."""


class Conjunctions(Record):
    """Templates of words at offsets, as arrays. Template `i` has the atoms from `starts[i]` on.

    Each atom has a row of `Corpus.hashes` in `attributes`, and an offset from the token. At a token,
    the template's key is `salts[i]` plus, for each atom, the hash that it reads times its odd factor.
    """

    salts: Array
    starts: Longs
    attributes: Longs
    offsets: Longs
    factors: Array


class Corpus(Record):
    """The `hashes` of attributes, (attributes, tokens), and the sequence that each token is in."""

    hashes: Array
    sequences: Longs


def conjunctions(groups: Sequence[Template], attributes: list[str]) -> Conjunctions:
    """Turn groups of atoms into arrays, for a corpus that is hashed with these `attributes`."""
    atoms = [atom for group in groups for atom in group]
    return Conjunctions(
        salts=hash_strings([" ".join(map(str, group)) for group in groups]).view(np.uint64),
        starts=offsets([len(group) for group in groups]),
        attributes=np.array([attributes.index(atom.attribute) for atom in atoms], np.int64),
        offsets=np.array([atom.place for atom in atoms], np.int64),
        factors=(hash_strings(list(map(str, atoms))) | 1).view(np.uint64),
    )


def hash_corpus(
    columns: Sequence[Column], starts: Longs, attributes: list[str], language: str | None
) -> Corpus:
    """Hash each of the `attributes` of each token. `starts` says where the sequences begin."""
    hashes = np.empty((len(attributes), starts[-1]), np.int64)
    words = WordAttributes(columns[0][0] if columns else [], language)
    for row, attribute in zip(hashes, attributes, strict=True):
        values, codes = columns[column_of(attribute)]
        distinct = words.hashes(attribute) if attribute in OF_SPELLING else hash_strings(values)
        distinct.take(codes, out=row, mode="clip")  # "clip" spares a copy; the codes are in range.
    return Corpus(hashes.view(np.uint64), owners(starts))


def token_keys(corpus: Corpus, templates: Conjunctions) -> Longs:
    """The key of each conjunction at each token: (tokens, conjunctions)."""
    keys = np.empty((len(corpus.sequences), len(templates.salts)), np.int64)
    for first, block in _key_blocks(corpus, templates):
        keys[first : first + block.shape[1]] = block.T
    return keys


def token_rows(corpus: Corpus, templates: Conjunctions, vocabulary: Vocabulary, grow: bool) -> Rows:
    """Each token's feature ids. Unknown features are added if `grow`, else left out."""
    n_tokens = len(corpus.sequences)
    rows = Rows(
        np.zeros(n_tokens + 1, np.int64),
        np.empty(n_tokens * len(templates.salts), np.int32),
        ALL_ONES,
    )
    append = _append_known.bind(rows, 0, np.empty((0, 0), np.int32))
    for first, block in _key_blocks(corpus, templates):
        ids = vocabulary.add(block.ravel()) if grow else vocabulary.ids(block.ravel())
        append(rows, first, ids.reshape(block.shape))
    rows = rows._replace(ids=rows.ids[: rows.starts[-1]])
    return _pruned(rows, templates, vocabulary) if grow and len(vocabulary) > _MANY else rows


def _pruned(rows: Rows, templates: Conjunctions, vocabulary: Vocabulary) -> Rows:
    """Drop the rare conjunctions, and put the common features side by side for the cache."""
    counts = vocabulary.counts(rows)
    kept = counts > _RARE
    ids = rows.ids.reshape(-1, len(templates.salts))
    for template in np.flatnonzero(np.diff(templates.starts) <= 1):
        kept[ids[:, template]] = True
    order = np.argsort(-np.minimum(counts, 1 << 14).astype(np.int16), kind="stable")
    return vocabulary.keep(rows, order[kept[order]])


def _key_blocks(corpus: Corpus, templates: Conjunctions) -> Iterator[tuple[int, Longs]]:
    """For each block of tokens, its first token and its keys: (conjunctions, tokens)."""
    n_tokens = len(corpus.sequences)
    fill = _fill_keys.bind(corpus, templates, 0, np.empty((0, 0), np.uint64))
    for first in range(0, n_tokens, _BLOCK):
        block = np.empty((len(templates.salts), min(_BLOCK, n_tokens - first)), np.uint64)
        fill(corpus, templates, first, block)
        yield first, block.view(np.int64)


@kernel
def _fill_keys(corpus: Corpus, templates: Conjunctions, first: int, block: Array) -> None:
    """Write the keys of the tokens from `first` on into `block`: (conjunctions, tokens)."""
    for template in range(len(block)):
        keys = block[template]
        keys[:] = templates.salts[template]
        for atom in range(templates.starts[template], templates.starts[template + 1]):
            hashes = corpus.hashes[templates.attributes[atom]]
            offset, factor = templates.offsets[atom], templates.factors[atom]
            for token in range(max(first, -offset), min(first + len(keys), len(hashes) - offset)):
                here, there = np.uint64(token), np.uint64(token + offset)
                # An atom past either end adds nothing. Without a branch, the loop is vectorised.
                inside = np.uint64(corpus.sequences[here] == corpus.sequences[there])
                keys[np.uint64(token - first)] += hashes[there] * factor * inside
        for token in range(len(keys)):
            keys[token] = mix(keys[token], 0)


@kernel
def _append_known(rows: Rows, first: int, ids: Ints) -> None:
    """Append a row for each token of `ids`, (conjunctions, tokens), without the negative ids."""
    size = rows.starts[first]
    for token in range(ids.shape[1]):
        for template in range(ids.shape[0]):
            feature = ids[template, token]
            rows.ids[np.uint64(size)] = feature
            size += feature >= 0
        rows.starts[first + token + 1] = size
