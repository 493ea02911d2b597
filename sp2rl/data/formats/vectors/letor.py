"""Ranking files: a line per document, with its relevance grade and its features.

LETOR's lines name their query with `qid`. LightGBM and XGBoost keep the queries in a second file,
and their lines may also be those of a table.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, islice, takewhile
from typing import Any, NamedTuple

import numpy as np

from sp2rl.data import findings
from sp2rl.data.formats.vectors import svmlight
from sp2rl.data.formats.vectors.cells import RowChunk, column_name, is_number, label_of
from sp2rl.data.formats.vectors.delimited import Delimited
from sp2rl.data.formats.vectors.query_sizes import SUFFIXES, QuerySizes, find_sizes
from sp2rl.data.formats.vectors.tables import TableReader
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.errors import blamed_on, check_choice
from sp2rl.features.items import Named

FORMATS = ("letor", *SUFFIXES)
MAX_GRADE = 100
_ROWS_AT_ONCE, _LINES_SEEN = 4096, 200
_GRADE_NAMES = ("label", "relevance", "grade", "target")

_Query = int | str


class _Document(NamedTuple):
    """One row of a ranking file. `place` counts the rows from 0, and `label` is the grade's text."""

    place: int
    line: int
    label: str
    vector: Any


def read(
    file: TextFile, encoding: str, format: str | None, tables: TableReader
) -> tuple[list[Any], list[Any]]:
    """Each query's documents and their grades, with queries in order of first appearance.

    `tables` reads the features if the lines are those of a table.
    """
    layout, queries = _layout(file, encoding, format, tables), defaultdict(list)
    listed = layout.listed
    findings.tell(f"queries from {listed.path}" if listed else "LETOR, with queries from qid")
    for query, row in layout.rows(file):
        queries[query].append(row)
    n_rows = sum(map(len, queries.values()))
    if listed:
        listed.check_covers(file, n_rows)
    findings.tell(f"{n_rows:,} documents")
    grades = [[_grade(file, row) for row in rows] for rows in queries.values()]
    return list(map(_documents, queries.values())), grades


def annotate(
    file: TextFile,
    predict: Callable[[list[Any]], list[Any]],
    encoding: str,
    format: str | None,
    tables: TableReader,
) -> Iterator[str]:
    """A score per row, in the file's order.

    A query's rows may lie anywhere, so a first reading counts them. The second keeps only the
    queries that have begun and not ended.
    """
    layout = _layout(file, encoding, format, tables)
    with file.twice() as readings:
        sizes = layout.sizes(next(readings))
        file, scores, n_written = next(readings), dict[int, str](), 0
        for block in in_blocks(_whole_queries(file, layout, sizes), _ROWS_AT_ONCE):
            with blamed_on(file.name):
                outputs = predict(list(map(_documents, block)))
            for row, score in zip(chain(*block), chain(*outputs), strict=True):
                scores[row.place] = f"{score}\n"
            ready = list(takewhile(scores.__contains__, count(n_written)))
            n_written += len(ready)
            yield "".join(map(scores.pop, ready))


@dataclass(frozen=True)
class _RankingLayout:
    """Where a file's queries and features are.

    `listed` has the queries' sizes from a second file, or is None if the lines name their queries.
    `tables` reads the lines of a table, or is None if they are SVMlight's.
    """

    listed: QuerySizes | None = None
    tables: TableReader | None = None

    def rows(self, file: TextFile) -> Iterator[tuple[_Query, _Document]]:
        parts = _table_parts(file, self.tables) if self.tables else svmlight.parts(file)
        rows = chain.from_iterable(zip(*part, strict=True) for part in parts)
        queries = self.listed.queries() if self.listed else None
        for place, (line, vector, head) in enumerate(rows):
            if not queries and not head.query:
                raise file.error(line, "expected a query, as in `2 qid:17 1:0.5 2:1`")
            query = next(queries) if queries else label_of(head.query)
            yield query, _Document(place, line, head.label, vector)

    def sizes(self, file: TextFile) -> Counter[_Query]:
        if not self.listed:
            return Counter(map(label_of, svmlight.queries(file)))
        n_rows = sum(1 for _ in (self.rows(file) if self.tables else svmlight.queries(file)))
        self.listed.check_covers(file, n_rows)
        return Counter(islice(self.listed.queries(), n_rows))


def _layout(
    file: TextFile, encoding: str, format: str | None, tables: TableReader
) -> _RankingLayout:
    if format is not None:
        check_choice("format for Ranking", format, FORMATS)
    numbered = enumerate((line.partition("#")[0] for line in file.head[:_LINES_SEEN]), 1)
    lines = {number: line for number, line in numbered if line.strip()}
    named = any("qid:" in line.lower() for line in lines.values())
    if format == "letor" or (format is None and named) or not lines:
        return _RankingLayout()
    listed = find_sizes(file.name, encoding, format)
    if not listed:
        beside = (
            f"the queries' sizes in a file beside this one, NAME{SUFFIXES[format or 'lightgbm']}"
        )
        if format:
            raise file.error(None, f"--format {format} needs {beside}")
        raise file.error(min(lines), f"expected a query, as in `2 qid:17 1:0.5 2:1`, or {beside}")
    if any(":" in line for line in lines.values()):
        return _RankingLayout(listed)
    # A header starts with a word. If this is wrong, the rows do not add up to the sizes.
    header = not is_number(re.split(r'[\s,;|"]', lines[min(lines)].lstrip(' "'))[0])
    return _RankingLayout(listed, replace(tables, header=header))


def _table_parts(file: TextFile, reader: TableReader) -> Iterator[RowChunk]:
    """Read a table's rows. The grade is the column with a usual name, or else the first non-feature."""
    table = Delimited(file, None, reader.header, _GRADE_NAMES, reader.schema)
    others = sorted(set(table.usable) - set(reader.known_features(table) or ()))
    usual = [c for c in others if table.names and table.names[c].casefold() in _GRADE_NAMES]
    grades = (usual or others)[:1]
    if grades:
        findings.tell(f"the grade is {column_name(table.names, grades[0])}")
    for part in reader.parts(table, grades):
        yield part._replace(labels=[svmlight.Head("".join(cells), "") for cells in part.labels])


def _whole_queries(
    file: TextFile, layout: _RankingLayout, sizes: Counter[_Query]
) -> Iterator[tuple[int, list[_Document]]]:
    """Yield each query's size and documents as soon as its last row is read."""
    begun = defaultdict(list)
    for query, row in layout.rows(file):
        begun[query].append(row)
        if len(begun[query]) == sizes[query]:
            yield sizes.pop(query), begun.pop(query)
    if begun or sizes:
        raise file.error(None, "the file changed while it was read")


def _documents(rows: list[_Document]) -> Any:
    """A query's vectors, as one matrix if they are dense and alike."""
    vectors = [row.vector for row in rows]
    names = getattr(vectors[0], "names", None)
    if all(isinstance(one, np.ndarray) and getattr(one, "names", None) is names for one in vectors):
        return Named.of(np.array(vectors), names)
    return vectors


def _grade(file: TextFile, row: _Document) -> float:
    if not row.label:
        raise file.error(row.line, "the relevance grade is missing")
    if not is_number(row.label) or not -1 <= float(row.label) <= MAX_GRADE:
        raise file.error(row.line, f"expected a grade from 0 to {MAX_GRADE}, not {row.label!r:.40}")
    grade = max(float(row.label), 0.0)  # LETOR marks an unjudged document with -1.
    return int(grade) if grade.is_integer() else grade
