"""Conservative policy iteration for structured prediction (Daumé, Langford and Marcu, section 5)."""

from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from sp2rl.arrays import Longs
from sp2rl.errors import InputError, check_choice, check_flag, check_integer, check_number
from sp2rl.learners.search.base import ReducingLearner, check_passes
from sp2rl.learners.search.collecting import Collector, best_completion, require_oracle
from sp2rl.learners.search.shrinking import shrinking
from sp2rl.learners.splits import Split, clearly_lower, hold_out
from sp2rl.policies import Policy, RandomPolicy, mixed
from sp2rl.policies.loop_state import LoopState
from sp2rl.reductions.base import CostSensitiveLearner
from sp2rl.rollouts.following import random_seeds, roll_out
from sp2rl.search.batch import SearchBatch
from sp2rl.search.paths import Paths

if TYPE_CHECKING:
    from sp2rl.learners.network_run import NetworkRun

_LINE = (1.0, 0.5, 0.0)
_ITERATIONS = 10
_SOLVED = 0.02
"""Below this share of the random policy's loss, gains no longer count relative to the loss."""


class _Trial(NamedTuple):
    """A value of α, the mixture that it gives, and that mixture's held-out paths."""

    alpha: float
    policy: Policy
    paths: Paths


class CPI(ReducingLearner):
    """Conservative policy iteration: train a classifier on the policy's own states, and mix it in.

    Costs are the oracle's, or else come from roll-outs. It also has the parameters of `ReductionOptions`
    and `Learner`.

    Parameters
    ----------
    max_iter : int, optional
        The most iterations: by default 10, or what suits a network and its data.
    alpha : {"line_search", "theory"} or float
        The new classifier's share of the steps. A line search keeps 1 unless a smaller share is clearly
        better on held-out data, and `theory` takes the share that is sure to improve.
    restart : {"start", "uniform"}
        Where rollouts begin: at the start, or at a uniformly drawn step of the optimal path.
    warm_start : bool, default=True
        Whether a compiled classifier goes on from the last iteration's weights.
    holdout : float, default=0.1
        The share of the examples (at most 500) that measure the advantage and α, if `fit` has no
        `dev`.
    tol : float, default=0.05
        An iteration has stalled if its advantage is at most this share of the loss.
    patience : int, default=2
        Training stops after this many stalled iterations in a row; with a network, at least half of
        `max_iter`.
    refit : bool, default=True
        Whether to end by training on all the examples, held-out ones included, if the last α was 1.
    shrink : bool, default=True
        Whether, on much data, to skip the states that the policy already gets right by the
        classifier's margin.
    """

    linear_options: ClassVar[tuple[str, ...]] = ("warm_start",)

    max_iter: int | None = None
    alpha: str | float = "line_search"
    restart: str = "start"
    warm_start: bool = True
    holdout: float = 0.1
    tol: float = 0.05
    patience: int = 2
    refit: bool = True
    shrink: bool = True

    def _train_policy(
        self, batch: SearchBatch, dev: SearchBatch | None, rng: np.random.Generator
    ) -> Policy:
        self._check(batch)
        train, held = hold_out(batch, dev, self.holdout, rng)
        learner = self._cost_sensitive_learner(batch.layout, rng, self.warm_start)
        loop, n_iterations = LoopState(self.history_), self.max_iter or _ITERATIONS
        self._iterate(loop, train, held, learner, n_iterations, self.patience)
        policy = loop.kept
        if self._refits(train) and self.history_[-1]["alpha"] == 1:
            whole = Split.whole(batch)
            # A single pass would underfit the held-out examples, which are new to the classifier.
            for _ in range(2 if learner.sees_states_once(whole.n_states) else 1):
                policy = self._classifier_for(policy, whole, learner)
        return policy

    def _train_network(self, run: "NetworkRun") -> Policy:
        self._check(run.batch)
        train, held = hold_out(run.batch, run.dev, self.holdout, run.rng)
        learner, trainer, refits = self._network_learner(run), run.trainer, self._refits(train)
        n_iterations = self.max_iter or trainer.n_passes - refits
        trainer.n_passes = n_iterations + refits
        patience = max(self.patience, n_iterations // 2)
        self._iterate(run.loop, train, held, learner, n_iterations, patience)
        # One more pass lets the rate fall to 0, which gains more than a line search's mixture does.
        trainer.ends_early, alpha = True, self.history_[-1]["alpha"]
        if refits and (alpha > 0 if self.alpha == "line_search" else alpha == 1):
            return self._classifier_for(run.loop.kept, Split.whole(run.batch), learner)
        if (done := len(self.history_)) < n_iterations:
            self._iterate(run.loop, train, held, learner, done + 1, done + 1)
        return run.loop.kept

    def _iterate(
        self,
        loop: LoopState,
        train: Split[SearchBatch],
        held: Split[SearchBatch],
        learner: CostSensitiveLearner,
        n_iterations: int,
        patience: int,
    ) -> None:
        """Improve `loop.kept`, the policy, which is random at first."""
        seeds = random_seeds(learner.rng, len(held.examples))
        paths = roll_out(held.batch, RandomPolicy(), held.examples, seeds)
        floor, stalls = _SOLVED * held.mean_loss(paths), loop.figures.get("stalls", 0)
        if loop.history:  # It goes on from a checkpoint.
            paths = roll_out(held.batch, loop.kept, held.examples, seeds)
        while len(loop.history) < n_iterations and stalls < patience:
            # The paper's steps: A and B train a classifier, C measures it, and D mixes it in.
            candidate = self._classifier_for(loop.kept, train, learner)
            advantage = self._advantage(candidate, loop.kept, held, paths, learner.rng)
            stalled = advantage <= self.tol * max(held.mean_loss(paths), floor)
            loop.figures["stalls"] = stalls = stalls + 1 if stalled else 0
            alpha, loop.kept, paths = self._mix(loop.kept, candidate, advantage, held, paths, seeds)
            del candidate  # Free a rejected classifier's weights before the next is trained.
            self._log(
                advantage=advantage, alpha=alpha, loss=held.mean_loss(paths), **learner.report
            )

    def _refits(self, train: Split[SearchBatch]) -> bool:
        return self.refit and len(train.examples) < len(train.batch)

    def _classifier_for(
        self, policy: Policy, train: Split[SearchBatch], learner: CostSensitiveLearner
    ) -> Policy:
        policy = learner.acting(policy)
        collector = Collector(
            policy, best_completion(train.batch, policy), self.restart == "uniform"
        )
        if self.shrink and learner.linear:
            collector = shrinking(collector, learner, train.n_states)
        chunks = (visits.decisions for visits in collector.feed(learner, train, self.n_jobs))
        return learner.train(chunks, train.n_states)

    def _advantage(
        self,
        candidate: Policy,
        policy: Policy,
        held: Split[SearchBatch],
        paths: Paths,
        rng: np.random.Generator,
    ) -> float:
        """The loss per example that the candidate's actions would save in the policy's states."""
        candidate = candidate.ready_for(held.batch, held.examples)
        completion = policy if self.alpha == "theory" else best_completion(held.batch, policy)
        total = 0.0
        for visits in Collector(policy, completion).visits_of(held.batch, paths, rng):
            costs = visits.decisions.costs
            saved = costs[visits.taken] - costs[candidate.choose(visits.decisions)]
            total += float((saved / visits.path_lengths).sum())
        return total / len(paths)

    def _mix(
        self,
        policy: Policy,
        candidate: Policy,
        advantage: float,
        held: Split[SearchBatch],
        paths: Paths,
        seeds: Longs,
    ) -> _Trial:
        """Choose α, the candidate's share."""
        if self.alpha == "theory":
            loss_range = max(1.0, held.batch.losses(paths).max())
            alphas: tuple[float, ...] = (
                guaranteed_alpha(advantage, loss_range, int(paths.lengths.max())),
            )
        else:
            alphas = _LINE if self.alpha == "line_search" else (float(self.alpha),)
        trials = []
        for alpha in alphas:
            mixture = mixed(policy, candidate, alpha)
            followed = roll_out(held.batch, mixture, held.examples, seeds) if alpha else paths
            trials.append(_Trial(alpha, mixture, followed))
        losses = [held.batch.losses(trial.paths) for trial in trials]
        best = int(np.argmin(np.mean(losses, axis=1)))
        # One model is quicker than a mixture, and held-out sets are noisy.
        return trials[best if clearly_lower(losses[best], losses[0]) else 0]

    def _check(self, batch: SearchBatch) -> None:
        check_passes(self.max_iter)
        check_integer("patience", self.patience, 1)
        check_number("tol", self.tol, -np.inf)
        check_flag("warm_start", self.warm_start)
        check_flag("refit", self.refit)
        check_flag("shrink", self.shrink)
        check_choice("restart", self.restart, ("start", "uniform"))
        if self.restart == "uniform":
            require_oracle(batch, "restart='uniform'")
        if isinstance(self.alpha, str):
            check_choice("alpha", self.alpha, ("line_search", "theory"))
        else:
            check_number("alpha", self.alpha, 0, 1)
            if self.alpha == 0:
                raise InputError("alpha must be above 0, or the policy stays random")


def guaranteed_alpha(advantage: float, loss_range: float, horizon: int) -> float:
    """The step that is sure to improve: Kakade and Langford's bound, for a finite horizon."""
    if horizon <= 1:
        return 1.0
    return float(np.clip(advantage / (2 * loss_range * horizon * (horizon - 1)), 0, 1))
