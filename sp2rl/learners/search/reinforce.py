"""REINFORCE: the policy gradient, from the reward alone (Williams, 1992)."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sp2rl import progress
from sp2rl.arrays import Doubles, Ints, Longs
from sp2rl.classifiers.descent import Descent
from sp2rl.classifiers.online import Perceptron, StepSize
from sp2rl.classifiers.score_steps import score_steps
from sp2rl.classifiers.surrogates import SurrogateLoss, Workspace, mean_slot_norm
from sp2rl.compiling import jitable, kernel
from sp2rl.errors import InputError, check_choice, check_integer, check_number
from sp2rl.features.hashing import uniform
from sp2rl.learners.search.base import SearchLearner, check_passes
from sp2rl.learners.splits import Split
from sp2rl.policies import LinearPolicy, Policy
from sp2rl.rollouts.actors import GREEDY, Actor
from sp2rl.rollouts.following import random_seeds, roll_out
from sp2rl.rollouts.policy import ActorPolicy, GreedyPolicy
from sp2rl.rollouts.recording import Visits, record
from sp2rl.scorers.base import Scorer, checked_scores
from sp2rl.scorers.decisions import Decisions, best_slots
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import NO_JUDGE, State, Tally
from sp2rl.search.paths import Paths
from sp2rl.search.problem import Problem

if TYPE_CHECKING:
    from sp2rl.learners.network_run import NetworkRun

_PASSES = 10
_MEMORY = 0.95
"""How much of the running mean and spread of the losses each batch keeps."""
_LARGEST_RATIO = 5.0


class REINFORCE(SearchLearner):
    """Samples episodes from a softmax policy, and makes the better ones likelier.

    It sees only each episode's final loss, never the oracle. The result acts greedily. It also has the
    parameters of `Learner`.

    Parameters
    ----------
    max_iter : int, optional
        Passes over the data: by default 10, or what suits a network and its data.
    samples : int, default=8
        Episodes per example and pass.
    baseline : {"others", "greedy", "running", "none"}
        What an episode's loss is compared with: the mean of the example's other episodes, the
        greedy episode's, a running mean over all examples, or nothing.
    learning_rate : float, default=0.5
        The change in a score for an advantage of one standard deviation.
    entropy : float, default=0.1
        The weight of a bonus that keeps the policy exploring.
    batch_size : int, default=8
        How many examples are sampled between updates.
    """

    linear_options: ClassVar[tuple[str, ...]] = ("learning_rate", "batch_size")

    max_iter: int | None = None
    samples: int = 8
    baseline: str = "others"
    learning_rate: float = 0.5
    entropy: float = 0.1
    batch_size: int = 8

    def _train_policy(
        self, batch: SearchBatch, dev: SearchBatch | None, rng: np.random.Generator
    ) -> Policy:
        self._check()
        # The perceptron's step size is the plain one: the rate over the squared norm of the features.
        descent = Descent(Perceptron(learning_rate=self.learning_rate, passes=1), batch.layout, rng)
        sampler, weights = _Sampler(self, batch, {}), descent.iterate.weights
        gradient: PolicyGradient

        def one_pass() -> Iterator[Decisions]:
            """The states of fresh episodes, each time from the weights as they then stand."""
            nonlocal gradient
            order = rng.permutation(len(batch))
            with progress.bar("episodes", len(order)) as advance:
                for examples in np.array_split(order, math.ceil(len(order) / self.batch_size)):
                    for visits, advantages in sampler.sample(weights, examples, rng):
                        scores = weights.scores(visits.decisions)
                        gradient = self._gradient(visits, advantages, scores)
                        yield visits.decisions
                    advance(len(examples))

        for _ in range(self.max_iter or _PASSES):
            descent.iterate.restart_average()
            # One pass takes its chunks one at a time, so each meets the gradient that came with it.
            policy = LinearPolicy(
                weights=descent.train(one_pass(), lambda _: gradient, 0, warm=True)
            )
            self._log(loss=self._dev_loss(dev, policy), **sampler.report())
        return policy

    def _train_network(self, run: "NetworkRun") -> Policy:
        self._check()
        trainer, sampler = run.trainer, _Sampler(self, run.batch, run.loop.figures)

        def one_pass(train: Split[SearchBatch]) -> tuple[Policy, dict[str, Any]]:
            for examples, rng in trainer.minibatches(train.examples):
                for visits, advantages in sampler.sample(trainer.scorer, examples, rng):
                    scored = trainer.scored(visits.decisions)
                    gradient = self._gradient(visits, advantages, scored.scores)
                    step_size = StepSize(1 / self.samples)
                    steps = score_steps(gradient, step_size, visits.decisions, scored.scores)
                    trainer.ascend(scored, steps)
            return trainer.snapshot(), sampler.report()

        return run.passes(one_pass, self._losses, self.max_iter)

    def _gradient(self, visits: Visits, advantages: Doubles, scores: Doubles) -> "PolicyGradient":
        """For states whose actions were drawn by these `scores`."""
        chances = scores.copy()
        _softmax_each(visits.decisions.starts, chances)
        return PolicyGradient(visits.taken, chances[visits.taken], advantages, float(self.entropy))

    def _check(self) -> None:
        check_passes(self.max_iter)
        for name in ("samples", "batch_size"):
            check_integer(name, getattr(self, name), 1)
        check_number("entropy", self.entropy, 0)
        check_choice("baseline", self.baseline, ("others", "greedy", "running", "none"))
        if self.baseline == "others" and self.samples < 2:
            raise InputError("baseline='others' needs samples of at least 2; 'running' does not")


class _Sampler:
    """Draws episodes, and compares each one's loss with its baseline.

    `running` keeps the running `mean` of the losses, the `variance` of the advantages, and the number of
    `episodes` so far.
    """

    def __init__(self, settings: REINFORCE, batch: SearchBatch, running: dict[str, float]) -> None:
        self._settings, self._batch, self._running = settings, batch, running
        self._blind, self._losses = replace(batch, judge=NO_JUDGE), list[float]()
        for name, first in (("mean", math.nan), ("variance", math.nan), ("episodes", 0)):
            running.setdefault(name, first)

    def sample(
        self, scorer: Scorer, examples: Longs, rng: np.random.Generator
    ) -> Iterator[tuple[Visits, Doubles]]:
        """The states of some episodes of each example, with the advantage of each state's episode."""
        batch, compiled = self._batch, scorer.compiled(self._batch.layout)
        policy: Policy = _SoftmaxPolicy(by=scorer, rng=rng)
        if compiled is not None:
            policy = ActorPolicy(by=SoftmaxActor(GREEDY, compiled))
        repeated = np.repeat(examples, self._settings.samples)
        paths = roll_out(batch, policy, repeated, random_seeds(rng, len(repeated)))
        advantages = self._advantages(paths, scorer)
        useful = np.flatnonzero((advantages != 0) | (self._settings.entropy > 0))
        for visits in record(self._blind, paths.take(useful)):
            yield visits, advantages[useful][visits.owners]

    def report(self) -> dict[str, Any]:
        """The figures of the pass that has ended."""
        losses, self._losses = self._losses, []
        return {"sampled_loss": float(np.mean(losses)), "episodes": self._running["episodes"]}

    def _advantages(self, paths: Paths, scorer: Scorer) -> Doubles:
        """How far each loss is below its baseline, in standard deviations."""
        losses, running = (
            self._batch.losses(paths).reshape(-1, self._settings.samples),
            self._running,
        )
        running["episodes"] += len(paths)
        self._losses += losses.mean(axis=1).tolist()
        advantages = (self._baseline(paths, losses, scorer) - losses).ravel()
        advantages[abs(advantages) < 1e-12] = 0
        running["mean"] = _running(running["mean"], float(losses.mean()))
        running["variance"] = _running(running["variance"], float(np.mean(advantages**2)))
        return advantages / (math.sqrt(running["variance"]) or 1)

    def _baseline(self, paths: Paths, losses: Doubles, scorer: Scorer) -> Doubles | float:
        kind, samples, mean = self._settings.baseline, self._settings.samples, self._running["mean"]
        if kind == "others":
            return (losses.sum(axis=1, keepdims=True) - losses) / (samples - 1)
        if kind == "greedy":
            self._running["episodes"] += len(losses)
            greedy = roll_out(self._batch, GreedyPolicy(by=scorer), paths.examples[::samples])
            return self._batch.losses(greedy)[:, None]
        if kind == "running":
            return float(losses.mean()) if math.isnan(mean) else mean
        return 0.0


class _SoftmaxPolicy(Policy):
    """`SoftmaxActor` for a scorer that is not compiled. The best score plus Gumbel noise is such a draw."""

    by: Scorer
    rng: np.random.Generator

    def choose(self, decisions: Decisions) -> Longs:
        scores = checked_scores(self.by, decisions)
        return best_slots(decisions, scores + self.rng.gumbel(size=len(scores)))


def _running(old: float, new: float) -> float:
    return float(new if math.isnan(old) else _MEMORY * old + (1 - _MEMORY) * new)


class SoftmaxActor(Actor):
    """Draws each action with probability proportional to the exponential of its score."""

    def choose(
        self, problem: Problem, state: State, tally: Tally, actions: Ints, draw: int, place: int
    ) -> int:
        chances = problem.scratch.scores[: len(actions)]
        self.scorer.score(problem, state, actions, chances)
        _softmax(chances)
        left = uniform(draw)
        for slot in range(len(actions) - 1):
            left -= chances[slot]
            if left < 0:
                return slot
        return len(actions) - 1


class PolicyGradient(SurrogateLoss):
    """Per state: its episode's advantage × log p(slot `taken`), plus `entropy` × p's entropy.

    Each step moves p away from the probability that the action was `drawn_at`, so the advantage is
    weighted by their ratio. Otherwise a baseline would bias the later steps of a batch.
    """

    taken: Longs
    drawn_at: Doubles
    advantages: Doubles
    entropy: float

    def add_steps(
        self, step_size: StepSize, decisions: Decisions, state: int, work: Workspace
    ) -> None:
        first = decisions.starts[state]
        chances = work.scores[: decisions.starts[state + 1] - first]
        _softmax(chances)
        norm, entropy = mean_slot_norm(decisions, state), 0.0
        for place in range(len(chances)):
            if self.entropy:
                entropy -= chances[place] * math.log(chances[place] + 1e-300)
        taken = self.taken[state] - first
        ratio = min(chances[taken] / (self.drawn_at[state] + 1e-300), _LARGEST_RATIO)
        for place in range(len(chances)):
            chance = chances[place]
            slope = ratio * self.advantages[state] * ((place == taken) - chance)
            if self.entropy:
                slope -= self.entropy * chance * (math.log(chance + 1e-300) + entropy)
            if norm > 0 and abs(slope) > 1e-3:  # Most actions are too unlikely to be worth a write.
                work.steps[place] += step_size.at(0.0, slope, norm)


@jitable
def _softmax(scores: Doubles) -> None:
    top, total = scores[0], 0.0
    for score in scores:
        top = max(top, score)
    for slot in range(len(scores)):
        scores[slot] = math.exp(scores[slot] - top)
        total += scores[slot]
    for slot in range(len(scores)):
        scores[slot] /= total


@kernel
def _softmax_each(starts: Longs, scores: Doubles) -> None:
    for state in range(len(starts) - 1):
        _softmax(scores[starts[state] : starts[state + 1]])
