"""Tag the words of a CoNLL-U file: some of its fields are the input, and one is the tag."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from sp2rl.data.formats import conllu
from sp2rl.data.formats.tokens.layouts import ColumnOption, ReadRequest, TokenLayout, place_of
from sp2rl.data.formats.tokens.tagged import TaggedSentences
from sp2rl.data.text import TextFile
from sp2rl.errors import blamed_on


def read(file: TextFile, request: ReadRequest) -> TaggedSentences:
    *inputs, tag = _fields(file, request)
    found = TaggedSentences(file, TokenLayout("conllu"))
    for sentence in conllu.gold_sentences(file, inputs, [tag]):
        tags, lines = sentence.values(tag), sentence.word_lines()
        if tag == "upos" and "_" in tags:  # Treebanks leave other fields empty for some words.
            raise file.error(lines[tags.index("_")], "the word has no UPOS")
        found.add(conllu.tokens(sentence, inputs), tags, lines)
    if all(value == "_" for value in chain.from_iterable(found.Y)):
        raise file.error(None, f"no word has {tag.upper()}")
    return found


def annotate(
    file: TextFile, predict: Callable[[list[Any]], list[Any]], request: ReadRequest
) -> Iterator[str]:
    """Yield the file with the tag's field filled in."""
    *inputs, tag = _fields(file, request)
    return conllu.annotate(file, predict, inputs, [tag])


def _fields(file: TextFile, request: ReadRequest) -> list[str]:
    """The fields of the word, of other features, and of the tag."""
    known = conllu.fields_of(file)

    def field(option: str, column: ColumnOption) -> str:
        if option == "tag_column" and request.model and isinstance(column, str):
            return column.lower()  # `predict` adds the field if the file lacks it.
        return known[place_of(option, column, known, len(known))]

    if request.spans and request.tag is None:
        raise file.error(
            None,
            "name the CoNLL-U field that holds the spans with task.tag_column, "
            "or if this is not CoNLL-U read it with --format columns",
        )
    with blamed_on(file.name):
        fields = [
            field("word_column", request.word or "form"),
            *(field("feature_columns", column) for column in request.features or ()),
            field("tag_column", request.tag or "upos"),
        ]
    if fields[-1] in fields[:-1]:
        raise file.error(None, f"{fields[-1].upper()} cannot be both the tag and an input")
    return fields
