"""Files of tokens with their tags: choose the format, and call its reader."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from os import PathLike
from typing import Any

from sp2rl.data.formats import conllu
from sp2rl.data.formats.tokens import columns, feature_lines, first_rows, parallel, token_json
from sp2rl.data.formats.tokens.cell_splitting import Splitter, csv_separator
from sp2rl.data.formats.tokens.feature_lines import TOOLS
from sp2rl.data.formats.tokens.layouts import Column, Expectation, Request, TokenLayout, place_of
from sp2rl.data.formats.tokens.tagged import Tagged
from sp2rl.data.text import TextFile, collector_paused
from sp2rl.errors import blamed_on, check_choice

FORMATS = ("columns", "conllu", "csv", "jsonl", "parallel", "vw", "crfsuite")
_OF_COLUMNS = ("columns", "csv")
_JSON = re.compile(r'\s*\[?\s*\{\s*"[^"]*"\s*:')
_CSV_NAME = re.compile(r"\.csv(\.\w+)?$", re.IGNORECASE)


@collector_paused()
def read(
    source: str | PathLike[str], encoding: str, format: str | None, request: Request
) -> Tagged:
    file, format, request = _opened(source, encoding, format, request)
    if format in _OF_COLUMNS:
        found = columns.read(file, request, format)
    elif format in TOOLS:
        found = feature_lines.read(file, format)
    elif format == "jsonl":
        found = token_json.read(file, request)
    elif format == "parallel":
        found = parallel.read(file, encoding)
    else:
        found = _read_conllu(file, request)
    if not found.X:
        raise file.error(None, "the file has no tokens")
    return found


def annotate(
    source: str | PathLike[str],
    predict: Callable[[list[Any]], list[Any]],
    encoding: str,
    format: str | None,
    request: Request,
) -> Iterator[str]:
    file, format, request = _opened(source, encoding, format, request)
    if format in _OF_COLUMNS:
        return columns.annotate(file, predict, request, format)
    if format in TOOLS:
        return feature_lines.annotate(file, predict, format)
    if format == "jsonl":
        return token_json.annotate(file, predict, request)
    if format == "parallel":
        return parallel.annotate(file, predict)
    *inputs, tag = _conllu_fields(file, request)
    return conllu.annotate(file, predict, inputs, [tag])


def _opened(
    source: str | PathLike[str], encoding: str, format: str | None, request: Request
) -> tuple[TextFile, str, Request]:
    """The file, its format, and the request as it applies to that format."""
    if format is not None:
        check_choice("format", format, FORMATS)
    if format in (None, "parallel") and (words := parallel.words_file(source)):
        source, format = words, "parallel"
    file, model, trained = TextFile.of(source, encoding), request.model, request.trained
    if not any(map(str.strip, file.head)):
        raise file.error(None, "the file has no tokens")
    format = format or _format_of(file, request)
    if trained and trained.format != format and not {trained.format, format} <= {*_OF_COLUMNS}:
        # The options named the columns of the training file.
        is_field = format == "conllu" and str(request.tag).lower() in conllu.FIELDS
        request = replace(request.without_options(), tag=request.tag if is_field else None)
    if request.chosen and format in (*TOOLS, "parallel"):
        raise file.error(None, f"the format {format} has no columns for the task's options to name")
    if model:
        _check_inputs(file, format, 1 + len(request.features or ()), model)
    return file, format, request


def _check_inputs(file: TextFile, format: str, n_columns: int, model: Expectation) -> None:
    """Columns and CSV are matched with the model's later, when their layout is known."""
    if not model.n_columns and format not in TOOLS:
        raise file.error(None, "the model takes named features, which need --format vw or crfsuite")
    given = 0 if format in TOOLS else n_columns
    if format not in _OF_COLUMNS and given != model.n_columns:
        cause = (
            f"the model takes {model.n_columns} column(s), but as {format} the file gives {given}"
        )
        raise file.error(None, cause)


def _format_of(file: TextFile, request: Request) -> str:
    trained = request.trained.format if request.trained else ""
    lines = list(chain.from_iterable(first_rows.token_lines(file)))[:200]
    if trained in TOOLS:
        return trained
    if not lines:
        return "columns"
    if _JSON.match("".join(lines[:3])):
        return "jsonl"
    # A chunker that was trained on all of such a file's columns still needs them.
    takes_columns = (
        request.spans and not request.tag and request.model and request.model.n_columns > 1
    )
    if conllu.is_conllu(file) and not takes_columns:
        return "conllu"
    if not request.model and (likely := feature_lines.likely_format(lines)):
        raise file.error(
            None,
            f"its lines look like features for {TOOLS[likely]}: read them with --format {likely}, "
            "or else with --format columns",
        )
    if _is_csv(file, lines, request):
        return "csv"
    is_parallel = trained == "parallel" and request.model and _are_sentences(file, request.model)
    return "parallel" if is_parallel else "columns"


def _are_sentences(file: TextFile, model: Expectation) -> bool:
    runs = first_rows.token_lines(file)
    rows = [Splitter(" ").filled(line) for line in chain.from_iterable(runs) if "\t" not in line]
    if all(len(row) == 1 for row in rows):  # Blank lines show that the words form sentences.
        return bool(rows) and len(runs) in (1, len(rows))
    return 2 * sum(model.is_label(row[-1]) for row in rows) <= len(rows)


def _is_csv(file: TextFile, lines: list[str], request: Request) -> bool:
    separator, named = csv_separator(lines), bool(_CSV_NAME.search(file.name))
    trained = request.trained if request.trained and request.trained.format == "csv" else None
    few_blanks = 2 * sum(len(Splitter(" ").filled(line)) > 1 for line in lines) < len(lines)
    if separator is None:
        return named and few_blanks and trained is not None
    if separator == "\t":  # In columns, a quote is a token like any other.
        all_quoted = len(lines) > 1 and all(re.search('\t".+"$', line) for line in lines)
        return all_quoted or (trained is not None and trained.separator == separator)
    rows = list(map(Splitter(separator, quoted=True).filled, lines))
    if named or first_rows.has_usual_names(rows[0]):
        return True
    if request.model is None:
        return few_blanks
    if not any(map(str.isalpha, "".join(lines))):  # A short file of words may be "1,000".
        return False
    has_tags = few_blanks and all(any(map(request.model.is_label, row)) for row in rows if row)
    return has_tags or (trained is not None and len(rows[0]) >= trained.width - 1 > 1)


def _conllu_fields(file: TextFile, request: Request) -> list[str]:
    """The fields of the word, of other features, and of the tag."""
    declared = next(filter(None, map(conllu.DECLARATION.match, file.head[:20])), None)
    known = declared[1].lower().split() if declared else conllu.FIELDS

    def field(option: str, column: Column) -> str:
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


def _read_conllu(file: TextFile, request: Request) -> Tagged:
    *inputs, tag = _conllu_fields(file, request)
    found = Tagged(file, TokenLayout("conllu"))
    for sentence in conllu.gold_sentences(file, inputs, [tag]):
        tags, lines = sentence.values(tag), [sentence.first + place for place in sentence.places]
        if tag == "upos" and "_" in tags:  # Treebanks leave other fields empty for some words.
            raise file.error(lines[tags.index("_")], "the word has no UPOS")
        found.add(conllu.tokens(sentence, inputs), tags, lines)
    if all(value == "_" for value in chain.from_iterable(found.Y)):
        raise file.error(None, f"no word has {tag.upper()}")
    return found
