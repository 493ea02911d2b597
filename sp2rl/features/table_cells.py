"""Tell the numbers in a user's table from its categories. Times, and text, may be numbers too."""

import math
import re
from collections import Counter
from collections.abc import Collection
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np

from sp2rl.arrays import Array
from sp2rl.errors import InputError
from sp2rl.features.quantities import as_number

LARGEST_CELL = 1e300
"""Up to here, the differences of float64 numbers cannot overflow."""
_TIMES = (date, time, timedelta, np.datetime64, np.timedelta64)

_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")
_MISSING = {"", "?", "-", "na", "n/a", "nan", "nat", "none", "null", "<na>"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?|\d\d:\d\d(:.+)?")
_CODE = re.compile(r"0\d+")
_AMOUNT = re.compile(
    r"(?!\d+$)[-−+( ]*[$¢-¥₠-₿]?[-− ]*\d+([ ,'’]\d{3})*([.,]\d+)? ?[$¢-¥₠-₿%‰]?\)?"
)
_MEASURE = re.compile(
    r"[+-]?\d[\d.,]* ?[^\d\s]{0,4}"  # 12 kg
    r"|\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}( .*)?|(19|20)\d\d[-/]\d\d?|\d+:\d\d.*"  # 3/4/24, 2024-03, 9:30
    r"|(?i:(\d\d? )?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z.]* (\d\d?,? )?\d{4}.*)"
)
_FEW = 20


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
    if isinstance(cell, str):
        return _spelt_number(cell.strip())
    return math.nan if cell is None else as_number(cell)


def are_categories(texts: Collection[str], where: str) -> bool:
    """Whether a column's distinct texts name categories, or else spell numbers or ISO dates.

    Other spellings of amounts are refused, since as categories they would lose their order. A few
    such as `1st` or `5+` lose little, and whole numbers with zeros before them are codes.
    """
    filled = sorted(text for text in map(str.strip, texts) if text.lower() not in _MISSING)
    plain = {text for text in filled if _NUMBER.fullmatch(text) or _ISO_TIME.fullmatch(text)}
    others = [text for text in filled if text not in plain]
    if not others:
        return not filled or any(map(_CODE.fullmatch, filled))
    amounts = [text for text in filled if _AMOUNT.fullmatch(text)]
    if len(filled) > _FEW:
        amounts = [*{*amounts, *plain, *filter(_MEASURE.fullmatch, others)}]
    if 2 * len(amounts) > len(filled):
        raise InputError(
            f"{where} holds amounts or dates as text, and {others[0]!r:.40} is not a plain number: "
            "convert it to numbers or times, or to keep it as categories give it pandas' category type"
        )
    return True


def without_identifiers(counts: Counter[str]) -> list[str]:
    """A column's categories. If most rows have one of their own, such ones could only be memorised."""
    repeated = [text for text, count in counts.items() if count > 1]
    n_unique = len(counts) - len(repeated)
    return repeated if n_unique > max(_FEW, counts.total() / 2) else list(counts)


def _spelt_number(text: str) -> float:
    if _NUMBER.fullmatch(text):
        return float(text)
    if _ISO_TIME.fullmatch(text):
        return as_number((time if text[2] == ":" else datetime).fromisoformat(text))
    if text.lower() in _MISSING:
        return math.nan
    raise ValueError(f"{text!r:.40} is not a plain number or an ISO date")
