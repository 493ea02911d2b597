"""Synthetic words in an invented spelling, with their sounds, from seeded rules.

There are digraphs, silent letters, letters of two sounds, rules that look at the neighbours and at
the ending, and a few exceptions that no rule explains.
"""

import random
import re
from functools import cache
from typing import Any

from sp2rl.errors import check_choice

_SPLITS = {"train": slice(0, 1500), "dev": slice(1500, 1800), "test": slice(1800, 2300)}
_ONSETS = "b c ch d f g h l m n p qu r s sh t v x z br cl st tr".split()  # noqa: SIM905
_NUCLEI = "a a e e i i o u ou ai ee".split()  # noqa: SIM905
_CODAS = ["", "", "", "", "n", "l", "r", "s", "d", "t", "g"]
_ENDINGS = ["", "", "e", "e", "es", "en", "ic", "ion"]
_EXCEPTIONS = 0.04

# The first rule that matches at a place gives the sounds of the letters that it covers.
_RULES = {
    "ch": "tʃ",
    "sh|t(?=ion)": "ʃ",
    "qu": "k w",
    "x": "k s",
    "c(?=[ei])|ss": "s",
    "c": "k",
    "g(?=[ei])": "dʒ",
    "(?<=[aeiou])s(?=[aeiou])": "z",
    "d$|tt": "t",
    "ll": "l",
    "nn": "n",
    "h|(?<=[^aeiou])e(?=s?$)": "",
    "ou": "uː",
    "ai": "a j",
    "ee": "iː",
    "i(?=on)": "j",
    "a(?=[^aeiou][aeiou])": "aː",
    "o(?=[^aeiou]+e$)": "oː",
    "u(?=[^aeiou]+i)": "y",
    "e(?=[^aeiou]*[aeiou]+[^aeiou]+(?:ic|ion)$)|e(?=n$)": "ə",
}


def pronounced(split: str) -> tuple[list[Any], list[Any]]:
    """Words as text, and their sounds as lists. No word is in two splits."""
    check_choice("split", split, _SPLITS)
    pairs = _dictionary()[_SPLITS[split]]
    return [word for word, _ in pairs], [list(sounds) for _, sounds in pairs]


@cache
def _dictionary() -> list[tuple[str, list[str]]]:
    rng, pattern = random.Random("spellings"), re.compile("|".join(f"({r})" for r in _RULES) + "|.")
    sounds_of = list(_RULES.values())
    words: dict[str, list[str]] = {}
    while len(words) < _SPLITS["test"].stop:
        parts = [_ONSETS, _NUCLEI, _CODAS] * rng.choice((1, 2, 2, 3)) + [_ENDINGS]
        word = "".join(map(rng.choice, parts))
        sounds = " ".join(
            sounds_of[match.lastindex - 1] if match.lastindex else match[0]
            for match in pattern.finditer(word)
        ).split()
        if rng.random() < _EXCEPTIONS:
            sounds[rng.randrange(len(sounds))] = "ə"
        words.setdefault(word, sounds)
    return list(words.items())
