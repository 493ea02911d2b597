"""Files of tokens with their tags: choose the format, and call its reader."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

from sp2rl.data.formats import conllu
from sp2rl.data.formats.tokens import columns, feature_lines, parallel, token_conllu, token_json
from sp2rl.data.formats.tokens.feature_lines import TOOLS
from sp2rl.data.formats.tokens.first_rows import NO_TOKENS
from sp2rl.data.formats.tokens.format_guessing import guess_format
from sp2rl.data.formats.tokens.layouts import ModelExpectation, ReadRequest
from sp2rl.data.formats.tokens.tagged import TaggedSentences
from sp2rl.data.text import TextFile, collector_paused
from sp2rl.errors import check_choice

_OF_COLUMNS = ("columns", "csv")


class _Format(NamedTuple):
    """A format's two functions. Each takes the file, the request, and then the encoding or `predict`."""

    read: Callable[[TextFile, ReadRequest, str], TaggedSentences]
    annotate: Callable[[TextFile, ReadRequest, Callable[[list[Any]], list[Any]]], Iterator[str]]


def _of_columns(name: str) -> _Format:
    return _Format(
        lambda file, request, _: columns.read(file, request, name),
        lambda file, request, predict: columns.annotate(file, predict, request, name),
    )


def _of_tool(name: str) -> _Format:
    return _Format(
        lambda file, *_: feature_lines.read(file, name),
        lambda file, _, predict: feature_lines.annotate(file, predict, name),
    )


_FORMATS = {
    "columns": _of_columns("columns"),
    "conllu": _Format(
        lambda file, request, _: token_conllu.read(file, request),
        lambda file, request, predict: token_conllu.annotate(file, predict, request),
    ),
    "csv": _of_columns("csv"),
    "jsonl": _Format(
        lambda file, request, _: token_json.read(file, request),
        lambda file, request, predict: token_json.annotate(file, predict, request),
    ),
    "parallel": _Format(
        lambda file, _, encoding: parallel.read(file, encoding),
        lambda file, _, predict: parallel.annotate(file, predict),
    ),
    "vw": _of_tool("vw"),
    "crfsuite": _of_tool("crfsuite"),
}
FORMATS = tuple(_FORMATS)


@collector_paused()
def read(
    source: str | PathLike[str], encoding: str, format: str | None, request: ReadRequest
) -> TaggedSentences:
    """Read the sentences and tags of a file in any of the `FORMATS`, which is guessed if None."""
    file, format, request = _opened(source, encoding, format, request)
    found = _FORMATS[format].read(file, request, encoding)
    if not found.X:
        raise file.error(None, NO_TOKENS)
    return found


def annotate(
    source: str | PathLike[str],
    predict: Callable[[list[Any]], list[Any]],
    encoding: str,
    format: str | None,
    request: ReadRequest,
) -> Iterator[str]:
    """Yield the text of a file with the tags that `predict` gives its sentences, block by block."""
    file, format, request = _opened(source, encoding, format, request)
    return _FORMATS[format].annotate(file, request, predict)


def _opened(
    source: str | PathLike[str], encoding: str, format: str | None, request: ReadRequest
) -> tuple[TextFile, str, ReadRequest]:
    """Open the file, and return it with its format and the request as it applies to that format."""
    if format is not None:
        check_choice("format", format, FORMATS)
    if format in (None, "parallel") and (words := parallel.words_file(source)):
        source, format = words, "parallel"
    file, model, trained = TextFile.of(source, encoding), request.model, request.trained
    if not any(map(str.strip, file.head)):
        raise file.error(None, NO_TOKENS)
    format = format or guess_format(file, request)
    if trained and trained.format != format and not {trained.format, format} <= {*_OF_COLUMNS}:
        # The options named the columns of the training file.
        is_field = format == "conllu" and str(request.tag).lower() in conllu.FIELDS
        request = replace(request.without_options(), tag=request.tag if is_field else None)
    if request.chosen and format in (*TOOLS, "parallel"):
        raise file.error(None, f"the format {format} has no columns for the task's options to name")
    if model:
        _check_inputs(file, format, 1 + len(request.features or ()), model)
    return file, format, request


def _check_inputs(file: TextFile, format: str, n_columns: int, model: ModelExpectation) -> None:
    """Refuse a file whose tokens have another form than the model's.

    Columns and CSV are checked later, when their layout is known.
    """
    if not model.n_columns and format not in TOOLS:
        raise file.error(None, "the model takes named features, which need --format vw or crfsuite")
    given = 0 if format in TOOLS else n_columns
    if format not in _OF_COLUMNS and given != model.n_columns:
        cause = (
            f"the model takes {model.n_columns} column(s), but as {format} the file gives {given}"
        )
        raise file.error(None, cause)
