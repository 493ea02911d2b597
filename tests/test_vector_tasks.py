"""Oracles, keys, losses and metrics of the tasks on vectors, against enumeration and scikit-learn."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics

import sp2rl
from sp2rl.data.utterances import recrop
from sp2rl.errors import InputError
from sp2rl.policies import RandomPolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.search.batch import Batch
from sp2rl.search.contract import gives
from sp2rl.tasks import OCR, Multiclass, Multilabel, Ranking, Segmentation, VowelDuration

RNG = np.random.default_rng(0)


def enumerate_all(batch, true_loss):
    """Visit every state in Python; check the loss, the oracle, the key and the step losses."""
    problem, space, judge = batch.problem(), batch.inputs.space, batch.judge
    summed = gives(judge, "step_loss")

    def visit(example, state, tally, path, paid, futures):
        if space.done(state):
            loss = true_loss(batch.Y[example], batch.task.output(batch.X[example], np.array(path)))
            assert judge.loss(space, state, tally) == pytest.approx(loss)
            assert not summed or paid == pytest.approx(loss)
            return loss
        actions = problem.scratch.actions.items[: problem.list_actions(state)].copy()
        parts = [judge.step_loss(space, state, a) if summed else 0 for a in actions]
        features = [problem.own_features(state).ids.tolist()]
        features += [problem.action_features(state, a).values.tolist() for a in actions]
        future = actions.tolist(), features, np.round(parts, 9).tolist()
        assert futures[len(path)].setdefault(space.key(state), future) == future
        least = []
        for action, part in zip(actions.tolist(), parts, strict=True):
            after, counts = state.copy(), tally.copy()
            problem.step(after, counts, action)
            least.append(visit(example, after, counts, [*path, action], paid + part, futures))
        regrets = np.empty(len(actions))
        problem.regrets(state, tally, actions, regrets)
        assert regrets == pytest.approx(np.array(least) - min(least))
        return min(least)

    for example in range(len(batch)):
        state, tally, futures = batch.new_states(1)[0], batch.new_tallies(1)[0], defaultdict(dict)
        problem.start(example, state, tally)
        with np.errstate(over="ignore"):
            visit(example, state, tally, [], 0.0, futures)
        assert max(map(len, futures.values())) <= batch.inputs.max_width


def test_class_costs_are_gold_by_predicted_and_an_unseen_label_costs_the_most():
    costs = [[0, 1, 5], [2, 0.5, 1], [3, 4, 0]]
    task = Batch.for_training(Multiclass(costs=costs), np.eye(3), list("abc")).task
    by_label = {y: dict(zip("abc", row, strict=True)) for y, row in zip("abc", costs, strict=True)}
    batch = Batch.of(task, np.ones((4, 3)), list("abcz"))
    enumerate_all(batch, lambda y, guess: by_label[y][guess] if y in by_label else 5)
    for same in (by_label, pd.DataFrame(by_label).T.loc[list("cab"), list("bca")]):
        other = Batch.for_training(Multiclass(costs=same), np.eye(3), list("abc"))
        assert other.judge.table[:3].tolist() == costs


@pytest.mark.parametrize("chain", [True, False])
@pytest.mark.parametrize("loss", ["f1", "hamming", "subset"])
def test_multilabel_oracle(loss, chain):
    def true_loss(gold, guess):
        return {
            "f1": len(gold ^ guess) / max(len(gold) + len(guess), 1),
            "hamming": len(gold ^ guess) / len(gold | set("abcd")),
            "subset": gold != guess,
        }[loss] + 0.0

    task = Multilabel(loss=loss, chain=chain)
    task = Batch.for_training(task, np.eye(2), [set("ab"), set("cd")]).task
    Y = [set(labels) for labels in ("", "a", "d", "bc", "abcd", "az", "yz")]
    enumerate_all(Batch.of(task, np.ones((len(Y), 2)), Y), true_loss)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("loss", ["ndcg", "map", "hamming"])
def test_ranking_oracle(loss, training):
    def true_loss(grades, scores):
        ranked, ideal = np.array(grades)[np.argsort(scores)[::-1]], np.sort(grades)[::-1]
        if loss == "hamming":
            return np.mean(ranked[:3] != ideal[:3])
        if not any(grades):
            return 0
        if loss == "map":
            precisions = np.cumsum(ranked > 0) / np.arange(1, len(ranked) + 1)
            depth = 4 if training else None
            return 1 - precisions[:depth][ranked[:depth] > 0].sum() / np.count_nonzero(grades)
        gain, best = (
            sum((2**g - 1) / np.log2(2 + i) for i, g in enumerate(each[:3]))
            for each in (ranked, ideal)
        )
        return 1 - gain / best

    Y = [[0, 2, 1, 1, 0], [1, 3, 2, 0.5, 2], [0, 0, 0], [0, 1], [2], [1, 0, 0, 0]]
    X = [RNG.normal(size=(len(y), 2)) for y in Y]
    batch = Batch.for_training(Ranking(loss=loss, k=3, depth=4), X, Y)
    enumerate_all(batch if training else Batch.of(batch.task, X, Y), true_loss)


@pytest.mark.parametrize("loss", ["tolerance", "structed"])
def test_vowel_oracle(loss):
    def true_loss(gold, guess):
        onset, offset = (5 * abs(a - b) for a, b in zip(gold, guess, strict=True))
        if loss == "tolerance":
            return max(0, onset - 10) + max(0, offset - 15)
        return onset * (onset >= 5) + offset * (offset >= 10)

    X = [RNG.normal(size=(size, 2)) for size in (14, 14, 9, 2)]
    Y = [(3, 7), (0, 14), (8, 9), (0, 1)]
    task = VowelDuration(loss=loss, min_length=3, max_length=6)
    enumerate_all(Batch.for_training(task, X, Y), true_loss)


def test_vowel_features_do_not_change_with_position_or_length():
    frames = RNG.normal(size=(90, 3))
    batch = Batch.for_training(VowelDuration(), [frames, frames[17:70]], [(30, 50), (13, 33)])
    problem, features = batch.problem(), []
    for example, path in enumerate(batch.Y):
        state, tally = batch.new_states(1)[0], batch.new_tallies(1)[0]
        problem.start(example, state, tally)
        features.append([])
        for action in path:
            features[-1] += problem.action_features(state, action).values.tolist()
            problem.step(state, tally, action)
    assert features[0] == pytest.approx(features[1], abs=1e-4)


def test_recropping_moves_the_labels_with_the_frames():
    X, Y = recrop([np.arange(140)[:, None]] * 50, [(30, 62)] * 50, seed=1)
    assert {(x[on, 0], x[off, 0]) for x, (on, off) in zip(X, Y, strict=True)} == {(30, 62)}
    margins = np.array([(on, len(x) - off) for x, (on, off) in zip(X, Y, strict=True)])
    assert margins.min() >= 10 and margins.std(axis=0).min() > 4


def test_metrics_agree_with_scikit_learn():
    gold, guess = RNG.integers(4, size=60).tolist(), RNG.integers(1, 5, size=60).tolist()
    ours = Multiclass().metrics(gold, guess)
    assert ours["accuracy"] == metrics.accuracy_score(gold, guess)
    assert ours["macro_f1"] == pytest.approx(metrics.f1_score(gold, guess, average="macro"))

    gold, guess = RNG.random((2, 80, 4)) < [0.3, 0.2, 0.4, 0]
    ours = Multilabel().metrics(list(gold), list(guess))
    for name, average, empty in (
        ("example", "samples", 1),
        ("micro", "micro", 0),
        ("macro", "macro", 0),
    ):
        theirs = metrics.f1_score(gold, guess, average=average, zero_division=empty)
        assert ours[f"{name}_f1"] == pytest.approx(theirs)
    assert ours["hamming_loss"] == pytest.approx(metrics.hamming_loss(gold, guess))
    assert ours["subset_accuracy"] == metrics.accuracy_score(gold, guess)


def test_ranking_metrics_agree_with_scikit_learn_on_ties():
    Y = [RNG.choice([0, 0, 0, 1, 2], size) for size in RNG.integers(2, 16, 40)]
    scores = [RNG.integers(5, size=len(y)) for y in Y]
    ours, counted = (
        Ranking().metrics(Y, scores),
        [(y, s) for y, s in zip(Y, scores, strict=True) if y.any()],
    )
    for k in (1, 3, 5, 10):
        theirs = [metrics.ndcg_score([2**y - 1], [s], k=k) for y, s in counted]
        assert ours[f"ndcg@{k}"] == pytest.approx(np.mean(theirs))
    assert ours["map"] == pytest.approx(
        np.mean([metrics.average_precision_score(y > 0, s) for y, s in counted])
    )
    assert ours["queries_without_relevant"] == len(Y) - len(counted) > 0


@pytest.mark.parametrize("kind", [Multiclass, Multilabel, OCR, Ranking, VowelDuration])
def test_cpi_learns_the_built_in_data_and_its_model_file_predicts_the_same(kind, tmp_path):
    task = kind()
    model, (X, Y) = sp2rl.CPI(task).fit(*task.sample_data()), task.sample_data("dev")
    batch = Batch.of(model.task_, X, Y)
    paths = roll_out(batch, RandomPolicy(), seeds=np.arange(len(X)))
    assert -model.score(X, Y) < 0.6 * batch.losses(paths).mean()
    model.save(tmp_path / "model")
    predictions = model.predict(X)
    assert sp2rl.load(tmp_path / "model").predict(X) == predictions
    assert model.predict(X[3:4]) == predictions[3:4] and model.predict([]) == []
    assert len({model.task_.describe(X[0], paths[0][:size]) for size in (0, 1)}) == 2
    if kind in (Multiclass, OCR, VowelDuration):
        before, after = (model.task_.draw(X[0], paths[0][:size]) for size in (0, 1))
        assert before.dtype == np.uint8 and before.shape == after.shape and (before != after).any()


def test_the_order_of_documents_changes_no_score():
    model, X = sp2rl.CPI(Ranking()).fit(*Ranking().sample_data()), Ranking().sample_data("dev")[0]
    assert model.predict([x[::-1] for x in X]) == [scores[::-1] for scores in model.predict(X)]
    assert model.predict([sparse.csr_array(x) for x in X]) == model.predict(X)


@pytest.mark.parametrize("noise", [0, 1])
def test_tied_scores_do_not_favour_documents_listed_best_first(noise):
    X = [query + noise * RNG.normal(size=(8, 2)) * np.ones((8, 2)) for query in range(300)]
    model = sp2rl.CPI(Ranking()).fit(X, [[0] * 8] * 300)  # Nothing to learn: every score ties.
    winners = np.bincount(np.argmax(model.predict(X), axis=1), minlength=8)
    assert winners.min() > 15 and winners.max() < 65


def test_costs_move_the_decision():
    X, Y = RNG.normal(size=(400, 1)), RNG.integers(2, size=400)
    for costs, safe in (([[0, 1], [20, 0]], 1), ([[0, 20], [1, 0]], 0)):
        model = sp2rl.CPI(Multiclass(costs=costs, landmarks=0)).fit(X, Y)
        assert np.mean(np.array(model.predict(X)) == safe) > 0.9


def test_every_form_of_input_gives_the_same_predictions():
    X, Y = Multiclass().sample_data("dev")
    frame = pd.DataFrame(X, columns=[f"pixel {n}" for n in range(64)])
    model = sp2rl.CPI(Multiclass()).fit(frame, pd.Series(Y))
    X, _ = Multiclass().sample_data("test")
    frame = pd.DataFrame(X, columns=frame.columns)
    expected = model.predict(X)
    assert set(map(type, expected)) == {int}
    forms = [
        np.array(X),
        np.array(X).reshape(-1, 8, 8),
        [list(x) for x in X],
        sparse.coo_array(np.array(X)),
    ]
    for form in [*forms, list(sparse.csr_matrix(np.array(X))), frame.iloc[:, ::-1].assign(id="a")]:
        assert model.predict(form) == expected


def test_categories_and_dictionaries_are_learned_and_unknown_ones_ignored():
    records = [
        {"colour": colour, "size": float(n % 5)} for n, colour in enumerate(["red", "blue"] * 20)
    ]
    new = [*records[:2], {"colour": "red", "size": 2.0, "age": 3}, {"colour": "green", "size": 1.0}]
    for form in (list, pd.DataFrame):
        model = sp2rl.CPI(Multiclass()).fit(form(records), ["hot", "cold"] * 20)
        assert model.predict(form(new))[:3] == ["hot", "cold", "hot"]


def test_a_single_class_and_constant_columns():
    assert sp2rl.CPI(Multiclass()).fit([[1, 0]] * 3, [7] * 3).predict([[5, 5]]) == [7]


@pytest.mark.parametrize(
    ("Y", "expected"),
    [
        ([[1, 0, 1], [0, 1, 0]], [[1, 0, 1], [0, 1, 0]]),
        (sparse.csr_array([[1, 0, 1], [0, 1, 0]]), [[1, 0, 1], [0, 1, 0]]),
        (pd.DataFrame({"a": [True, False], "b": [False, True]}), [[1, 0], [0, 1]]),
        ([{"sea", "sky"}, set()], [{"sea", "sky"}, set()]),
        ([[5, 2], [3]], [[2, 5], [3]]),
    ],
)
def test_label_sets_come_back_in_their_form(Y, expected):
    assert sp2rl.CPI(Multilabel()).fit(np.eye(2), Y).predict(np.eye(2)) == expected


@pytest.mark.parametrize(
    ("task", "X", "Y", "message"),
    [
        (Multiclass(), [[1, 2], [1, np.nan]], [0, 1], "row 1, column 1, is NaN"),
        (Multiclass(), [[1, 2], [1]], [0, 1], "row 1 has 1 features"),
        (Multiclass(), [[1, 2], [1, "x"]], [0, 1], "holds something else"),
        (Multiclass(), ["a", "b"], [0, 1], "must be a vector"),
        (Multiclass(), [[1], {"a": 1}], [0, 1], "these features are dictionaries"),
        (Multiclass(costs=[[0, 1], [1, 0]]), np.eye(3), [0, 1, 2], "there are 3 classes"),
        (Multiclass(costs=[[0, -1], [1, 0]]), np.eye(2), [0, 1], "from 0 up"),
        (Multiclass(costs={0: {5: 1}}), np.eye(2), [0, 1], "5 is not one of the classes"),
        (Multilabel(), np.eye(2), [[0, 1, 1], [1, 0]], "example 1 has 2 label flags"),
        (Multilabel(), np.eye(2), [0, 1], "must be a set"),
        (Multilabel(loss="F1"), np.eye(2), np.eye(2), "did you mean 'f1'"),
        (Ranking(), np.eye(2), [1, 0], "must be a list of vectors"),
        (Ranking(), [np.eye(2)], [[1]], "2 documents but 1 grades"),
        (Ranking(), [np.eye(2)], [[1, np.nan]], "grades go from 0"),
        (VowelDuration(), [np.eye(5)], [(3, 9)], "offset ≤ 5"),
        (VowelDuration(), [np.full((5, 2), np.inf)], [(1, 3)], "NaN, infinity"),
        (OCR(), [np.eye(3)], ["ab"], "3 tokens but 2 labels"),
    ],
)
def test_bad_examples_are_refused(task, X, Y, message):
    with pytest.raises(InputError, match=message):
        Batch.for_training(task, X, Y)


@pytest.mark.parametrize("kind", [OCR, VowelDuration, Segmentation])
def test_metrics_need_a_prediction_for_each_output(kind):
    Y = kind().sample_data("dev")[1]
    with pytest.raises(InputError, match=r"3 gold \w+ but 1 predictions"):
        kind().metrics(Y[:3], Y[:1])
