"""A network in training: it scores a minibatch, is told which scores to raise, and takes a step."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from sp2rl import progress
from sp2rl.arrays import Doubles, Longs
from sp2rl.errors import InputError
from sp2rl.nn.building import new_network
from sp2rl.nn.devices import device_of, seeded
from sp2rl.nn.linear_part import LinearPart
from sp2rl.nn.model import Encoding, ScoringNetwork, by_size
from sp2rl.nn.policy import NetworkPolicy
from sp2rl.nn.pretrained import TransformerEncoder
from sp2rl.nn.regimen import Regimen, rate_share, regimen_for
from sp2rl.nn.scorer import EncodedScorer, Scored
from sp2rl.nn.settings import Network
from sp2rl.rollouts.policy import GreedyPolicy, Policy
from sp2rl.scorers.base import CompiledScorer, Scorer
from sp2rl.scorers.decisions import Decisions
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import Layout

_WEIGHT_DECAY, _LARGEST_NORM = 0.01, 1.0
_JITTER = 0.15
"""Examples are sorted by a size that is off by up to this share, so that minibatches vary."""


class NetworkTrainer:
    """Trains one network on one batch, for any learner.

    A learner takes the `minibatches` of a pass. For each, it searches with `scorer` and calls `ascend`.

    Attributes
    ----------
    scorer : EncodedScorer
        That of the current minibatch. It has the scores of the forward pass that will be differentiated.
    live : Policy
        Greedy by `scorer`, whichever that is.
    steps_per_update : float
        About how many steps a minibatch has. Gradients are divided by it.
    n_passes : int
        The length of the schedule.
    passes_done, position : int
        How many passes have ended, and how many minibatches of this one.
    ends_early : bool
        Whether the next pass is to run through all the rest of the schedule.
    latest : NetworkPolicy or None
        The last `snapshot`.
    after_step : callable
        Called with the trainer between minibatches.
    """

    def __init__(self, settings: Network, batch: SearchBatch, seed: int, device: Any) -> None:
        self._device, self._batch, self.seed = device_of(device), batch, seed
        with seeded(seed, self._device):
            self.network = new_network(settings, batch).to(self._device).train()
        self._sizes = self.network.sizes(batch)
        self.regimen = regimen_for(settings, self.network, int(self._sizes.sum()))
        self.optimiser = _new_optimiser(self.network, self.regimen)
        self.linear = LinearPart(batch.layout) if settings.features else None
        self.n_passes, self.passes_done, self.position = self.regimen.passes, 0, 0
        self.ends_early = False
        self.latest: Policy | None = None
        self.live = GreedyPolicy(by=_LiveScorer(self))
        self.after_step: Callable[[NetworkTrainer], None] = lambda _: None
        self._clock = progress.TimeLeft()
        steps_per_size = batch.typical_steps.sum() / max(self._sizes.sum(), 1)
        self.steps_per_update = float(self.regimen.batch_size * steps_per_size)
        self.forward(np.empty(0, np.int64), np.random.default_rng(seed))

    def minibatches(self, examples: Longs) -> Iterator[tuple[Longs, np.random.Generator]]:
        """One pass. Each minibatch is encoded before it is yielded, and learned from after.

        Its examples and its random draws follow from the seed and its place alone, so a pass can go on
        where it was stopped.
        """
        rng = np.random.default_rng([self.seed, self.passes_done])
        examples = rng.permutation(examples[self._batch.typical_steps[examples] > 0])
        sizes = self._sizes[examples] * rng.uniform(1 - _JITTER / 2, 1 + _JITTER / 2, len(examples))
        groups = list(by_size(examples, sizes, self.regimen.batch_size))
        order, count = rng.permutation(len(groups)), len(groups)
        begin = self.passes_done / self.n_passes
        end = 1.0 if self.ends_early else (self.passes_done + 1) / self.n_passes
        title = f"pass {self.passes_done + 1} of {self.n_passes}"
        with self._clock.shown(title) as report:
            for index in range(self.position, count):
                rng = np.random.default_rng([self.seed, self.passes_done, 1 + index])
                self.forward(groups[order[index]], rng)
                yield groups[order[index]], rng
                self.step(rate_share(begin + (end - begin) * (index + 0.5) / count))
                self.position = index + 1
                report(begin + (end - begin) * self.position / count)
                if self.position < count:
                    self.after_step(self)
        self.passes_done, self.position = self.passes_done + 1, 0

    def forward(self, examples: Longs, rng: np.random.Generator) -> None:
        """Encode a minibatch, and make `scorer` its scorer."""
        with seeded(int(rng.integers(1 << 62)), self._device), torch.enable_grad():
            self._table, item_rows = self.network.encode(self._batch, examples)
        # The head's gradients gather in a copy, so that the encoder has one backward pass.
        self._leaf = self._table.detach().requires_grad_()
        self._linear = self.linear if rng.random() < self.regimen.linear_share else None
        weights = self._linear.iterate.weights if self._linear else None
        self.scorer = EncodedScorer(
            self.network, weights, self._batch, Encoding(self._leaf, item_rows)
        )

    @torch.enable_grad()
    def scored(self, decisions: Decisions) -> Scored:
        """Scores that may go to `ascend`, even if the caller has turned gradients off."""
        return self.scorer.scored(decisions)

    @torch.enable_grad()
    def scored_chain(self, examples: Longs) -> tuple[Scored, Scored]:
        """The same for a chain's emissions and transitions."""
        return self.scorer.scored_chain(examples)

    def ascend(self, scored: Scored, ascent: Doubles) -> None:
        """Note that the score of each slot should rise by its `ascent`: minus the gradient of a loss."""
        if not ascent.any():
            return
        gradient = torch.as_tensor(-ascent / self.steps_per_update)
        scored.of_network.backward(gradient.to(scored.of_network))
        if self._linear:
            self._linear.add(scored.decisions, ascent)

    def backward(self) -> bool:
        """Take the noted gradients on through the encoder. Returns whether there were any."""
        if self._leaf.grad is not None:
            self._table.backward(self._leaf.grad)
        return self._leaf.grad is not None

    def step(self, share: float) -> None:
        """Move the weights, at this share of their highest rates."""
        if not self.backward():
            return
        norm = torch.nn.utils.clip_grad_norm_(
            self.network.parameters(), _LARGEST_NORM, foreach=True
        )
        if not norm.isfinite():
            raise InputError("training diverged: lower network.learning_rate, or mend the module")
        for group in self.optimiser.param_groups:
            group["lr"] = share * group["highest"]
        self.optimiser.step()
        self.optimiser.zero_grad()
        if self._linear:
            self._linear.step(share * self.regimen.linear_rate)

    def snapshot(self) -> Policy:
        """The policy of the weights as they stand."""
        linear = self.linear.iterate.snapshot(self._batch.layout) if self.linear else None
        self.latest = NetworkPolicy(network=self.network.snapshot(), linear=linear)
        return self.latest

    def acting(self, policy: Policy) -> Policy:
        """`policy`, with the network that goes on learning in the place of its latest snapshot."""
        if self.passes_done == 0:
            return self.live
        return policy.with_parts(lambda part: self.live if part is self.latest else part)


class _LiveScorer(Scorer):
    def __init__(self, trainer: NetworkTrainer) -> None:
        self._trainer = trainer

    def compiled(self, layout: Layout) -> CompiledScorer | None:
        return self._trainer.scorer.compiled(layout)

    def scores(self, decisions: Decisions) -> Doubles:
        return self._trainer.scorer.scores(decisions)


def _new_optimiser(network: ScoringNetwork, regimen: Regimen) -> torch.optim.Optimizer:
    encoder = network.encoder
    slow = encoder.transformer if isinstance(encoder, TransformerEncoder) else encoder
    of_encoder = {id(weight) for weight in slow.parameters()} if slow else set()
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for weight in network.parameters():
        if weight.requires_grad and weight.numel():
            rate = regimen.encoder_rate if id(weight) in of_encoder else regimen.head_rate
            groups.setdefault((rate, _WEIGHT_DECAY * (weight.ndim > 1)), []).append(weight)
    return torch.optim.AdamW(
        [
            {"params": weights, "highest": rate, "weight_decay": decay}
            for (rate, decay), weights in groups.items()
        ],
        betas=(0.9, 0.98),
        fused=network.device.type in ("cpu", "cuda"),
    )
