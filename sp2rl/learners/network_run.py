"""One fit with a network: its trainer, its checkpoint, and its passes with early stopping."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import joblib
import numpy as np

from sp2rl.arrays import Doubles
from sp2rl.learners.splits import Split, clearly_lower, hold_out
from sp2rl.nn.checkpoints import Checkpoint
from sp2rl.nn.settings import Network
from sp2rl.nn.training import NetworkTrainer
from sp2rl.policies import Policy
from sp2rl.policies.loop_state import LoopState
from sp2rl.search.batch import SearchBatch
from sp2rl.version import __version__

_PATIENCE = 3
_NO_BEARING = ("n_jobs", "verbose", "device", "checkpoint")

OnePass = Callable[[Split[SearchBatch]], tuple[Policy, dict[str, Any]]]
"""Trains on some examples, and returns the policy with figures for the history."""


class NetworkRun:
    """Starts a learner's network, or takes it up from the learner's checkpoint.

    Attributes
    ----------
    batch, dev : SearchBatch
    trainer : NetworkTrainer
    loop : LoopState
        Its history is the learner's.
    rng : numpy.random.Generator
        Its first draws are the same after a restart, so it splits the data.
    """

    def __init__(self, learner: Any, batch: SearchBatch, dev: SearchBatch | None) -> None:
        self._learner, self.batch, self.dev = learner, batch, dev
        self._settings, self._checkpoint = Network.of(learner.network), None
        if learner.checkpoint is not None:
            self._checkpoint = Checkpoint(learner.checkpoint, self._identity(), batch.layout)
            learner.seed_ = self._checkpoint.seed or learner.seed_
        self.trainer = NetworkTrainer(self._settings, batch, learner.seed_, learner.device)
        self.loop, self.rng = LoopState(learner.history_), np.random.default_rng(learner.seed_)
        if checkpoint := self._checkpoint:
            checkpoint.restore(self.trainer, self.loop)
            self.trainer.after_step = partial(checkpoint.save_if_due, loop=self.loop)

    def passes(
        self,
        one_pass: OnePass,
        losses_of: Callable[[Policy, Split[SearchBatch]], Doubles],
        n_passes: int | None,
        holdout: float = 0.0,
        patience: int = _PATIENCE,
    ) -> Policy:
        """Run the passes, and return the last policy unless an earlier one was clearly better.

        Held-out losses are noisy, and the rate falls to 0 only in the last pass, so a lower mean alone
        does not count. Training stops once an earlier policy is clearly better and has been the best
        for `patience` passes and a third of all. Examples that were held out of the training data join
        it for the last pass, unless training is getting worse by then.
        """
        trainer, loop, whole = self.trainer, self.loop, Split.whole(self.batch)
        trainer.n_passes = n_passes = n_passes or trainer.n_passes
        train, held = hold_out(self.batch, self.dev, holdout or self._settings.holdout, self.rng)
        measures = self.dev is not None or len(train.examples) < len(self.batch)
        least = losses_of(loop.kept, held) if "best_pass" in loop.figures else None
        for done in range(trainer.passes_done, n_passes):
            unmeasured = done == n_passes - 1 and self.dev is None and not loop.figures.get("worse")
            policy, figures = one_pass(whole if unmeasured else train)
            if unmeasured or not measures:
                self._learner._log(loss=None, **figures)
                loop.figures["worse"] = False
                continue
            losses = losses_of(policy, held)
            self._learner._log(loss=float(losses.mean()), **figures)
            if least is None or losses.mean() <= least.mean():
                least, loop.kept, loop.figures["best_pass"] = losses, policy, done
            loop.figures["worse"] = clearly_lower(least, losses)
            waited = done - loop.figures["best_pass"]
            if loop.figures["worse"] and waited >= max(patience, n_passes // 3):
                break
        return loop.kept if loop.figures["worse"] else policy

    def _identity(self) -> str:
        learner, batch, dev = self._learner, self.batch, self.dev
        params = learner.get_params(deep=False)
        settings = repr({name: params[name] for name in sorted(params) if name not in _NO_BEARING})
        settings = re.sub(" at 0x[0-9a-fA-F]+", "", settings)  # A function's address changes.
        examples = batch.X, batch.Y, dev and (dev.X, dev.Y)
        return joblib.hash((__version__, type(learner).__name__, settings, examples))
