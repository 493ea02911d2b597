"""Properties of words that templates can name, worked out once per distinct word."""

import re
import unicodedata
from functools import cached_property

from sp2rl.arrays import Longs
from sp2rl.errors import check_choice
from sp2rl.features.hashing import Strings, hash_strings, pack_strings

WORD_ATTRIBUTE = re.compile(r"word|lower|stem|case|(prefix|suffix)([1-9])")
_STEM_LENGTH = 5


class _CharacterClasses(dict[int, str]):
    def __missing__(self, point: int) -> str:
        char = chr(point)
        self[point] = (
            "A" if char.isupper() else "a" if char.isalpha() else "0" if char.isdigit() else char
        )
        return self[point]


_CLASSES = _CharacterClasses()


class WordAttributes:
    """Hashes of each word's attributes.

    `word` is as written. `lower`, `prefixN` and `suffixN` are in lower case. `case` is the run of
    character classes (`Aa-0` for "Covid-19"). `stem` is Snowball's for `language`, else `prefix5`.
    An accent is the same whether it is composed with its letter or not.
    """

    def __init__(self, words: list[str], language: str | None = None) -> None:
        plain = "".join(words).isascii()
        self._words = words if plain else [unicodedata.normalize("NFC", word) for word in words]
        self._language = language

    def hashes(self, attribute: str) -> Longs:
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
    if language is not None:
        from snowballstemmer import algorithms

        check_choice("language", language, algorithms())
