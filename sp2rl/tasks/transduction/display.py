"""Show an episode of transduction as text."""

from typing import Any

import numpy as np

from sp2rl.arrays import Ints
from sp2rl.tasks.transduction.inflection import is_frame
from sp2rl.tasks.transduction.rewrites import Rewrites


def as_text(rewrites: Rewrites, symbols: list[Any], actions: Ints, direction: int) -> str:
    """Each symbol with what it became so far, then the choices for the one in brackets.

    `symbols` are in the order of their steps, so `direction` is -1 if they are reversed.
    """

    def spelt(symbols: list[Any], choices: Ints) -> list[str]:
        runs = rewrites.written(symbols, choices)
        return ["+".join(map(str, run[::direction])) or "∅" for run in runs]

    done = len(actions)
    written = spelt(symbols[:done], np.asarray(actions))
    names = [f"<{s[1:]}>" if rewrites.framed and is_frame(s) else str(s) for s in symbols]
    cells = [f"{name}/{run}" for name, run in zip(names, written, strict=False)]
    cells += [f"[{name}]" for name in names[done : done + 1]] + names[done + 1 :]
    line = " ".join(cells[::direction])
    if done == len(symbols):
        return line
    size = len(rewrites.choices_[rewrites.codes([symbols[done]])[0]])
    choices = spelt([symbols[done]] * size, np.arange(size, dtype=np.int32))
    return f"{line}\n" + "  ".join(f"{action}: {run}" for action, run in enumerate(choices))
