import gzip

import gymnasium
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score

import sp2rl
from sp2rl import InputError, envs
from sp2rl.data import findings
from sp2rl.policies import OraclePolicy
from sp2rl.rollouts import following
from sp2rl.scorers.linear.weights import grown_weights
from sp2rl.search.batch import Batch
from sp2rl.tasks import Ranking

RANKING = "sp2rl/Ranking-v0"


def queries(count=60, size=8, seed=0):
    """Listed best first. A document's grade follows from its first feature."""
    X = np.random.default_rng(seed).random((count, size, 2))
    X = [x[np.argsort(-x[:, 0])] for x in X]
    return X, [(x[:, 0] * 3).astype(int).tolist() for x in X]


@pytest.fixture(scope="module")
def model():
    return sp2rl.CPI(Ranking()).fit(*queries())


def first_features(x):
    if isinstance(x, pd.DataFrame):
        assert list(x.index) == list(range(len(x)))
    rows = x.toarray() if sparse.issparse(x) else x
    return np.array([row["a"] for row in x] if isinstance(x, tuple) else np.array(rows)[:, 0])


class Perfect:
    def __call__(self, observation, mask):
        if not (isinstance(observation, tuple) and not observation):
            self.rows = iter(np.argsort(-first_features(observation)))
        return next(self.rows)


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        np.ndarray.tolist,
        sparse.coo_array,
        pd.DataFrame,
        lambda x: tuple({"a": a, "b": b} for a, b in x),
    ],
)
def test_in_the_papers_form_action_k_is_row_k(form):
    X, Y = queries(10)
    env = gymnasium.make(RANKING, data=(list(map(form, X)), Y), observation="paper", strict=True)
    agent, (observation, info), ended = Perfect(), env.reset(seed=0), False
    assert observation in env.observation_space
    while not ended:
        observation, _, ended, _, info = env.step(agent(observation, None))
    assert info["loss"] == 0 and env.output() == [8, 7, 6, 5, 4, 3, 2, 1]
    assert envs.evaluate(Perfect(), env)["ndcg@10"] == pytest.approx(1)


@pytest.mark.parametrize("offset", [0, 1e12])
def test_neither_rows_nor_actions_tell_the_order_of_the_file(offset):
    X, Y = queries(400)
    env = gymnasium.make(RANKING, data=([x + offset for x in X], Y), observation="paper")
    best = [env.reset()[0][:, 0].argmax() for _ in X]
    assert 25 < np.bincount(best, minlength=8).min() <= np.bincount(best).max() < 75


def test_every_document_has_its_place_however_many_there_are(model):
    (x,), _ = queries(1, 1300, seed=1)
    x[:, 1] = 0.5
    assert model.predict([x]) == [list(range(1300, 0, -1))]
    shallow = sp2rl.CPI(Ranking(loss="map", k=2, depth=3)).fit(*queries())
    assert shallow.predict([x[::50]]) == [list(range(26, 0, -1))]


@pytest.mark.parametrize("learner", [sp2rl.CPI, sp2rl.SSVM])
def test_a_long_query_is_sorted_as_its_documents_would_be_picked(learner, monkeypatch):
    model = learner(Ranking(loss="map"), **{"beam": 2} if learner is sp2rl.SSVM else {})
    model.fit(*queries())
    each = [queries(1, size, size) for size in (5, 1100, 7, 1200)]
    X, Y = [x for (x,), _ in each], [y for _, (y,) in each]
    batch = Batch.of(model.task_, X)
    lengths = following.sorted_paths(batch, model.policy_.weights, np.arange(4)).lengths
    assert lengths.tolist() == [0, 1100, 0, 1200]
    quick = model.predict(X), model.score(X, Y)
    monkeypatch.setattr(following, "_LONG_EPISODE", np.inf)
    assert quick == (model.predict(X, beam=1), model.score(X, Y, beam=1))


def test_an_agent_ranks_all_of_the_environments_own_documents():
    X, Y = queries(5, 12)
    env = gymnasium.make(RANKING, data=(X, Y), k=2, observation="paper")
    scores = envs.predict(Perfect(), env)
    assert scores == [list(range(12, 0, -1))] * 5
    expected = np.mean([average_precision_score(np.array(y) > 0, scores[0]) for y in Y])
    assert envs.evaluate(Perfect(), env)["map"] == pytest.approx(expected)
    assert sorted(envs.predict(OraclePolicy(), env)[0]) == list(range(1, 13))


@pytest.mark.parametrize(("size", "offset"), [(1e-30, 0), (1e30, 0), (3600, 1.7e9), (1, -1e12)])
def test_features_of_any_size_and_offset(size, offset):
    def moved(X, Y):
        return [x * [size, 1] + [offset, 0] for x in X], Y

    model = sp2rl.CPI(Ranking()).fit(*moved(*queries()))
    assert model.evaluate(*moved(*queries(seed=1)))["ndcg@10"] > 0.98


def test_going_on_learns_a_new_feature_and_starts_from_the_old_scores():
    def named(key, X, Y):
        return [[{key: a, "noise": b} for a, b in x] for x in X], Y

    old = sp2rl.SSVM(Ranking()).fit(*named("old", *queries()))
    new = sp2rl.SSVM(Ranking(), init=old).fit(*named("new", *queries(seed=1)))
    for key in "old", "new":
        assert new.evaluate(*named(key, *queries(seed=2)))["ndcg@10"] > 0.95
    batch, growth = Batch.extending(old.task_, *named("new", *queries(seed=1)))
    moved = grown_weights(old.policy_.weights, growth, batch.layout)

    def scores(task, weights):
        rows = task.encode(named("old", *queries(3))[0]).space.documents
        return sparse.csr_array((rows.values, rows.ids, rows.starts)) @ weights.shared

    assert scores(batch.task, moved) == pytest.approx(scores(old.task_, old.policy_.weights))


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([[1, 2]], "2 gold outputs but 1 predictions"),
        ([[1, 2], [1, 2], [1, 2]], "2 gold outputs but 3 predictions"),
        ([[1, 2, 3], [1]], "query 0 has 2 documents but 3 scores"),
        ([[1, 2], [1, np.nan]], "query 1 has a score of nan"),
    ],
)
def test_metrics_refuse_scores_that_do_not_fit(predictions, message):
    with pytest.raises(InputError, match=message):
        Ranking().metrics([[1, 0], [0, 1]], predictions)


LINES = ["2 1:0.9 2:0.1", "0 1:0.1 2:0.2", "0 1:0.2 2:0.3", "2 1:0.8 2:0.3", "1 1:0.5 2:0.3"]
DATA, GRADES = "\n".join(LINES) + "\n", [[2, 0], [0, 2, 1]]
TABLE = DATA.replace(" 1:", ",").replace(" 2:", ",")


def written(folder, files):
    for name, text in files.items():
        (folder / name).write_bytes((gzip.compress if ".gz" in name[-3:] else bytes)(text.encode()))
    return folder / next(iter(files))


@pytest.mark.parametrize(
    "files",
    [
        {"train.txt": DATA, "train.txt.query": "2\n3\n"},
        {"rank.train": DATA, "rank.train.group": "\ufeff2\r\n\r\n3"},
        {"train.gz": DATA, "train.query": "2.000e+00\n3.000e+00\n"},
        {"train.gz": DATA, "train.query.gz": "2 3"},
        {"a.csv": TABLE, "a.csv.query": "2\n3\n"},
        {"a.tsv": "y\tu\tv\n" + TABLE.replace(",", "\t"), "a.tsv.query": "2\n3\n"},
        {"a": "# two queries\n\n" + DATA, "a.query": "2\n0\n3\n", "a.group": "2\n0\n3\n"},
    ],
)
def test_queries_come_from_the_file_beside_the_data(files, model, tmp_path):
    path = written(tmp_path, files)
    with findings.collected() as found:
        X, Y = Ranking().read(path)
    assert Y == GRADES and X[1][:, 0] == pytest.approx([0.2, 0.8, 0.5])
    assert list(files)[1] in found[0]
    assert "".join(Ranking().annotate(path, model.predict)).split() == ["2", "1", "1", "3", "2"]


@pytest.mark.parametrize("header", ["u,v,Relevance\n", ""])
def test_a_table_is_scored_with_or_without_its_grades(header, tmp_path):
    rows = [line.split(",") for line in TABLE.split()]
    graded = header + "".join(
        ",".join([*row[1:], row[0]] if header else row) + "\n" for row in rows
    )
    bare = header.replace(",Relevance", "") + "".join(",".join(row[1:]) + "\n" for row in rows)
    written(tmp_path, {"a": graded, "a.query": "2\n3\n", "b": bare, "b.query": "2\n3\n"})
    X, Y = Ranking().read(tmp_path / "a")
    model = sp2rl.CPI(Ranking()).fit(X * 9, Y * 9)
    assert Y == GRADES
    for name in "ab":
        assert "".join(model.task_.annotate(tmp_path / name, model.predict)).split() == list(
            "21132"
        )
    with pytest.raises(InputError, match="the relevance grade is missing"):
        model.task_.read(tmp_path / "b")


def test_a_tables_column_may_hold_categories(tmp_path):
    path = written(tmp_path, {"a": "label,site\n1,7\n0,8\n", "a.query": "2\n"})
    assert Ranking(text_columns="site").read(path)[0][0].tolist() == [["7"], ["8"]]


def test_a_named_format_beats_what_the_files_suggest(tmp_path):
    with_qid = DATA.replace(" 1:", " qid:7 1:")
    path = written(tmp_path, {"a": with_qid, "a.query": "2\n3\n", "a.group": "4\n1\n"})
    for format, sizes in [(None, [5]), ("letor", [5]), ("lightgbm", [2, 3]), ("xgboost", [4, 1])]:
        assert list(map(len, Ranking().read(path, format=format)[1])) == sizes
        assert list(map(len, gymnasium.make(RANKING, data=path, format=format).batch.Y)) == sizes


@pytest.mark.parametrize(
    ("beside", "format", "message"),
    [
        ({}, None, r"line 1: expected a query.*NAME\.query"),
        ({"a.query": "2\n3\n"}, "letor", "line 1: expected a query"),
        ({"a.query": "2\n3\n"}, "xgboost", r"NAME\.group"),
        ({"a.query": "2\n3\n"}, "lgbm", "unknown format"),
        ({"a.query": "2\n2\n"}, None, "5 rows, but the sizes in .*a.query add up to 4"),
        ({"a.query": "2\n1e15\n"}, None, "5 rows, but the sizes"),
        ({"a.query": "1\n1\n2\n2\n2\n"}, None, "not each row's query"),
        ({"a.query": "size\n2\n3\n"}, None, "a.query, line 1: expected a query's number of rows"),
        ({"a.query": "7\n-2\n"}, None, "a.query, line 2"),
        ({"a.query": "2\n3\n", "a.group": "5\n"}, None, "--format lightgbm or --format xgboost"),
    ],
)
def test_queries_that_do_not_fit_are_refused_before_any_output(beside, format, message, tmp_path):
    path = written(tmp_path, {"a": DATA, **beside})
    with pytest.raises(InputError, match=message):
        Ranking().read(path, format=format)
    with pytest.raises(InputError, match=message):
        next(Ranking().annotate(path, lambda X: [[0] * len(x) for x in X], format=format))
