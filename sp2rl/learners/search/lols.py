"""LOLS: locally optimal learning to search (Chang et al., 2015)."""

from typing import Any

from sp2rl.learners.search.imitation import Imitation


class LOLS(Imitation):
    """Rolls in with the learned policy, and out with the oracle (probability `beta`) or itself.

    Its own roll-outs let it improve on an oracle that is not optimal.

    It has the parameters of `Imitation`, with these defaults.

    Parameters
    ----------
    roll_in : str, Policy or fitted model, default="learned"
        The policy whose states are visited.
    roll_out : str, Policy or fitted model, default="mixed"
        The policy that finishes the output after each action.
    """

    roll_in: Any = "learned"
    roll_out: Any = "mixed"
