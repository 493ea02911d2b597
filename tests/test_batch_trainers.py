"""Update rules against their formulas, worked out by enumeration with dense weights."""

import pickle
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from enumeration import SPACES, Hopping, enumerate_paths, flat, random_weights, rivers, sequences
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from scipy.stats import norm

import sp2rl
from sp2rl import CRF, SSVM, DirectLoss, LaSO, OrbitLoss, ProbitLoss, RampLoss, StructuredPA
from sp2rl import StructuredPerceptron as Perceptron
from sp2rl.errors import InputError
from sp2rl.learners.batch.crf import LikelihoodRule
from sp2rl.learners.batch.lbfgs import Objective
from sp2rl.learners.batch.training_set import TrainingSet, choose_inference
from sp2rl.policies import LinearPolicy, OraclePolicy, RandomPolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.scorers.linear.iterate import as_weights
from sp2rl.search.batch import Batch
from sp2rl.search.joint_task import JointTask
from sp2rl.tasks import Chunking

TRAINERS = [Perceptron, StructuredPA, SSVM, CRF, DirectLoss, RampLoss, ProbitLoss, OrbitLoss]
CHAIN, LATTICE = "first order, Hamming", "Python, uneven lengths"


@dataclass
class Table:
    """All the paths of one example."""

    features: np.ndarray
    losses: np.ndarray

    def best(self, w, loss_weight):
        return np.argmax(self.features @ w + loss_weight * self.losses)

    def gold(self, w):
        return np.argmax(np.where(self.losses == 0, self.features @ w, -np.inf))

    def delta(self, one, other):
        return self.features[one] - self.features[other]

    def log_loss(self, w):
        scores = self.features @ w
        return logsumexp(scores) - logsumexp(scores[self.losses == 0])


@cache
def tables(space):
    batch, found = SPACES[space](), []
    for example in np.flatnonzero(batch.inputs.max_steps):
        paths = enumerate_paths(batch, random_weights(batch.layout), example)
        losses = np.array([path.loss for path in paths])
        found.append(Table(np.array([path.features for path in paths]), losses - losses.min()))
    return batch, found


def formula(trainer, table, w, rate):
    plain, augmented, gold = table.best(w, 0), table.best(w, 1), table.gold(w)
    if trainer is CRF:
        scores = table.features @ w
        gold_shares = softmax(np.where(table.losses == 0, scores, -np.inf))
        return rate * (gold_shares - softmax(scores)) @ table.features
    if trainer is StructuredPA:
        delta = table.delta(gold, augmented)
        hinge = table.losses[augmented] - w @ delta
        return np.clip(hinge / max(delta @ delta, 1e-30), 0, rate) * delta
    if trainer is OrbitLoss:
        delta = table.delta(gold, plain)
        return rate * table.losses[plain] * delta / max(np.linalg.norm(delta), 1e-30)
    return (
        rate
        * {
            Perceptron: table.delta(gold, plain),
            SSVM: table.delta(gold, augmented),
            DirectLoss: table.delta(plain, table.best(w, -1)) / -1,
            RampLoss: table.delta(plain, augmented),
        }[trainer]
    )


def starting_at(batch, weights):
    model = Perceptron(batch.task)
    model.task_, model.policy_ = batch.task, LinearPolicy(weights=weights)
    return model


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("space", [CHAIN, LATTICE])
@pytest.mark.parametrize("trainer", [t for t in TRAINERS if t is not ProbitLoss])
def test_lazy_training_follows_the_eager_formula(trainer, space, average):
    batch, examples = tables(space)
    start = random_weights(batch.layout, seed=3)
    w, trail, l2 = flat(start), [], 0.9
    for t, table in enumerate(examples * 6, 1):
        rate = 0.6 / np.sqrt(t)  # The weights shrink enough to be multiplied out on the way.
        w = (1 - rate * l2) * w + formula(trainer, table, w, rate)
        trail.append(w)
    settings = {"learning_rate": 0.6, "l2": l2, "schedule": "sqrt", "loss_scale": 1, "max_iter": 6}
    model = trainer(batch.task, init=starting_at(batch, start), shuffle=False, **settings)
    model.set_params(average=average, burn_in=2).fit_batch(batch)
    expected = np.mean(trail[2 * len(examples) :], axis=0) if average else w
    assert flat(model.policy_.weights) == pytest.approx(expected, abs=2e-4)


def objective_at(batch, weights, l2):
    search = choose_inference(batch, "exact", "full", augments=False)
    return Objective(
        TrainingSet.of(search, np.arange(len(batch)), 1), LikelihoodRule(), l2, weights
    )


@pytest.mark.parametrize("space", [CHAIN, LATTICE, "second order, F", "no history, F"])
def test_crf_gradient_against_finite_differences(space):
    batch, examples = tables(space)
    weights = random_weights(batch.layout)

    def value(w):
        return np.mean([table.log_loss(w) for table in examples]) + 0.05 * w @ w

    found, gradient = objective_at(batch, weights, 0.1)()
    assert found == pytest.approx(value(flat(weights)), rel=1e-5)
    for seed in range(1, 6):
        step = 1e-5 * flat(random_weights(batch.layout, seed))
        slope = (value(flat(weights) + step) - value(flat(weights) - step)) / 2
        assert gradient @ step == pytest.approx(slope, rel=1e-3, abs=1e-10)


def test_lbfgs_reaches_scipys_minimum():
    batch, examples = tables(CHAIN)
    used = np.any([table.features.any(axis=0) for table in examples], axis=0)
    small = [Table(table.features[:, used], table.losses) for table in examples]
    least = minimize(
        lambda w: np.mean([table.log_loss(w) for table in small]) + 0.05 * w @ w,
        np.zeros(used.sum()),
    )
    model = CRF(batch.task, solver="lbfgs", l2=0.1, tol=0).fit_batch(batch)
    assert flat(model.policy_.weights)[used] == pytest.approx(least.x, abs=5e-3)


class Coin(JointTask):
    def features(self, x, y):
        return y * np.asarray(x)

    def loss(self, gold, y):
        return float(gold != y)

    def candidates(self, x):
        return [-1, 1]


def test_probit_steps_down_the_gradient_of_the_expected_loss():
    """With two outputs the expected loss is Φ(−w·x / σ‖x‖)."""
    x, w, noise = np.array([3.0, -4.0]), np.array([0.5, 0.1]), 0.4
    batch = Batch.for_training(Coin(), [x], [1])
    start = starting_at(batch, as_weights(w.astype(np.float32), batch.layout))
    settings = {"learning_rate": 1, "l2": 0.5, "loss_scale": 1, "max_iter": 1, "n_samples": 6000}
    model = ProbitLoss(Coin(), init=start, noise=noise, **settings).fit_batch(batch)
    expected = 0.5 * w + norm.pdf(w @ x / (5 * noise)) * x / 5
    assert model.policy_.weights.shared == pytest.approx(expected, abs=0.025)


def test_probit_agrees_on_chains_and_lattices():
    batch, _ = tables(CHAIN)
    start = random_weights(batch.layout)
    settings = {"learning_rate": 0.01, "l2": 0, "max_iter": 1, "noise": 0.5, "n_samples": 2000}
    model = ProbitLoss(batch.task, init=starting_at(batch, start), **settings)
    steps = [
        flat(model.set_params(beam=beam).fit_batch(batch).policy_.weights) - flat(start)
        for beam in ("exact", 50)
    ]
    assert np.corrcoef(*steps)[0, 1] > 0.8


@pytest.mark.parametrize(
    ("learner", "settings", "expected"),
    [
        # Greedy search hops 1, 1, 1 onto two wet stones. The gold path hops 3 at once.
        (Perceptron, {"update": "early"}, [3, -1, 0, 1]),
        (Perceptron, {"update": "full"}, [4, -3, 0, 1]),
        (Perceptron, {"update": "max_violation"}, [4, -3, 0, 1]),
        (LaSO, {"margin": 0}, [3, -1, 0, 1]),
    ],
)
def test_beam_updates_worked_by_hand(learner, settings, expected):
    model = learner(Hopping(), beam=1, learning_rate=1, max_iter=1, **settings)
    assert list(model.fit([[0, -1, -3, 2]], [None]).policy_.weights.shared) == expected


def test_max_violation_stops_where_the_wrong_prefix_leads_most():
    batch = Batch.for_training(Hopping(), [[0, -1, -3, 2]], [None])
    start = random_weights(batch.layout, spread=0)
    start.shared[:] = [0, -1, -9, -2]  # Prefixes score -1, -2, -3, and the gold path -2.
    model = Perceptron(Hopping(), beam=1, learning_rate=1, max_iter=1)
    model.set_params(init=starting_at(batch, start)).fit_batch(batch)
    assert list(model.policy_.weights.shared - start.shared) == [3, -1, 0, 1]


@pytest.fixture(scope="module")
def chunks():
    X, Y = Chunking().sample_data("train")
    return (X[:400], Y[:400]), (X[400:600], Y[400:600])


@pytest.mark.parametrize("trainer", [*TRAINERS, LaSO])
def test_defaults_learn_to_chunk(trainer, chunks):
    train, test = chunks
    assert trainer(Chunking(), max_iter=4).fit(*train).evaluate(*test)["f1"] > 0.8


def test_defaults_do_not_depend_on_the_scale_of_features():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    Y = np.sign(X @ [1, -2, 0.5]).astype(int).tolist()
    for trainer in TRAINERS:
        small, large = (trainer(Coin(), max_iter=2).fit(X * k, Y) for k in (1 / 1024, 1024))
        assert small.predict(X / 1024) == large.predict(X * 1024)
        assert small.score(X / 1024, Y) > -0.15


def test_a_loss_in_python_is_the_one_that_is_used(chunks):
    train, test = chunks

    def first_tag(gold, predicted):
        return float(gold[0] != predicted[0])

    for trainer in (OrbitLoss, SSVM):
        model = trainer(Chunking(loss=first_tag), init="zeros", max_iter=1).fit(*train)
        assert model.score(*test) > -0.2
        content = trainer(Chunking(loss=lambda gold, predicted: 0.0), init="zeros", max_iter=1)
        assert not flat(content.fit(*test).policy_.weights).any()


def test_early_stopping_keeps_the_best_weights(chunks):
    train, dev = chunks
    model = Perceptron(Chunking(), average=False, max_iter=30, patience=2).fit(*train, dev=dev)
    losses = [row["loss"] for row in model.history_]
    assert len(losses) == np.argmin(losses) + 3
    assert -model.score(*dev) == pytest.approx(min(losses))


def test_a_warm_start_goes_on_from_the_last_fit(chunks):
    settings = {"average": False, "shuffle": False}
    twice = (
        StructuredPA(Chunking(), max_iter=1, warm_start=True, **settings)
        .fit(*chunks[0])
        .fit(*chunks[0])
    )
    once = StructuredPA(Chunking(), max_iter=2, **settings).fit(*chunks[0])
    assert np.array_equal(flat(twice.policy_.weights), flat(once.policy_.weights))


def test_threads_and_files_change_nothing(tmp_path):
    X, Y = Chunking().sample_data("train")
    one, two = (CRF(Chunking(), solver="lbfgs", max_iter=5, n_jobs=n).fit(X, Y) for n in (1, 2))
    assert np.array_equal(flat(one.policy_.weights), flat(two.policy_.weights))
    two.save(tmp_path / "crf.sp2rl")
    for copy in (sp2rl.load(tmp_path / "crf.sp2rl"), pickle.loads(pickle.dumps(two))):
        assert copy.predict(X[:50]) == one.predict(X[:50])


def test_the_task_is_made_exact_only_where_the_user_left_it_open(chunks):
    def features(task, **settings):
        return Perceptron(task, max_iter=1, **settings).fit(*chunks[1]).task_.features_

    assert (features(Chunking()).history, features(Chunking(history=2)).history) == (1, 2)
    assert "tag[-1] lower[0]" not in features(Chunking()).templates_
    assert "tag[-1] lower[0]" in features(Chunking(), beam=2).templates_


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CRF(Chunking(tags_alone=False, history=9)), "too many states.*use pa"),
        (CRF(Chunking(), beam=4), "a beam cannot"),
        (SSVM(Chunking(), learning_rate=1, l2=1), "erases the weights"),
        (SSVM(Chunking(), learning_rate=1e30, l2=0), "diverged"),
        (SSVM(Chunking(), learning_rate=float("nan")), "learning_rate"),
        (SSVM(Chunking(), schedule="squirt"), "did you mean 'sqrt'"),
        (DirectLoss(Chunking(), epsilon=0), "epsilon"),
        (LaSO(Chunking(), beam="exact"), "beam"),
    ],
)
def test_what_cannot_work_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*sequences([5, 4, 6]))
    assert not hasattr(model, "policy_")


def test_useless_or_broken_features_are_refused():
    with pytest.raises(InputError, match="every weight at 0"):
        SSVM(Coin()).fit([[0.0], [0.0]], [1, -1])
    with pytest.raises(InputError, match="NaN"):
        SSVM(Coin()).fit([[1.0], [np.nan]], [1, -1])
    with pytest.raises(InputError, match="no search space"):
        sp2rl.CPI(Coin()).fit([[1.0], [2.0]], [1, -1])


def test_beam_training_copes_with_uneven_paths():
    X, Y = rivers([9] * 40)
    batch = Batch.for_training(Hopping(), X, Y)
    best, chance = (roll_out(batch, p).losses.mean() for p in (OraclePolicy(), RandomPolicy()))
    for learner in (LaSO, StructuredPA):
        model = learner(Hopping(), beam=2, max_iter=3).fit(X, Y)
        assert -model.score(X, Y) < (best + chance) / 2


@pytest.mark.parametrize("history", [1, 2])
def test_a_crfs_marginals_on_a_chain_are_those_of_every_path(history):
    X, Y = (part[:100] for part in Chunking().sample_data("train"))
    model = CRF(Chunking(history=history), max_iter=2).fit(X, Y)
    short = [x[:length] for x, length in zip(X, [4, 0, 1, 3, 2], strict=False)]
    listed = model.predict_marginals(short, beam="exhaustive")
    for found, expected in zip(model.predict_marginals(short), listed, strict=True):
        assert found.shape == expected.shape and found == pytest.approx(expected, abs=1e-5)
