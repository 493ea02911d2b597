"""Files of `input<tab>output tokens`, one pair a line."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

from sp2rl.data.text import TextFile, collector_paused, in_blocks

_TOKEN = re.compile(r"[^ ]+")  # Not `\S`: a no-break space belongs to its token.
_QUOTED = re.compile(r'"((?:[^"]|"")+)"')
_INPUT_HEADERS = {"input", "source", "word", "spelling", "grapheme", "graphemes"}
_OUTPUT_HEADERS = {
    "output",
    "target",
    "pronunciation",
    "transcription",
    "ipa",
    "phones",
    "phonemes",
}


@collector_paused()
def read(file: TextFile, words: bool, limit: int) -> tuple[list[Any], list[Any]]:
    """Each input as text, or as a list if it is `words`, and each output as a list of tokens."""
    X: list[Any] = []
    Y: list[Any] = []
    for number, text, output in _rows(file, words, limit):
        if output is None:
            raise file.error(number, "no tab between the input and its output")
        if text and not output and not X:
            raise file.error(number, "the first input has no output; if it is a title, remove it")
        if not X and text.lower() in _INPUT_HEADERS and output.lower() in _OUTPUT_HEADERS:
            continue
        if text:
            X.append(_tokens(text) if words else text)
            Y.append(_tokens(output))
            if len(Y[-1]) > limit:
                raise file.error(number, f"the output has more than the limit of {limit:,} tokens")
    if not X:
        raise file.error(None, "the file has no pairs")
    return X, Y


def annotate(
    file: TextFile, predict: Callable[[list[Any]], list[Any]], words: bool, limit: int
) -> Iterator[str]:
    """Each input with its predicted tokens. Blank lines stay, so lines keep their numbers."""
    seen = False
    for block in in_blocks((len(text) + 1, text) for _, text, _ in _rows(file, words, limit)):
        outputs = predict([_tokens(text) if words else text for text in block])
        seen = seen or any(block)
        yield "".join(
            f"{text}\t{output if isinstance(output, str) else ' '.join(map(str, output))}\n"
            if text
            else "\n"
            for text, output in zip(block, outputs, strict=True)
        )
    if not seen:
        raise file.error(None, "the file has no inputs")


def _rows(file: TextFile, words: bool, limit: int) -> Iterator[tuple[int, str, str | None]]:
    """The number, the input and the output of each line. A blank line has two empty ones."""
    for number, line in enumerate(file, 1):
        if not line.strip():
            yield number, "", ""
            continue
        text, *rest = _cells(line)
        if not text:
            raise file.error(number, "the input before the tab is empty")
        if sum(map(bool, rest)) > 1:
            raise file.error(
                number, "more than two columns; expected an input, a tab and its output"
            )
        if len(text) > limit and (not words or len(_TOKEN.findall(text)) > limit):
            raise file.error(number, f"the input has more than the limit of {limit:,} symbols")
        yield number, text, max(rest, default=None)


def _tokens(text: str) -> list[str]:
    """Both ways to encode `é` are one."""
    return _TOKEN.findall(unicodedata.normalize("NFC", text))


def _cells(line: str) -> list[str]:
    """A quotation mark is a symbol too, unless a spreadsheet put a pair around every cell."""
    cells = [cell.strip(" ") for cell in line.split("\t")]
    if line[0] == '"' and len(cells) > 1 and all(map(_QUOTED.fullmatch, cells)):
        return [cell[1:-1].replace('""', '"') for cell in cells]
    return cells
