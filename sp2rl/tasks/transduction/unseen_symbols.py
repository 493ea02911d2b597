"""When inputs have too many symbols that training never saw to be rewritten."""

from typing import Any

import numpy as np

from sp2rl.arrays import owners
from sp2rl.tasks.transduction.inflection import is_frame, tags_of
from sp2rl.tasks.transduction.rewrites import Lattice, Rewrites

_MOST_INPUTS = 0.1
"""A test set has a rare letter here and there, and must still be predicted whole."""
_FEWEST_SYMBOLS = 20
"""Fewer may all be new by chance, where symbols are words or Chinese characters."""


def find_stranger(
    rewrites: Rewrites, inputs: list[Any], lattice: Lattice, direction: int
) -> tuple[int, str] | None:
    """The place of the first input for which these are refused, and the cause.

    `direction` is -1 if the inputs are reversed.
    """
    if rewrites.framed and (fault := _find_new_feature(rewrites, inputs)):
        return fault
    unknown = lattice.symbols == len(rewrites.symbols_)
    if not unknown.any():
        return None
    examples = owners(lattice.starts)[unknown]
    n_letters = len(unknown) - 2 * len(inputs) * rewrites.framed
    is_foreign = len(examples) == n_letters >= _FEWEST_SYMBOLS
    are_few = _are_few(len(np.unique(examples)), rewrites, inputs)
    if not is_foreign and (are_few or rewrites.keeps_spelling):
        return None
    example = int(examples[0])
    symbols = inputs[example][::direction]
    flags = unknown[lattice.starts[example] : lattice.starts[example + 1]][::direction]
    stranger, letters = symbols[flags.argmax()], symbols[1:-1] if rewrites.framed else symbols
    return example, (
        f"training never saw the symbol {stranger!r} of {letters!r:.60}: remove or replace it, "
        "or train on data that has it"
    )


def _are_few(count: int, rewrites: Rewrites, inputs: list[Any]) -> bool:
    """Whether so many of the inputs may have something new, and yet be like those of training."""
    return count <= (_MOST_INPUTS + 3 * rewrites.novelty_) * len(inputs)


def _find_new_feature(rewrites: Rewrites, inputs: list[Any]) -> tuple[int, str] | None:
    """Known features may come in new combinations."""
    known = {tag for frame in filter(is_frame, rewrites.symbols_) for tag in tags_of(str(frame))}
    new = {frame: tags_of(frame) - known for frame in {symbols[0] for symbols in inputs}}
    examples = [example for example, symbols in enumerate(inputs) if new[symbols[0]]]
    if _are_few(len(examples), rewrites, inputs):
        return None
    return examples[0], (
        f"training never saw the feature {min(new[inputs[examples[0]][0]])!r}; "
        f"it had such as {', '.join(sorted(known)[:8])}"
    )
