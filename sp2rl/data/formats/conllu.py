"""CoNLL-U, and CoNLL-U Plus, whose `# global.columns` comment names its fields.

Comments, multiword ranges and empty nodes are kept on output, and are not words.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from sp2rl.data import findings
from sp2rl.data.text import TextFile, in_blocks

FIELDS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")
_FIRST_LINE = re.compile(r"(1|1-\d+|0\.1)(\t[^\t]*){9}\t*")
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)")


class Sentence(NamedTuple):
    """One paragraph of a file.

    Attributes
    ----------
    first
        The number of its first line in the file.
    lines
        All its lines, with comments, multiword ranges and empty nodes.
    places
        Which of those lines are words.
    words
        The cells of each word.
    fields
        The names of those cells.
    """

    first: int
    lines: list[str]
    places: list[int]
    words: list[list[str]]
    fields: Sequence[str]

    def values(self, name: str) -> list[str]:
        """One field of each word. It is `_` if it is empty, or if the file has no such field."""
        if name not in self.fields:
            return ["_"] * len(self.words)
        values = list(map(itemgetter(self.fields.index(name)), self.words))
        return values if all(values) else [value or "_" for value in values]

    def word_lines(self) -> list[int]:
        """The number of each word's line in the file."""
        return [self.first + place for place in self.places]


def fields_of(file: TextFile) -> Sequence[str]:
    """The fields that the top of the file declares, or else those of plain CoNLL-U."""
    declared = next(filter(None, map(_DECLARATION.match, file.head[:20])), None)
    return declared[1].lower().split() if declared else FIELDS


def is_conllu(file: TextFile) -> bool:
    """Whether the file's first lines, or else its name, show it to be CoNLL-U."""
    for line in filter(str.strip, file.head):
        if _DECLARATION.match(line) or _FIRST_LINE.fullmatch(line):
            return True
        if not line.startswith("#"):
            break
    return ".conllu" in file.name.lower()


def gold_sentences(
    file: TextFile, inputs: Sequence[str], outputs: Sequence[str]
) -> Iterator[Sentence]:
    """Yield the sentences that have words, then report which fields are inputs and outputs."""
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
    """Yield the file with the fields `outputs` predicted from `inputs`, and all else as it was."""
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
    """A line with the `added` fields at its end: their names in the declaration, and else `_`."""
    if _DECLARATION.match(line):
        return f"{line.rstrip()} {' '.join(added).upper()}"
    return line if line[0] == "#" else line.rstrip(" \t") + "\t_" * len(added)


def sentences(file: TextFile) -> Iterator[Sentence]:
    """Yield each paragraph of the file. A line with the wrong fields or word number is refused."""
    fields: tuple[str, ...] = FIELDS
    id_place = 0
    for first, lines in file.paragraphs():
        places: list[int] = []
        words: list[list[str]] = []
        for place, line in enumerate(lines):
            # Where the first field is not the number, a word may begin with `#`.
            if line[0] == "#" and (id_place == 0 or "\t" not in line.rstrip()):
                if not words and (declared := _DECLARATION.match(line)):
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
    """A tuple of these fields for each word."""
    return list(zip(*map(sentence.values, fields), strict=True))
