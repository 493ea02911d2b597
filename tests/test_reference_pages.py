"""The docs give every parameter of every built-in part, with the default that the code has."""

import ast
import re
from pathlib import Path

import pytest

from sp2rl.catalog import CLASSIFIERS, LEARNERS, REDUCTIONS, TASKS

DOCS = Path(__file__).parents[1] / "docs"
TABLE = re.compile(r"^\| parameter \| default \|.*\n.*\n((?:\|.*\n)+)", re.MULTILINE)
CODE = re.compile(r"`([^`]+)`")
PARTS = {
    **{DOCS / "learners" / f"{name}.md": entry.load()(None) for name, entry in LEARNERS.items()},
    **{DOCS / "tasks" / f"{name}.md": entry.load()() for name, entry in TASKS.items()},
}
OTHERS = [(DOCS / "reductions.md", entry.load()()) for entry in REDUCTIONS.values()]


def defaults(part):
    return {name: repr(value) for name, value in part.get_params(False).items() if name != "task"}


def tabled(page):
    """The defaults in a page's tables of parameters. A row may have several."""
    found = {}
    for row in "".join(TABLE.findall(page.read_text("utf-8"))).splitlines():
        names, values = map(CODE.findall, row.split("|")[1:3])
        found |= zip(names, (repr(ast.literal_eval(value)) for value in values), strict=True)
    return found


def explained(page):
    """Each parameter's page and default: the page itself, else one that its Parameters link to."""
    section = page.read_text("utf-8").partition("\n## Parameters\n")[2].partition("\n## ")[0]
    links = [(page.parent / link).resolve() for link in re.findall(r"\]\(([^)#]+\.md)", section)]
    return {
        name: (source, value)
        for source in reversed([page, *links])
        for name, value in tabled(source).items()
    }


def keywords(call):
    arguments = ast.parse(call, mode="eval").body.keywords
    return {argument.arg: repr(ast.literal_eval(argument.value)) for argument in arguments}


def name_of(value):
    return value.stem if isinstance(value, Path) else type(value).__name__


@pytest.mark.parametrize(("page", "part"), [*PARTS.items(), *OTHERS], ids=name_of)
def test_each_parameter_is_explained_with_its_default(page, part):
    documented = {name: value for name, (_, value) in explained(page).items()}
    assert {name: documented.get(name) for name in defaults(part)} == defaults(part)


def test_no_table_has_a_parameter_that_is_gone():
    used = {
        (explained(page)[name][0], name)
        for page, part in [*PARTS.items(), *OTHERS]
        for name in defaults(part)
    }
    pages = {page for page, _ in used}
    assert {(page, name) for page in pages for name in tabled(page)} == used


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learners_page_has_its_signature_and_a_place_in_the_index(name):
    page = DOCS / "learners" / f"{name}.md"
    (call,) = re.findall(r"```text\n(sp2rl\..*?)```", page.read_text("utf-8"), re.DOTALL)
    assert call.startswith(f"sp2rl.{LEARNERS[name].class_name}(task, ")
    assert keywords(call) == defaults(PARTS[page])
    row = f"| [`{name}`]({name}.md) | `{LEARNERS[name].class_name}` |"
    assert row in page.with_name("README.md").read_text("utf-8")


@pytest.mark.parametrize("name", [name for name in CLASSIFIERS if name != "trees"])
def test_a_compiled_classifier_is_listed_with_its_defaults(name):
    text = (DOCS / "classifiers.md").read_text("utf-8")
    (call,) = re.findall(rf"\| `{name}` \| `({CLASSIFIERS[name].class_name}\(.*?\))`", text)
    assert keywords(call) == defaults(CLASSIFIERS[name].load()())
