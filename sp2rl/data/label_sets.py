"""Files with a set of labels per feature vector: ARFF (Mulan's or MEKA's) and SVMlight."""

import re
from collections.abc import Iterator
from html import unescape
from os import PathLike
from pathlib import Path
from typing import Any

from sp2rl.data import svmlight
from sp2rl.data.arff import Arff
from sp2rl.data.arff_header import UNUSED_KINDS, is_arff
from sp2rl.data.cells import label_of
from sp2rl.data.datasets import locate
from sp2rl.data.text import TextFile
from sp2rl.errors import blamed_on
from sp2rl.features.schema import Schema, places_of

_MEKA_COUNT = re.compile(r"(?<![^\s:])-C\s+(-?[0-9]{1,9})")
_MULAN_LABEL = re.compile(r"""<label\s+name\s*=\s*(["'])(.*?)\1""")
_FLAGS = {0: 0, 1: 1, "false": 0, "true": 1, "no": 0, "yes": 1}


def read(
    source: str | PathLike[str], encoding: str, n_labels: int | None, schema: Schema | None
) -> tuple[list[Any], list[Any]]:
    """Labels are lists of 0 and 1 from ARFF, and sets from SVMlight."""
    file, X, Y = TextFile.of(source, encoding), [], list[Any]()
    if is_arff(file):
        arff = Arff(file)
        columns = _label_columns(arff, n_labels, schema)
        if not columns:
            raise file.error(None, "the file has no label attributes")
        for lines, vectors, rows in arff.parts(columns):
            X += vectors
            Y += (_flags(file, line, cells) for line, cells in zip(lines, rows, strict=True))
    else:
        for lines, vectors, heads in _svmlight_parts(file):
            X += vectors
            Y += (
                _label_set(file, line, head.label) for line, head in zip(lines, heads, strict=True)
            )
    return X, Y


def inputs(
    source: str | PathLike[str], encoding: str, n_labels: int, schema: Schema
) -> Iterator[list[Any]]:
    """Blocks of vectors, from a file with or without labels."""
    file = TextFile.of(source, encoding)
    arff = Arff(file) if is_arff(file) else None
    parts = arff.parts(_label_columns(arff, n_labels, schema)) if arff else _svmlight_parts(file)
    return (part.vectors for part in parts)


def _svmlight_parts(file: TextFile) -> Iterator[Any]:
    if any(map(str.strip, file.head)) and not svmlight.is_svmlight(file):
        raise file.error(None, "expected ARFF, or SVMlight lines such as `0,2 1:0.5 7:1`")
    return svmlight.parts(file)


def _label_columns(arff: Arff, n_labels: int | None, schema: Schema | None) -> list[int]:
    """Those that a trained model does not read; else as the header, `n_labels` or Mulan's XML says."""
    file, width = arff.file, len(arff.attributes)
    usable = [c for c, each in enumerate(arff.attributes) if each.kind not in UNUSED_KINDS]
    if schema and schema.names_:
        with blamed_on(file.name):
            others = sorted(set(usable) - set(places_of(schema.names_, tuple(arff.names))))
        if len(others) in (0, n_labels):
            return others
    elif schema and schema.width_ == len(usable):
        return []
    meka = _MEKA_COUNT.search(arff.relation)
    first = int(meka[1]) if meka else -(n_labels or 0)
    count = n_labels or abs(first)
    if not count:
        return _mulan_columns(arff)
    if count >= width:
        raise file.error(None, f"{count} labels leave no feature among its {width} attributes")
    columns = list(range(count) if first > 0 else range(width - count, width))
    for name, kind, values in map(arff.attributes.__getitem__, columns):
        if len(values) > 2:
            raise file.error(None, f"{kind} attribute {name!r} cannot be a label: check n_labels")
    return columns


def _mulan_columns(arff: Arff) -> list[int]:
    """`scene.xml` names the labels of `scene.arff` and `scene-train.arff`."""
    path = Path(locate(arff.file.name).path)
    stem = re.sub(r"\.arff.*", "", path.name, flags=re.IGNORECASE)
    for name in (stem, re.sub(r"[-_][^-_]*$", "", stem)):
        if (xml := path.parent / f"{name}.xml").is_file():
            wanted = [unescape(match[1]) for match in _MULAN_LABEL.findall(" ".join(TextFile(xml)))]
            for label in sorted(set(wanted) - set(arff.names))[:1]:
                raise arff.file.error(None, f"no attribute is called {label!r}, as {xml.name} says")
            return sorted(places_of(wanted, tuple(arff.names)))
    raise arff.file.error(
        None, "say how many of its last attributes are labels, as in --set task.n_labels=6"
    )


def _flags(file: TextFile, line: int, cells: list[str]) -> list[int]:
    flags = [_FLAGS.get(label_of(cell.lower()), -1) for cell in cells]
    if -1 in flags:
        cell = cells[flags.index(-1)].strip()
        raise file.error(line, f"a label must be 0 or 1, not {cell!r:.40}; is n_labels right?")
    return flags


def _label_set(file: TextFile, line: int, text: str) -> set[int | str]:
    cells = [cell.strip() for cell in text.split(",")] if text else []
    if any(len(cell.split()) != 1 for cell in cells):
        raise file.error(line, f"expected labels separated by commas, but found {text!r:.40}")
    return set(map(label_of, cells))
