"""Saving and loading."""

import zipfile
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import sp2rl
from sp2rl import CPI, InputError
from sp2rl.reductions import WAP
from sp2rl.storage import packing
from sp2rl.storage.atomic import atomic_write
from sp2rl.tasks import Chunking, Multiclass

X, Y = (part[:30] for part in Chunking(keep=["NP"]).sample_data("train"))
UNSEEN = Chunking().sample_data("dev")[0][:20]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.sp2rl"
    CPI(Chunking()).fit(X, Y).save(path)
    return path


def rewritten(path, target, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(
                name, change(old.read(name).decode()) if name == "model.json" else old.read(name)
            )
    return target


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alpha": 0.5, "classifier": "winnow"},
        {"classifier": LogisticRegression(), "costing": True},
        {"classifier": "trees"},
        {"classifier": GradientBoostingClassifier(n_estimators=3)},
        {"classifier": RandomForestClassifier(3)},
        {"classifier": KNeighborsClassifier()},
        {"classifier": make_pipeline(MaxAbsScaler(), MLPClassifier((2,), max_iter=3))},
    ],
    ids=lambda options: str(options)[:40],
)
def test_a_loaded_model_is_the_saved_one(tmp_path, options):
    model = CPI(Chunking(keep=["NP"]), reduction=WAP(costing_rounds=2), max_iter=2, **options).fit(
        X, Y
    )
    model.save(tmp_path / "model")
    loaded = sp2rl.load(tmp_path / "model")
    assert loaded.predict(UNSEEN) == model.predict(UNSEEN)
    assert (repr(loaded), loaded.history_) == (repr(model), model.history_)


def test_the_same_seed_gives_the_same_bytes(saved, tmp_path):
    CPI(Chunking()).fit(X, Y).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


def test_weights_are_packed_without_loss():
    matrix = (np.random.default_rng(0).normal(size=(9, 24)).astype(np.float32)).clip(0)
    bits, values = packing.pack(matrix)
    assert len(values) == np.count_nonzero(matrix)
    assert np.array_equal(packing.unpack(bits, values), matrix)


def test_damage_anywhere_gives_an_error_or_the_same_model(saved, tmp_path):
    content, expected, rng = (
        saved.read_bytes(),
        sp2rl.load(saved).predict(UNSEEN),
        np.random.default_rng(0),
    )
    places = [
        *rng.integers(len(content), size=40),
        *(len(content) - 1 - rng.integers(400, size=60)),
    ]
    refused = 0
    for place in places:
        flipped = content[:place] + bytes([content[place] ^ 0x55]) + content[place + 1 :]
        for damaged in (content[:place], flipped):
            (tmp_path / "damaged").write_bytes(damaged)
            try:
                assert sp2rl.load(tmp_path / "damaged").predict(UNSEEN) == expected
            except InputError as error:
                refused += str(error).startswith(str(tmp_path / "damaged"))
    assert refused > len(places)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 2', '"format_version": 99', "upgrade"),
        ('"cpi": 1', '"cpi": 99', "upgrade"),
        ('"cpi": 1', '"a-later-learner": 1', "upgrade"),
        ('"tag": "chunking"', '"class": "subprocess:Popen"', "not loaded unless you name it"),
        ('"tag": "chunking"', '"class": "sp2rl.recipes:Path"', "not loaded unless you name it"),
        ('"tag": "chunking"', '"tag": "sp2rl.recipes:import_named"', "damaged"),
        ('"seed_"', '"predict"', "not a fitted one"),
        ('"n_hashed_": ', '"n_hashed_": 9', "other features or actions"),
    ],
)
def test_an_edited_manifest_is_refused(saved, tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        sp2rl.load(
            rewritten(saved, tmp_path / "edited", lambda text: text.replace(old, new))
        ).predict(UNSEEN)


@pytest.mark.parametrize("field", ["feature", "children_right"])
def test_a_tree_that_points_outside_itself_is_refused(tmp_path, field):
    model = CPI(Chunking(), classifier=RandomForestClassifier(2), alpha=1, max_iter=1).fit(X, Y)
    getattr(model.policy_.members[0].estimators_[1].tree_, field)[0] = 10**6
    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="a tree points outside"):
        sp2rl.load(tmp_path / "model")


def test_a_file_past_the_size_limit_is_refused_unread(saved, monkeypatch):
    monkeypatch.setattr("sp2rl.storage.archive.MAX_BYTES", 1000)
    with pytest.raises(InputError, match="more than the limit"):
        sp2rl.load(saved)


class Counting(Chunking):
    def learn_labels(self, Y):
        super().learn_labels(Y)
        self.counts_, self.groups_ = Counter("aab"), defaultdict(list, a=[1])


def test_counters_and_default_dictionaries_keep_their_defaults(tmp_path):
    model = CPI(Counting(), max_iter=1).fit(X[:5], Y[:5])
    model.save(tmp_path / "model")
    task = sp2rl.load(tmp_path / "model", [Counting]).task_
    assert [task.counts_[key] for key in "abc"] == [2, 1, 0]
    assert [task.groups_[key] for key in "ab"] == [[1], []]
    model.task_.groups_ = defaultdict(lambda: 7)
    with pytest.raises(InputError, match="cannot hold a defaultdict"):
        model.save(tmp_path / "model")


@pytest.mark.parametrize(
    "costs",
    [
        pd.DataFrame([[0, 5], [1, 0]], index=["b", "a"], columns=["b", "a"]),
        pd.DataFrame([[0, 5], [1, 0]], columns=["b", "a"]),
        pd.DataFrame([[0, 1], [5, 0]]),
    ],
)
def test_settings_from_pandas_are_saved(tmp_path, costs):
    rows, labels = [[0], [1], [0], [1]], pd.Series(list("abab"))
    model = CPI(Multiclass(costs=costs, classes=labels.unique())).fit(rows, labels)
    model.save(tmp_path / "model")
    for each in (model, sp2rl.load(tmp_path / "model")):
        assert (each.score([[0]], ["b"]), each.score([[1]], ["a"])) == (-5, -1)


def test_a_frozen_model_among_the_settings_is_saved(saved, tmp_path):
    teacher = FrozenEstimator(sp2rl.load(saved))
    model = sp2rl.DAgger(Chunking(), roll_in=teacher, max_iter=1).fit(X, Y)
    model.save(tmp_path / "model")
    assert sp2rl.load(tmp_path / "model").predict(UNSEEN) == model.predict(UNSEEN)


def mistakes(gold, predicted):
    return sum(a != b for a, b in zip(gold, predicted, strict=True))


class Doubter(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.zeros(X.shape[0])


def test_a_users_code_is_used_only_when_it_is_named(tmp_path):
    path, model = tmp_path / "model", CPI(Chunking(loss=mistakes), max_iter=1).fit(X[:5], Y[:5])
    model.save(path)
    assert sp2rl.load(path).predict(X) == model.predict(X)
    with pytest.raises(InputError, match=r"trusted=\[mistakes"):
        sp2rl.load(path).score(X, Y)
    assert sp2rl.load(path, trusted=[mistakes]).score(X, Y) == model.score(X, Y)

    model = CPI(Chunking(), classifier=Doubter(), max_iter=1, alpha=1).fit(X[:5], Y[:5])
    model.save(path)
    with pytest.raises(InputError, match=r"trusted=\[Doubter"):
        sp2rl.load(path)
    assert sp2rl.load(path, trusted=[Doubter]).predict(X) == model.predict(X)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, failure):
    (tmp_path / "model").write_text("old")
    with pytest.raises((KeyboardInterrupt, InputError)), atomic_write(tmp_path / "model") as stream:
        stream.write(b"new")
        raise failure
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model", "old")]


def test_a_write_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with atomic_write(tmp_path / "link") as stream:
        stream.write(b"new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
