"""Tell a table's header from its first row."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress, zip_longest

from sp2rl.data.cells import is_number
from sp2rl.data.notation import holds_numbers, is_missing, is_value
from sp2rl.features.schema import Schema


def is_header(
    first: Sequence[str], rest: list[list[str]], names: Collection[str], schema: Schema | None
) -> bool | None:
    """None where the line could be either.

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
    # Joined files repeat their header, so one more copy of a cell proves nothing.
    recurs = any(column.count(cell) > rest.count(list(first)) * n_words for cell, column in texts)
    if not recurs and not schema and folded.intersection(names):
        return True
    if n_words:
        mistyped = any(map(is_number, first)) or (n_words == 1 and (values or recurs))
        return None if mistyped else True
    if recurs:
        return False
    if not values:
        return False if schema or any(map(is_value, first)) else None
    if len(values) > 1 and values == list(map(str, range(len(values)))):  # As pandas names columns.
        if not first[0]:
            return True
        whole = all(cell.isdigit() for column in compress(columns, numeric) for cell in column)
        return False if whole and len(values) <= 3 else None
    # Years or wavelengths, and then a word that is none of the classes below it.
    ordered = len(values) > 1 and all(cell.isdigit() for cell in values) and _rises(values)
    if ordered and len(rest) >= 10 and texts:
        return None if all(min(Counter(column).values()) > 1 for _, column in texts) else False
    return False


def _rises(digits: list[str]) -> bool:
    return digits == sorted(set(digits), key=float)
