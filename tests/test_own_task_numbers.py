"""Real values of any size or offset in a `JointTask`, and in the rows of an `ArrayTask`."""

from dataclasses import replace

import numpy as np
import pytest

import sp2rl
from sp2rl.tasks import Multiclass

SHARES = np.random.default_rng(0).random((300, 2))
CLASSES = (SHARES[:, 0] > 0.4).astype(int).tolist()
SIZES = {
    "tiny": [1e-9, 1] * SHARES,
    "large noise": [1, 1e6] * SHARES,
    "times": 1.7e9 + 3600 * SHARES,
}


class Blocks(sp2rl.JointTask):
    def features(self, x, y):
        return np.outer(np.eye(2)[y], [*x, 1]).ravel()

    def loss(self, gold, y):
        return float(gold != y)

    def candidates(self, x):
        return [0, 1]


class Places(Blocks):
    n_features: int = 9

    def features(self, x, y):
        return {3 * y + place: value for place, value in enumerate([*x, 1])}

    def candidates(self, x):
        return [2] if x[0] < 0 else [0, 1]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("task", [Blocks, Places])
@pytest.mark.parametrize("learner", [sp2rl.SSVM, sp2rl.CRF, sp2rl.StructuredPA])
def test_a_joint_task_takes_values_of_any_size(learner, task, size, tmp_path):
    X = list(SIZES[size])
    learner(task()).fit(X[:200], CLASSES[:200]).save(tmp_path / "model")
    model = sp2rl.load(tmp_path / "model", [task])
    assert model.score(X[200:], CLASSES[200:]) >= -0.05
    scores = [[each.score for each in best] for best in model.predict_n_best(X, 2)]
    assert all(first >= second for first, second in scores)


def test_what_all_outputs_share_cancels_before_rounding():
    class Latest(Blocks):
        def features(self, x, y):
            return [x[y]]

    X = list(1e9 * np.arange(1, 301)[:, None] + SHARES)
    Y = SHARES.argmax(axis=1).tolist()
    assert sp2rl.SSVM(Latest()).fit(X, Y).predict(X) == Y


def test_places_that_only_later_data_uses_are_scaled_then():
    class Later(Places):
        def features(self, x, y):
            return {3 * x[2] + place: y * value for place, value in enumerate([*x[:2], 1])}

    old, new = ([(*x, block) for x in SIZES[size]] for block, size in enumerate(["tiny", "times"]))
    origin = sp2rl.SSVM(Later()).fit(old, CLASSES)
    model = sp2rl.SSVM(Later(), init=origin).fit(new, CLASSES)
    assert model.score(old + new, CLASSES * 2) >= -0.05


def test_unscaled_rows_of_an_array_task_are_refused():
    class Unscaled(Multiclass):
        def prepare(self, X, Y):
            super().prepare(X, Y)
            return self.encode(X)

        def encode(self, X):
            return replace(super().encode(X), rows=sp2rl.matrix_rows(X, bias=True))

    sp2rl.CPI(Unscaled()).fit(SHARES, CLASSES)
    with pytest.raises(sp2rl.TaskError, match=r"feature 0 .* 1\.7e\+09.*VectorFeatures"):
        sp2rl.CPI(Unscaled()).fit(SIZES["times"], CLASSES)
