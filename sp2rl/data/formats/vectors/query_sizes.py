"""The file beside LightGBM's and XGBoost's ranking data that says how many rows each query has."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, repeat

from sp2rl.data.formats.vectors.cells import is_number
from sp2rl.data.text import COMPRESSIONS, TextFile
from sp2rl.errors import InputError

SUFFIXES = {"lightgbm": ".query", "xgboost": ".group"}
_MOST_ROWS = 1 << 53


@dataclass(frozen=True)
class QuerySizes:
    """The sizes in the file `path`. The first `sizes[0]` rows of the data are one query, and so on."""

    path: str
    sizes: list[int]

    def queries(self) -> Iterator[int]:
        """The query of each row. Rows past the last query get -1, so that they can be counted."""
        return chain(
            chain.from_iterable(map(repeat, range(len(self.sizes)), self.sizes)), repeat(-1)
        )

    def check_covers(self, data: TextFile, n_rows: int) -> None:
        if n_rows != sum(self.sizes):
            hint = "each query's size, not each row's query" if n_rows == len(self.sizes) else None
            raise data.error(
                None,
                f"it has {n_rows:,} rows, but the sizes in {self.path} add up to "
                f"{sum(self.sizes):,}: that file must list {hint or 'the sizes of these queries'}",
            )


def find_sizes(data: str, encoding: str, format: str | None) -> QuerySizes | None:
    """The sizes beside the file `data`, under either name unless `format` chooses one."""
    suffixes = [SUFFIXES[format]] if format else SUFFIXES.values()
    stem, ending = os.path.splitext(data)
    names = [data, stem] if ending.lower() in COMPRESSIONS else [data]
    found = [
        _read(path, encoding)
        for suffix in suffixes
        for name in names
        for packed in ("", *COMPRESSIONS)
        if os.path.isfile(path := name + suffix + packed)
    ]
    for other in found[1:]:
        if other.sizes != found[0].sizes:
            raise InputError(
                f"{found[0].path} and {other.path} give different queries: remove one, "
                "or choose with --format lightgbm or --format xgboost"
            )
    return found[0] if found else None


def _read(path: str, encoding: str) -> QuerySizes:
    file, sizes = TextFile(path, encoding), []
    for number, line in enumerate(file, 1):
        for cell in line.partition("#")[0].split():
            # NumPy's `savetxt` writes 6 as 6.000000000000000000e+00.
            if (
                not is_number(cell)
                or not float(cell).is_integer()
                or not 0 <= float(cell) < _MOST_ROWS
            ):
                raise file.error(number, f"expected a query's number of rows, not {cell!r:.40}")
            sizes.append(int(float(cell)))
    return QuerySizes(path, sizes)
