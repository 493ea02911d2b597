"""Files of one tokenised sentence a line."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from sp2rl.data import findings
from sp2rl.data.text import TextFile, collector_paused, in_blocks

_WORD = re.compile(r"[^ \t]+")  # Not `\S`: a no-break space belongs to its word.


@collector_paused()
def read(file: TextFile, limit: int) -> list[list[str]]:
    """The words of each line that has any."""
    sentences = list(filter(None, _sentences(file, limit)))
    findings.tell(
        f"a sentence a line, of {sum(map(len, sentences)) / len(sentences):.1f} words on average"
    )
    return sentences


def annotate(
    file: TextFile, predict: Callable[[list[Any]], list[Any]], limit: int
) -> Iterator[str]:
    """A line of predicted words for each line. Blank lines stay, so lines keep their numbers."""
    for block in in_blocks((len(words) + 1, words) for words in _sentences(file, limit)):
        yield "".join(f"{' '.join(words)}\n" for words in predict(block))


def _sentences(file: TextFile, limit: int) -> Iterator[list[str]]:
    seen = False
    for number, line in enumerate(file, 1):
        words = [] if line.isspace() else _WORD.findall(line)
        if len(words) > limit:
            raise file.error(number, f"{len(words):,} words are more than the limit of {limit:,}")
        seen = seen or bool(words)
        yield words
    if not seen:
        raise file.error(None, "the file has no words")
