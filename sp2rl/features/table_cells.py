"""Tell the numbers in a table from Python from its categories. Times and text may be numbers too."""

import math
import re
from collections import Counter
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np

from sp2rl.arrays import Array
from sp2rl.errors import InputError
from sp2rl.features.quantities import as_number
from sp2rl.features.spellings import CURRENCY_CODES, CURRENCY_SIGNS, MISSING_WORDS, MONTH_STEM, YEAR
from sp2rl.features.spellings import FEW as FEW

LARGEST_CELL = 1e300
"""Up to here, the differences of float64 numbers cannot overflow."""
_TIMES = (date, time, timedelta, np.datetime64, np.timedelta64)

_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")
MISSING = MISSING_WORDS | {"nan", "nat", "<na>"}
"""With the texts that NumPy and pandas give their own missing values."""
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?|\d\d:\d\d(:.+)?")
_CODE = re.compile(r"0\d+")
_AMOUNT = re.compile(
    rf"(?!\d+$)[-−+( ]*[{CURRENCY_SIGNS}]?[-− ]*"
    rf"\d+([ ,'’]\d{{3}})*([.,]\d+)? ?[{CURRENCY_SIGNS}%‰]?\)?"
)
_MEASURE = re.compile(
    r"(?!\d+[A-J]?$)[+-]?\d+([.,]\d+)* ?(?!\.)[^\d\s]{0,4}"  # 12 kg, but not the seat 12C
    rf"|\d{{1,4}}[-/.]\w{{1,3}}[-/.]\d{{1,4}}([ :T].*)?|{YEAR}[-/]\d\d?"  # 3/4/24, 2024-03
    r"|(.*\s)?\d+:\d\d(:\d\d)?(?![\d:]).*"  # 9:30, Wed Jan 01 00:00:00 2003
    rf"|(\D+ )?\d\d?\.? \D{{3,20}} {YEAR}"  # lundi 3 mars 2024
    rf"|(?i:(\w+,? )?{MONTH_STEM}[a-z.]* (\d\w*,? )?\d{{4}}.*)"
)
_DIGITS, _SIGN = re.compile(r"\d+(?:[.,'’]\d+)*"), re.compile(r"[-−+](?=\d)")
_WORDED = re.compile(
    r"\d+([.,'’]\d+)* ?([^\W\d_]|[°%]).*"  # 53 miles, 1h 30m
    r"|\D*[^\w-] ?-?\d[\d,'’]*[.,]\d+\D*"  # ISK 53.20, but not the code E11.9
    rf"|(\D*[{CURRENCY_SIGNS}<>~≈%]|{CURRENCY_CODES}|BRL) ?-?\d[\d.,]*\D*"
)
_LETTERED_CODE = re.compile(r"[A-Za-z]+-?\d[\w.]*|\d+[A-J]")
_VERY_FEW = 5

NUMERIC, CATEGORICAL, BOTH = "numbers", "categories", "numbers and categories"


def as_numbers(table: Array) -> Array:
    """An array of numbers, times and numbers' text as floats. What is missing becomes NaN.

    The result is float32 only where that is exact for the array's type.
    """
    if table.dtype.kind in "biuf":
        exact = np.can_cast(table.dtype, np.float32)
        return table.astype(np.float32 if exact else np.float64, copy=False)
    try:
        if table.dtype.kind in "Mm":
            return (table - _EPOCH if table.dtype.kind == "M" else table) / _SECOND
        if not any(issubclass(kind, (str, *_TIMES)) for kind in set(map(type, table.flat))):
            return table.astype(np.float64, casting="unsafe" if table.dtype == object else "safe")
        return np.fromiter(map(cell_number, table.flat), np.float64).reshape(table.shape)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"a column of numbers holds something else: {error}") from None


def cell_number(cell: Any) -> float:
    """A cell as a float, or NaN if it is missing. Text must be a plain number or an ISO date."""
    if isinstance(cell, str):
        return _spelt_number(cell.strip())
    return math.nan if cell is None else as_number(cell)


def kind_of(counts: Counter[str], where: str, name: str | int) -> str:
    """Decide whether a column of text is `NUMERIC`, `CATEGORICAL` or `BOTH`, from its texts' counts.

    Plain numbers and ISO dates are numeric. Repeated whole numbers may be codes or quantities, so
    they are both, and those with leading zeros are codes. Other spellings of amounts are refused,
    since as categories they would lose their order, unless they are few, such as `1st` or `$10`.
    The error calls the column `where`, and offers `name` for `text_columns`.
    """
    filled = sorted({text for text in map(str.strip, counts) if text.lower() not in MISSING})
    numbers = list(filter(is_plain, filled))
    others = [text for text in filled if not is_plain(text) and not _ISO_TIME.fullmatch(text)]
    few, repeated = len(filled) <= FEW, is_repeated(counts)
    whole = bool(numbers) and all(text.lstrip("+-").isdigit() for text in numbers)
    if not others:
        if not filled or any(map(_CODE.fullmatch, numbers)):
            return CATEGORICAL
        return BOTH if numbers == filled and repeated and (whole or few) else NUMERIC
    if few and (repeated or len(filled) <= _VERY_FEW):
        return CATEGORICAL
    amounts = list(filter(_AMOUNT.fullmatch, others)) if few else _amounts(others)
    n_plain = 0 if few and not amounts else len(filled) - len(others)
    if 2 * (n_plain + len(amounts)) <= len(filled):
        return CATEGORICAL
    if not amounts and whole and repeated:
        return BOTH
    if not amounts and sum(map(bool, map(_LETTERED_CODE.fullmatch, others))) > _VERY_FEW:
        return CATEGORICAL
    raise InputError(
        f"{where} holds amounts or dates as text, and {(amounts or others)[0]!r:.40} is not a plain "
        f"number: convert it to numbers or times, or keep it as categories with text_columns=[{name!r}]"
    )


def is_plain(text: str) -> bool:
    """Whether the text is a number without a unit or digit groups."""
    return bool(_NUMBER.fullmatch(text.strip()))


def is_amount(text: str) -> bool:
    """Whether the text is a quantity, a date or a time in a spelling that is not read."""
    return bool(_AMOUNT.fullmatch(text) or _MEASURE.fullmatch(text))


def is_repeated(counts: Counter[str]) -> bool:
    """Whether at least half of the cells share their text with another."""
    return 2 * sum(count == 1 for count in counts.values()) <= counts.total()


def _amounts(texts: list[str]) -> list[str]:
    """The texts that spell amounts. A number among words counts if many texts have the same words."""
    shapes = {
        text: _DIGITS.sub("0", _SIGN.sub("", text)) for text in texts if _WORDED.fullmatch(text)
    }
    sizes, least = Counter(shapes.values()), max(len(texts) / 5, _VERY_FEW)
    return [text for text in texts if is_amount(text) or sizes[shapes.get(text, "")] > least]


def _spelt_number(text: str) -> float:
    if _NUMBER.fullmatch(text):
        return float(text)
    if _ISO_TIME.fullmatch(text):
        return as_number((time if text[2] == ":" else datetime).fromisoformat(text))
    if text.lower() in MISSING:
        return math.nan
    raise ValueError(f"{text!r:.40} is not a plain number or an ISO date")
