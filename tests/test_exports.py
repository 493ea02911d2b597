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
