"""The examples that a learner trains on, and those that it holds out."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from sp2rl.arrays import Doubles, Longs
from sp2rl.errors import check_number
from sp2rl.search.batch import Batch, Decoded

AnyBatch = TypeVar("AnyBatch", bound=Batch)

_FEWEST_HELD_OUT, _MOST_HELD_OUT = 5, 500
_SLACK, _STANDARD_ERRORS = 0.02, 1.5


@dataclass(frozen=True)
class Split(Generic[AnyBatch]):
    """Some of a batch's examples."""

    batch: AnyBatch
    examples: Longs

    @classmethod
    def whole(cls, batch: AnyBatch) -> "Split[AnyBatch]":
        return cls(batch, np.arange(len(batch)))

    @property
    def n_states(self) -> int:
        """About how many states one pass over these examples visits."""
        return int(self.batch.typical_steps[self.examples].sum())

    def mean_loss(self, paths: Decoded) -> float:
        return float(self.batch.losses(paths).mean())


def hold_out(
    batch: AnyBatch, dev: AnyBatch | None, share: float, rng: np.random.Generator
) -> tuple[Split[AnyBatch], Split[AnyBatch]]:
    """Examples to train on and to measure on: `dev` if given, else a `share` of `batch`.

    With too few to spare, both are the whole batch.
    """
    check_number("holdout", share, 0, 0.9)
    size = min(round(share * len(batch)), _MOST_HELD_OUT)
    if dev is not None or size < _FEWEST_HELD_OUT:
        return Split.whole(batch), Split.whole(dev or batch)
    order = rng.permutation(len(batch))
    return Split(batch, np.sort(order[size:])), Split(batch, np.sort(order[:size]))


def clearly_lower(losses: Doubles, baseline: Doubles) -> bool:
    """Whether held-out losses beat those of a baseline by more than their noise, and by 2%."""
    gains = baseline - losses
    noise = _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
    return bool(gains.mean() > max(_SLACK * losses.mean(), noise))
