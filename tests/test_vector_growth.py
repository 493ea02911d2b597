"""Features on vectors learn new keys, indices and categories, and keep the old ones' values."""

import copy

import numpy as np
import pytest

from sp2rl.features.items import SparseRow
from sp2rl.features.vectors import VectorFeatures

FORMS = {
    "keys": lambda name, value: {"size": value, name: 1},
    "categories": lambda name, value: [name, value, "even" if round(value * 9) % 2 else name],
    "indices": lambda name, value: SparseRow(np.array([ord(name), 500]), np.array([1, value])),
}


def dense(features, items):
    return features.encode(items).to_scipy(features.n_features).toarray()


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("form", FORMS)
def test_extending_adds_features_and_keeps_the_values_of_the_old(form, scale):
    rng, old = np.random.default_rng(0), VectorFeatures(scale=scale, landmarks=8)
    first = [FORMS[form](name, rng.normal()) for name in "bd" * 10]
    second = [FORMS[form]("a", rng.normal()) for _ in range(10)]
    old.prepare(first)
    before, grown = dense(old, first + second), copy.copy(old)
    rows, moves = grown.extend(second)
    after = dense(grown, first + second)
    assert np.array_equal(after[:, moves], before)
    assert np.array_equal(dense(old, first + second), before)
    assert np.array_equal(rows.to_scipy(grown.n_features).toarray(), after[20:])
    new = np.delete(after, moves, axis=1)
    assert new[20:].any(axis=1).all() and not new[:20].any()
    assert grown.is_consistent() and copy.copy(grown).extend(first)[1] is None
