"""Numbers as tables write them: 1,234.5 and 1.234,5, (12), 12%, $110.70, 12 kg, dates and times."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from sp2rl.data import dates
from sp2rl.data.cells import is_number

_MISSING = ("", "?", "na", "n/a", "null", "none", "-")
_CURRENCY = r"[A-Z]{0,2}[$¢-¥\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|kr\.?|Rs\.?"
_UNIT = r"(?!(?:st|nd|rd|th)\b)°?[^\W\d_]{1,12}(?:/[^\W\d_]{1,6})?[²³]?\.?|[%‰°]"
_QUANTITY = re.compile(
    rf"(?P<sign>[-+−(]?)(?P<before>{_CURRENCY})?\s?(?P<inner_sign>[-−(]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,'’\s]*\d)?(?:[eE][-+]?\d+)?)(?P<closed>\)?)"
    rf"\s?(?P<after>{_CURRENCY}|{_UNIT})?(?P<end>[-)]?)"
)
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_ALL_ONES = str.maketrans("23456789", "1" * 8)
_AMOUNT_SHAPE = re.compile(r"[-+]?0.*[^\W\d_].*|[<>~%] ?0.*|\D{1,4} 0[.,]0")
_FEW = 20
_SIGNS = {"": 1, "+": 1, "-": -1, "−": -1, "()": -1}
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}{lakhs}(?:[{group}'’\s]\d{{3}})+)(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?"
    )
    for mark, group, lakhs in ((".", ",", r"(?:,\d\d)*"), (",", ".", ""))
}
_NO_DIGITS = {mark: re.compile(rf"[{group}'’\s]") for mark, group in (".,", ",.")}


class _Quantity(NamedTuple):
    """`values` has its value under each decimal mark that it can be read with."""

    values: dict[str, float]
    unit: str


class Notation:
    """How a column writes its numbers, as its first `cells` show. `mark` is the file's decimal mark."""

    def __init__(self, cells: Iterable[str], mark: str | None) -> None:
        others = sorted(cell for cell in cells if not _PLAIN.fullmatch(cell))
        units = Counter(filter(None, map(_unit_of, others)))
        self.unit = max(units, key=units.__getitem__, default="")
        self._mark, self._day_first = mark, dates.is_day_first(others)

    def number(self, cell: str) -> float:
        """Raises a ValueError that says what is wrong with the cell."""
        if cell in ("", "?"):
            raise ValueError("a number is missing; fill it in or remove the row")
        if self.unit == "date" and (date := dates.DATE.fullmatch(cell)):
            try:
                return dates.date_seconds(date, self._day_first)
            except ValueError as error:
                raise ValueError(f"write {cell!r:.40} as YYYY-MM-DD, since {error}") from None
        if self.unit == "time" and (clock := dates.CLOCK.fullmatch(cell)):
            return dates.clock_seconds(clock)
        if (quantity := _quantity(cell)) is None:
            kind = self.unit if self.unit in ("date", "time") else "number"
            raise ValueError(f"expected a {kind}, but found {cell!r:.40}")
        value = self._value(cell, quantity.values)
        if not math.isfinite(value):
            raise ValueError(f"{cell:.40} is NaN or infinite")
        # A bare number among amounts of money is money. Beside 12% or 1.2k, it may be of any scale.
        bare = not quantity.unit and (value == 0 or re.fullmatch(_CURRENCY, self.unit))
        if quantity.unit != self.unit and not bare:
            usual = f"in {self.unit!r}" if self.unit else "without a unit"
            raise ValueError(f"found {cell!r:.40} among values {usual}; give all the same unit")
        return value / 100 if quantity.unit == "%" else value

    def _value(self, cell: str, values: dict[str, float]) -> float:
        if "," not in cell and (self._mark != "," or len(set(values.values())) == 1):
            return next(iter(values.values()))
        if self._mark in values and "," in cell:
            return values[self._mark]
        if len(values) == 1 and (self._mark != "." or "." in values):
            return next(iter(values.values()))
        raise ValueError(
            f"{cell:.40} is ambiguous: save the file with one decimal mark and no digit groups"
        )


def decimal_mark(columns: Collection[Collection[str]], separator: str) -> str | None:
    """The mark that these cells show. 1,234 shows none, and is then read as the separator suggests."""
    marked = [cell for cells in columns for cell in cells if "," in cell or "." in cell]
    shapes = {cell.translate(_ALL_ONES) for cell in marked}  # Far fewer than the cells.
    readings = [quantity.values for quantity in map(_quantity, shapes) if quantity]
    shown = {mark for values in readings if len(values) == 1 for mark in values}
    if shown or not readings:
        return shown.pop() if len(shown) == 1 else None
    if all(values["."] < values[","] for values in readings):  # Only such as 1.234.
        # A column of 950, 1.200 and 3.446 between semicolons looks like thousands.
        mixed = any(0 < sum(map(str.isdigit, cells)) < len(cells) - 1 for cells in columns)
        return "," if mixed and separator == ";" else "."
    return {",": ".", ";": ","}.get(separator)


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a quantity, a date or a time."""
    return is_number(cell) or _unit_of(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def holds_numbers(cells: Collection[str]) -> bool:
    """One plain number makes a column numeric, so that a typing error is reported, not learned."""
    if any(is_number(cell.replace(",", "")) for cell in cells):
        return True
    known = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_value, known)) > len(known)


def holds_categories(cells: Collection[str]) -> bool:
    """Whether a column's distinct cells are neither numbers, nor amounts in an unknown notation.

    Many cells that differ only in their digits, such as `1h 30m` or `ISK 12.50`, are amounts, and
    would lose their order as categories. Ids such as `user12` or `555-0100` are not.
    """
    if holds_numbers(cells) or all(map(is_missing, cells)):
        return False
    shape, count = Counter(re.sub(r"\d+", "0", cell) for cell in cells).most_common(1)[0]
    return not (count > max(_FEW, len(cells) / 2) and _AMOUNT_SHAPE.fullmatch(shape))


def _unit_of(cell: str) -> str | None:
    if dates.DATE.fullmatch(cell):
        return "date"
    if dates.CLOCK.fullmatch(cell):
        return "time"
    return quantity.unit if (quantity := _quantity(cell)) else None


def _quantity(cell: str) -> _Quantity | None:
    match = _QUANTITY.fullmatch(cell)
    if match is None:
        return _Quantity({".": float(cell)}, "") if is_number(cell) else None
    sign = _SIGNS.get("".join(match.group("sign", "inner_sign", "closed", "end")))
    digits, unit = match["digits"], (match["before"] or "") + (match["after"] or "")
    values = {
        mark: sign * float(_NO_DIGITS[mark].sub("", digits).replace(",", "."))
        for mark, pattern in _DIGITS.items()
        if sign and pattern.fullmatch(digits)
    }
    # 1 day is in the unit of 2 days, but 1 m is not in that of 2 ms.
    return _Quantity(values, unit.removesuffix("s") if len(unit) > 2 else unit) if values else None
