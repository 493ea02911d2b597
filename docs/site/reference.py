"""The pages of the API reference: one per public module, and one per class or function."""

import inspect
import pkgutil
import re
from importlib import import_module
from types import ModuleType
from typing import Any

from numpydoc.docscrape import NumpyDocString

import sp2rl

IMPORT = re.compile(r"^from (sp2rl[\w.]*) import ([\w, ]+)$", re.MULTILINE)
HIDDEN_BASES = "object, tuple, BaseException, Env, VectorEnv, Wrapper, Module, Component"
"""Their members are left out: they are another library's, or the same on nearly every page."""


def public_names(guides: str) -> dict[str, list[str]]:
    """Each module's public names: those that it exports, and what the code in `guides` imports."""
    found = pkgutil.iter_modules(sp2rl.__path__)
    modules = [f"sp2rl.{each.name}" for each in found if each.ispkg or each.name in sp2rl.__all__]
    names = {module: _exports(import_module(module)) for module in ["sp2rl", *modules]}
    for module, imported in IMPORT.findall(guides):
        names.setdefault(module, set()).update(imported.split(", "))
    return {module: sorted(names[module]) for module in sorted(names) if names[module]}


def reference_pages(folder: str, guides: str) -> dict[str, str]:
    """The text of each page, by its path. An object with several names is shown under the first."""
    pages: dict[str, str] = {}
    first_paths: dict[Any, str] = {}
    for module, names in public_names(guides).items():
        listed = []
        for name in names:
            try:
                value, path = getattr(import_module(module), name), f"{module}.{name}"
            except sp2rl.InputError:  # It needs an extra that is not installed.
                continue
            if not callable(value):
                continue
            listed.append(first_paths.setdefault(value, path))
            if listed[-1] == path:
                pages[f"{folder}/{module}/{name}.rst"] = _object_page(module, name, value)
        pages[f"{folder}/{module}.rst"] = _module_page(module, listed)
    return pages


def _exports(module: ModuleType) -> set[str]:
    """A module's `__all__`, or else the names that it defines without a leading underscore."""
    defined = (
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__ and not name.startswith("_")
    )
    return set(getattr(module, "__all__", defined))


def _module_page(module: str, paths: list[str]) -> str:
    rows = "".join(f"   ~{path}\n" for path in paths)
    own = [path.rpartition(".")[2] for path in paths if path.rpartition(".")[0] == module]
    entries = "".join(f"   {name} <{module}/{name}>\n" for name in own)
    return (
        f"{_title(module)}.. automodule:: {module}\n\n.. currentmodule:: None\n\n"
        f".. autosummary::\n   :nosignatures:\n\n{rows}\n"
        f".. toctree::\n   :hidden:\n\n{entries}"
    )


def _object_page(module: str, name: str, value: Any) -> str:
    heading = f"{_title(f'{module}.{name}')}.. currentmodule:: {module}\n\n"
    if not inspect.isclass(value):
        return f"{heading}.. autofunction:: {name}\n"
    return f"{heading}.. autoclass:: {name}\n   :members:\n   :inherited-members: {HIDDEN_BASES}\n"


def _title(text: str) -> str:
    return f"{text}\n{'=' * len(text)}\n\n"


def complete_docstring(
    app: Any, kind: str, path: str, value: Any, options: Any, lines: list[str]
) -> None:
    """Sphinx calls this with the `lines` of each docstring, to be changed in place."""
    if kind == "class":
        lines[:] = _with_inherited_parameters(value, "\n".join(lines)).splitlines()
    elif kind == "method" and lines and not value.__doc__:
        # The docstring is inherited. Another library's is written for that library's own site.
        owner, _, name = path.rpartition(".")
        bases = pkgutil.resolve_name(owner).__mro__
        author = next(base for base in bases if name in vars(base) and getattr(base, name).__doc__)
        if not _is_ours(author):
            library = author.__module__.partition(".")[0]
            lines[:] = [f"See `{author.__name__}.{name}` in `{library}`."]


def _with_inherited_parameters(cls: type, docstring: str) -> str:
    """A class's docstring, with the Parameters and Attributes that only its bases describe."""
    own = NumpyDocString(docstring)
    bases = filter(_is_ours, cls.__mro__[1:])
    inherited = [NumpyDocString(inspect.cleandoc(base.__doc__ or "")) for base in bases]
    for section in ("Parameters", "Attributes"):
        entries = [entry for each in [own, *inherited] for entry in each[section]]
        described: set[str] = set()
        own[section] = []
        # An entry without a type only points to a base class, so a full one takes its place.
        for entry in sorted(entries, key=lambda entry: not entry.type):
            names = set(entry.name.split(", "))
            if not names <= described:
                own[section].append(entry)
                described |= names
    return str(own)


def _is_ours(cls: type) -> bool:
    return cls.__module__.startswith("sp2rl.")
