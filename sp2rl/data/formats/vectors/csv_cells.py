"""Cut rows of CSV into cells. NumPy is quicker to start, and on wide tables; pandas reads more."""

import io
import warnings
from contextlib import suppress

import numpy as np

from sp2rl.arrays import Array

_FEWEST_FOR_PANDAS = 20
_strip = np.frompyfunc(lambda cell: str(cell).strip(), 1, 1)

Cells = tuple[Array, dict[int, Array]]
"""A matrix of numbers, and the text of other columns by their place in the row."""


def read_cells(
    rows: list[str], separator: str, numeric: list[int], texts: list[int], decimal_comma: bool
) -> Cells:
    """The `numeric` columns as a matrix, and the `texts`.

    A numeric column whose cells are not all plain, finite numbers comes as text too, and its
    column of the matrix is left for the caller to fill.
    """
    if not decimal_comma and (found := _with_numpy(rows, separator, numeric, texts)):
        return found
    if len(rows) < _FEWEST_FOR_PANDAS and (
        found := _with_numpy(rows, separator, [], [*numeric, *texts])
    ):
        return np.empty((len(rows), len(numeric))), found[1]
    return _with_pandas(rows, separator, numeric, texts, decimal_comma)


def _with_numpy(
    rows: list[str], separator: str, numeric: list[int], texts: list[int]
) -> Cells | None:
    if any('"' in row and ' "' in row for row in rows):  # It takes no space before a quote.
        return None
    for kind in (np.int32, np.float64):  # Integers take a third less time.
        # Before 2.3, NumPy cuts 1.5 to the integer 1 unless its warning is an error.
        with suppress(ValueError), warnings.catch_warnings(action="error"):
            table = np.loadtxt(
                rows,
                [("numbers", kind, (len(numeric),)), ("texts", object, (len(texts),))],
                comments=None,
                delimiter=separator,
                usecols=[*numeric, *texts],
                ndmin=1,
                quotechar='"',
            )
            matrix = table["numbers"].astype(np.float64)
            if np.isfinite(matrix).all():
                return matrix, dict(zip(texts, _strip(table["texts"].T), strict=True))
    return None


def _with_pandas(
    rows: list[str], separator: str, numeric: list[int], texts: list[int], decimal_comma: bool
) -> Cells:
    import pandas as pd

    frame = pd.read_csv(
        io.BytesIO("\n".join(rows).encode()),
        sep=separator,
        header=None,
        usecols=range(max([*numeric, *texts]) + 1),
        converters=dict.fromkeys(texts, str),
        decimal="," if decimal_comma else ".",
        na_filter=False,
        skipinitialspace=True,
        low_memory=False,
    )
    kinds = frame.dtypes.tolist()
    plain = np.array([kinds[column].kind in "iuf" for column in numeric], bool)
    columns, matrix = np.array(numeric, int), np.full((len(rows), len(numeric)), np.nan)
    matrix[:, plain] = frame[columns[plain]].to_numpy(np.float64)
    others = [*texts, *columns[~np.isfinite(matrix).all(axis=0)].tolist()]
    return matrix, {column: _strip(frame[column].to_numpy(object)) for column in others}
