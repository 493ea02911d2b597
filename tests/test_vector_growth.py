"""Features on vectors learn new keys, indices and categories, and keep the old ones' values."""

import copy

import numpy as np
import pandas as pd
import pytest

import sp2rl
from sp2rl.features.items import SparseRow
from sp2rl.features.tables.vectors import VectorFeatures
from sp2rl.policies import OraclePolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.scorers.linear.weights import grown_weights
from sp2rl.search.batch import Batch
from sp2rl.storage.soundness import check_part
from sp2rl.tasks import OCR, Multiclass, Segmentation, VowelDuration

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
    check_part(grown)
    assert copy.copy(grown).extend(first)[1] is None


def test_a_new_key_with_an_offset_is_learned():
    rng = np.random.default_rng(0)
    times, Y = 1.7e9 + 60 * np.linspace(0, 1, 200), [0] * 100 + [1] * 100
    old = sp2rl.SSVM(Multiclass()).fit([{"noise": z} for z in rng.normal(size=200)], Y)
    X = [{"noise": z, "time": time} for z, time in zip(rng.normal(size=200), times, strict=True)]
    assert sp2rl.SSVM(Multiclass(), init=old).fit(X, Y).evaluate(X, Y)["accuracy"] > 0.9


def test_a_new_column_is_refused_by_name():
    frame, Y = pd.DataFrame({"a": [0, 1], "b": [1, 0], "c": [2, 3]}), [0, 1]
    task = Batch.for_training(Multiclass(), frame[["a", "b"]], Y).task
    assert len(Batch.extending(task, frame[["b", "a"]], Y)[0]) == 2
    with pytest.raises(sp2rl.InputError, match="no column 'c'"):
        Batch.extending(task, frame, Y)


def with_a_new_label(kind):
    X, Y = kind().sample_data("dev")
    if kind is OCR:
        return X, [["!", *word[1:]] for word in Y]
    if kind is VowelDuration:
        return X, [(1, len(x) - 1) for x in X]
    return X, [2 * y for y in Y]


@pytest.mark.parametrize("kind", [OCR, VowelDuration, Segmentation])
def test_a_grown_task_scores_as_before_and_can_reach_the_new_outputs(kind, tmp_path):
    model, (X, Y) = sp2rl.CPI(kind()).fit(*kind().sample_data("dev")), with_a_new_label(kind)
    before, ((_, policy), *_) = Batch.of(model.task_, X), model.policy_.components()
    batch, growth = Batch.extending(model.task_, X, Y)
    weights = grown_weights(policy.weights, growth, batch.layout)
    path = roll_out(before, policy)[0]
    assert path_score(batch, weights, path) == pytest.approx(
        path_score(before, policy.weights, path)
    )
    assert Batch.of(model.task_, X).layout == before.layout
    assert batch.losses(roll_out(batch, OraclePolicy())).max() == 0


@np.errstate(over="ignore")  # Hashes wrap around.
def path_score(batch, weights, path):
    problem, state, tally = batch.problem(), batch.new_states(1)[0], batch.new_tallies(1)[0]
    problem.start(0, state, tally)
    total = 0.0
    for action in path:
        total += problem.action_features(state, action).dot(weights.shared)
        if batch.layout.n_features:
            total += problem.own_features(state).dot(weights.per_action[:, action])
            total += problem.rows.at(problem.space.row(state)).dot(weights.per_action[:, action])
        problem.step(state, tally, action)
    return total
