"""CoNLL-U. Comments, multiword ranges and empty nodes are kept on output, and are not words."""

import re
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from sp2rl.data.text import TextFile, collector_paused, in_blocks

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")
_FIRST_LINE = re.compile(r"(1|1-\d+|0\.1)(\t[^\t]*){9}\t*")


class Sentence(NamedTuple):
    """`lines` from line `first` on; `words` are the fields of those at `places`."""

    first: int
    lines: list[str]
    places: list[int]
    words: list[list[str]]


def is_conllu(file: TextFile) -> bool:
    line = next((line for line in file.head if line.strip() and not line.startswith("#")), "")
    return ".conllu" in file.name.lower() or _FIRST_LINE.fullmatch(line) is not None


def read(
    file: TextFile, inputs: Sequence[str], outputs: Sequence[str]
) -> tuple[list[Any], list[Any]]:
    """Per word, a tuple of the fields `inputs`, and the field `outputs` (a tuple if several)."""
    X, Y = [], []
    with collector_paused():
        for sentence in sentences(file):
            for name in outputs:
                values = list(map(itemgetter(FIELDS.index(name)), sentence.words))
                if "_" in values:
                    raise file.error(
                        sentence.first + sentence.places[values.index("_")],
                        f"the word has no {name.upper()}",
                    )
            if sentence.words:
                X.append(tokens(sentence, inputs))
                Y.append(list(map(itemgetter(*map(FIELDS.index, outputs)), sentence.words)))
    if not X:
        raise file.error(None, "the file has no words")
    return X, Y


def annotate(
    file: TextFile,
    predict: Callable[[list[Any]], list[Any]],
    inputs: Sequence[str],
    outputs: Sequence[str],
) -> Iterator[str]:
    """The file with the fields `outputs` predicted, and everything else as it was."""
    targets, seen = [FIELDS.index(name) for name in outputs], False
    for block in in_blocks((len(sentence.lines), sentence) for sentence in sentences(file)):
        predictions = predict([tokens(sentence, inputs) for sentence in block])
        for sentence, prediction in zip(block, predictions, strict=True):
            for place, word, values in zip(
                sentence.places, sentence.words, prediction, strict=True
            ):
                for target, value in zip(
                    targets, values if len(targets) > 1 else [values], strict=True
                ):
                    word[target] = str(value)
                sentence.lines[place], seen = "\t".join(word), True
        yield "".join("\n".join(sentence.lines) + "\n\n" for sentence in block)
    if not seen:
        raise file.error(None, "the file has no words")


def sentences(file: TextFile) -> Iterator[Sentence]:
    for first, lines in file.paragraphs():
        places: list[int] = []
        words: list[list[str]] = []
        for place, line in enumerate(lines):
            if line[0] == "#":
                continue
            word = line.rstrip(" \t").split("\t")
            if len(word) != len(FIELDS):
                raise file.error(
                    first + place, f"{len(word)} field(s), but CoNLL-U has 10, separated by tabs"
                )
            if word[0] == str(len(words) + 1):
                places.append(place)
                words.append(word)
            elif not _NOT_A_WORD.fullmatch(word[0]):
                raise file.error(
                    first + place,
                    f"expected word {len(words) + 1} but found {word[0]!r}; is a blank line missing?",
                )
        yield Sentence(first, lines, places, words)


def tokens(sentence: Sentence, fields: Sequence[str]) -> list[tuple[str, ...]]:
    return list(
        zip(*(map(itemgetter(FIELDS.index(name)), sentence.words) for name in fields), strict=True)
    )
