"""Check a user's inputs and gold outputs, and turn them into sequences of symbols and tokens.

A `direction` of -1 reverses the sequences.
"""

from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

from sp2rl.data.formats.pairs.lexicons import brackets_of
from sp2rl.data.formats.pairs.pair_layouts import mostly
from sp2rl.errors import InputError
from sp2rl.tasks.transduction.inflection import bundle_of, framed

MAX_LENGTH = 1000


def input_symbols(X: list[Any], has_features: bool, direction: int) -> list[Any]:
    """The symbols of each input. If the model's inputs have features, they are `framed` by them."""
    for index, x in enumerate(X):
        if isinstance(x, Mapping) != has_features:
            raise InputError(
                f"example {index}: the model's inputs have features, such as V;PST, but this has none"
                if has_features
                else f"example {index} has features, but the model was trained without any"
            )
        if has_features and x.keys() != {"input", "features"}:
            raise InputError(f"example {index}: expected the keys 'input' and 'features'")
    inputs = [
        _as_sequence(x["input"] if has_features else x, f"example {index}: its input")
        for index, x in enumerate(X)
    ]
    if has_features:
        inputs = list(map(framed, inputs, (bundle_of(x["features"]) for x in X)))
    return [symbols[::direction] for symbols in inputs]


def references(Y: list[Any]) -> list[list[Any]]:
    """The right outputs of each example, in an order that is the same in every process."""
    found = [sorted(y, key=repr) if isinstance(y, set | frozenset) else [y] for y in Y]
    for index, own in enumerate(found):
        if not own:
            raise InputError(f"example {index}: its set of right outputs is empty")
        own[:] = [_as_sequence(gold, f"example {index}: its output") for gold in own]
    return found


def gold_tokens(Y: list[Any], brackets: str, direction: int = 1) -> list[list[Any]]:
    """The `references` of each example, without the brackets around them."""
    return [
        [without_brackets(brackets, gold)[::direction] for gold in own] for own in references(Y)
    ]


def usual_brackets(Y: list[Any]) -> str:
    """The two characters that stand around nearly all gold outputs, as `//` do in IPA, or ""."""
    found = [brackets_of(gold) for own in references(Y) for gold in own]
    return max(("//", "[]"), key=found.count) if mostly(bool, found, 0.9) else ""


def without_brackets(brackets: str, output: Any) -> Any:
    return output[1:-1] if brackets and brackets_of(output) else output


def composed(item: Any) -> Any:
    """Text in Unicode's composed form, so that both ways to encode `é` are one. Else the item."""
    return normalize("NFC", item) if isinstance(item, str) else item


def _as_sequence(item: Any, what: str) -> Any:
    """Text, which stands for its characters, or a list. `what` names the item in an error."""
    if isinstance(item, str):
        item = normalize("NFC", item)
    elif isinstance(item, bytes | Mapping | set | frozenset) or not hasattr(item, "__len__"):
        raise InputError(f"{what} must be text or a list, not {type(item).__name__}")
    if len(item) > MAX_LENGTH:
        raise InputError(f"{what} is longer than the limit of {MAX_LENGTH:,} symbols")
    return item if isinstance(item, str) else list(item)
