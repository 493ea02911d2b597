"""Model files outlive changes to sp2rl's layout, to its classes' state, and to scikit-learn."""

import importlib
import io
import json
import pkgutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import sklearn
from released_tasks import Shouting, Thresholds
from sklearn.base import BaseEstimator, clone
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import sp2rl
from sp2rl import CPI, InputError
from sp2rl.classifiers.estimators import boosted_trees, fit_copy
from sp2rl.classifiers.forests import binned, portable
from sp2rl.component import Component
from sp2rl.storage import format1
from sp2rl.storage.tags import BY_TAG, BY_TARGET, STORED_CLASSES
from sp2rl.storage.trust import name_of
from sp2rl.tasks import Multiclass, Tagging

RELEASED = Path(__file__).with_name("released")
ROWS, LABELS = [[0.0, 1], [1, 0], [0, 2], [2, 0]] * 3, ["a", "b"] * 6
NEVER_STORED = {"ActorPolicy", "GreedyPolicy", "_SoftmaxPolicy"}


def edited(path, target, change):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def subclasses(cls):
    for subclass in cls.__subclasses__():
        yield subclass
        yield from subclasses(subclass)


def test_every_component_has_a_tag_and_every_tag_a_class():
    pytest.importorskip("stable_baselines3")  # It imports every module; `make test-nn` runs it.
    for module in pkgutil.walk_packages(sp2rl.__path__, "sp2rl."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    own = {cls for cls in subclasses(Component) if cls.__module__.startswith("sp2rl.")}
    leaves = {cls for cls in own if not own & {*cls.__subclasses__()}}
    assert {cls.__name__ for cls in leaves if name_of(cls) not in BY_TARGET} == NEVER_STORED
    assert all(name_of(pkgutil.resolve_name(target)) == target for target in BY_TARGET)
    assert len(BY_TARGET) == len(BY_TAG) == len(STORED_CLASSES)
    assert set(format1._TAGS.values()) <= set(BY_TAG)


def test_loading_imports_no_task_that_the_file_does_not_name():
    script = "import sys, sp2rl; sp2rl.load(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", script, RELEASED / "v1-ranking-cpi.sp2rl"]
    modules = [name.split(".") for name in subprocess.check_output(command, text=True).split()]
    in_tasks = [name[2:] for name in modules if name[:2] == ["sp2rl", "tasks"] and len(name) > 3]
    assert {folder for folder, file in in_tasks if file != "parts"} == {"common", "ranking"}


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*-cpi.sp2rl")), ids=lambda path: path.stem)
def test_a_file_names_no_module_of_sp2rl(path, tmp_path):
    sp2rl.load(path).save(tmp_path / "model")
    assert b"sp2rl." not in zipfile.ZipFile(tmp_path / "model").read("model.json")


@pytest.mark.parametrize("task", [Tagging, Shouting])
def test_only_older_states_are_migrated_also_in_a_subclass(task, tmp_path, monkeypatch):
    def double(state):
        if state.fitted:
            state.fitted["labels_"] = [label * 2 for label in state.fitted["labels_"]]

    CPI(task(), max_iter=1).fit([["a"]], [["X"]]).save(tmp_path / "old")
    monkeypatch.setattr(BY_TAG["tagging"], "migrations", (*BY_TAG["tagging"].migrations, double))
    sp2rl.load(tmp_path / "old", [task]).save(tmp_path / "new")
    assert sp2rl.load(tmp_path / "new", [task]).predict([["a"]]) == [["XX"]]
    monkeypatch.undo()
    with pytest.raises(InputError, match="upgrade to open it"):
        sp2rl.load(tmp_path / "new", [task])


def test_boosted_trees_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    X, unseen = rng.normal(size=(2, 2000, 4)).astype(np.float32)
    X[:, 3] = X[:, 3] > 0
    fitted = fit_copy(boosted_trees(), X, X[:, 0] * X[:, 1] > 0, rng.random(len(X)), rng)
    trees = portable(fitted, X)
    np.testing.assert_allclose(trees.decision_function(unseen), fitted.decision_function(unseen))
    assert np.mean(fitted.predict(unseen) == (unseen[:, 0] * unseen[:, 1] > 0)) > 0.95
    assert [len(np.unique(column)) for column in binned(X, 255).T] == [255, 255, 255, 2]
    assert trees.is_consistent()
    trees.forest.children[0, 0] = 0
    assert not trees.is_consistent()


def test_built_in_trees_are_stored_without_scikit_learns_objects(tmp_path):
    CPI(Multiclass(), classifier="trees", max_iter=1).fit(ROWS, LABELS).save(tmp_path / "model")
    assert not [n for n in zipfile.ZipFile(tmp_path / "model").namelist() if n.endswith(".skops")]


@pytest.mark.parametrize("name", ["boosted-trees-tuned", "logistic-regression"])
def test_settings_from_an_older_scikit_learn_load_quietly_and_can_be_cloned(name, caplog, recwarn):
    model = sp2rl.load(RELEASED / f"v1-{name}-sklearn-1.6.sp2rl")
    assert repr(clone(model)) == repr(model)
    assert "scikit-learn" not in caplog.text and not recwarn


def from_another_version(tmp_path, old=b"", new=b""):
    def in_schema(name, content):
        changed = content.replace(sklearn.__version__.encode(), b"0.9").replace(old, new)
        return changed if name == "schema.json" else content

    def in_model(name, content):
        is_estimator = name.endswith(".skops")
        return (
            edited(io.BytesIO(content), io.BytesIO(), in_schema).getvalue()
            if is_estimator
            else content
        )

    model = CPI(Multiclass(), classifier=GaussianNB(), max_iter=1, alpha=1).fit(ROWS, LABELS)
    model.save(tmp_path / "model")
    return edited(tmp_path / "model", tmp_path / "edited", in_model)


@pytest.mark.parametrize(("old", "new"), [(b'"theta_"', b'"means_"'), (b"naive_bayes", b"moved")])
def test_an_estimator_that_another_version_cannot_run_names_both_versions(tmp_path, old, new):
    with pytest.raises(InputError, match=rf"scikit-learn 0\.9, but {sklearn.__version__} is"):
        sp2rl.load(from_another_version(tmp_path, old, new))


def test_an_estimator_that_another_version_can_run_loads_and_says_so(tmp_path, caplog):
    assert sp2rl.load(from_another_version(tmp_path)).predict(ROWS) == LABELS
    assert "fitted with scikit-learn 0.9" in caplog.text


class Identity(BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return X


class Doubter(BaseEstimator):
    def fit(self, X, y):
        self.ready_ = True
        return self

    def predict(self, X):
        return np.zeros(X.shape[0])


def test_every_untrusted_type_is_named_at_once(tmp_path):
    learner = CPI(
        Thresholds(), classifier=make_pipeline(Identity(), Doubter()), max_iter=1, alpha=1
    )
    learner.fit([[0, 3]], [["low", "high"]]).save(tmp_path / "model")
    with pytest.raises(InputError, match=r"trusted=\[Thresholds, Doubter, Identity\]"):
        sp2rl.load(tmp_path / "model")
    assert sp2rl.load(tmp_path / "model", [Thresholds, Doubter, Identity]).predict([[1]])


def test_a_classifier_that_could_not_be_read_back_is_not_saved(tmp_path):
    model = CPI(Multiclass(), classifier=Doubter(), max_iter=1, alpha=1).fit(ROWS, LABELS)
    model.policy_.members[0].stream_ = (number for number in range(3))
    with pytest.raises(InputError, match=r"^cannot save a Doubter[^\n]*$"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_the_manifest_gives_each_parts_version(tmp_path):
    CPI(Multiclass(), max_iter=1).fit(ROWS, LABELS).save(tmp_path / "model")
    versions = json.loads(zipfile.ZipFile(tmp_path / "model").read("model.json"))["versions"]
    assert {"cpi", "learner", "multiclass", "linear-policy"} <= set(versions)
    assert all(number == BY_TAG[tag].version for tag, number in versions.items())
