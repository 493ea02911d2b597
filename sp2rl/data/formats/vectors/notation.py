"""Numbers as tables write them: 1,234.5 and 1.234,5, (12), 12%, $110.70, 12 kg, dates and times."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from sp2rl.data.formats.vectors import dates
from sp2rl.data.formats.vectors.cells import is_number
from sp2rl.features.spellings import CURRENCY_CODES, CURRENCY_SIGNS, FEW, MISSING_WORDS

_CURRENCY = rf"[A-Z]{{0,2}}[{CURRENCY_SIGNS}]|{CURRENCY_CODES}"
_UNIT = r"(?!(?:st|nd|rd|th)\b)°?[^\W\d_]{1,12}(?:/[^\W\d_]{1,6})?[²³]?\.?|[%‰°]"
_QUANTITY = re.compile(
    rf"(?P<sign>[-+−(]?)(?P<before>{_CURRENCY})?\s?(?P<inner_sign>[-−(]?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,'’\s]*\d)?(?:[eE][-+]?\d+)?)(?P<closed>\)?)"
    rf"\s?(?P<after>{_CURRENCY}|{_UNIT})?(?P<end>[-)]?)"
)
_PLAIN_LINES = re.compile(r"(?:-?[0-9]++(?:\.[0-9]++)?\n)*+")
_CODE = re.compile(r"[0-9]+[^\W\d_]+")
_LETTERED = re.compile(r"[0-9]+([A-Za-z])")
_ALL_ONES = str.maketrans("23456789", "1" * 8)
_AMOUNT_SHAPE = re.compile(r"[-+]?0.*[^\W\d_].*|[<>~%] ?0.*|\D{1,4} 0[.,]0")
_SIGNS = {"": 1, "+": 1, "-": -1, "−": -1, "()": -1}
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}{lakhs}(?:[{group}'’\s]\d{{3}})+)(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?"
    )
    for mark, group, lakhs in ((".", ",", r"(?:,\d\d)*"), (",", ".", ""))
}
_NO_DIGITS = {mark: re.compile(rf"[{group}'’\s]") for mark, group in (".,", ",.")}


class _Quantity(NamedTuple):
    """A cell's unit, and its value under each decimal mark that it can be read with."""

    values: dict[str, float]
    unit: str


class Notation(NamedTuple):
    """How a column writes its numbers.

    `mark` is the file's decimal mark, and `grouped` says that the other one separates thousands.
    `mark` and `day_first` are None where nothing shows them.
    """

    unit: str = ""
    mark: str | None = None
    grouped: bool = False
    day_first: bool | None = None

    @property
    def kind(self) -> str:
        """What the column holds, as a message calls it."""
        names = {"": "plain numbers", "date": "dates", "time": "times"}
        return names.get(self.unit, f"values in {self.unit!r}")

    def of_column(self, cells: Collection[str], earlier: "Notation | None") -> "Notation":
        """A file's notation, with a column's unit and order of day and month.

        The unit is that of the `earlier` file, and so is the order unless the `cells` show another.
        """
        day_first = dates.is_day_first(cells)
        if earlier:
            day_first = earlier.day_first if day_first is None else day_first
            return Notation(earlier.unit, self.mark, self.grouped, day_first)
        units = Counter(filter(None, map(_unit_of, sorted(cells)))).most_common(1)
        return Notation(units[0][0] if units else "", self.mark, self.grouped, day_first)

    def has_unit_of(self, other: "Notation") -> bool:
        """Whether `other` is in the same unit. A bare number among amounts of money counts as money."""
        return other.unit == self.unit or (
            not other.unit and bool(re.fullmatch(_CURRENCY, self.unit))
        )

    def number(self, cell: str) -> float:
        """A cell's value. Raises a `ValueError` that says what is wrong with the cell."""
        if cell in ("", "?"):
            raise ValueError("a number is missing; fill it in or remove the row")
        if self.unit == "date" and (date := dates.match_date(cell)):
            try:
                return dates.date_seconds(date, self.day_first)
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
        # Beside 12% or 1.2k, a bare number may be of any scale, unless it is 0.
        same = quantity.unit == self.unit or self.has_unit_of(Notation(quantity.unit))
        if not same and (quantity.unit or value or self.unit == "date"):
            raise ValueError(
                f"expected {self.kind}, but found {cell!r:.40}; give all the same unit"
            )
        return value / 100 if quantity.unit == "%" else value

    def _value(self, cell: str, values: dict[str, float]) -> float:
        if "," not in cell and (self.mark != "," or len(set(values.values())) == 1):
            return next(iter(values.values()))
        if self.mark in values and ("," in cell or self.grouped):
            return values[self.mark]
        if len(values) == 1 and (self.mark != "." or "." in values):
            return next(iter(values.values()))
        raise ValueError(
            f"{cell:.40} is ambiguous: save the file with one decimal mark and no digit groups"
        )


def file_notation(
    columns: Collection[Collection[str]], separator: str, earlier: Notation | None
) -> Notation:
    """The decimal mark that these cells show, or else that of an `earlier` file.

    1,234 shows none, and is then read as the separator suggests.
    """
    shapes = set("\n".join(map("\n".join, columns)).translate(_ALL_ONES).split("\n"))  # Few.
    marked = {shape: _quantity(shape) for shape in shapes if "," in shape or "." in shape}
    readings = {shape: quantity.values for shape, quantity in marked.items() if quantity}
    shown = {mark for values in readings.values() if len(values) == 1 for mark in values}
    mark: str | None = None
    if shown:
        mark = shown.pop() if len(shown) == 1 else None
    elif earlier and earlier.mark:
        # After a file of 63.7, a 1,800 between semicolons may as well have a decimal comma.
        mark = earlier.mark if earlier.grouped or earlier.mark == "," or separator == "," else None
    elif any(values["."] > values[","] for values in readings.values()):
        mark = {",": ".", ";": ","}.get(separator)
    elif readings:  # Only such as 1.234. Between semicolons, 950, 1.200, 3.446 look like thousands.
        mixed = any(0 < sum(map(str.isdigit, cells)) < len(cells) - 1 for cells in columns)
        mark = "," if mixed and separator == ";" else "."
    groups = {
        ".": any("," in shape and "." in values for shape, values in readings.items()),
        ",": any(re.search(r"\d\.\d", s) and "." not in values for s, values in readings.items()),
        None: False,
    }
    grouped = groups[mark] or bool(earlier and earlier.mark == mark and earlier.grouped)
    return Notation(mark=mark, grouped=grouped)


def are_in_order(cells: Iterable[str]) -> bool:
    """Whether these are quantities that only rise or only fall."""
    readings = [quantity.values if quantity else {} for quantity in map(_quantity, cells)]
    marks = (mark for mark in ".," if all(mark in values for values in readings))
    rows = ([values[mark] for values in readings] for mark in marks)
    return any(sorted(set(row)) in (row, row[::-1]) for row in rows)


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a quantity, a date or a time."""
    return is_number(cell) or _unit_of(cell) is not None


def are_plain(cells: Collection[str]) -> bool:
    """Whether all cells are plain decimals such as -12.5. This is quicker than a look at each."""
    return bool(_PLAIN_LINES.fullmatch("\n".join([*cells, ""])))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_WORDS


def holds_numbers(cells: Collection[str]) -> bool:
    """Whether most cells are values. One plain number is enough, so that a typing error is reported."""
    if _has_plain_number(cells):
        return True
    known = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(map(is_value, known)) > len(known)


def holds_categories(cells: Collection[str], n_rows: int) -> bool:
    """Whether a column holds categories, judged by the distinct `cells` of its first `n_rows` rows.

    Numbers are not categories. Nor are many dates, or many amounts in an unknown notation such as
    `1h 30m` or `ISK 12.50`, which would lose their order. Ids such as `user12` or `555-0100` are.
    """
    if _has_plain_number(cells) or all(map(is_missing, cells)):
        return False
    if holds_numbers(cells):
        return _are_codes([cell for cell in cells if not is_missing(cell)], n_rows)
    shape, count = Counter(re.sub(r"\d+", "0", cell) for cell in cells).most_common(1)[0]
    n_amounts = count if _AMOUNT_SHAPE.fullmatch(shape) else 0
    return max(n_amounts, sum(map(dates.looks_like_date, cells))) <= max(FEW, len(cells) / 2)


def may_become_codes(cells: Collection[str]) -> bool:
    """Whether more rows may show that such as 480p and 720p are no amounts, as a 4K would."""
    few = 0 < len(cells) <= FEW and all(map(_CODE.fullmatch, cells))
    return few and len(set(map(_unit_of, cells))) == 1


def _has_plain_number(cells: Iterable[str]) -> bool:
    return any(is_number(cell.replace(",", "")) for cell in cells)


def _are_codes(cells: list[str], n_rows: int) -> bool:
    """Whether the cells are a few values with mixed suffixes (720p, 4K), or seats (1A, 1B, 30F)."""
    if len(cells) > FEW:
        letters = {match[1].upper() if match else "" for match in map(_LETTERED.fullmatch, cells)}
        return "" not in letters and letters >= {"A", "B"}
    units = set(map(_unit_of, cells))
    mixed = len(units) > 1 and units.isdisjoint(("", "date", "time"))
    return mixed and (2 * len(cells) <= n_rows or all(map(_CODE.fullmatch, cells)))


def _unit_of(cell: str) -> str | None:
    if dates.match_date(cell):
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
