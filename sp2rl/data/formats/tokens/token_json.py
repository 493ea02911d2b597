"""JSON lines of a sentence each, such as {"tokens": [...], "ner_tags": [...]}."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from sp2rl.data import findings
from sp2rl.data.formats.json_lines import json_line
from sp2rl.data.formats.tokens.layouts import ColumnOption, ReadRequest, TokenLayout, place_of
from sp2rl.data.formats.tokens.tagged import TaggedSentences
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.errors import InputError

_JsonObject = dict[str, Any]

_WORD_KEYS = ("tokens", "words", "token", "word", "text", "sentence", "x")
_TAG_KEYS = ("tags", "labels", "tag", "label", "y")
_SPAN_KEYS = ("ner_tags", "ner")


def read(file: TextFile, request: ReadRequest) -> TaggedSentences:
    found = TaggedSentences(file, TokenLayout("jsonl"))
    keys: list[str] = []
    for number, record in _records(file):
        keys = keys or _keys(file, number, record, request, tagged=True)
        *columns, tags = _lists(file, number, record, keys)
        found.add(_tokens(columns), tags, [number] * len(tags))
    roles = {"words": keys[:1], "features": keys[1:-1], "tags": keys[-1:]}
    named = (f"{role}: {', '.join(names)}" for role, names in roles.items() if names)
    findings.tell("; ".join(["JSON lines", *named]))
    return found


def annotate(
    file: TextFile, predict: Callable[[list[Any]], list[Any]], request: ReadRequest
) -> Iterator[str]:
    """Yield each line's object, with the predicted tags added under `prediction`."""

    def sentences() -> Iterator[tuple[int, tuple[_JsonObject, list[Any]]]]:
        keys: list[str] = []
        for number, record in _records(file):
            keys = keys or _keys(file, number, record, request, tagged=False)
            tokens = _tokens(_lists(file, number, record, keys))
            yield len(tokens) + 1, (record, tokens)

    for block in in_blocks(sentences()):
        pairs = zip(block, predict([tokens for _, tokens in block]), strict=True)
        yield "".join(json_line(record | {"prediction": tags}) for (record, _), tags in pairs)


def _records(file: TextFile) -> Iterator[tuple[int, _JsonObject]]:
    for number, line in enumerate(file, 1):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise file.error(number, "expected one whole JSON object on each line")
            yield number, record


def _keys(
    file: TextFile, number: int, record: _JsonObject, request: ReadRequest, tagged: bool
) -> list[str]:
    """The keys that hold the words, any other features and, if `tagged`, the tags, in that order."""
    lists = [key for key, value in record.items() if isinstance(value, list)]

    def chosen(option: str, column: ColumnOption | None, usual: list[str]) -> str:
        if column is not None:
            return list(record)[place_of(option, column, list(record), len(record))]
        if len(usual) != 1:
            raise InputError(
                f"name the list of {option.removesuffix('_column')}s with task.{option}; "
                f"the keys that hold lists are: {', '.join(lists) or 'none'}"
            )
        return usual[0]

    try:
        if (
            request.word is None
            and isinstance(record.get("text"), str)
            and not {*lists} & {*_WORD_KEYS}
        ):
            raise InputError('"text" is not split into tokens: give a list of them as "tokens"')
        keys = [chosen("word_column", request.word, [k for k in _WORD_KEYS if k in lists][:1])]
        keys += [chosen("feature_columns", column, []) for column in request.features or ()]
        others = [key for key in lists if key not in keys]
        usual = [key for key in others if key in _TAG_KEYS + _SPAN_KEYS * request.spans] or others
        return [*keys, chosen("tag_column", request.tag, usual)] if tagged else keys
    except InputError as error:
        raise file.error(number, str(error)) from None


def _lists(file: TextFile, number: int, record: _JsonObject, keys: list[str]) -> list[list[Any]]:
    """The lists under these keys, checked to be equally long and to hold texts or whole numbers."""
    lists: list[Any] = [record.get(key) for key in keys]
    for key, items in zip(keys, lists, strict=True):
        if not isinstance(items, list) or not set(map(type, items)) <= {str, int}:
            raise file.error(number, f'"{key}" must be a list of texts or whole numbers')
        if len(items) != len(lists[0]):
            raise file.error(
                number, f'"{keys[0]}" has {len(lists[0])} items, but "{key}" has {len(items)}'
            )
    return lists


def _tokens(columns: list[list[Any]]) -> list[tuple[str, ...]]:
    return list(zip(*(map(str, column) for column in columns), strict=True))
