"""Taskar's letter file: id, letter, next id, word, position, fold and 128 pixels on each line."""

import os
import re
from collections.abc import Collection, Iterator
from os import PathLike, fspath
from typing import NamedTuple

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data.formats.vectors.cells import numbers
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.errors import InputError

HEIGHT, WIDTH = 16, 8
_N_PIXELS, _N_FIELDS = HEIGHT * WIDTH, 6
_FOLDS = re.compile(r"(.+)#([0-9]{1,4}(?:[-,][0-9]{1,4})*)", re.DOTALL)
_SEPARATORS = str.maketrans(',;"', "   ")
_LETTERS_AT_ONCE = 8192


class WrittenWord(NamedTuple):
    line: int
    pixels: Array
    letters: list[str]


class _Letter(NamedTuple):
    line: int
    letter: str
    pixels: str


def select(source: str | PathLike[str]) -> tuple[str | PathLike[str], set[int] | None]:
    """Split a source such as `letter.data#0,2-9` into the file and its folds."""
    match = _FOLDS.fullmatch(fspath(source))
    if match is None or os.path.exists(source):
        return source, None
    spans = [list(map(int, span.split("-"))) for span in match[2].split(",")]
    return match[1], {fold for span in spans for fold in range(min(span), max(span) + 1)}


def words(file: TextFile, folds: Collection[int] | None = None) -> Iterator[list[WrittenWord]]:
    """Read the words in some `folds`, a block at a time. An unknown letter is the empty string."""
    found = False
    for block in in_blocks(((len(word), word) for word in _words(file, folds)), _LETTERS_AT_ONCE):
        pixels = _pixels(file, [letter for word in block for letter in word])
        parts = np.split(pixels, np.cumsum(list(map(len, block)))[:-1])
        yield [
            WrittenWord(word[0].line, part, [letter.letter for letter in word])
            for word, part in zip(block, parts, strict=True)
        ]
        found = True
    if not found:
        where = "" if folds is None else f" in folds {sorted(folds)}"
        raise InputError(f"{file.name}: the file has no letters{where}")


def _words(file: TextFile, folds: Collection[int] | None) -> Iterator[list[_Letter]]:
    word: list[_Letter] = []
    word_id, position = 0, 0
    for line, text in enumerate(file, 1):
        fields = _fields(text)
        if not fields or (line == 1 and fields[0].lower() == "id"):
            continue
        try:
            next_id, its_word, its_position, fold = map(_whole, fields[2:_N_FIELDS])
            letter = _Letter(line, fields[1].replace("?", ""), fields[_N_FIELDS])
        except (ValueError, IndexError):
            raise file.error(
                line,
                f"expected id, letter, next id, word, position, fold and {_N_PIXELS} pixels, "
                f"but found {' '.join(fields[:_N_FIELDS])!r:.60}",
            ) from None
        if folds is not None and fold not in folds:
            continue
        if word and its_word != word_id:
            raise file.error(
                line,
                f"word {its_word} begins, but word {word_id} has not ended with a next id of -1",
            )
        if word and its_position != position + 1:
            raise file.error(line, f"position {its_position} cannot follow {position} in a word")
        word.append(letter)
        word_id, position = its_word, its_position
        if next_id == -1:
            yield word
            word = []
    if word:
        yield word


def _whole(cell: str) -> int:
    """A cell as an integer. A table that has been through a data frame may write 1 as 1.0."""
    return int(cell.removesuffix(".0"))


def _fields(text: str) -> list[str]:
    """Split a line into its six fields and the text of its pixels. A missing letter becomes `?`."""
    if "," in text or ";" in text or '"' in text:
        text = text.translate(_SEPARATORS)
    fields = text.split(None, _N_FIELDS)
    numeric = len(fields) > _N_FIELDS and fields[1].lstrip("-").isdigit()
    if numeric and len(fields[-1].split()) == _N_PIXELS - 1:
        return [fields[0], "?", *fields[1:-2], " ".join(fields[-2:])]
    return fields


def _pixels(file: TextFile, letters: list[_Letter]) -> Array:
    texts = [letter.pixels.rstrip() for letter in letters]
    if set(map(len, texts)) == {2 * _N_PIXELS - 1}:  # One digit each: read the bytes as they are.
        codes = np.frombuffer(" ".join([*texts, ""]).encode("ascii", "replace"), np.uint8)
        digits, gaps = codes[::2] - np.uint8(ord("0")), codes[1::2]
        if digits.max() <= 9 and ((gaps == ord(" ")) | (gaps == ord("\t"))).all():
            return digits.reshape(-1, _N_PIXELS)
    rows = list(map(str.split, texts))
    for letter, row in zip(letters, rows, strict=True):
        if len(row) != _N_PIXELS:
            raise file.error(letter.line, f"{len(row)} pixels, but a letter has {_N_PIXELS}")
    return numbers(file, [letter.line for letter in letters], rows)
