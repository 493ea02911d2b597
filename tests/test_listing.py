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
