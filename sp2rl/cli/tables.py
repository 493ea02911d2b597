"""Plain text tables for standard output."""

from collections.abc import Sequence
from numbers import Number


def format_table(rows: Sequence[Sequence[object]]) -> str:
    """Rows as aligned text. Floats get four decimals, and a column that ends in a number aligns
    right.
    """
    cells = [
        [f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligners = [str.rjust if isinstance(cell, Number) else str.ljust for cell in rows[-1]]
    return "\n".join(
        "  ".join(
            align(cell, width) for align, cell, width in zip(aligners, row, widths, strict=True)
        ).rstrip()
        for row in cells
    )
