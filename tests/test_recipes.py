"""Settings as users type them, and the shipped TOML files, whose values only `fit` checks."""

from pathlib import Path

import pytest

import sp2rl
from sp2rl import recipes
from sp2rl.data.downloads import datasets
from sp2rl.tasks import Chunking, Multiclass

ROOT = Path(__file__).parents[1]


def shipped(folder):
    files = sorted(ROOT.glob(f"{folder}/*.toml"))
    return pytest.mark.parametrize("file", files, ids=lambda file: file.stem)


def learner_of(file, task, settings=None):
    return recipes.make_learner(recipes.read_recipe("learner", file), task, settings)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("None", None),
        ("False", False),
        ("line_search", "line_search"),
        ('"none"', "none"),
        ("NP,", ["NP"]),
        ("[NP, VP]", ["NP", "VP"]),
        ("10,15", [10, 15]),
        ("word[0],tag[-1] pos[0]", ["word[0]", "tag[-1] pos[0]"]),
        ("{ill = {well = 10}}", {"ill": {"well": 10}}),
    ],
)
def test_a_setting_is_read_as_it_was_meant(text, value):
    assert recipes.parse_setting(f"task.key={text}") == ("task.key", value)


@shipped("policies")
def test_a_shipped_learner_learns(file):
    X, Y = (part[:30] for part in Chunking().sample_data())
    learner = learner_of(file, Chunking())
    if "max_iter" in learner.get_params():
        learner.set_params(max_iter=3)
    assert learner.fit(X, Y).evaluate(X, Y)["f1"] > 0.5


def test_the_default_recipe_is_the_default_learner():
    X, Y = (part[:100] for part in Multiclass().sample_data())
    default, spelt = sp2rl.CPI(Multiclass()), learner_of(ROOT / "policies/cpi.toml", Multiclass())
    weights = [learner.fit(X, Y).policy_.scorer for learner in (default, spelt)]
    layout = default.task_.encode([]).layout
    assert (weights[0](layout).per_action == weights[1](layout).per_action).all()


@shipped("envs")
def test_a_shipped_problem_names_data_that_exists(file):
    data = recipes.read_recipe("task", file).data
    assert {"train", "test"} <= data.keys() and len(set(data.values())) == len(data)
    for split, source in data.items():
        name, _, part = source.partition("#")[0].partition(":")
        assert part == split if name == "builtin" else part in datasets()[name]["splits"]
