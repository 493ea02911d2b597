"""Tasks and learners from names, TOML files and `KEY=VALUE` settings."""

import importlib.util
import os
import sys
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from sp2rl import catalog
from sp2rl.data.downloads import is_dataset_name
from sp2rl.errors import InputError, blamed_on, check_choice
from sp2rl.search.files import read_examples as read_examples

if TYPE_CHECKING:
    from sp2rl.learners.base import Learner
    from sp2rl.search.task import BaseTask

Settings = Mapping[str, Any]
NAMED_PARTS = {"classifier": catalog.CLASSIFIERS, "reduction": catalog.REDUCTIONS}


@dataclass(frozen=True)
class Recipe:
    """A task or a learner by `name`, with its settings. A task's recipe may name its `data`."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    data: dict[str, str] = field(default_factory=dict)


def read_recipe(kind: str, source: str | os.PathLike[str]) -> Recipe:
    """The recipe of a `task` or a `learner`, as `kind` says, from a name or a TOML file."""
    if not os.fspath(source).lower().endswith(".toml"):
        return Recipe(os.fspath(source))
    table, folder = read_toml(source), Path(source).parent
    with blamed_on(os.fspath(source)):
        _check_keys(kind, table)
    name, data = table[kind], {key: str(value) for key, value in table.get("data", {}).items()}
    for split in data.keys() - {"encoding", "format"}:
        data[split] = data[split] if is_dataset_name(data[split]) else str(folder / data[split])
    return Recipe(name, dict(flatten(table.get("settings", {}))), data)


def _check_keys(kind: str, table: dict[str, Any]) -> None:
    for key, value in table.items():
        check_choice("key", key, (kind, "settings", *(["data"] if kind == "task" else [])))
        if not isinstance(value, str if key == kind else dict):
            raise InputError(f"{key} must be {'a name' if key == kind else 'a table'}")
    if kind not in table:
        raise InputError(f'it needs a line {kind} = "NAME"')
    if ":" in table[kind]:
        raise InputError(f"a TOML file names built-in {kind}s only, not {table[kind]!r}")
    for key in table.get("data", {}):
        check_choice("key of [data]", key, ("train", "dev", "test", "encoding", "format"))


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{os.fspath(path)}: {getattr(error, 'strerror', error)}") from None


def flatten(settings: Settings, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Turn nested tables into dotted keys. `[classifier] name = ...` sets `classifier` itself."""
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield (prefix[:-1] if prefix and key == "name" else prefix + key), value


def parse_setting(text: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`. The value is TOML, `none`, words between commas, or else plain text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(f"a setting is written KEY=VALUE, not {text!r}")
    if value.lower() in _WORDS:
        return key, _WORDS[value.lower()]
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        if "," not in value:
            return key, value
        items = (item for item in value.removeprefix("[").split(",") if item.strip())
        words = [item.removesuffix("]") if value.startswith("[") else item for item in items]
        return key, [parse_setting(f"{key}={word}")[1] for word in words]


_WORDS = {"none": None, "true": True, "false": False}


def make_task(recipe: Recipe, settings: Settings | None = None) -> "BaseTask":
    """A task from its recipe. `settings` override the recipe's own."""
    from sp2rl.search.task import BaseTask

    return _configure(_create("task", recipe.name, catalog.TASKS, BaseTask)(), recipe, settings)


def make_learner(recipe: Recipe, task: "BaseTask", settings: Settings | None = None) -> "Learner":
    """A learner for a copy of `task`, from its recipe. `settings` override the recipe's own.

    A key such as `classifier.learning_rate` or `task.loss` sets a parameter of that part.
    """
    from sp2rl.learners.base import Learner

    learner = _create("learner", recipe.name, catalog.LEARNERS, Learner)(task.unfitted_copy())
    return _configure(learner, recipe, settings)


def import_named(name: str) -> Any:
    """Import what `module:Name` or `file.py:Name` stands for. This runs code, so a user must name it."""
    module, _, attribute = name.rpartition(":")
    if not module:
        raise InputError(f"expected MODULE:NAME or FILE.py:NAME, not {name!r}")
    if module.endswith(".py"):
        path = Path(module).resolve()
        if not path.is_file():
            raise InputError(f"{module}: No such file or directory")
        sys.path.append(str(path.parent))
        found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
        if found is None or Path(found.origin or "").resolve() != path:
            raise InputError(f"{module}: Python cannot import it as {path.stem!r}; rename the file")
        module = path.stem
    elif os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return resolve_name(f"{module}:{attribute}")
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import {name}: {error}") from None


def network_named(name: str) -> Any:
    """`name` itself, or the module that `file.py:Name` stands for. A class is built without arguments."""
    if ":" not in name or os.path.isdir(name):
        return name
    found = import_named(name)
    try:
        return found() if isinstance(found, type) else found
    except TypeError as error:
        raise InputError(f"cannot build {name}: {error}; name an instance of it instead") from None


def _create(kind: str, name: str, entries: dict[str, catalog.Entry], base: type) -> Any:
    if ":" not in name:
        check_choice(kind, name, entries)
        return entries[name].load()
    found = import_named(name)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{name} is not a {kind} class")
    return found


def _configure(component: Any, recipe: Recipe, overrides: Settings | None) -> Any:
    settings = {**recipe.settings, **(overrides or {})}
    for key in sorted(settings, key=lambda key: key.count(".")):
        owner, dot, _ = key.partition(".")
        if dot and owner in NAMED_PARTS and hasattr(component, owner):
            part = catalog.build(owner, getattr(component, owner), NAMED_PARTS[owner])
            component.set_params(**{owner: part})
        try:
            component.set_params(**{key.replace(".", "__"): settings[key]})
        except ValueError as error:  # scikit-learn's, for an unknown parameter.
            raise InputError(str(error)) from None
    return component
