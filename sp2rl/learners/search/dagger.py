"""DAgger: data set aggregation (Ross, Gordon and Bagnell, 2011)."""

from typing import Any

from sp2rl.learners.search.imitation import Imitation


class DAgger(Imitation):
    """Imitates the oracle's choice in the states that the learned policy reaches.

    Every other action costs 1, so it never learns which mistakes the loss minds most.

    It has the parameters of `Imitation`, with these defaults.

    Parameters
    ----------
    roll_in : str, Policy or fitted model, default="mixed"
        The policy whose states are visited.
    roll_out : str, Policy or fitted model, default="none"
        The policy that finishes the output after each action.
    """

    roll_in: Any = "mixed"
    roll_out: Any = "none"
