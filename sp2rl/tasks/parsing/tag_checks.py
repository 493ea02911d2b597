"""Refuse input that lacks the tags that a parser was trained with, as it would write nonsense."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sp2rl.errors import InputError, blamed_on
from sp2rl.features import familiarity
from sp2rl.features.text.tokens import text_columns
from sp2rl.tasks.parsing.tokens import BLANK, HashedTokens

ColumnName = Callable[[int], str]
"""Gives the name of a tag column for a message, such as UPOS for column 0."""

_MANY_WORDS = 20
"""Among fewer words than this, it may be chance that none has FEATS."""
_USUALLY_BLANK = 0.01
"""If this share of the training words had no main tag, a sentence may have none."""


def count_main_tags(tokens: HashedTokens, earlier: dict[str, int]) -> dict[str, int]:
    """Add the main tags of these tokens to the `earlier` counts, and put the commonest first."""
    counts = Counter(earlier)
    counts.update(map(tokens.texts[0].__getitem__, tokens.codes.tolist()))
    return dict(counts.most_common())


def check_main_tags(
    X: list[Any], tokens: HashedTokens, counts: dict[str, int], name_of: ColumnName
) -> None:
    """Refuse a sentence whose main tags are missing, or of another tag set than the `counts`.

    The other tags need no check, because `UsualTags` guesses them well enough.
    """
    if BLANK in tokens.texts[0] and counts.get(BLANK, 0) < _USUALLY_BLANK * sum(counts.values()):
        untagged = (tokens.n_filled(0) == 0) & (np.diff(tokens.starts) > 0)
        if untagged.any():
            raise InputError(f"example {untagged.argmax()}: {_empty_column(name_of(0))}")
    if not counts.keys() >= set(tokens.texts[0]):
        words, tags, *_ = text_columns(X, 1 + len(tokens.texts))
        with blamed_on(name_of(0)):
            familiarity.check_tags(words, tags, tokens.starts, 1, counts)


def check_columns(tokens: HashedTokens, expected: Sequence[bool], name_of: ColumnName) -> None:
    """The check for a model from a file of format 1, which has no counts and cannot guess tags.

    `expected` says which tag columns were filled in training. An empty main column is refused. Any
    other only gets a warning, so that the model predicts what it always did.
    """
    n_words = len(tokens.codes)
    for column in range(len(tokens.texts) if n_words else 0):
        if expected[column] and not tokens.n_filled(column).any():
            if column == 0:
                raise InputError(_empty_column(name_of(column)))
            if n_words >= _MANY_WORDS:
                logging.getLogger("sp2rl").warning("%s", _empty_column(name_of(column)))


def _empty_column(name: str) -> str:
    return (
        f"{name} is empty, but the model was trained with it: tag the input "
        "first, or train with only the fields that it has, in task.columns"
    )
