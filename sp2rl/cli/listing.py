"""List the tasks, learners, classifiers, reductions and data sets, or the settings of one.

examples:
  sp2rl list
  sp2rl list chunking
"""

import argparse
import inspect
import re
from typing import Any

from sp2rl import catalog
from sp2rl.cli.tables import format_table
from sp2rl.errors import check_choice

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}$", re.MULTILINE)
"""The title of a section of a docstring in numpydoc's style."""
_PARAMETER = re.compile(
    r"^(?P<names>\w+(, \w+)*) ?: (?P<type>.*?)(, default=.*)?$(?P<text>(\n+ +.*)*)",
    re.MULTILINE,
)
"""An entry for one or more parameters, with its indented description."""

_SECTIONS = {
    "tasks": (catalog.TASKS, "task."),
    "learners": (catalog.LEARNERS, ""),
    "classifiers": (catalog.CLASSIFIERS, "classifier."),
    "reductions": (catalog.REDUCTIONS, "reduction."),
    "networks": (catalog.NETWORKS, "network."),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="show this one's settings")


def run(args: argparse.Namespace) -> None:
    print("\n\n".join(_overview() if args.name is None else _details(args.name)))


def _overview() -> list[str]:
    from sp2rl.data.downloads import datasets

    blocks = [
        f"{title}\n" + format_table([["", name, entry.summary] for name, entry in entries.items()])
        for title, (entries, _) in _SECTIONS.items()
    ]
    rows = [["", "builtin:train|dev|test", "any task", "made here from a seed; needs no download"]]
    for name, dataset in datasets().items():
        rows.append(
            ["", f"{name}:{'|'.join(dataset['splits'])}", dataset["task"], dataset["credit"]]
        )
    return [*blocks, "data sets\n" + format_table(rows)]


def _details(name: str) -> list[str]:
    check_choice(
        "name", name, list({known: None for entries, _ in _SECTIONS.values() for known in entries})
    )
    blocks = []
    for title, (entries, prefix) in _SECTIONS.items():
        if name in entries:
            target = entries[name].load()
            part = target(None) if title == "learners" else target()
            settings = [
                ["", prefix + key, repr(value)]
                for key, value in part.get_params(deep=False).items()
                if key != "task"
            ]
            blocks.append(f"{name} ({title[:-1]}): {entries[name].summary}")
            blocks += _description(part)
            if formats := getattr(part, "formats", ()):
                blocks.append(f"formats for --format: {', '.join(formats)}")
            blocks.append(
                "settings for --set, with their defaults\n"
                + format_table(settings or [["", "none"]])
            )
    return blocks


def _description(part: Any) -> list[str]:
    """The opening of the class's docstring, then what it and its bases say of each setting.

    The other sections, such as attributes and examples, are for Python. Defaults are left out,
    since a subclass may change them and the table of settings has the true ones.
    """
    classes = [cls for cls in type(part).__mro__ if cls.__module__.startswith("sp2rl.")]
    if not classes:  # Another library's estimator has its own manual.
        return []
    docstrings = [_sections(cls.__doc__ or "") for cls in classes]
    undescribed, entries = set(part.get_params(deep=False)) - {"task"}, []
    for sections in docstrings:
        for entry in _PARAMETER.finditer(sections["Parameters"]):
            if names := [name for name in entry["names"].split(", ") if name in undescribed]:
                entries.append(f"{', '.join(names)}: {entry['type']}{entry['text']}")
                undescribed.difference_update(names)
    return list(filter(None, [docstrings[0][""], "\n".join(entries)]))


def _sections(docstring: str) -> dict[str, str]:
    """The text under each heading, and under "" that before the first one.

    Without a heading of their own, the parameters are the opening's entries such as `name: text`.
    """
    opening, *rest = map(str.strip, _HEADING.split(inspect.cleandoc(docstring)))
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    if "Parameters" in sections:
        return {"": opening, **sections}
    return {"": _PARAMETER.sub("", opening).strip(), "Parameters": opening, **sections}
