"""REINFORCE: the policy gradient, from the reward alone (Williams, 1992)."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sp2rl import progress
from sp2rl.arrays import Doubles, Ints, Longs
from sp2rl.classifiers.descent import Descent
from sp2rl.classifiers.online import Perceptron, StepSize
from sp2rl.classifiers.surrogates import SurrogateLoss, Workspace
from sp2rl.compiling import jitable, kernel
from sp2rl.errors import InputError, check_choice, check_integer, check_number
from sp2rl.features.hashing import uniform
from sp2rl.learners.search.base import SearchLearner
from sp2rl.policies import LinearPolicy, Policy
from sp2rl.rollouts.actors import GREEDY, Actor
from sp2rl.rollouts.following import random_seeds, roll_out
from sp2rl.rollouts.policy import ActorPolicy
from sp2rl.rollouts.recording import record
from sp2rl.scorers.decisions import Decisions
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import NO_JUDGE, State, Tally
from sp2rl.search.paths import Paths
from sp2rl.search.problem import Problem

_MEMORY = 0.95
"""How much of the running mean and spread of the losses each batch keeps."""
_LARGEST_RATIO = 5.0


class REINFORCE(SearchLearner):
    """Samples episodes from a linear softmax policy, and makes the better ones likelier.

    It sees only each episode's final loss, never the oracle. The result acts greedily. It also has the
    parameters of `Learner`.

    Parameters
    ----------
    max_iter : int, default=10
        Passes over the data.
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

    max_iter: int = 10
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
        sampler = _Sampler(self, batch, descent.iterate.weights, rng)
        for _ in range(self.max_iter):
            descent.iterate.restart_average()
            # One pass takes its chunks one at a time, so each meets the gradient that came with it.
            weights = descent.train(sampler.one_pass(), lambda _: sampler.gradient, 0, warm=True)
            policy = LinearPolicy(weights=weights)
            loss = self._dev_loss(dev, policy)
            self._log(loss=loss, sampled_loss=sampler.pass_loss, episodes=sampler.episodes)
        return policy

    def _check(self) -> None:
        for name in ("max_iter", "samples", "batch_size"):
            check_integer(name, getattr(self, name), 1)
        check_number("entropy", self.entropy, 0)
        check_choice("baseline", self.baseline, ("others", "greedy", "running", "none"))
        if self.baseline == "others" and self.samples < 2:
            raise InputError("baseline='others' needs samples of at least 2; 'running' does not")


class _Sampler:
    """Yields the states of fresh episodes, each time from the weights as they then stand."""

    gradient: "PolicyGradient"
    """That of the states yielded last."""

    def __init__(
        self, settings: REINFORCE, batch: SearchBatch, weights: Weights, rng: np.random.Generator
    ) -> None:
        self._settings, self._batch, self._weights, self._rng = settings, batch, weights, rng
        self._mean = self._variance = math.nan
        self.episodes, self.pass_loss = 0, 0.0

    def one_pass(self) -> Iterator[Decisions]:
        batch, settings = self._batch, self._settings
        order, blind = self._rng.permutation(len(batch)), replace(batch, judge=NO_JUDGE)
        actor = SoftmaxActor(GREEDY, self._weights.compiled(batch.layout))
        policy, self.pass_loss = ActorPolicy(by=actor), 0.0
        with progress.bar("episodes", len(order)) as advance:
            for examples in np.array_split(order, math.ceil(len(order) / settings.batch_size)):
                repeated = np.repeat(examples, settings.samples)
                paths = roll_out(batch, policy, repeated, random_seeds(self._rng, len(repeated)))
                advantages = self._advantages(paths)
                useful = np.flatnonzero((advantages != 0) | (settings.entropy > 0))
                for visits in record(blind, paths.take(useful)):
                    self.gradient = PolicyGradient(
                        taken=visits.taken,
                        drawn_at=_chances(visits.decisions, self._weights)[visits.taken],
                        advantages=advantages[useful][visits.owners],
                        entropy=float(settings.entropy),
                    )
                    yield visits.decisions
                advance(len(examples))

    def _advantages(self, paths: Paths) -> Doubles:
        """How far each loss is below its baseline, in standard deviations."""
        losses = self._batch.losses(paths).reshape(-1, self._settings.samples)
        self.episodes += len(paths)
        self.pass_loss += float(losses.mean(axis=1).sum()) / len(self._batch)
        advantages = (self._baseline(paths, losses) - losses).ravel()
        advantages[abs(advantages) < 1e-12] = 0
        self._mean = _running(self._mean, float(losses.mean()))
        self._variance = _running(self._variance, float(np.mean(advantages**2)))
        return advantages / (math.sqrt(self._variance) or 1)

    def _baseline(self, paths: Paths, losses: Doubles) -> Doubles | float:
        kind, samples = self._settings.baseline, self._settings.samples
        if kind == "others":
            return (losses.sum(axis=1, keepdims=True) - losses) / (samples - 1)
        if kind == "greedy":
            self.episodes += len(losses)
            policy = LinearPolicy(weights=self._weights)
            greedy = roll_out(self._batch, policy, paths.examples[::samples])
            return self._batch.losses(greedy)[:, None]
        if kind == "running":
            return float(losses.mean()) if math.isnan(self._mean) else self._mean
        return 0.0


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
        norm, entropy = decisions.state_norm(state), 0.0
        for place in range(len(chances)):
            if decisions.layout.n_shared:
                norm += decisions.shared.at(first + place).squared_norm() / len(chances)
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


def _chances(decisions: Decisions, weights: Weights) -> Doubles:
    scores = weights.scores(decisions)
    _softmax_each(decisions.starts, scores)
    return scores


@kernel
def _softmax_each(starts: Longs, scores: Doubles) -> None:
    for state in range(len(starts) - 1):
        _softmax(scores[starts[state] : starts[state + 1]])
