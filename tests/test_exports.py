"""The names that are imported lazily are those that a type checker sees."""

import ast
from importlib.resources import files
from pathlib import Path
from pkgutil import resolve_name

import pytest

import sp2rl


@pytest.mark.parametrize("package", [sp2rl, sp2rl.tasks], ids=lambda package: package.__name__)
def test_type_checkers_see_what_is_exported(package):
    tree = ast.parse(Path(package.__file__).read_text("utf-8"))
    declared = {
        alias.name: resolve_name(f"{node.module}:{alias.name}")
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.asname == alias.name and not alias.name.startswith("_")
    }
    # A task needs only its line in the catalogue; without an import here, its type is `Any`.
    names = declared if package is sp2rl.tasks else package.__all__
    assert declared == {name: getattr(package, name) for name in names}


def test_the_package_is_marked_as_typed():
    assert files("sp2rl").joinpath("py.typed").is_file()


@pytest.mark.parametrize(
    "name",
    [
        "data.utterances:recrop",
        "decoders:JointTask",
        "features.arc_templates:LABEL_TEMPLATES",
        "features.arc_templates:TRANSITION_TEMPLATES",
        "features.templates:default_templates",
        "learners.batch.base:BatchTrainer",
        "learners.batch.base:Defaults",
        "learners.batch.trainee:Rule",
        "policies:Policy",
        "search.batch:Batch",
        "search.chain:Chain",
        "search.chain:markov_chain",
        "search.chain:single_step",
    ],
)
def test_the_import_paths_of_released_docs_still_work(name):
    assert resolve_name(f"sp2rl.{name}")
