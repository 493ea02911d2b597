"""WAP, Costing and the base learners, without a task."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sp2rl import InputError
from sp2rl.classifiers import PassiveAggressive, Winnow
from sp2rl.classifiers.matrices import SlotFeatures, weights_from_columns
from sp2rl.policies import LinearPolicy
from sp2rl.reductions import (
    WAP,
    Costing,
    CostSensitiveClassifier,
    costing_sample,
    wap_pairs,
    wap_values,
)
from sp2rl.scorers.decisions import from_matrices
from sp2rl.scorers.linear.iterate import new_iterate
from sp2rl.search.contract import Layout

cost_vectors = st.lists(st.integers(0, 6).map(float), min_size=1, max_size=40).map(np.array)


def test_the_worked_example():
    assert wap_values([0, 1, 2, 4]) == pytest.approx([0, 1, 1.5, 13 / 6])
    assert wap_values([9, np.inf, 5, 7, 6]) == pytest.approx([13 / 6, np.inf, 0, 1.5, 1])


@given(cost_vectors)
def test_values_are_the_integral_that_defines_them(costs):
    levels = np.arange(costs.min(), 7)
    expected = [
        sum(1 / (costs <= level).sum() for level in levels if level < cost) for cost in costs
    ]
    assert wap_values(costs) == pytest.approx(expected)


@given(cost_vectors)
def test_pair_weights_sum_to_the_costs_and_ties_are_dropped(costs):
    better, worse, weights = wap_pairs(costs)
    assert weights.sum() == pytest.approx((costs - costs.min()).sum())
    assert set(zip(better, worse, strict=True)) == {
        (a, b) for a, b in itertools.permutations(range(len(costs)), 2) if costs[a] < costs[b]
    }


@given(cost_vectors, st.integers(0, 1000))
def test_the_winners_regret_is_at_most_twice_the_weighted_error(costs, seed):
    upper = np.triu(np.random.default_rng(seed).random((len(costs), len(costs))) < 0.5, 1)
    beats = upper | np.tril(~upper.T, -1)
    better, worse, weights = wap_pairs(costs)
    assert (
        costs[beats.sum(axis=1).argmax()] - costs.min()
        <= 2 * weights[beats[worse, better]].sum() + 1e-9
    )


def test_a_linear_tournament_is_one_argmax():
    rng = np.random.default_rng(0)
    decisions = from_matrices(
        rng.normal(size=(30, 4)),
        np.c_[np.zeros(30), np.where(rng.random((30, 4)) < 0.3, np.inf, 0)],
    )
    coefficients = rng.normal(size=25)
    policy = LinearPolicy(
        weights=weights_from_columns(np.arange(25), coefficients, decisions.layout)
    )
    joint = SlotFeatures(decisions).of(np.arange(len(decisions.actions))).toarray()[:, :25]
    for state, chosen in enumerate(policy.choose(decisions)):
        slots = range(*decisions.starts[state : state + 2])
        assert all((joint[chosen] - joint[other]) @ coefficients >= 0 for other in slots)


def test_costing_keeps_examples_in_proportion_to_their_weight():
    weights = np.repeat([0, 1, 2, 4], 20_000)
    kept = np.bincount(costing_sample(weights, 0) // 20_000, minlength=4) / 20_000
    assert kept == pytest.approx([0, 0.25, 0.5, 1], abs=0.01)


def test_costing_teaches_weights_to_a_classifier_that_takes_none():
    X, y = np.zeros((1000, 1)), np.repeat(["common", "costly"], [700, 300])
    majority = DummyClassifier(strategy="most_frequent")
    assert Costing(majority).fit(X, y).predict(X[:1]) == ["common"]
    weighted = Costing(majority).fit(X, y, np.where(y == "costly", 10, 1))
    assert weighted.predict(X[:1]) == ["costly"]
    assert weighted.kept_ == pytest.approx(0.37, abs=0.02)


def gamble(size=900):
    """In each of three groups, the action that is most often right is the dearer one on average."""
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=size)
    unlucky = rng.random(size) < 0.3
    costs = np.full((size, 3), 12.0)
    costs[np.arange(size), group] = np.where(unlucky, 0, 1)
    costs[np.arange(size), (group + 1) % 3] = np.where(unlucky, 10, 0)
    return np.eye(3)[group], costs


CLASSIFIERS = [
    PassiveAggressive(learning_rate=0.1),
    "logistic",
    "trees",
    LogisticRegression(),
    RandomForestClassifier(5),
    KNeighborsClassifier(25),
    make_pipeline(StandardScaler(), LogisticRegression()),
]


@pytest.mark.parametrize("costing", [None, True])
@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=lambda c: str(c)[:20])
def test_each_classifier_learns_the_cheapest_action_not_the_likeliest(classifier, costing):
    model = CostSensitiveClassifier(
        classifier=classifier, costing=costing, reduction=WAP(costing_rounds=3)
    )
    assert model.fit(*gamble()).predict(np.eye(3)).tolist() == [0, 1, 2]


def test_dropping_the_weights_learns_the_likeliest_action():
    model = CostSensitiveClassifier(classifier=LogisticRegression(), weighted=False).fit(*gamble())
    assert model.predict(np.eye(3)).tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    "classifier", ["pa", "perceptron", "winnow", MultinomialNB(), GaussianNB()], ids=str
)
def test_separable_sparse_data_is_fit_and_masks_are_obeyed(classifier):
    labels = np.arange(120) % 4
    X = sparse.csr_array(np.eye(4)[labels])
    model = CostSensitiveClassifier(classifier=classifier).fit(X, 1 - np.eye(4)[labels])
    assert np.array_equal(model.predict(X), labels)
    assert (model.predict(X, legal=np.eye(4)[labels] == 0) != labels).all()


@pytest.mark.parametrize("classifier", ["pa", "perceptron", "logistic", "winnow"])
def test_each_compiled_classifier_learns_from_real_valued_features(classifier):
    X, y = load_digits(return_X_y=True)
    X, costs = X / 17, 1 - np.eye(10)[y]
    model = CostSensitiveClassifier(classifier=classifier).fit(X[::2], costs[::2])
    assert (model.predict(X[1::2]) == y[1::2]).mean() > 0.88


def test_winnow_multiplies_two_positive_weights():
    step_size, positive, negative, weight = Winnow().step_size(), 0.5, 0.5, 0.0
    for step in (0.3, -1.2, 0.1, 2.0):
        positive, negative = positive * np.exp(step), negative * np.exp(-step)
        weight += step_size.change(weight, step)
        assert weight == pytest.approx(positive - negative)


def test_the_lazy_average_is_the_mean_of_the_weights_after_each_example():
    layout, rng = Layout(2, 3, 0), np.random.default_rng(0)
    model, snapshots = new_iterate(layout), []
    model.restart_average()
    for _ in range(50):
        model.shrink(rng.uniform(0.7, 1))
        model.add(8 * rng.integers(3) + rng.integers(2), rng.normal() / model.scale())
        model.tick(1)
        snapshots.append(model.scale() * model.weights.per_action)
    np.testing.assert_allclose(
        model.snapshot(layout).per_action, np.mean(snapshots, axis=0), atol=1e-5
    )


@pytest.mark.parametrize(
    ("X", "costs", "message"),
    [
        ([[np.nan]], [[0, 1]], "NaN"),
        ([[1.0]], [[np.inf, np.inf]], "finite cost"),
        ([[1.0]], [[0, np.nan]], "NaN"),
        ([[1.0], [2.0]], [[0, 1]], "a row for each"),
    ],
)
def test_bad_matrices_are_refused(X, costs, message):
    with pytest.raises(InputError, match=message):
        CostSensitiveClassifier().fit(X, costs)


def test_the_stand_alone_reductions_cross_validate():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    labels = (X[:, 0] > 0).astype(int)
    assert cross_val_score(Costing(LogisticRegression()), X, labels, cv=3).min() > 0.9
    costs = 5.0 * (labels[:, None] != np.arange(2))
    scores = cross_val_score(CostSensitiveClassifier(), X, costs, cv=3)
    assert ((scores > -0.5) & (scores <= 0)).all()
