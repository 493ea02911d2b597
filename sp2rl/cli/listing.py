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

_SETTING = re.compile(r"^(?P<names>\w+(, \w+)*): .*(\n +.*)*", re.MULTILINE)
"""A docstring's entry for one or more parameters, with its indented further lines."""

_SECTIONS = {
    "tasks": (catalog.TASKS, "task."),
    "learners": (catalog.LEARNERS, ""),
    "classifiers": (catalog.CLASSIFIERS, "classifier."),
    "reductions": (catalog.REDUCTIONS, "reduction."),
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
    """The class's own docstring, and what its bases say of the settings that it leaves out."""
    own = [cls for cls in type(part).__mro__ if cls.__module__.startswith("sp2rl.")]
    texts = [inspect.cleandoc(cls.__doc__ or "") for cls in own]
    left, inherited = set(part.get_params(deep=False)), []
    for place, text in enumerate(texts):
        for entry in _SETTING.finditer(text):
            names = set(entry["names"].split(", "))
            if place and names & left:
                inherited.append(entry[0])
            left -= names
    return list(filter(None, [*texts[:1], "\n".join(inherited)]))
