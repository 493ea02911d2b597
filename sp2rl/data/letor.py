"""LETOR files: SVMlight lines of a relevance grade, a `qid` and a document's features."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from sp2rl.data import svmlight
from sp2rl.data.cells import blamed_on, is_number, label_of
from sp2rl.data.text import TextFile
from sp2rl.features.items import Named

MAX_GRADE = 100
_QUERIES_AT_ONCE = 256


class _Row(NamedTuple):
    place: int
    line: int
    label: str
    vector: Any


def read(source: str | PathLike[str], encoding: str) -> tuple[list[Any], list[Any]]:
    """Each query's documents and their grades, with queries in order of first appearance."""
    file = TextFile.of(source, encoding)
    queries = _queries(file)
    return list(map(_documents, queries)), [[_grade(file, row) for row in rows] for rows in queries]


def annotate(
    source: str | PathLike[str], predict: Callable[[list[Any]], list[Any]], encoding: str
) -> Iterator[str]:
    """A score per row. A query's rows may lie anywhere, so the whole file is read first."""
    file = TextFile.of(source, encoding)
    queries = _queries(file)
    scores = [""] * sum(map(len, queries))
    for first in range(0, len(queries), _QUERIES_AT_ONCE):
        block = queries[first : first + _QUERIES_AT_ONCE]
        with blamed_on(file.name):
            outputs = predict(list(map(_documents, block)))
        for rows, output in zip(block, outputs, strict=True):
            for row, score in zip(rows, output, strict=True):
                scores[row.place] = f"{score}\n"
    yield "".join(scores)


def _queries(file: TextFile) -> list[list[_Row]]:
    queries, place = defaultdict(list), 0
    for part in svmlight.parts(file):
        for line, vector, head in zip(*part, strict=True):
            if not head.query:
                raise file.error(line, "expected a query, as in `2 qid:17 1:0.5 2:1`")
            queries[label_of(head.query)].append(_Row(place, line, head.label, vector))
            place += 1
    return list(queries.values())


def _documents(rows: list[_Row]) -> Any:
    """A matrix where the rows are dense and alike."""
    vectors = [row.vector for row in rows]
    names = vectors[0].names
    if names and all(vector.names is names for vector in vectors):
        return Named.of(np.array(vectors), names)
    return vectors


def _grade(file: TextFile, row: _Row) -> float:
    if not row.label:
        raise file.error(row.line, "the relevance grade is missing")
    if not is_number(row.label) or not -1 <= float(row.label) <= MAX_GRADE:
        raise file.error(row.line, f"expected a grade from 0 to {MAX_GRADE}, not {row.label!r:.40}")
    grade = max(float(row.label), 0.0)  # LETOR marks an unjudged document with -1.
    return int(grade) if grade.is_integer() else grade
