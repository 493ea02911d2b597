"""The categories of a column: which ones training keeps, and which of them a later cell means."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from sp2rl.errors import InputError
from sp2rl.features.table_cells import FEW, MISSING, is_amount, is_plain, is_repeated

_WHOLE = re.compile(r"\+?(-?)0*(\d+)(?:\.0*)?")
_SYNONYMS = {"true": "1", "false": "0"} | dict.fromkeys(MISSING, "")


def as_text(cell: Any) -> str:
    """A cell as text. 123.0 is written as 123, since NumPy and pandas turn integers into floats."""
    whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return str(int(cell) if whole else cell)


def without_identifiers(counts: Counter[str]) -> list[str]:
    """A column's categories. If most rows have a text of their own, only the repeated texts count."""
    repeated = [text for text, count in counts.items() if count > 1]
    return list(counts) if is_repeated(counts) or len(counts) - len(repeated) <= FEW else repeated


def with_new(known: list[str], found: Iterable[str]) -> list[str]:
    """`known`, and after it the texts that are no spelling of one of them."""
    spellings = _spellings(tuple(known))
    return known + sorted(text for text in found if not known or _folded(text) not in spellings)


def respelt(texts: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """For each text that is not known as it is, the known one that means the same, if there is one."""
    unknown = set(texts).difference(known)
    spellings = _spellings(tuple(known)) if unknown else {}
    return {text: spellings[form] for text in unknown if (form := _folded(text)) in spellings}


def mean_number(counts: Counter[str]) -> float:
    """The mean of the cells that spell numbers."""
    texts = [text for text in counts if is_plain(text)]
    return float(np.average(list(map(float, texts)), weights=[counts[text] for text in texts]))


def number_of(text: str, is_known: bool, mean: float, where: str) -> float:
    """The value of a cell whose column is both categories and numbers. A word gets the `mean`."""
    if is_plain(text):
        return float(text)
    if not is_known and (not _folded(text) or is_amount(text)):
        raise InputError(f"{where} holds numbers, but {text!r:.40} is missing or no plain number")
    return mean


def declared(text_columns: Any) -> list[Any]:
    """The option `text_columns`, which may be a single name or place, as a list."""
    if text_columns is None:
        return []
    return [text_columns] if isinstance(text_columns, str | int) else list(text_columns)


@lru_cache(maxsize=64)
def _spellings(known: tuple[str, ...]) -> dict[str, str]:
    return {_folded(text): text for text in reversed(known)}


def _folded(text: str) -> str:
    """The form that all spellings of a category share: no letter case or outer spaces, and 1 for true."""
    text = text.strip().casefold()
    whole = _WHOLE.fullmatch(text)
    return whole[1] + whole[2] if whole else _SYNONYMS.get(text, text)
