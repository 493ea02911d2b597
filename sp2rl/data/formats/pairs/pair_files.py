"""Files of an input and its output, one pair a line: lexicons, transliterations, inflections."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from sp2rl.data import findings
from sp2rl.data.formats.pairs import lexicons, pair_doubts
from sp2rl.data.formats.pairs.pair_layouts import (
    PairLayout,
    PairOptions,
    find_layout,
    is_header,
    mostly,
    without_numbers,
)
from sp2rl.data.text import TextFile, collector_paused, in_blocks

_TOKEN = re.compile(r"[^ ]+")  # Not `\S`: a no-break space belongs to its token.
_FEWEST_TOKENS_PER_LETTER = 0.4
"""Phones are about as many as the letters of their input, and the words of a phrase far fewer."""
_SEPARATORS = {"\t": "tabs", " ": "spaces", ",": "commas", ";": "semicolons"}
_composed = partial(unicodedata.normalize, "NFC")
"""Both ways to encode `é` are one."""


class _PairLine(NamedTuple):
    """A line, cut into its parts. `text` is the input, empty on a blank line; a missing part is None."""

    number: int
    text: str
    output: str | None
    features: str | None


@collector_paused()
def read(file: TextFile, options: PairOptions) -> tuple[list[Any], list[Any]]:
    """Inputs and outputs in the forms that `Transduction` takes."""
    layout = find_layout(file, options, gold=True)
    _tell(layout)
    rows = _gold_rows(file, layout, options)
    outputs = [_composed(row.output or "") for row in rows]
    if layout.marked and layout.features is None:
        outputs = lexicons.without_comments(outputs, options.trained)
        outputs = lexicons.without_probabilities(outputs)
        rows, outputs = _one_variant_each(rows, outputs)
    as_text = _is_text(rows, outputs, options)
    findings.tell("outputs are " + ("text" if as_text else "tokens separated by spaces"))
    Y: list[Any] = outputs if as_text else list(map(_TOKEN.findall, outputs))
    for row, y in zip(rows, Y, strict=True):
        if len(y) > options.limit:
            cause = f"the output has more than the limit of {options.limit:,} tokens"
            raise file.error(row.number, cause)
    if doubt := pair_doubts.find_doubt([row.text for row in rows], Y, layout, options):
        raise file.error(rows[doubt.place].number, doubt.cause)
    if not layout.marked:
        return [_input(row, layout, options) for row in rows], Y
    keys = [(_composed(lexicons.headword(row.text)), row.features) for row in rows]
    examples = lexicons.grouped(keys, Y)
    return [_input(rows[place], layout, options) for place, _ in examples], [y for _, y in examples]


def annotate(
    file: TextFile,
    predict: Callable[[list[Any]], list[Any]],
    find_fault: Callable[[list[Any]], tuple[int, str] | None],
    options: PairOptions,
) -> Iterator[str]:
    """Each input with its predicted output, and its features. Blank lines stay.

    `find_fault` gives the place of an input for which a list of them is refused, and the cause.
    """
    layout, seen = find_layout(file, options, gold=False), False
    for block in _long_blocks(_rows(file, layout, options)):
        rows = [row for row in block if row.text]
        X, seen = [_input(row, layout, options) for row in rows], seen or bool(rows)
        if fault := find_fault(X):
            row, cause = rows[fault[0]], fault[1]
            if row.output is None and not options.format and re.search("[ ,;]", row.text):
                cause += "; if the line holds an output too, give --format lexicon or csv"
            raise file.error(row.number, cause)
        outputs = iter(predict(X))
        yield "".join(_line(row, next(outputs), layout) if row.text else "\n" for row in block)
    if not seen:
        raise file.error(None, "the file has no inputs")


def _long_blocks(rows: Iterator[_PairLine]) -> Iterator[list[_PairLine]]:
    """Blocks of lines. The last joins the one before, as in a short one a rare symbol would seem
    common.
    """
    waiting: list[list[_PairLine]] = []
    for block in in_blocks((len(row.text) + 1, row) for row in rows):
        if len(waiting) == 2:
            yield waiting.pop(0)
        waiting.append(block)
    yield list(chain.from_iterable(waiting))


def _line(row: _PairLine, output: Any, layout: PairLayout) -> str:
    cells = [row.text, output if isinstance(output, str) else " ".join(map(str, output))]
    if row.features is not None:
        # A file of lemmas and features alone gets SIGMORPHON's usual order.
        cells.insert(2 if row.output is None else layout.features or 2, row.features)
    return "\t".join(cells) + "\n"


def _input(row: _PairLine, layout: PairLayout, options: PairOptions) -> Any:
    text = lexicons.headword(row.text) if layout.marked else row.text
    x = _TOKEN.findall(_composed(text)) if options.words else text
    return x if row.features is None else {"input": x, "features": row.features}


def _rows(file: TextFile, layout: PairLayout, options: PairOptions) -> Iterator[_PairLine]:
    """All lines but the comments and a header."""
    is_first = True
    for number, line in enumerate(file, 1):
        if layout.is_comment(line):
            continue
        text, *rest = layout.cells(line) if line.strip() else [""]
        if not text and any(rest):
            raise file.error(number, "the input before the output is empty")
        if not text:
            yield _PairLine(number, "", "", None)
            continue
        if len(_TOKEN.findall(text) if options.words else text) > options.limit:
            cause = f"the input has more than the limit of {options.limit:,} symbols"
            raise file.error(number, cause)
        if is_first:
            is_first = False
            if any(is_header(cell, [text]) for cell in rest):
                cause = "the header puts the output first: swap the columns, or remove the header"
                raise file.error(number, cause)
            if is_header(text, rest):
                findings.tell(f"line {number} is a header")
                continue
        row = _PairLine(number, text, *_output_and_features(file, number, rest, layout))
        if "\t" not in line and pair_doubts.is_cut_phrase(row.output, layout, options):
            raise file.error(number, pair_doubts.CUT_PHRASE)
        yield row


def _output_and_features(
    file: TextFile, number: int, rest: list[str], layout: PairLayout
) -> tuple[str | None, str | None]:
    """A line's output and its features, from the cells after its input."""
    if layout.features is None:
        outputs = without_numbers(rest)
        if len(outputs) > 1 and layout.separator != " ":
            raise file.error(
                number,
                "more than two columns: name the format with --format, unimorph for an input, its "
                "output and its features, or lexicon for a word and its phones",
            )
        if len(outputs) < len(rest) - rest.count(""):
            findings.tell("columns of numbers are left out")
        return " ".join(outputs) if rest else None, None
    if len(rest) < layout.features or not rest[layout.features - 1]:
        raise file.error(number, f"no features, such as V;PST, in column {layout.features + 1}")
    if len(without_numbers(rest)) > 2:
        raise file.error(number, "more than three columns: an input, its output and its features")
    features = rest.pop(layout.features - 1)
    if any(rest[1:]):
        findings.tell("columns after the third are left out")
    return rest[0] if rest else None, features


def _gold_rows(file: TextFile, layout: PairLayout, options: PairOptions) -> list[_PairLine]:
    """The lines that are examples. Each must have an output."""
    rows: list[_PairLine] = []
    for row in _rows(file, layout, options):
        if row.text and not row.output and not rows and row.features is None:
            cause = "the first input has no output; if it is a title, remove it"
            raise file.error(row.number, cause)
        if row.output is None or (row.features and not row.output):
            gap = "tab" if layout.separator == "\t" else "separator"
            cause = f"no {gap} between the input and its output"
            raise file.error(
                row.number, cause if row.features is None else "features but no output"
            )
        if layout.marked and lexicons.is_noise(row.text, row.output):
            findings.tell("entries such as <unk> are left out")
        elif row.text:
            rows.append(row)
    if not rows:
        raise file.error(None, "the file has no pairs")
    if mostly(lambda row: not row.output, rows):
        raise file.error(
            next(row.number for row in rows if not row.output), "most outputs are empty"
        )
    return rows


def _one_variant_each(
    rows: list[_PairLine], outputs: list[str]
) -> tuple[list[_PairLine], list[str]]:
    variants = list(map(lexicons.variants, outputs))
    repeated = [row for row, own in zip(rows, variants, strict=True) for _ in own]
    return repeated, list(chain.from_iterable(variants))


def _is_text(rows: list[_PairLine], outputs: list[str], options: PairOptions) -> bool:
    """Whether the outputs stand for their characters, or are tokens separated by spaces."""
    if options.output_split != "auto":
        return options.output_split == "characters"
    trained = options.trained
    if options.words or (trained and not trained.text_output):
        return False
    if (trained and " " in trained.tokens) or mostly(lexicons.brackets_of, outputs):
        return True
    n_tokens, n_letters = (
        sum(output.count(" ") + 1 for output in outputs),
        sum(len(_composed(row.text)) for row in rows),
    )
    unspaced = mostly(lambda output: " " not in output, outputs, 0.9)
    return unspaced or n_tokens < _FEWEST_TOKENS_PER_LETTER * n_letters


def _tell(layout: PairLayout) -> None:
    findings.tell(f"separated by {_SEPARATORS[layout.separator]}")
    if layout.features is None:
        findings.tell("the input is the first field")
    else:
        output, features = 4 - layout.features, layout.features + 1
        findings.tell(f"the input is column 1, the output {output}, the features {features}")
