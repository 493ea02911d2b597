"""Tell a table's header from its first row."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress, zip_longest

from sp2rl.data.formats.vectors.cells import is_number
from sp2rl.data.formats.vectors.notation import are_in_order, holds_numbers, is_missing, is_value
from sp2rl.features.tables.schema import Schema

_NOT_BY_CHANCE = 10
"""So many numbers in order are a header's, unless the rows have theirs in order too."""


def is_header(
    first: Sequence[str], rest: list[list[str]], names: Collection[str], schema: Schema | None
) -> bool | None:
    """Whether the `first` row is a header above the `rest`, or None if it could be either.

    `names` are what a header may call the labels, in lower case. `schema` is a trained model's.
    """
    folded = {cell.casefold() for cell in first}
    trained_on = {name.casefold() for name in (schema and schema.names_) or ()}
    if 2 * len(folded & trained_on) > len(trained_on):
        return True
    columns = list(zip_longest(*rest, fillvalue="")) or [() for _ in first]
    numeric = list(map(holds_numbers, columns))
    over_numbers = [cell for cell in compress(first, numeric) if not is_missing(cell)]
    values = [cell for cell in over_numbers if is_value(cell)]
    n_words = len(over_numbers) - len(values)
    texts = [(c, column) for c, column, n in zip(first, columns, numeric, strict=False) if not n]
    copies = rest.count(list(first)) if n_words else 0  # Joined files repeat their header.
    recurs = any(column.count(cell) > copies for cell, column in texts)
    if not recurs and not schema and folded.intersection(names):
        return True
    # Years or wavelengths, and then a word that is none of the classes below it.
    named = not recurs and len(values) > 1 and len(rest) >= 10 and bool(n_words or texts)
    ordered = named and are_in_order(values)
    rows = (compress(row, map(is_value, first)) for row in rest[:10])
    if ordered and len(values) >= _NOT_BY_CHANCE and not any(map(are_in_order, rows)):
        return True
    if n_words:
        mistyped = any(map(is_number, first)) or (n_words == 1 and (values or recurs))
        return None if mistyped else True
    if recurs:
        return False
    counted = list(map(str, range(len(values))))  # As pandas names columns.
    above_index = not first[0] and numeric[0]
    if above_index and len(values) != 1 and values == counted:
        return True
    if not values:
        if schema or any(map(is_value, first)):
            return False
        return None if rest else True  # Alone, it is refused as a header without rows.
    if len(values) > 1 and values == counted:
        whole = all(cell.isdigit() for column in compress(columns, numeric) for cell in column)
        return False if whole and len(values) <= 3 else None
    if ordered and any(min(Counter(column).values()) > 1 for _, column in texts):
        return None
    return False
