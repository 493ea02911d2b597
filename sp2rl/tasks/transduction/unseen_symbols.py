"""Refuse inputs that have too many symbols or features that training never saw."""

from itertools import chain, compress
from typing import Any

from sp2rl.tasks.transduction.inflection import is_frame, tags_of
from sp2rl.tasks.transduction.rewrites import Rewrites

_MOST_INPUTS = 0.1
"""A test set has a rare letter here and there, and must still be predicted whole."""
_FEWEST_SYMBOLS = 20
"""Fewer may all be new by chance, where symbols are words or Chinese characters."""


def find_unseen(rewrites: Rewrites, inputs: list[Any], direction: int) -> tuple[int, str] | None:
    """If the inputs must be refused, the place of the first one at fault and the cause.

    A few unseen symbols are expected, and a model that keeps spellings can copy any number of them,
    unless they are all that there is. `direction` is -1 if the inputs are reversed.
    """
    if rewrites.framed and (fault := _find_new_feature(rewrites, inputs)):
        return fault
    distinct = list(set(chain.from_iterable(inputs)))
    unseen = set(compress(distinct, rewrites.codes(distinct) == len(rewrites.symbols_)))
    if not unseen:
        return None
    examples = [place for place, symbols in enumerate(inputs) if not unseen.isdisjoint(symbols)]
    n_unseen = sum(symbol in unseen for place in examples for symbol in inputs[place])
    n_letters = sum(map(len, inputs)) - 2 * len(inputs) * rewrites.framed
    is_foreign = n_unseen == n_letters >= _FEWEST_SYMBOLS
    if not is_foreign and (_are_few(len(examples), rewrites, inputs) or rewrites.keeps_spelling):
        return None
    symbols = inputs[examples[0]][::direction]
    first = next(filter(unseen.__contains__, symbols))
    letters = symbols[1:-1] if rewrites.framed else symbols
    return examples[0], (
        f"training never saw the symbol {first!r} of {letters!r:.60}: remove or replace it, "
        "or train on data that has it"
    )


def _are_few(count: int, rewrites: Rewrites, inputs: list[Any]) -> bool:
    """Whether `count` inputs with something unseen are no more than training leads one to expect."""
    return count <= (_MOST_INPUTS + 3 * rewrites.novelty_) * len(inputs)


def _find_new_feature(rewrites: Rewrites, inputs: list[Any]) -> tuple[int, str] | None:
    """As `find_unseen`, for features. Known features may come in new combinations."""
    known = {tag for frame in filter(is_frame, rewrites.symbols_) for tag in tags_of(str(frame))}
    new = {frame: tags_of(frame) - known for frame in {symbols[0] for symbols in inputs}}
    examples = [example for example, symbols in enumerate(inputs) if new[symbols[0]]]
    if _are_few(len(examples), rewrites, inputs):
        return None
    return examples[0], (
        f"training never saw the feature {min(new[inputs[examples[0]][0]])!r}; "
        f"it had such as {', '.join(sorted(known)[:8])}"
    )
