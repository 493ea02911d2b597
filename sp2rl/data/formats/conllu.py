"""CoNLL-U, and CoNLL-U Plus, whose `# global.columns` comment names its fields.

Comments, multiword ranges and empty nodes are kept on output, and are not words.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from sp2rl.data import findings
from sp2rl.data.text import TextFile, collector_paused, in_blocks

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")
_FIRST_LINE = re.compile(r"(1|1-\d+|0\.1)(\t[^\t]*){9}\t*")
DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")


class Sentence(NamedTuple):
    """`lines` from line `first` on; `words` are the cells of those at `places`, named by `fields`."""

    first: int
    lines: list[str]
    places: list[int]
    words: list[list[str]]
    fields: Sequence[str]

    def values(self, name: str) -> list[str]:
        """One field of each word. A field that the file lacks is `_`, as an empty one is."""
        if name not in self.fields:
            return ["_"] * len(self.words)
        values = list(map(itemgetter(self.fields.index(name)), self.words))
        return values if all(values) else [value or "_" for value in values]

    def line_of(self, word: int) -> int:
        return self.first + self.places[word]


def is_conllu(file: TextFile) -> bool:
    for line in filter(str.strip, file.head):
        if DECLARATION.match(line) or _FIRST_LINE.fullmatch(line):
            return True
        if not line.startswith("#"):
            break
    return ".conllu" in file.name.lower()


def read(
    file: TextFile, inputs: Sequence[str], outputs: Sequence[str]
) -> tuple[list[Any], list[Any]]:
    """Per word, a tuple of the fields `inputs`, and the field `outputs` (a tuple if several)."""
    X: list[Any] = []
    Y: list[Any] = []
    with collector_paused():
        for sentence in gold_sentences(file, inputs, outputs):
            golds = list(map(sentence.values, outputs))
            for name, values in zip(outputs, golds, strict=True):
                if "_" in values:
                    line = sentence.line_of(values.index("_"))
                    raise file.error(line, f"the word has no {name.upper()}")
            X.append(tokens(sentence, inputs))
            Y.append(golds[0] if len(golds) == 1 else list(zip(*golds, strict=True)))
    return X, Y


def gold_sentences(
    file: TextFile, inputs: Sequence[str], outputs: Sequence[str]
) -> Iterator[Sentence]:
    """The sentences that have words. Reports which fields are read."""
    fields = None
    for sentence in sentences(file):
        if sentence.words:
            fields = sentence.fields
            yield sentence
    if fields is None:
        raise file.error(None, "the file has no words")
    given = [name for name in inputs if name in fields]
    findings.tell("CoNLL-U" if fields == FIELDS else "CoNLL-U Plus")
    findings.tell(f"{', '.join(outputs).upper()} from {', '.join(given).upper()}")


def annotate(
    file: TextFile,
    predict: Callable[[list[Any]], list[Any]],
    inputs: Sequence[str],
    outputs: Sequence[str],
) -> Iterator[str]:
    """The file with the fields `outputs` predicted, and everything else as it was."""
    seen = False
    for block in in_blocks((len(sentence.lines), sentence) for sentence in sentences(file)):
        predictions = predict([tokens(sentence, inputs) for sentence in block])
        seen = seen or any(sentence.words for sentence in block)
        yield "".join(
            _filled(sentence, outputs, prediction)
            for sentence, prediction in zip(block, predictions, strict=True)
        )
    if not seen:
        raise file.error(None, "the file has no words")


def _filled(sentence: Sentence, outputs: Sequence[str], prediction: list[Any]) -> str:
    """The text of a sentence. Predicted fields that the file lacks become its last columns."""
    added = [name for name in outputs if name not in sentence.fields]
    targets = list(map([*sentence.fields, *added].index, outputs))
    lines = [_widened(line, added) for line in sentence.lines] if added else sentence.lines
    for place, word, values in zip(sentence.places, sentence.words, prediction, strict=True):
        word += added
        for target, value in zip(targets, values if len(targets) > 1 else [values], strict=True):
            word[target] = str(value)
        lines[place] = "\t".join(word)
    return "\n".join(lines) + "\n\n"


def _widened(line: str, added: list[str]) -> str:
    if DECLARATION.match(line):
        return f"{line.rstrip()} {' '.join(added).upper()}"
    return line if line[0] == "#" else line.rstrip(" \t") + "\t_" * len(added)


def sentences(file: TextFile) -> Iterator[Sentence]:
    fields: tuple[str, ...] = FIELDS
    id_place = 0
    for first, lines in file.paragraphs():
        places: list[int] = []
        words: list[list[str]] = []
        for place, line in enumerate(lines):
            # Where the first field is not the number, a word may begin with `#`.
            if line[0] == "#" and (id_place == 0 or "\t" not in line.rstrip()):
                if not words and (declared := DECLARATION.match(line)):
                    fields = _declared_fields(file, first + place, declared[1])
                    id_place = fields.index("id") if "id" in fields else -1
                continue
            word = line.rstrip(" \t").split("\t")
            if len(word) != len(fields):
                source = "CoNLL-U has" if fields == FIELDS else "global.columns names"
                cause = f"{len(word)} field(s), but {source} {len(fields)}, separated by tabs"
                raise file.error(first + place, cause)
            if id_place < 0 or word[id_place] == str(len(words) + 1):
                places.append(place)
                words.append(word)
            elif not _NOT_A_WORD.fullmatch(word[id_place]):
                raise file.error(
                    first + place,
                    f"expected word {len(words) + 1} but found {word[id_place]!r}; "
                    "is a blank line missing?",
                )
        yield Sentence(first, lines, places, words, fields)


def _declared_fields(file: TextFile, line: int, names: str) -> tuple[str, ...]:
    fields = tuple(names.lower().split())
    if "form" not in fields or len(set(fields)) < len(fields):
        raise file.error(line, "global.columns must name FORM, and no field twice")
    return fields


def tokens(sentence: Sentence, fields: Sequence[str]) -> list[tuple[str, ...]]:
    return list(zip(*map(sentence.values, fields), strict=True))
