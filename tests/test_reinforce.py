"""REINFORCE: its sampling, its gradient, and that it learns from the reward alone."""

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from sp2rl import REINFORCE, InputError
from sp2rl.classifiers import Perceptron
from sp2rl.classifiers.descent import Descent
from sp2rl.learners.search import reinforce
from sp2rl.learners.search.reinforce import PolicyGradient, SoftmaxActor
from sp2rl.rollouts.actors import GREEDY
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.policy import ActorPolicy
from sp2rl.rollouts.recording import record
from sp2rl.scorers.decisions import from_matrices
from sp2rl.scorers.linear.weights import zero_weights
from sp2rl.search.batch import Batch
from sp2rl.tasks import Chunking

X, Y = (part[:150] for part in Chunking().sample_data("train"))
DEV = tuple(part[:100] for part in Chunking().sample_data("dev"))


def test_actions_are_drawn_from_the_softmax():
    batch = Batch.for_training(Chunking(), X[:10], Y[:10])
    weights = zero_weights(batch.layout)
    weights.per_action[...] = np.random.default_rng(0).normal(0, 0.15, weights.per_action.shape)
    policy = ActorPolicy(by=SoftmaxActor(GREEDY, weights.compiled(batch.layout)))
    paths = roll_out(batch, policy, np.zeros(20_000, int), np.arange(20_000))
    decisions = next(record(batch, paths.take(slice(1)))).decisions
    first = slice(decisions.starts[1])
    shares = np.bincount(paths.actions[paths.starts[:-1]]) / len(paths)
    expected = softmax(weights.scores(decisions)[first])
    np.testing.assert_allclose(shares[decisions.actions[first]], expected, atol=0.01)


def test_a_step_is_the_gradient_by_finite_differences():
    x, advantage, entropy, taken = np.array([0.5, -1.0, 1.0]), -0.7, 0.3, 2
    decisions, rng = from_matrices([x[:2]], [[0, 0, 0, 0]]), np.random.default_rng(0)
    descent = Descent(Perceptron(passes=1), decisions.layout, rng)
    descent.iterate.weights.per_action[:, :4] = before = rng.normal(0, 0.5, (3, 4))
    chance = softmax(x @ before)[[taken]]
    gradient = PolicyGradient(np.array([taken]), chance, np.array([advantage]), entropy)
    after = descent.train([decisions], lambda _: gradient, 1, warm=True).per_action[:, :4]

    def objective(weights):
        logs = log_softmax(x @ weights)
        return advantage * logs[taken] - entropy * np.exp(logs) @ logs

    nudges = 1e-6 * np.eye(12).reshape(12, 3, 4)
    slopes = [(objective(before + nudge) - objective(before - nudge)) / 2e-6 for nudge in nudges]
    np.testing.assert_allclose((after - before).ravel() * (x @ x), slopes, atol=1e-5)


@pytest.mark.parametrize("baseline", ["others", "greedy", "running"])
def test_learns_without_an_oracle(baseline, monkeypatch):
    judges = []

    def watched(batch, *args):
        judges.append(batch.judge)
        return record(batch, *args)

    monkeypatch.setattr(reinforce, "record", watched)
    model = REINFORCE(Chunking(), baseline=baseline, max_iter=6).fit(X, Y, DEV)
    assert {judge.oracle for judge in judges} == {"none"}
    assert -model.score(*DEV) == model.history_[-1]["loss"] < 0.4
    assert model.history_[-1]["sampled_loss"] < model.history_[0]["sampled_loss"]
    assert model.history_[-1]["episodes"] == 6 * 150 * (8 + (baseline == "greedy"))


def test_it_follows_the_reward_and_not_the_gold_tags():
    def loss(gold, predicted):
        return 1 - predicted.count("O") / len(predicted)

    predictions = REINFORCE(Chunking(loss=loss), max_iter=3).fit(X, Y).predict(DEV[0])
    assert {tag for tags in predictions for tag in tags} == {"O"}


def test_a_baseline_helps():
    with_one, without = (
        REINFORCE(Chunking(), baseline=baseline, max_iter=3).fit(X, Y).score(*DEV)
        for baseline in ("others", "none")
    )
    assert with_one > without + 0.1


def test_one_sample_has_no_others():
    with pytest.raises(InputError, match="samples of at least 2"):
        REINFORCE(Chunking(), samples=1).fit(X, Y)
