import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from sp2rl.features.rows import matrix_rows
from sp2rl.features.tables import landmarks
from sp2rl.features.tables.vectors import VectorFeatures
from sp2rl.reductions import WAP, CostSensitiveClassifier
from sp2rl.reductions.soft_pair import has_measurements
from sp2rl.scorers.decisions import from_matrices


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def dense(features, rows):
    return rows.to_scipy(features.n_features).toarray()


def test_units_and_origins_of_columns_do_not_matter(rng):
    X = rng.normal(size=(50, 3))
    one, other = VectorFeatures(landmarks=20), VectorFeatures(landmarks=20)
    moved = X * [1e6, 1e-6, 1] + [0, 0, 100]
    expected = dense(one, one.prepare(list(X)))
    assert dense(other, other.prepare(list(moved))) == pytest.approx(expected, abs=1e-3)


def test_sparse_columns_stay_sparse():
    X = sparse.random_array((60, 5000), density=0.002, format="csr", random_state=0)
    assert len(VectorFeatures().prepare([X[[row]] for row in range(60)]).ids) == X.nnz + 60


def test_landmark_features_give_the_regularised_kernel(rng):
    X, new = rng.normal(size=(45, 4)), rng.normal(size=(600, 4))
    chosen = landmarks.landmarks_at(matrix_rows(X), 4)
    points, ours = chosen.points.T, landmarks.Similarities(chosen).of(matrix_rows(new))
    across, within = (rbf_kernel(each, points, gamma=chosen.gamma) for each in (new, points))
    expected = across @ np.linalg.solve(within + landmarks._JITTER * np.eye(45), across.T)
    assert np.abs(ours @ ours.T - expected).max() < 1e-4


def test_a_row_has_the_same_features_in_any_batch(rng):
    X, features = list(rng.normal(size=(700, 9))), VectorFeatures()
    whole = dense(features, features.prepare(X))
    assert np.array_equal(dense(features, features.encode(X[601:602]))[0], whole[601])


def test_soft_pairs_are_for_measurements_and_learn_noisy_costs(rng):
    X, weights = rng.normal(size=(3000, 5)), rng.normal(size=(5, 6))
    costs = X @ weights + rng.normal(0, 2, (3000, 6))
    assert has_measurements(from_matrices(X, costs))
    assert not has_measurements(from_matrices(X > 0, costs))
    chosen = CostSensitiveClassifier(reduction=WAP(pairs="soft")).fit(X, costs).predict(X)
    assert np.mean(chosen == (X @ weights).argmin(axis=1)) > 0.85
