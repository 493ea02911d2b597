"""LETOR files: SVMlight lines of a relevance grade, a `qid` and a document's features."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, count, takewhile
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from sp2rl.data import svmlight
from sp2rl.data.cells import is_number, label_of
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.errors import blamed_on
from sp2rl.features.items import Named

MAX_GRADE = 100
_ROWS_AT_ONCE = 4096


class _Row(NamedTuple):
    place: int
    line: int
    label: str
    vector: Any


def read(source: str | PathLike[str], encoding: str) -> tuple[list[Any], list[Any]]:
    """Each query's documents and their grades, with queries in order of first appearance."""
    file, queries = TextFile.of(source, encoding), defaultdict(list)
    for query, row in _rows(file):
        queries[query].append(row)
    grades = [[_grade(file, row) for row in rows] for rows in queries.values()]
    return list(map(_documents, queries.values())), grades


def annotate(
    source: str | PathLike[str], predict: Callable[[list[Any]], list[Any]], encoding: str
) -> Iterator[str]:
    """A score per row, in the file's order.

    A query's rows may lie anywhere, so a first reading counts them. The second keeps only the
    queries that have begun and not ended.
    """
    with TextFile.of(source, encoding).twice() as readings:
        sizes = Counter(map(label_of, svmlight.queries(next(readings))))
        file, scores, n_written = next(readings), dict[int, str](), 0
        for block in in_blocks(_whole_queries(file, sizes), _ROWS_AT_ONCE):
            with blamed_on(file.name):
                outputs = predict(list(map(_documents, block)))
            for row, score in zip(chain(*block), chain(*outputs), strict=True):
                scores[row.place] = f"{score}\n"
            ready = list(takewhile(scores.__contains__, count(n_written)))
            n_written += len(ready)
            yield "".join(map(scores.pop, ready))


def _whole_queries(file: TextFile, sizes: Counter[Any]) -> Iterator[tuple[int, list[_Row]]]:
    begun = defaultdict(list)
    for query, row in _rows(file):
        begun[query].append(row)
        if len(begun[query]) == sizes[query]:
            yield sizes.pop(query), begun.pop(query)
    if begun or sizes:
        raise file.error(None, "the file changed while it was read")


def _rows(file: TextFile) -> Iterator[tuple[int | str, _Row]]:
    rows = chain.from_iterable(zip(*part, strict=True) for part in svmlight.parts(file))
    for place, (line, vector, head) in enumerate(rows):
        if not head.query:
            raise file.error(line, "expected a query, as in `2 qid:17 1:0.5 2:1`")
        yield label_of(head.query), _Row(place, line, head.label, vector)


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
