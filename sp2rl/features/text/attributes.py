"""The attributes of words that templates can name, worked out once for each distinct word."""

import re
import unicodedata
from functools import cached_property

from sp2rl.arrays import Longs
from sp2rl.errors import check_choice
from sp2rl.features.hashing import Strings, hash_strings, pack_strings

WORD_ATTRIBUTES = ("word", "lower", "stem", "case", "prefixN", "suffixN", "pos", "columnN", "fine")
"""What a template can read of a token, with N for a number."""

_AFFIXES = [f"{side}{length}" for side in ("prefix", "suffix") for length in range(1, 10)]
OF_SPELLING = ("word", "lower", "stem", "case", *_AFFIXES)
"""The attributes that `WordAttributes` works out from the word itself."""
_OF_COLUMNS = re.compile(r"pos|fine|column([1-9]\d{0,3})")
_STEM_LENGTH = 5


def is_word_attribute(name: str) -> bool:
    return name in OF_SPELLING or bool(_OF_COLUMNS.fullmatch(name))


def column_of(attribute: str) -> int:
    """The column of a token, counted from 0, that an attribute reads. For `fine`, the first of them."""
    match = _OF_COLUMNS.fullmatch(attribute)
    return 0 if match is None else int(match[1] or 2) - 1


class _CharacterClasses(dict[int, str]):
    """A table for `str.translate` that maps a character to `A`, `a`, `0` or itself."""

    def __missing__(self, point: int) -> str:
        char = chr(point)
        self[point] = (
            "A" if char.isupper() else "a" if char.isalpha() else "0" if char.isdigit() else char
        )
        return self[point]


_CLASSES = _CharacterClasses()


class WordAttributes:
    """Hashes attributes of the spelling of a list of words.

    `word` is the word as written. `lower`, `prefixN` and `suffixN` are in lower case. `case` is the
    run of character classes (`Aa-0` for "Covid-19"). `stem` is Snowball's stem for `language`, or
    without one `prefix5`. An accent is the same whether it is composed with its letter or not.
    """

    def __init__(self, words: list[str], language: str | None = None) -> None:
        plain = "".join(words).isascii()
        self._words = words if plain else [unicodedata.normalize("NFC", word) for word in words]
        self._language = language

    def hashes(self, attribute: str) -> Longs:
        """One hash of the attribute for each word."""
        if attribute == "word":
            return self._written.hashes()
        if attribute == "case":
            classes = pack_strings(["".join(self._words).translate(_CLASSES)]).points
            return self._written._replace(points=classes).hashes(squeeze=True)
        if attribute == "stem":
            return (
                self._lower.hashes(first=_STEM_LENGTH)
                if self._language is None
                else self._stems(self._language)
            )
        if attribute == "lower":
            return self._lower.hashes()
        length = int(attribute[-1])
        return (
            self._lower.hashes(first=length)
            if attribute.startswith("prefix")
            else self._lower.hashes(last=length)
        )

    @cached_property
    def _written(self) -> Strings:
        return pack_strings(self._words)

    @cached_property
    def _lower(self) -> Strings:
        return pack_strings(list(map(str.lower, self._words)))

    def _stems(self, language: str) -> Longs:
        from snowballstemmer import stemmer

        check_language(language)
        return hash_strings(stemmer(language).stemWords([word.lower() for word in self._words]))


def check_language(language: str | None) -> None:
    """Refuse a language that Snowball has no stemmer for."""
    if language is not None:
        from snowballstemmer import algorithms

        check_choice("language", language, algorithms())
