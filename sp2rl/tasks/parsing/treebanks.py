"""Read sentences and their gold trees from CoNLL-U."""

from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from sp2rl.arrays import lengths_of, offsets
from sp2rl.data.formats import conllu
from sp2rl.data.text import TextFile, collector_paused
from sp2rl.errors import InputError, check_choice
from sp2rl.tasks.parsing.trees import first_fault

OUTPUT_FIELDS = ("head", "deprel")


def input_fields(columns: Sequence[str]) -> list[str]:
    """Check that the task's `columns` name CoNLL-U fields that may be inputs, and return them."""
    if isinstance(columns, str) or not isinstance(columns, Sequence) or not columns:
        raise InputError(f"columns must be a list such as ['form', 'upos'], not {columns!r}")
    for name in columns:
        check_choice("column", name, ("form", "lemma", "upos", "xpos", "feats"))
    return list(columns)


def read(file: TextFile, columns: Sequence[str]) -> tuple[list[Any], list[Any]]:
    """Return X and Y: for each word a tuple of the fields `columns`, and its (head, label)."""
    X, Y, lines = [], [], []
    with collector_paused():
        for sentence in conllu.gold_sentences(file, columns, OUTPUT_FIELDS):
            numbers = sentence.values("head")
            for line, head in zip(sentence.word_lines(), numbers, strict=True):
                if not (head.isdecimal() and len(head) < 10):
                    cause = f"HEAD must be a word's number or 0, not {head!r}"
                    raise file.error(line, cause)
                lines.append(line)
            X.append(conllu.tokens(sentence, columns))
            Y.append(list(zip(map(int, numbers), sentence.values("deprel"), strict=True)))
    heads = np.fromiter(map(itemgetter(0), chain.from_iterable(Y)), np.int32)
    if fault := first_fault(offsets(lengths_of(Y)), heads):
        raise file.error(lines[fault[0]], fault[1])
    return X, Y
