"""SEARN: search-based structured prediction (Daumé, Langford and Marcu, 2009)."""

from typing import Any

from sp2rl.errors import InputError
from sp2rl.learners.search.imitation import Imitation
from sp2rl.policies import Policy, mixed
from sp2rl.search.batch import SearchBatch


class SEARN(Imitation):
    """Starts as the oracle, and hands a share `alpha` of its steps to each new classifier.

    That mixture rolls in and rolls out. The result is the mixture without the oracle.

    It has the parameters of `Imitation`, with these defaults.

    Parameters
    ----------
    roll_in : str, Policy or fitted model, default="mixed"
        The policy whose states are visited.
    roll_out : str, Policy or fitted model, default="mixed"
        The policy that finishes the output after each action.
    """

    roll_in: Any = "mixed"
    roll_out: Any = "mixed"

    @property
    def _aggregates(self) -> bool:
        return False

    def _check(self, batch: SearchBatch) -> None:
        if self.beta != Imitation.beta:
            raise InputError(
                "SEARN rolls out with its mixture, so it has no use for beta: set alpha"
            )
        super()._check(batch)

    def _updated(self, learned: Policy, classifier: Policy, done: int) -> Policy:
        without_oracle = 1 - (1 - self.alpha) ** (done + 1)
        return mixed(learned, classifier, min(self.alpha / without_oracle, 1.0) if done else 1.0)

    def _roll_outs(self, learned: Policy, done: int) -> list[tuple[float, Policy]]:
        return [(1.0, self._named(self.roll_out, learned, done))]
