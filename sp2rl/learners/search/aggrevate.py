"""AggreVaTe: aggregate values to imitate (Ross and Bagnell, 2014)."""

from typing import Any

from sp2rl.learners.search.imitation import Imitation


class AggreVaTe(Imitation):
    """DAgger with real costs: an action costs the loss that the oracle reaches after it."""

    roll_in: Any = "mixed"
    roll_out: Any = "oracle"
