"""Tasks that users write: in plain Python, and on arrays."""

import datetime
import enum
import json
import os
import pickle
import random
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from own_tasks import Counting, FullParity, Parity, Rewriting, Sorting, Unguided
from sklearn.base import clone

import sp2rl
from sp2rl import InputError, TaskError
from sp2rl.cli.main import run
from sp2rl.data.formats import json_lines
from sp2rl.policies import OraclePolicy, RandomPolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.recording import record
from sp2rl.search.batch import Batch
from sp2rl.search.python.named import FeatureNames

TESTS = Path(__file__).parent


def fitted(task, **settings):
    return sp2rl.CPI(task, **settings).fit(*task.sample_data())


def python(code, **environment):
    path = os.pathsep.join([str(TESTS), str(TESTS.parent)])
    environment = os.environ | {"PYTHONPATH": path} | environment
    done = subprocess.run(
        [sys.executable, "-"], input=code.encode(), env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


class WithReference(Parity):
    def reference(self, x, state, y):
        return y[len(state)]


@dataclass
class Notes:
    labels: list = field(default_factory=list)


class InPlace(Parity):
    """`step` changes its state and returns nothing."""

    def start(self, x):
        return Notes()

    def step(self, x, state, action):
        state.labels.append(action)

    def done(self, x, state):
        return super().done(x, state.labels)

    def features(self, x, state):
        return super().features(x, state.labels)

    def output(self, x, state):
        return state.labels


Side = enum.Enum("Side", "even odd")


class WithEnums(Parity):
    def actions(self, x, state):
        return Side

    def features(self, x, state):
        return super().features(x, self.output(x, state))

    def output(self, x, state):
        return [side.name for side in state]


class WithSetup(Parity):
    def setup(self, X, Y):
        self.labels_ = {label for y in Y for label in y}

    def actions(self, x, state):
        return self.labels_


class Interval(sp2rl.Task):
    """Under 0/1 loss no change of a single action helps, so only enumeration finds the way."""

    def actions(self, x, state):
        return range(len(x))

    def done(self, x, state):
        return len(state) == 2

    def action_features(self, x, state, place):
        return [(len(state), x[place])]

    def output(self, x, state):
        return f"{state[0]} to {state[1]}"

    def loss(self, y, output):
        return y != output

    def sample_data(self, split="train"):
        rng = random.Random(split)
        X = ["".join(rng.sample("()" + "." * 18, 20)) for _ in range(20)]
        return X, [f"{x.index('(')} to {x.index(')')}" for x in X]


TASKS = [Parity, FullParity, WithReference, Unguided, InPlace, WithEnums, WithSetup]
TASKS += [Sorting, Rewriting, Counting, Interval]


@pytest.mark.parametrize("kind", TASKS)
def test_defaults_learn_the_task_and_the_model_file_keeps_it(kind, tmp_path):
    model, (X, Y) = fitted(kind()), kind().sample_data("test")
    assert model.predict(X) == Y
    model.save(tmp_path / "model")
    assert sp2rl.load(tmp_path / "model", trusted=[kind]).predict(X) == Y
    assert pickle.loads(pickle.dumps(model)).predict(X) == Y
    with pytest.raises(InputError, match=kind.__name__):
        sp2rl.load(tmp_path / "model")


def test_the_found_reference_gives_the_exact_costs_of_hamming_loss():
    costs = []
    for task in (WithEnums(), FullParity()):
        batch = Batch.for_training(task, *task.sample_data())
        visits = record(batch, roll_out(batch, RandomPolicy(), seeds=np.arange(len(batch))))
        costs.append(np.concatenate([chunk.decisions.costs for chunk in visits]))
    assert costs[0].any()
    np.testing.assert_array_equal(*costs)


def test_the_search_finds_a_permutation_that_the_gold_output_does_not_spell():
    class ByPlace(Sorting):
        def actions(self, x, state):
            return [f"take {i}" for i in range(len(x)) if f"take {i}" not in state]

        def action_features(self, x, state, action):
            return []

        def output(self, x, state):
            return [x[int(action[5:])] for action in state]

    X = [random.Random(seed).sample(range(99), 10) for seed in range(5)]
    batch = Batch.for_training(ByPlace(), X, [sorted(x) for x in X])
    assert batch.outputs(roll_out(batch, OraclePolicy())) == batch.Y


def test_without_any_reference_a_learner_that_needs_one_refuses():
    with pytest.raises(InputError, match="neither an oracle nor a reference"):
        sp2rl.SequentialClassifier(Unguided()).fit(*Parity().sample_data())


def test_actions_that_training_never_saw_stay_legal():
    class Both(Sorting):
        def features(self, x, state):
            return []

    assert fitted(Both()).predict([[3000, 1000, 2000]]) == [[1000, 2000, 3000]]


def test_parameters_work_as_in_scikit_learn():
    class Scaled(Parity):
        scale: float = 1.0

    assert clone(sp2rl.CPI(Scaled(scale=2.0))).get_params()["task__scale"] == 2.0


def test_models_do_not_depend_on_threads_or_on_the_hash_seed():
    code = """
import hashlib, os, sp2rl, own_tasks
class Sets(own_tasks.Parity):
    def actions(self, x, state): return {"even", "odd"}
    def features(self, x, state): return {f"{n} {x[len(state):][:n]} {state[-n:]}" for n in range(5)}
model = sp2rl.CPI(Sets(), n_jobs=int(os.environ["PYTHONHASHSEED"])).fit(*Sets().sample_data())
weights = model.policy_.scorer(model.task_.encode([]).layout)
print(hashlib.sha256(weights.per_action.tobytes()).hexdigest())
"""
    assert python(code, PYTHONHASHSEED="1") == python(code, PYTHONHASHSEED="2")


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        (["a", "b", "a"], {"a": 2, "b": 1}),
        ({"a": 0.5, "b": True, "c": False}, {"a": 0.5, "b": 1}),
        ({"a": "b", ("a", np.int64(1)): 2}, {"a=b": 1, "a|1": 2}),
        (np.array([0.5, 0, 2]), {"#0": 0.5, "#2": 2}),
        ((value for value in (3, "a")), {"#0": 3, "a": 1}),
        ({"a": np.array([0.5, 0, 2])}, {"a/#0": 0.5, "a/#2": 2}),
        ({"a": [0.5, 0, 2], "b": 1}, {"a/#0": 0.5, "a/#2": 2, "b": 1}),
        ({"a": {"b": "c"}}, {"a/b=c": 1}),
        (["a", np.array([3])], {"a": 1, "#1/#0": 3}),
        ({"a": [1, 2]}, {"a=[1, 2]": 1, "a/#0": 1, "a/#1": 2}),
        ({"a": (0.5, 2)}, {"a/#0": 0.5, "a/#1": 2}),
        ([("a", 0.5)], {"a|0.5": 1, "a/#0": 0.5}),
        ({"a": datetime.date(1970, 1, 2)}, {"a": 86400}),
    ],
)
def test_forms_of_features(features, expected):
    names = FeatureNames(names=sorted(expected), spare=1)
    vector = names.vector(names.reader.read(features))
    assert dict(zip((names.names[i] for i in vector.ids), vector.values, strict=True)) == expected


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"done": sp2rl.Task.done}, r"needs done\(\)"),
        ({"features": sp2rl.Task.features}, "needs features"),
        ({"start": lambda self, x: 0}, "needs step"),
        ({"setup": lambda self, X, Y: setattr(self, "tags", [])}, "name it self.tags_"),
        ({"features": lambda self, x, state: None}, "features must be a list"),
        ({"features": lambda self, x, state: {"a": np.nan}}, "'a' has the value nan"),
        ({"actions": lambda self, x, state: None}, "must return a list"),
        ({"actions": lambda self, x, state: [object()]}, "__repr__"),
        ({"actions": lambda self, x, state: [1, "1"]}, "print alike"),
        ({"loss": lambda self, y, output: None}, "is None, not a number"),
    ],
)
def test_an_authors_mistake_is_named(methods, message):
    with pytest.raises(TaskError, match=message):
        fitted(type("Mistaken", (Parity,), methods)())


def test_the_command_line_needs_no_further_code(tmp_path, capsys):
    name, model, data = f"{TESTS / 'own_tasks.py'}:Rewriting", tmp_path / "m", tmp_path / "d.jsonl"
    examples = zip(*Rewriting().sample_data(), strict=True)
    data.write_text("".join(json.dumps({"x": x, "y": y}) + "\n" for x, y in examples))
    assert not run(["train", name, str(data), "--model", str(model)])
    assert not run(["evaluate", str(model), str(data), "--json", "--trust", name])
    assert json.loads(capsys.readouterr().out) == {"loss": 0, "examples": 40}
    data.write_text('{"id": 7, "x": "abc"}')
    assert not run(["predict", str(model), str(data), "--trust", name])
    assert json.loads(capsys.readouterr().out) == {"id": 7, "x": "abc", "prediction": "bbc"}


JSON = st.recursive(st.none() | st.integers() | st.text(), st.lists, max_leaves=4)


@given(st.lists(st.tuples(JSON, JSON)), st.sampled_from(["\n", "\r\n", "\n \n"]), st.booleans())
def test_json_lines_survive_as_users_save_them(tmp_path_factory, pairs, line_end, mark):
    path = tmp_path_factory.getbasetemp() / "pairs.jsonl"
    text = line_end.join(json.dumps({"x": x, "y": y}, ensure_ascii=False) for x, y in pairs)
    path.write_bytes(text.encode("utf-8-sig" if mark else "utf-8"))
    assert list(zip(*json_lines.read(path), strict=True)) == pairs


@pytest.mark.parametrize("line", ['{"x": 1}', "[1, 2]", "{", "[" * 100_000])
def test_a_bad_json_line_is_named(tmp_path, line):
    (tmp_path / "bad.jsonl").write_text(f'{{"x": 1, "y": 2}}\n{line}\n')
    with pytest.raises(InputError, match=r"bad\.jsonl, line 2: "):
        json_lines.read(tmp_path / "bad.jsonl")


def test_an_array_task_compiles_without_a_source_file_and_sees_its_redefinition():
    """Standard input stands in for a notebook, where a cell is edited and run again."""
    code = """
import sp2rl, own_tasks
from sp2rl.policies import RandomPolicy
from sp2rl.search.batch import Batch
from sp2rl.rollouts.following import roll_out
for loss in (1.5, 2.5):
    exec(f'''class Flat(own_tasks.Worth):
        oracle = "none"
        costs = sp2rl.Judge.costs
        def loss(self, space, state, tally): return {loss}''')
    task = own_tasks.WalkTask(scorer=Flat)
    paths = roll_out(Batch.for_training(task, [3], [2]), RandomPolicy())
    print(sp2rl.check_task(task, verbose=False).compiled, *paths.losses)
"""
    assert python(code).split() == ["True", "1.5", "True", "2.5"]
