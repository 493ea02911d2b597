"""How hard and how long each kind of network is trained by default."""

from dataclasses import dataclass

import numpy as np

from sp2rl.nn.model import ScoringNetwork
from sp2rl.nn.settings import Network
from sp2rl.nn.small import ALONE
from sp2rl.search.items import IMAGES, PIXELS

_NEW_RATE = 2e-3
_FEWEST_UPDATES_PER_PASS = 16


@dataclass(frozen=True)
class Regimen:
    """The settings of training.

    Attributes
    ----------
    encoder_rate, head_rate : float
        AdamW's highest rates: for the transformer or the encoder, and for all else.
    linear_rate : float
        See `LinearPart.step`.
    linear_share : float
        The share of the minibatches in which the linear part takes part. It learns the training data by
        heart, and would leave the network nothing to learn from if it were in all.
    batch_size : int
        About how many items or pieces a minibatch has, with padding.
    passes : int
        How many passes suit this much data.
    """

    encoder_rate: float
    head_rate: float
    linear_rate: float
    linear_share: float
    batch_size: int
    passes: int


def regimen_for(settings: Network, network: ScoringNetwork, total_size: int) -> Regimen:
    """For training data whose examples' sizes add up to `total_size`."""
    blueprint = network.blueprint
    kind = blueprint.vocabulary and blueprint.vocabulary.kind_
    tuned = settings.is_pretrained and not settings.frozen
    usual = 4096 if kind == PIXELS else 128 if kind == IMAGES or blueprint.context == ALONE else 512
    size = settings.batch_size or max(min(usual, total_size // _FEWEST_UPDATES_PER_PASS), 2)
    if tuned and network.encoder:
        # A wider model takes smaller steps: 2e-4 at MiniLM's width, and 5e-5 at BERT's.
        rate = min(2e-4 * (384 / network.encoder.width) ** 2, 1e-3)
        updates, fewest, most = 3500 if blueprint.hidden else 2500, 3, 20
    else:
        rate, updates, fewest, most = _NEW_RATE, 3000 if settings.frozen else 8000, 5, 40
    return Regimen(
        encoder_rate=settings.learning_rate or rate,
        head_rate=1e-3 if tuned else settings.learning_rate or rate,
        linear_rate=2.0,
        linear_share=0.5,
        batch_size=size,
        passes=int(np.clip(round(updates * size / max(total_size, 1)), fewest, most)),
    )


def rate_share(progress: float) -> float:
    """The share of its highest rate that a weight has when this much of training is done."""
    warm_up = 0.08
    return min(progress / warm_up, (1 - progress) / (1 - warm_up))
