"""Ranking files: a line per document, with its relevance grade and its features.

LETOR's lines name their query with `qid`. LightGBM and XGBoost keep the queries in a second file.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, count, islice, takewhile
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from sp2rl.data import findings, svmlight
from sp2rl.data.cells import is_number, label_of
from sp2rl.data.query_sizes import SUFFIXES, QuerySizes, find_sizes
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.errors import blamed_on, check_choice
from sp2rl.features.items import Named

FORMATS = ("letor", *SUFFIXES)
MAX_GRADE = 100
_ROWS_AT_ONCE, _LINES_SEEN = 4096, 200

_Query = int | str


class _Row(NamedTuple):
    place: int
    line: int
    label: str
    vector: Any


def read(
    source: str | PathLike[str], encoding: str, format: str | None = None
) -> tuple[list[Any], list[Any]]:
    """Each query's documents and their grades, with queries in order of first appearance."""
    file, queries = TextFile.of(source, encoding), defaultdict(list)
    listed = _listed_sizes(file, encoding, format)
    findings.tell(f"queries from {listed.path}" if listed else "LETOR, with queries from qid")
    for query, row in _rows(file, listed):
        queries[query].append(row)
    n_rows = sum(map(len, queries.values()))
    if listed:
        listed.check_covers(file, n_rows)
    findings.tell(f"{n_rows:,} documents")
    grades = [[_grade(file, row) for row in rows] for rows in queries.values()]
    return list(map(_documents, queries.values())), grades


def annotate(
    source: str | PathLike[str],
    predict: Callable[[list[Any]], list[Any]],
    encoding: str,
    format: str | None = None,
) -> Iterator[str]:
    """A score per row, in the file's order.

    A query's rows may lie anywhere, so a first reading counts them. The second keeps only the
    queries that have begun and not ended.
    """
    file = TextFile.of(source, encoding)
    listed = _listed_sizes(file, encoding, format)
    with file.twice() as readings:
        sizes: Counter[_Query] = Counter(map(label_of, svmlight.queries(next(readings))))
        if listed:
            listed.check_covers(file, sizes.total())
            sizes = Counter(islice(listed.queries(), sizes.total()))
        file, scores, n_written = next(readings), dict[int, str](), 0
        for block in in_blocks(_whole_queries(file, listed, sizes), _ROWS_AT_ONCE):
            with blamed_on(file.name):
                outputs = predict(list(map(_documents, block)))
            for row, score in zip(chain(*block), chain(*outputs), strict=True):
                scores[row.place] = f"{score}\n"
            ready = list(takewhile(scores.__contains__, count(n_written)))
            n_written += len(ready)
            yield "".join(map(scores.pop, ready))


def _listed_sizes(file: TextFile, encoding: str, format: str | None) -> QuerySizes | None:
    """None where the lines name their queries."""
    if format is not None:
        check_choice("format for Ranking", format, FORMATS)
    if format == "letor" or (format is None and _names_queries(file)):
        return None
    listed = find_sizes(file.name, encoding, format)
    if format and not listed:
        raise file.error(
            None, f"--format {format} needs a file of query sizes beside it: NAME{SUFFIXES[format]}"
        )
    return listed


def _names_queries(file: TextFile) -> bool:
    return any("qid:" in line.partition("#")[0].lower() for line in file.head[:_LINES_SEEN])


def _whole_queries(
    file: TextFile, listed: QuerySizes | None, sizes: Counter[_Query]
) -> Iterator[tuple[int, list[_Row]]]:
    begun = defaultdict(list)
    for query, row in _rows(file, listed):
        begun[query].append(row)
        if len(begun[query]) == sizes[query]:
            yield sizes.pop(query), begun.pop(query)
    if begun or sizes:
        raise file.error(None, "the file changed while it was read")


def _rows(file: TextFile, listed: QuerySizes | None) -> Iterator[tuple[_Query, _Row]]:
    rows = chain.from_iterable(zip(*part, strict=True) for part in svmlight.parts(file))
    queries = listed.queries() if listed else None
    for place, (line, vector, head) in enumerate(rows):
        if not queries and not head.query:
            raise file.error(
                line,
                "expected a query, as in `2 qid:17 1:0.5 2:1`, "
                "or no qid at all and the queries' sizes beside the file, in NAME.query",
            )
        query = next(queries) if queries else label_of(head.query)
        yield query, _Row(place, line, head.label, vector)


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
