"""`sp2rl list NAME`."""

import re

import pytest

from sp2rl import catalog
from sp2rl.cli.main import run

NAMES = {*catalog.TASKS, *catalog.LEARNERS, *catalog.CLASSIFIERS, *catalog.REDUCTIONS} - {"trees"}


@pytest.mark.parametrize("name", sorted(NAMES))
def test_each_setting_is_described_and_no_base_class_is(name, capsys):
    assert run(["list", name]) == 0
    text = capsys.readouterr().out
    assert not re.search(
        "Base of|A subclass|runs on arrays|estimator over|parameters of every", text
    )
    described = {
        word for names in re.findall(r"^([\w, ]+): ", text, re.M) for word in names.split(", ")
    }
    settings = set(re.findall(r"^  (?:\w+\.)?(\w+)  ", text, re.M))
    assert settings <= described


def test_a_numpydoc_docstring_is_shown_as_its_opening_and_its_settings(monkeypatch, capsys):
    docstring = """Find spans.

    Parameters
    ----------
    keep : list of str, default=None
        The types to find; by default all.

        The others count as O.
    loss, scheme : {"a", "b"} or None, default="a"
        Two at once.

    Attributes
    ----------
    labels_ : list of str
        The tags.
    """
    monkeypatch.setattr(catalog.TASKS["chunking"].load(), "__doc__", docstring)
    assert run(["list", "chunking"]) == 0
    text = capsys.readouterr().out
    assert (
        "\n\nFind spans.\n\nkeep: list of str\n    The types to find; by default all.\n\n"
        '    The others count as O.\nloss, scheme: {"a", "b"} or None\n    Two at once.\n'
    ) in text
    assert not re.search("Parameters|Attributes|labels_|---", text)
    assert len(re.findall("^keep: ", text, re.M)) == 1
