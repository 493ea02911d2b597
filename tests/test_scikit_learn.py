"""Learners under scikit-learn's own tools, and on pandas' objects."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sp2rl import CPI, CRF, InputError
from sp2rl.tasks import Chunking, Multiclass, Multilabel, Ranking, Tagging

IRIS = load_iris(return_X_y=True)
X, Y = (part[:40] for part in Chunking().sample_data("train"))


@pytest.mark.parametrize("learner", [CPI, CRF])
@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc_ovr"])
def test_sorted_classes_get_stratified_folds(learner, scoring):
    assert cross_val_score(learner(Multiclass()), *IRIS, cv=3, scoring=scoring).min() > 0.85


def test_only_a_learner_of_classes_is_a_classifier():
    tagger = CPI(Tagging(), max_iter=1).fit([["a"]], [["X"]])
    assert is_classifier(CPI(Multiclass())) and not is_classifier(tagger)
    assert not hasattr(tagger, "classes_") and not hasattr(tagger, "predict_proba")
    assert not hasattr(CPI(Multiclass()), "classes_")


def test_probabilities_are_in_the_order_of_the_sorted_classes():
    rows, labels = IRIS[0], np.array(["c", "a", "b"])[IRIS[1]]
    model = CRF(Multiclass(classes=["b", "c", "a"])).fit(rows, labels)
    probabilities = model.predict_proba(rows)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.classes_[probabilities.argmax(axis=1)].tolist() == model.predict(rows)
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert CalibratedClassifierCV(model, cv=3).fit(rows, labels).score(rows, labels) > 0.9


@pytest.mark.parametrize(
    ("task", "inputs", "outputs"),
    [
        (Tagging(), [["a"], ["a", "b"]] * 2, [["X"], ["X", "Y"]] * 2),
        (Tagging(), [["a"], ["b"], ["a", "b"], ["b", "a"]], [[1], [2], [1, 2], [2, 1]]),
        (Tagging(), [["a", "b"]] * 4, [["X", "Y"]] * 4),
        (Multiclass(), [[0], [1]] * 4, ["no", "yes"] * 4),
        (Multilabel(), [[0], [1]] * 4, [[1, 0], [0, 1]] * 4),
        (Ranking(), *(part[:6] for part in Ranking().sample_data())),
    ],
)
def test_predictions_by_fold_are_those_of_each_folds_model(task, inputs, outputs):
    learner, expected = CPI(task, max_iter=2), []
    for train, test in KFold(2).split(inputs):
        model = clone(learner).fit([inputs[i] for i in train], [outputs[i] for i in train])
        expected += model.predict([inputs[i] for i in test])
    found = cross_val_predict(learner, inputs, outputs, cv=KFold(2))
    assert [np.asarray(y).tolist() for y in found] == [np.asarray(y).tolist() for y in expected]


def test_predictions_are_a_list_to_numpy_and_to_pickle():
    outputs = CPI(Tagging()).fit([["a", "b"]] * 9, [[1, 2]] * 9).predict([["a", "b"]] * 2)
    assert outputs == pickle.loads(pickle.dumps(outputs)) == [[1, 2], [1, 2]]
    assert np.concatenate(outputs).tolist() == [1, 2, 1, 2]
    assert np.mean(outputs, axis=0).tolist() == [1, 2]
    assert np.hstack([outputs, outputs]).shape == (2, 4)


def test_the_gold_outputs_go_by_either_name():
    model = CPI(Chunking(), max_iter=1).fit(X, y=Y)
    assert model.score(X, y=Y) == clone(model).fit(X=X, Y=Y).score(X, Y=Y) < 0
    with pytest.raises(InputError, match="give the gold outputs"):
        model.fit(X)


def test_a_score_can_weigh_its_examples():
    model = CPI(Chunking(), max_iter=1).fit(X[:3], Y[:3])
    weighted = model.score(X[3:6], Y[3:6], sample_weight=[2, 0, 1])
    assert weighted == pytest.approx(model.score([X[3], X[3], X[5]], [Y[3], Y[3], Y[5]]))
    assert weighted != model.score(X[3:6], Y[3:6])


def test_metadata_is_routed_where_it_is_requested():
    learner, groups = CRF(Chunking(), max_iter=2), np.arange(len(X)) % 2
    dev = X[:5], Y[:5]
    with sklearn.config_context(enable_metadata_routing=True):
        assert len(cross_val_score(learner, X, Y, cv=GroupKFold(2), params={"groups": groups})) == 2
        assert make_pipeline(StandardScaler(), CPI(Multiclass())).fit(*IRIS).score(*IRIS) > -0.1
        with pytest.raises(UnsetMetadataPassedError):
            GridSearchCV(learner, {"l2": [0.0]}, cv=2).fit(X, Y, dev=dev)
        search = GridSearchCV(learner.set_fit_request(dev=True), {"l2": [0.0]}, cv=2)
        best = search.fit(X, Y, dev=dev).best_estimator_
    assert best.history_ == CRF(Chunking(), max_iter=2, l2=0.0).fit(X, Y, dev).history_
    assert best.history_[0]["loss"] is not None


FRAME = pd.DataFrame(
    [
        (number, *token, tag)
        for number, (x, y) in enumerate(zip(X, Y, strict=True))
        for token, tag in zip(x, y, strict=True)
    ],
    columns=["sentence", "word", "pos", "tag"],
)
GROUPS = FRAME.groupby("sentence")


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        (GROUPS[["word", "pos"]], GROUPS["tag"]),
        (FRAME.drop(columns="tag").groupby("sentence"), GROUPS["tag"].apply(list)),
        ([group for _, group in GROUPS[["word", "pos"]]], [tags for _, tags in GROUPS["tag"]]),
    ],
)
def test_groups_of_a_frame_are_examples(inputs, outputs):
    plain, model = (CPI(Chunking(), max_iter=1).fit(*data) for data in [(X, Y), (inputs, outputs)])
    assert model.predict(inputs) == plain.predict(X)
    assert model.evaluate(inputs, outputs) == plain.evaluate(X, Y)


def test_groups_of_a_frame_are_queries():
    queries, grades = (part[:8] for part in Ranking().sample_data())
    frame = pd.DataFrame(np.concatenate(queries)).assign(
        query=np.repeat(range(8), list(map(len, grades)))
    )
    inputs = frame.groupby("query")
    outputs = pd.Series(np.concatenate(grades)).groupby(frame["query"])
    plain = CPI(Ranking(), max_iter=1).fit(queries, grades)
    assert clone(plain).fit(inputs, outputs).score(inputs, outputs) == plain.score(queries, grades)


def test_rows_without_a_group_are_refused():
    groups = FRAME.assign(sentence=FRAME["sentence"].drop_duplicates()).groupby("sentence")
    with pytest.raises(InputError, match="belong to no group"):
        CPI(Chunking()).fit(groups["word"], groups["tag"])


def test_a_frame_of_labels_is_matched_and_reported_by_name():
    rows = np.random.default_rng(0).normal(size=(200, 2))
    flags = pd.DataFrame(rows > 0, columns=["red", "round"])
    model = CPI(Multilabel()).fit(rows, flags)
    scores = model.evaluate(rows, flags[["round", "red"]])
    assert scores == model.evaluate(rows, flags) and scores["micro_f1"] > 0.9
    assert list(scores["by_label"]) == ["red", "round"]
