"""The policy of a trained network."""

from typing import Any

import numpy as np
import torch

from sp2rl.arrays import Doubles, Longs
from sp2rl.errors import InputError
from sp2rl.nn.devices import device_of
from sp2rl.nn.model import ScoringNetwork
from sp2rl.nn.scorer import EncodedScorer
from sp2rl.rollouts.policy import ScoringPolicy
from sp2rl.scorers.base import Scorer
from sp2rl.scorers.decisions import Decisions
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import Layout


class NetworkPolicy(ScoringPolicy):
    """Takes the action with the highest score of a network plus that of linear weights.

    Parameters
    ----------
    network : torch.nn.Module
        With the parts `encoder`, `head` and `memory`.
    linear : Weights or None
        Over the task's features.
    """

    network: ScoringNetwork
    linear: Weights | None

    @property
    def encodes(self) -> bool:
        return True

    def scorer(self, layout: Layout) -> Scorer:
        return NetworkScorer(self.network, self.linear)

    def move_to(self, device: Any) -> None:
        self.network.to(device_of(device))

    def __repr__(self) -> str:
        count = sum(weight.numel() for weight in self.network.parameters())
        return f"<NetworkPolicy with {count:,} weights in its network>"


class NetworkScorer(Scorer):
    """A network that has yet to see the inputs."""

    def __init__(self, network: ScoringNetwork, linear: Weights | None) -> None:
        self._network, self._linear = network, linear

    @property
    def encodes(self) -> bool:
        return True

    def for_examples(self, batch: SearchBatch, examples: Longs) -> Scorer:
        """The batch keeps the latest encoding, as an n-best list or a diagnosis asks for it again."""
        examples, network = np.unique(examples), self._network
        known = batch.derived.get(network)
        if known is None or not np.isin(examples, known[0]).all():
            with torch.no_grad():
                known = batch.derived[network] = examples, network.encode(batch, examples)
        return EncodedScorer(network, self._linear, batch, known[1])

    def scores(self, decisions: Decisions) -> Doubles:
        raise InputError(
            "a network reads the inputs themselves, so it cannot choose from features alone"
        )
