"""StructED's vowel data: a list whose lines name a file of frames and a file of labels."""

import os
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sp2rl.arrays import Array
from sp2rl.data.downloads import locate
from sp2rl.data.formats.vectors.cells import label_of, numbers
from sp2rl.data.text import TextFile

_TWO_PATHS = re.compile(r"(.+?\.data(?:\.\w+)?)\s+(.+)")


def read(source: str | PathLike[str], encoding: str) -> tuple[list[Any], list[Any]]:
    """Each utterance's matrix of frames, and its vowel's (onset, offset)."""
    file, X, Y = TextFile.of(source, encoding), [], []
    for line, names in _entries(file):
        if len(names) != 2:
            raise file.error(line, "expected the path of the frames, then that of the labels")
        X.append(_frames(_open(file, line, names[0], encoding)))
        if X[-1].shape[1] != X[0].shape[1]:
            raise file.error(
                line, f"frames of {X[-1].shape[1]} numbers, but the first have {X[0].shape[1]}"
            )
        Y.append(_interval(_open(file, line, names[1], encoding), len(X[-1])))
    return X, Y


def inputs(source: str | PathLike[str], encoding: str) -> Iterator[Array]:
    """Each utterance's matrix of frames. No file of labels is opened."""
    file = TextFile.of(source, encoding)
    return (_frames(_open(file, line, names[0], encoding)) for line, names in _entries(file))


def _entries(file: TextFile) -> Iterator[tuple[int, list[str]]]:
    found = False
    for line, text in enumerate(map(str.strip, file), 1):
        if text and not text.startswith("#"):
            match, found = _TWO_PATHS.fullmatch(text), True
            if match or "\t" in text:
                yield line, list(match.groups()) if match else re.split(r"\s*\t\s*", text)
            else:
                yield line, [text] if text.endswith(".data") else text.split()
    if not found:
        raise file.error(None, "the file lists no utterances")


def _open(listing: TextFile, line: int, name: str, encoding: str) -> TextFile:
    """Open a listed file. A relative path starts at the list's folder, one above it, or the working
    one.
    """
    for folder in (*Path(locate(listing.name).path).absolute().parents, Path.cwd()):
        path = folder / name.replace("\\", "/")
        for candidate in (str(path), f"{path}.gz"):
            if os.path.isfile(candidate):
                return TextFile(candidate, encoding)
    raise listing.error(line, f"found no file {name!r:.200} from the list's folder or any above it")


def _rows(file: TextFile) -> tuple[list[int], list[list[str]]]:
    rows = {line: cells for line, text in enumerate(file, 1) if (cells := text.split())}
    if not rows:
        raise file.error(None, "the file is empty")
    return list(rows), list(rows.values())


def _frames(file: TextFile) -> Array:
    """A file's frames as a matrix. `nan` is read as 0, as StructED reads it."""
    lines, rows = _rows(file)
    for line, row in zip(lines, rows, strict=True):
        if len(row) != len(rows[0]):
            raise file.error(line, f"{len(row)} numbers, but line {lines[0]} has {len(rows[0])}")
    return np.nan_to_num(numbers(file, lines, rows, allow_nan=True))


def _interval(file: TextFile, n_frames: int) -> tuple[int, int]:
    """The onset and offset on a file's last line. StructED writes the table's size, `1 2`, above it."""
    lines, rows = _rows(file)
    match [label_of(cell) for cell in rows[-1]]:
        case [int(onset), int(offset)] if (
            0 <= onset < offset <= n_frames and len(rows) <= 2 and rows != [["1", "2"]]
        ):
            return onset, offset
    raise file.error(
        lines[-1], f"expected `1 2`, then one onset and a later offset within {n_frames} frames"
    )
