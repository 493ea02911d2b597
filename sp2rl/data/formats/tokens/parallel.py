"""Two files with a sentence on each line: its words in one, and its tags in the other."""

import os
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from sp2rl.clashes import check_source
from sp2rl.data import findings
from sp2rl.data.formats.tokens.cell_splitting import split_at_blanks
from sp2rl.data.formats.tokens.layouts import TokenLayout
from sp2rl.data.formats.tokens.tagged import TaggedSentences
from sp2rl.data.text import COMPRESSIONS, TextFile, in_blocks

_WORDS, _TAGS = "seq.in", "seq.out"
_PAIRS = (
    (_WORDS, _TAGS),
    *(
        (words, tags)
        for words in ("words", "tokens", "sentences", "text")
        for tags in ("tags", "labels")
    ),
    (".in", ".out"),
    (".src", ".tgt"),
)
"""In the name of a file of words, replace the first text by the second to get its file of tags."""


def words_file(source: str | os.PathLike[str]) -> Path | None:
    """The file of words, if `source` is `seq.in`, `seq.out`, or a folder with one such pair of files."""
    path = Path(source)
    if not os.path.isdir(path):
        name = _plain_name(path)
        if name.endswith(_TAGS):
            return _existing(path.with_name(name.removesuffix(_TAGS) + _WORDS))
        return path if name.endswith(_WORDS) else None
    found = [file for file in path.iterdir() if _plain_name(file) == _WORDS or tags_file(file)]
    return found[0] if len(found) == 1 else None


def tags_file(words: Path) -> Path | None:
    """The file of tags that lies beside a file of words, if there is one."""
    name = _plain_name(words)
    names = (new.join(name.rsplit(old, 1)) for old, new in _PAIRS if old in name)
    return next(filter(None, (_existing(words.with_name(other)) for other in names)), None)


def read(words: TextFile, encoding: str) -> TaggedSentences:
    path = tags_file(Path(words.name))
    if path is None:
        raise words.error(
            None,
            "no file of tags lies beside it: name the two seq.in and seq.out, or alike but for "
            "'words' and 'tags'",
        )
    found = TaggedSentences(TextFile(path, encoding), TokenLayout("parallel"))
    for number, (sentence, tagging) in enumerate(zip_longest(words, found.file, fillvalue=""), 1):
        tokens, tags = list(zip(split_at_blanks(sentence))), list(split_at_blanks(tagging))
        if len(tokens) != len(tags):
            raise found.file.error(
                number,
                f"{len(tags)} tag(s), but that line of {words.name} has {len(tokens)} word(s)",
            )
        found.add(tokens, tags, [number] * len(tags))
    findings.tell(f"parallel files; words: {Path(words.name).name}; tags: {path.name}")
    return found


def annotate(words: TextFile, predict: Callable[[list[Any]], list[Any]]) -> Iterator[str]:
    """Yield a line of tags for each line of words."""
    if gold := tags_file(Path(words.name)):
        check_source(str(gold))
    sentences = (list(zip(split_at_blanks(line))) for line in words)
    for block in in_blocks((len(tokens) + 1, tokens) for tokens in sentences):
        yield "".join(" ".join(map(str, tags)) + "\n" for tags in predict(block))


def _plain_name(path: Path) -> str:
    return path.stem if path.suffix in COMPRESSIONS else path.name


def _existing(path: Path) -> Path | None:
    """The file at this path, or its compressed form, if either exists."""
    paths = (Path(f"{path}{end}") for end in ("", *COMPRESSIONS))
    return next(filter(Path.is_file, paths), None)
