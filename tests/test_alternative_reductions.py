"""Cost regression, the filter tree and sampled pairs, on plain arrays."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

from sp2rl import InputError
from sp2rl.arrays import owners
from sp2rl.classifiers import PassiveAggressive, Perceptron
from sp2rl.features.rows import NO_ROWS, matrix_rows
from sp2rl.policies import LinearPolicy
from sp2rl.policies.knockout import Knockout
from sp2rl.reductions import CostRegression, CostSensitiveClassifier, FilterTree, wap_pairs
from sp2rl.reductions.sampled_pairs import sample_pairs
from sp2rl.scorers.decision_subsets import take_duels, take_states
from sp2rl.scorers.decisions import Decisions, from_matrices, start_states
from sp2rl.scorers.linear.weights import zero_weights
from sp2rl.search.contract import Layout

SETTINGS = [
    {"reduction": "regression"},
    {"reduction": "regression", "classifier": Ridge()},
    {"reduction": "regression", "classifier": KNeighborsRegressor()},
    {"reduction": "regression", "classifier": HistGradientBoostingRegressor(max_iter=30)},
    {"reduction": "filter_tree"},
    {"reduction": "filter_tree", "costing": True},
    {"reduction": "filter_tree", "classifier": LogisticRegression()},
    {"reduction": "filter_tree", "classifier": KNeighborsClassifier()},
    {"reduction": "sampled_pairs"},
    {"reduction": "sampled_pairs", "costing": True},
    {"reduction": "sampled_pairs", "classifier": LogisticRegression()},
    {"reduction": "sampled_pairs", "classifier": DecisionTreeClassifier(min_samples_leaf=3)},
]


def state_features(size, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, 3))
    costs = X @ np.random.default_rng(0).normal(size=(3, 5))
    costs[:, 1:][rng.random((size, 4)) < 0.2] = np.inf
    return X, costs


def candidates(size, seed):
    """From one to seven candidates a state, each with its own features."""
    rng = np.random.default_rng(seed)
    starts = np.concatenate([[0], np.cumsum(rng.integers(1, 8, size))])
    features = rng.normal(size=(starts[-1], 3))
    costs = features @ [1.0, -2.0, 0.5]
    costs -= np.minimum.reduceat(costs, starts[:-1])[owners(starts)]
    actions = (np.arange(starts[-1]) - starts[owners(starts)]).astype(np.int32)
    own = NO_ROWS._replace(starts=np.zeros(size + 1, np.int64))
    return Decisions(
        Layout(7, 0, 3),
        start_states(np.arange(size)),
        NO_ROWS,
        np.full(size, -1),
        own,
        starts,
        actions,
        costs,
        matrix_rows(features),
    )


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_learns_costs_from_state_features(settings):
    model = CostSensitiveClassifier(**settings).fit(*state_features(500, 1))
    X, costs = state_features(200, 2)
    regrets = costs - costs.min(axis=1, keepdims=True)
    chosen = regrets[np.arange(200), model.predict(X, np.isfinite(costs))]
    assert chosen.mean() < 0.2 * regrets[np.isfinite(regrets)].mean()


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_learns_costs_from_action_features(settings):
    train, test = candidates(400, 1), candidates(200, 2)
    model = CostSensitiveClassifier(**settings)
    trainer = model._cost_sensitive_learner(train.layout, np.random.default_rng(0), warm=False)
    chosen = trainer.train([train], train.size()).choose(test)
    assert (owners(test.starts)[chosen] == np.arange(200)).all()
    assert test.costs[chosen].mean() < 0.15 * test.costs.mean()


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("n_actions", [1, 3])
def test_equal_costs_give_a_legal_action(settings, n_actions):
    X = np.random.default_rng(0).normal(size=(20, 2))
    model = CostSensitiveClassifier(**settings).fit(X, np.ones((20, n_actions)))
    assert set(model.predict(X)) <= set(range(n_actions))


def test_regression_is_one_ridge_per_action():
    X, costs = state_features(60, 1)
    model = CostSensitiveClassifier(reduction="regression", classifier=Ridge(1e-6)).fit(X, costs)
    regrets = costs - costs.min(axis=1, keepdims=True)
    predicted = [
        Ridge(1e-6).fit(X[np.isfinite(column)], column[np.isfinite(column)]).predict(X)
        for column in regrets.T
    ]
    assert (model.predict(X) == np.argmin(predicted, axis=0)).all()


def test_compiled_regression_approaches_least_squares():
    X, costs = state_features(400, 1)
    X /= np.linalg.norm(X, axis=1, keepdims=True)  # Steps are divided by the squared norm.
    costs = np.where(np.isfinite(costs), costs, 0)
    regrets = costs - costs.min(axis=1, keepdims=True)
    slow = PassiveAggressive(learning_rate=0.02, passes=200)
    model = CostSensitiveClassifier(reduction=CostRegression(), classifier=slow)
    weights = model.fit(X, costs).policy_.weights.per_action[:, :5]
    expected = np.linalg.lstsq(np.c_[X, np.ones(400)], -regrets / regrets[regrets > 0].mean())[0]
    np.testing.assert_allclose(weights, expected, atol=0.03)


def test_regression_avoids_an_action_that_it_never_met():
    X, costs = state_features(50, 1)
    costs[:, 3] = np.inf
    model = CostSensitiveClassifier(reduction="regression", classifier=Ridge()).fit(X, costs)
    assert 3 not in model.predict(X)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"classifier": LogisticRegression()}, "needs a regressor"), ({"costing": True}, "Costing")],
)
def test_regression_refuses_what_it_cannot_use(settings, message):
    with pytest.raises(InputError, match=message):
        CostSensitiveClassifier(reduction="regression", **settings).fit(*state_features(9, 1))


def test_filter_tree_steps_on_the_matches_that_were_played():
    # With equal scores the first wins: 0 meets 1, 2 meets 3, then 0 meets 2. The mean cost is 3.
    model = CostSensitiveClassifier(reduction=FilterTree(), classifier=Perceptron(passes=1))
    weights = model.fit(np.zeros((1, 0)), [[2.0, 0.0, 3.0, 4.0]]).policy_.weights.per_action[0, :4]
    np.testing.assert_allclose(weights * 6, [-2 + 1, 2, 1 - 1, -1], atol=1e-6)


def test_a_knockout_by_linear_scores_is_their_argmax():
    decisions = candidates(300, 3)
    weights = zero_weights(decisions.layout)
    for values in ([1, 2, -1], [0, 0, 0]):
        weights.shared[:] = values
        linear = LinearPolicy(weights=weights)
        assert (Knockout(referees=[linear]).choose(decisions) == linear.choose(decisions)).all()


@pytest.mark.parametrize("costs", [[4, 0, 2, 1], [0, 3, 0, 3, 1, 7], [5, 0]])
def test_sampled_pairs_have_waps_weights_in_expectation(costs):
    size, repeats = len(costs), 40_000
    starts = np.arange(repeats + 1) * size
    pairs = sample_pairs(starts, np.tile(np.array(costs, float), repeats), np.random.default_rng(0))
    found, expected = np.zeros((2, size, size))
    np.add.at(found, (pairs.better % size, pairs.worse % size), pairs.weights / repeats)
    better, worse, weights = wap_pairs(costs)
    expected[better, worse] = weights
    np.testing.assert_allclose(found, expected, rtol=0.05)
    assert (pairs.better // size == pairs.worse // size).all()
    assert np.diff(pairs.starts).max() < size


def test_subsets_keep_features_and_costs_together():
    X, costs = state_features(10, 1)
    decisions, states = from_matrices(X, costs), np.array([7, 2])
    taken, expected = take_states(decisions, states), from_matrices(X[states], costs[states])
    assert (taken.state_matrix() != expected.state_matrix()).nnz == 0
    assert (taken.costs == expected.costs).all() and (taken.actions == expected.actions).all()
    decisions = from_matrices(X[:2], [[0, 1, 5], [4, 2, 0]])
    duels = take_duels(decisions, np.array([1, 3]), np.array([2, 4]))
    assert duels.costs.tolist() == [0, 4, 2, 0] and duels.actions.tolist() == [1, 2, 0, 1]
