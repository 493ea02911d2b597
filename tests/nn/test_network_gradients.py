"""A network's scores and gradients, against enumeration, finite differences and the linear learners."""

import itertools

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from tiny_networks import Embeddings

import sp2rl
from sp2rl import decoders
from sp2rl.classifiers.online import LogisticStep, StepSize
from sp2rl.classifiers.score_steps import score_steps
from sp2rl.decoders.confidence import path_scores
from sp2rl.learners.batch.crf import LikelihoodRule
from sp2rl.learners.batch.on_network import ChainFollower, follower_of
from sp2rl.learners.batch.perceptron import PerceptronRule
from sp2rl.learners.batch.ssvm import HingeRule
from sp2rl.learners.batch.training_set import TrainingSet, choose_inference
from sp2rl.nn.training import NetworkTrainer
from sp2rl.policies import RandomPolicy
from sp2rl.reductions import wap_pairs
from sp2rl.reductions.pairs import all_pairs
from sp2rl.reductions.softmax import CrossEntropy
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.policy import SHARPNESS
from sp2rl.rollouts.recording import record
from sp2rl.scorers.linear.direction import new_direction
from sp2rl.scorers.linear.iterate import new_iterate
from sp2rl.scorers.linear.sgd import update_each
from sp2rl.search.batch import Batch
from sp2rl.search.paths import Paths
from sp2rl.tasks import Multiclass, Tagging

X = [["a", "b", "c", "a"], ["c"], ["b", "b", "a"]]
Y = [["P", "Q", "R", "Q"], ["R"], ["Q", "P", "P"]]
ALL = np.arange(len(X))


def new_trainer(**settings):
    """With every weight at random, and the linear part in each minibatch."""
    batch = Batch.for_training(Tagging().exact_variant(), X, Y)
    torch.manual_seed(0)
    trainer = NetworkTrainer(sp2rl.Network(Embeddings(4), **settings), batch, 0, "cpu")
    trainer.network.double()  # Finite differences can then be too small to cross a ReLU's corner.
    with torch.no_grad():
        for weight in trainer.network.head.parameters():
            weight.normal_(0, 0.3)
    weights = trainer.linear.iterate.weights.per_action[:, :3]
    weights[:] = np.random.default_rng(0).normal(0, 0.1, weights.shape)
    trainer.regimen = type(trainer.regimen)(**vars(trainer.regimen) | {"linear_share": 1.0})
    return batch, trainer


def encode(trainer):
    trainer.forward(ALL, np.random.default_rng(0))
    return trainer.scorer


def every_path(batch, scorer, example):
    """Each path with its score and its number of wrong tags."""
    gold = [batch.task.action_names().index(tag) for tag in Y[example]]
    paths = np.array(list(itertools.product(range(3), repeat=len(gold))), np.int32)
    found = Paths.from_lists(np.full(len(paths), example), list(paths), np.zeros(len(paths)))
    return paths, path_scores(batch, scorer, found, 0.0), (paths != gold).sum(axis=1)


def check_against_finite_differences(trainer, objective):
    """`trainer` holds the gradient of `objective`, a function of a scorer."""
    trainer.backward()
    rng = np.random.default_rng(1)
    parts = [
        (weight.detach().numpy(), weight.grad.numpy() * trainer.steps_per_update)
        for weight in trainer.network.parameters()
        if weight.numel()
    ]
    parts.append((trainer.linear.iterate.values, -trainer.linear._direction.sums))
    for values, gradient in parts:
        step = 1e-6 if values.dtype == np.float64 else 1e-4  # The linear weights are float32.
        direction = rng.normal(size=values.shape).astype(values.dtype)
        if values.shape == (3000, 4):
            direction[0] = 0  # The padding has no gradient.
        sides = []
        for amount in (step, -2 * step):
            values += amount * direction
            sides.append(objective(encode(trainer)))
        values += step * direction
        expected = (sides[0] - sides[1]) / (2 * step)
        assert (gradient * direction).sum() == pytest.approx(expected, rel=0.005, abs=0.01)


def log_loss(scores, wrong):
    return np.logaddexp.reduce(scores) - scores[wrong == 0][0]


def hinge(scores, wrong):
    return (scores + 2 * wrong / wrong.max()).max() - scores[wrong == 0][0]


@pytest.mark.parametrize("hidden", [0, 8], ids=["trellis", "lattice"])
@pytest.mark.parametrize(("rule", "loss"), [(LikelihoodRule(), log_loss), (HingeRule(), hinge)])
def test_a_rule_gives_the_gradient_of_its_objective_over_all_paths(rule, loss, hidden):
    batch, trainer = new_trainer(hidden=hidden)

    def objective(scorer):
        return sum(loss(*every_path(batch, scorer, example)[1:]) for example in ALL)

    follower = follower_of(trainer, choose_inference(batch, "exact", "full", True), 2.0)
    assert isinstance(follower, ChainFollower) == (hidden == 0)
    expected = objective(encode(trainer))
    assert follower.learn(rule, ALL) == pytest.approx(expected, rel=1e-4)
    check_against_finite_differences(trainer, objective)


def by_state(decisions, scores):
    for first, end in itertools.pairwise(decisions.starts):
        yield scores[first:end], decisions.costs[first:end]


def weighted_pairs(decisions, scores):
    return sum(
        weight * np.logaddexp(0, own[worse] - own[better]) / 2
        for own, costs in by_state(decisions, scores)
        for better, worse, weight in zip(*wap_pairs(costs), strict=True)
    )


def cross_entropy(decisions, scores):
    return sum(
        log_loss(SHARPNESS * own, costs) / (2 * SHARPNESS)
        for own, costs in by_state(decisions, scores)
    )


@pytest.mark.parametrize("memory", [None, "gru", "lstm"])
@pytest.mark.parametrize("loss", [weighted_pairs, cross_entropy])
def test_a_reduction_gives_the_gradient_of_its_loss(loss, memory):
    batch, trainer = new_trainer(memory=memory, hidden=8)
    (visits,) = record(batch, roll_out(batch, RandomPolicy()))
    decisions = visits.decisions
    surrogate, step_size = CrossEntropy(0.0), StepSize(1.0)
    if loss is weighted_pairs:
        surrogate, step_size = all_pairs(decisions.starts, decisions.costs), LogisticStep(1.0)
    scored = encode(trainer).scored(decisions)
    trainer.ascend(scored, score_steps(surrogate, step_size, decisions, scored.scores))
    check_against_finite_differences(trainer, lambda by: loss(decisions, by.scores(decisions)))


@pytest.mark.parametrize(
    ("settings", "beam"),
    [({"hidden": 0}, "exact"), ({"hidden": 8}, "exact"), ({"memory": "lstm"}, "exhaustive")],
)
def test_the_decoders_find_what_enumeration_does(settings, beam):
    batch, trainer = new_trainer(**settings)
    scorer = trainer.snapshot().scorer(batch.layout)
    best, lists = (
        decoders.decode(batch, scorer, beam),
        list(decoders.n_best(batch, scorer, beam, 3)),
    )
    for example, posterior in enumerate(decoders.posteriors(batch, scorer, beam)):
        paths, scores, _ = every_path(batch, scorer.for_examples(batch, ALL), example)
        assert best[example].tolist() == paths[scores.argmax()].tolist()
        assert lists[example].scores == pytest.approx(np.sort(scores)[::-1][:3], abs=1e-4)
        assert posterior.log_partition == pytest.approx(np.logaddexp.reduce(scores), abs=1e-4)


def test_a_beam_never_merges_paths_that_a_memory_tells_apart():
    batch, trainer = new_trainer(memory="gru")
    with torch.no_grad():
        trainer.network.memory.read.weight.mul_(20)
    scorer = trainer.snapshot().scorer(batch.layout)
    paths, scores, _ = every_path(batch, scorer.for_examples(batch, ALL), 0)
    posterior = next(decoders.posteriors(batch, scorer, 100))
    assert posterior.log_partition == pytest.approx(np.logaddexp.reduce(scores), abs=1e-4)
    assert decoders.decode(batch, scorer, 100)[0].tolist() == paths[scores.argmax()].tolist()


def test_a_memory_changes_scores_by_actions_that_the_state_has_forgotten():
    gaps = {}
    for memory in (None, "gru"):
        batch, trainer = new_trainer(memory=memory, hidden=8)
        scores = every_path(batch, encode(trainer), 0)[1].reshape(3, 3, 3, 3)
        gaps[memory] = np.ptp(scores[:, 0, 0, 1] - scores[:, 0, 0, 0])
    assert gaps[None] < 1e-5 < 1e-3 < gaps["gru"]


@pytest.mark.parametrize("rule", [PerceptronRule(), HingeRule(), LikelihoodRule()])
def test_a_linear_module_gives_the_linear_learners_update(rule):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(12, 4))
    vectors = (vectors - vectors.mean(axis=0)) / vectors.std(axis=0)
    task = Multiclass(landmarks=0, scale=False)
    batch = Batch.for_training(task, vectors, np.arange(12) % 3)
    inference = choose_inference(batch, "exact", "full", True)
    iterate, examples = new_iterate(batch.layout), np.arange(12)
    linear = TrainingSet.of(inference, examples, 1.0).model(iterate, new_direction(batch.layout))
    trainer = NetworkTrainer(sp2rl.Network(torch.nn.Identity(), features=False), batch, 0, "cpu")
    follower, head = follower_of(trainer, inference, 1.0), trainer.network.head
    with torch.no_grad():
        head.items.zero_()
    for example in examples:
        update_each(linear, rule, examples[example : example + 1], np.array([0.25]), 0.0)
        trainer.forward(examples[example : example + 1], rng)
        follower.learn(rule, examples[example : example + 1])
        if trainer.backward():
            with torch.no_grad():
                for weight in (head.items, head.item_bias):
                    weight -= 0.25 * trainer.steps_per_update * weight.grad
            trainer.optimiser.zero_grad()
    found = torch.cat([head.items.T, head.item_bias[None]]).detach().numpy()
    assert abs(found).max() > 0.1
    np.testing.assert_allclose(found, iterate.weights.per_action, atol=1e-4)
