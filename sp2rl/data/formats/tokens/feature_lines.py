"""Vowpal Wabbit's and CRFsuite's files: a token a line, as its label and its named features."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from sp2rl.data import findings
from sp2rl.data.formats.tokens.layouts import TokenLayout
from sp2rl.data.formats.tokens.tagged import TaggedSentences
from sp2rl.data.text import TextFile, in_blocks
from sp2rl.errors import InputError

Features = dict[str, Any]

TOOLS = {"vw": "Vowpal Wabbit", "crfsuite": "CRFsuite"}

_VW_LINE = re.compile(r"([^\s|]+ +){0,3}('[^\s|]*)?\|\S* +\S.*")
_ATTRIBUTE = re.compile(r"((?:\\.|[^\\])*):([^:]+)")
_ESCAPE = re.compile(r"\\([\\:])")


def likely_format(lines: list[str]) -> str | None:
    """`vw` or `crfsuite`, if a file's first lines look like one of these and not like columns."""
    if all(map(_VW_LINE.fullmatch, lines)):
        return "vw"
    rows = [line.split("\t") for line in lines]
    assigned = sum(len(row) > 1 and "=" in row[1][1:] for row in rows)
    n_labels, n_items = len({row[0] for row in rows}), len({tuple(row[1:]) for row in rows})
    return "crfsuite" if assigned > 0.8 * len(rows) and n_labels < n_items else None


def read(file: TextFile, format: str) -> TaggedSentences:
    found = TaggedSentences(file, TokenLayout(format))
    for first, labels, tokens in _sentences(file, format):
        found.add(tokens, labels, range(first, first + len(tokens)))
    findings.tell(f"{TOOLS[format]}'s format; a label and then features")
    return found


def annotate(
    file: TextFile, predict: Callable[[list[Any]], list[Any]], format: str
) -> Iterator[str]:
    """Yield a line for each token: its number, its gold label or `_`, and the prediction."""
    for block in in_blocks((len(found[1]), found) for found in _sentences(file, format)):
        outputs = predict([tokens for _, _, tokens in block])
        for (_, labels, _), output in zip(block, outputs, strict=True):
            pairs = enumerate(zip(labels, output, strict=True), 1)
            yield "".join(f"{n} {label or '_'} {tag}\n" for n, (label, tag) in pairs) + "\n"


def _sentences(file: TextFile, format: str) -> Iterator[tuple[int, list[str], list[Features]]]:
    """For each sentence: the number of its first line, its labels, and its tokens."""
    parse = _vw_line if format == "vw" else _crfsuite_line
    has_features = False
    for first, lines in file.paragraphs():
        parsed = []
        for number, line in enumerate(lines, first):
            try:
                parsed.append(parse(line))
            except InputError as error:
                raise file.error(number, str(error)) from None
        if not has_features and not any(token for _, token in parsed):
            raise file.error(first, f"no features, so this is not in the format {format}")
        has_features = True
        yield first, [label for label, _ in parsed], [token for _, token in parsed]


def _vw_line(line: str) -> tuple[str, Features]:
    """`label weight 'name|namespace:scale feature:value ...`, where all but a `|` may be left out."""
    head, *namespaces = line.replace("\t", " ").split("|")
    if not namespaces:
        raise InputError("no |, which in Vowpal Wabbit's format comes before the features")
    fields = head.split()
    if fields and (fields[-1].startswith("'") or (len(fields) > 1 and not head.endswith(" "))):
        fields.pop()  # The example's name.
    label, *weights = fields or [""]
    if ":" in label or any(_number(weight) != 1 for weight in weights):
        raise InputError(f"{head.strip()!r} has weights or costs, and only a label can be learned")
    token: Features = {}
    for namespace in namespaces:
        title, *features = namespace.split(" ")
        name, scale = _valued(title, title.rpartition(":"))
        values = token.setdefault(name, {})
        for feature in filter(None, features):
            key, value = _valued(feature, feature.rpartition(":"))
            values[key] = values.get(key, 0) + scale * value
    return label, token


def _crfsuite_line(line: str) -> tuple[str, Features]:
    """`label<tab>attribute:value...`, where an attribute escapes its colons and backslashes."""
    label, *attributes = line.split("\t")
    if "=" in label:  # The column of labels has been cut off.
        label, attributes = "", [label, *attributes]
    token: Features = {}
    for attribute in filter(None, attributes):
        match = ":" in attribute and _ATTRIBUTE.fullmatch(attribute)
        name, value = _valued(attribute, (match[1], ":", match[2]) if match else ("", "", ""))
        name = _ESCAPE.sub(r"\1", name) if "\\" in name else name
        token[name] = token.get(name, 0) + value
    return label.strip(), token


def _valued(text: str, parts: tuple[str, str, str]) -> tuple[str, float]:
    """A feature's name and value, given its `text` and that text's `parts` round a colon. 1 by default."""
    value = _number(parts[2]) if parts[1] else None
    return (text, 1) if value is None else (parts[0], value)


def _number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None
