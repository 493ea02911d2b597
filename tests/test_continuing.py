"""Going on from a fitted model, and using one on inputs unlike its training data."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from sp2rl import CPI, SEARN, SSVM, ArrayTask, DAgger, InputError, LaSO, StructuredPA
from sp2rl.tasks import Chunking, Multiclass, Ranking, Tagging, Transduction

X, Y = (part[:100] for part in Chunking().sample_data("train"))


@pytest.fixture(scope="module")
def origin():
    return StructuredPA(Chunking(), max_iter=1).fit(X, Y)


def test_the_new_learners_loss_is_trained_and_scored(origin):
    tuned = SSVM(Chunking(loss="hamming"), init=origin, max_iter=1).fit(X, Y)
    unseen, gold = Chunking().sample_data("dev")
    pairs = zip(tuned.predict(unseen), gold, strict=True)
    wrong = np.mean([np.mean(np.array(one) != other) for one, other in pairs])
    assert tuned.score(unseen, gold) == pytest.approx(-wrong)
    assert origin.task_.loss == "weighted_f"


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (Tagging(), "one of Chunking, not Tagging"),
        (Chunking(keep=["NP"]), r"keep=\['NP'\] cannot apply"),
        (Chunking(loss="nonsense"), "nonsense"),
    ],
)
def test_settings_that_cannot_apply_are_refused(origin, task, cause):
    with pytest.raises(InputError, match=cause):
        SSVM(task, init=origin).fit(X, Y)


def test_a_new_class_comes_with_its_costs():
    rows = [[0], [1], [2]] * 20
    old = SSVM(Multiclass(costs=[[0, 1], [1, 0]])).fit(rows[:2] * 20, ["a", "b"] * 20)
    costs = [[0, 1, 7], [1, 0, 1], [1, 1, 0]]
    model = SSVM(Multiclass(costs=costs), init=old).fit(rows, ["a", "b", "c"] * 20)
    assert model.predict(rows[:3]) == ["a", "b", "c"]
    assert model.score([[2]], ["a"]) == -7
    assert old.task_.labels_ == ["a", "b"]


def test_the_settings_of_the_loss_are_the_new_tasks_even_where_they_are_defaults():
    queries, grades = (part[:5] for part in Ranking().sample_data())
    old = SSVM(Ranking(k=3), max_iter=1).fit(queries, grades)
    assert "ndcg@10" in SSVM(Ranking(), init=old, max_iter=1).fit(queries, grades).evaluate(
        queries, grades
    )
    model = SSVM(Multiclass(costs=[[0, 5], [5, 0]]), warm_start=True).fit([[0], [1]], ["a", "b"])
    model.set_params(task__costs=None).fit([[0], [1]], ["a", "b"])
    assert model.score([[0]], ["b"]) == -1


def test_a_task_without_extend_refuses_new_actions():
    class Fixed(Multiclass):
        extend = ArrayTask.extend

    old = SSVM(Fixed()).fit([[0], [1]], ["a", "b"])
    assert SSVM(Fixed(), init=old).fit([[0], [1]], ["a", "b"]).predict([[1]]) == ["b"]
    with pytest.raises(InputError, match="lacks the action 'c'"):
        SSVM(Fixed(), init=old).fit([[0], [2]], ["a", "c"])


def test_a_model_whose_actions_mean_other_rewritings_cannot_roll_in():
    teacher = CPI(Transduction(), max_iter=1).fit(["a", "a", "a"], [["x"], ["x"], ["y"]])
    learner = DAgger(Transduction(), roll_in=teacher, max_iter=1)
    assert learner.fit(["a", "a", "a"], [["x"], ["x"], ["y"]]).predict(["a"]) == [["x"]]
    with pytest.raises(InputError, match="other actions"):
        learner.fit(["a", "a", "a"], [["y"], ["y"], ["x"]])


def test_a_frozen_origin_survives_cloning(origin):
    direct = SSVM(Chunking(), init=origin, max_iter=1).fit(X, Y)
    cloned = clone(SSVM(Chunking(), init=FrozenEstimator(origin), max_iter=1)).fit(X, Y)
    assert cloned.history_ == direct.history_


def test_a_model_trained_on_small_examples_predicts_large_ones():
    rng = np.random.default_rng(0)
    small, large = rng.normal(size=(40, 6, 3)), rng.normal(size=(50, 3))
    model = SSVM(Ranking()).fit(list(small), [(query[:, 0] > 0).astype(int) for query in small])
    assert model.beam_ == "exact"
    *together, ranked = model.predict([*small, large])
    assert all(map(np.array_equal, together, model.predict(list(small))))
    assert np.array_equal(ranked, model.predict([large], beam=1)[0])


def test_a_model_of_named_features_refuses_columns():
    model = CPI(Chunking(), max_iter=1).fit([[{"word": w} for w, _ in x] for x in X], Y)
    with pytest.raises(InputError, match="expected named features"):
        model.predict(X)


@pytest.mark.parametrize(
    "learner",
    [
        SEARN(Chunking(), beta=0.1),
        LaSO(Chunking(), update="early"),
        CPI(Chunking(language="klingon", templates=["word[0]"])),
    ],
    ids=repr,
)
def test_an_option_without_effect_is_refused(learner):
    with pytest.raises(InputError, match=r"no use for|klingon"):
        learner.fit(X, Y)
