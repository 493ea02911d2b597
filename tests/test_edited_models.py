"""A model file that was edited, checksums and all, gives a prediction or a clear error.

`SP2RL_FUZZ_ROUNDS=2000 pytest tests/test_edited_models.py` searches further.
"""

import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sp2rl
from sp2rl import CPI, InputError
from sp2rl.tasks import Multiclass

RELEASED = Path(__file__).parent / "released"
OF_TASKS = sorted([*RELEASED.glob("*-cpi.sp2rl"), *RELEASED.glob("*-ssvm.sp2rl")])
ROUNDS = int(os.environ.get("SP2RL_FUZZ_ROUNDS", 60))
VALUES = [None, True, -1, 0, 1, 3, 10**6, 2**31, 2**70, 0.5, float("nan"), "", "x", [], [[]], [-7]]


class Edited:
    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.manifest = json.loads(self.members["model.json"])
        self.model = self.manifest["model"]["component"]

    def change_array(self, name, change):
        stream = io.BytesIO()
        np.save(stream, change(np.load(io.BytesIO(self.members[name]))))
        self.members[name] = stream.getvalue()

    def load(self, path):
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in (self.members | {"model.json": json.dumps(self.manifest)}).items():
                archive.writestr(name, content)
        return sp2rl.load(path)


def places(node, rng):
    """Each (container, key) below a node, with three items of each long list."""
    if isinstance(node, dict):
        keys = [key for key in node if key != "history_"]
    else:
        keys = rng.permutation(len(node))[:3].tolist() if isinstance(node, list) else []
    for key in keys:
        yield node, key
        yield from places(node[key], rng)


def pick(rng, options):
    return options[rng.integers(len(options))]


def changed_array(array, rng):
    if array.size and rng.random() < 0.5:
        extremes = [-1, 0, 1, 100, 10**6, 2**31 - 1, -(2**31), array.max() + 1, len(array)]
        extremes += [np.nan, np.inf, 3e38, -3e38] if array.dtype.kind == "f" else []
        spots = rng.random(array.shape) < pick(rng, [0.02, 0.5, 1])
        return np.where(spots, np.array(pick(rng, extremes)).astype(array.dtype), array)
    shapes = [array[1:], array[:0], array[..., :-1], array[None], array.T, array[::-1], array.sum()]
    others = [array.astype(kind) for kind in ("i1", "i8", ">i4", "f2", "f8", "?", "U1")]
    return pick(rng, [*shapes, np.concatenate([array, array]), *others])


def mutate(edited, rng):
    """Returns what it did."""
    found = list(places(edited.model["fitted"], rng))
    arrays = [(node, key) for node, key in found if str(node[key]).endswith(".npy")]
    if rng.random() < 0.4:
        node, key = pick(rng, arrays)
        edited.change_array(node[key], lambda array: changed_array(array, rng))
        return node[key]
    node, key = pick(rng, found)
    old, action = node[key], rng.integers(4)
    if action == 0:
        del node[key]
    elif action == 1 and isinstance(old, int | list):
        node[key] = old + 1 if isinstance(old, int) else old + old[:1]
    else:
        node[key] = pick(rng, VALUES)
    return f"{key}: {old!r:.60} -> {node[key] if action else 'nothing'!r:.60}"


def fuzz(path, X, scratch, beams):
    refused = 0
    for seed in range(ROUNDS):
        edited = Edited(path)
        what = mutate(edited, np.random.default_rng(seed))
        try:
            model = edited.load(scratch)
            for beam in beams:
                assert len(model.predict(X, beam)) == len(X)
        except InputError:
            refused += 1
        except Exception as error:
            if "Input X contains" in str(error):  # scikit-learn's refusal of overflowed features.
                continue
            error.add_note(f"seed {seed}, {what}")
            raise
    assert 0 < refused < ROUNDS


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("path", OF_TASKS, ids=lambda path: path.stem)
def test_any_edit_of_a_released_model_predicts_or_is_refused(path, tmp_path):
    X = sp2rl.load(path).task_.sample_data("test")[0][:3]
    fuzz(path, X, tmp_path / "edited", [None, 2] if ROUNDS > 100 else [None])


TABLE = [[i % 3, "ab"[i % 2], i / 7] for i in range(12)]
OTHERS = {
    "mixture": (TABLE, {"alpha": 0.5}),
    "knockout": ([{"a": i % 3, f"b{i}": 1} for i in range(12)], {"reduction": "filter_tree"}),
    "trees": (TABLE, {"classifier": DecisionTreeClassifier()}),
    "differences": (TABLE, {"classifier": GaussianNB()}),
    "regressors": (TABLE, {"reduction": "regression", "classifier": DecisionTreeRegressor()}),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("policy", OTHERS)
def test_any_edit_of_another_policy_predicts_or_is_refused(policy, tmp_path):
    X, options = OTHERS[policy]
    model = CPI(Multiclass(), **{"alpha": 1, "max_iter": 2} | options).fit(X, [0, 1, 2] * 4)
    model.save(tmp_path / "model")
    assert sp2rl.load(tmp_path / "model").predict(X) == model.predict(X)
    fuzz(tmp_path / "model", X, tmp_path / "edited", [None])


@pytest.mark.parametrize(
    ("task", "way", "change"),
    [
        ("parsing", ["tables_", 0], lambda table: table + 100),
        ("parsing", ["tables_", 1], lambda table: table[:, :3]),
        ("ordering", ["lexicon_", "ngrams_", "starts"], lambda starts: starts * 2),
        ("ordering", ["lexicon_", "ngrams_", "shares"], lambda shares: shares[:, :0]),
        ("transduction", ["vowels_"], lambda vowels: vowels[:3]),
        ("vowel", ["lengths_"], lambda lengths: lengths[::-1]),
        ("multiclass", ["features_", "scaling_", "centred"], lambda columns: columns - 50),
        ("segmentation", ["planes_", "means_"], lambda means: means[:1]),
    ],
)
def test_a_table_out_of_range_is_refused_on_loading(tmp_path, task, way, change):
    edited = Edited(RELEASED / f"v1-{task}-cpi.sp2rl")
    node = edited.model["fitted"]["task_"]
    for key in way:
        (content,) = node.values()
        node = (content if key in (0, 1) else content.get("fitted") or content["fields"])[key]
    edited.change_array(node["array"], change)
    with pytest.raises(InputError, match=r"edited: damaged.*do not fit together") as refusal:
        edited.load(tmp_path / "edited")
    attribute = [key for key in way if isinstance(key, str)][-1]
    assert f": {attribute} " in str(refusal.value)


def test_support_vectors_without_their_weights_are_refused(tmp_path):
    X, Y = [[0, 1], [1, 0], [0, 2], [2, 0]], [0, 1, 0, 1]
    model = CPI(Multiclass(), classifier=SVC(), alpha=1, max_iter=1).fit(X, Y)
    model.save(tmp_path / "model")
    assert sp2rl.load(tmp_path / "model").predict(X) == model.predict(X)
    model.policy_.members[0]._intercept_ = np.empty(0)
    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="support vectors"):
        sp2rl.load(tmp_path / "model")
