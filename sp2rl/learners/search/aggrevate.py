"""AggreVaTe: aggregate values to imitate (Ross and Bagnell, 2014)."""

from typing import Any

from sp2rl.learners.search.imitation import Imitation


class AggreVaTe(Imitation):
    """DAgger with real costs: an action costs the loss that the oracle reaches after it.

    It has the parameters of `Imitation`, with these defaults.

    Parameters
    ----------
    roll_in : str, Policy or fitted model, default="mixed"
        The policy whose states are visited.
    roll_out : str, Policy or fitted model, default="oracle"
        The policy that finishes the output after each action.
    """

    roll_in: Any = "mixed"
    roll_out: Any = "oracle"
