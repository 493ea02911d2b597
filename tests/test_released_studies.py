"""Each folder of `released_studies` is a study as some release left it. Never rewrite one."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from sp2rl import InputError
from sp2rl.cli.main import run
from sp2rl.study import report_study
from sp2rl.study.store import FORMAT

FOLDER = Path(__file__).with_name("released_studies")
RELEASED = [FOLDER / f"v{number}" for number in range(1, FORMAT + 1)]
TABLES = ("summary", "comparisons", "runs", "tuning", "history")


@pytest.mark.parametrize(
    ("stored", "parts"),
    [
        (RELEASED[0], ["Failed runs", "Against markov = off", "Diagnosis"]),
        (FOLDER / "v1-reductions", ["Against recipe = trees", "multilabel"]),
    ],
)
def test_a_released_study_opens_whole_and_gives_the_same_report(stored, parts, tmp_path):
    shutil.copytree(stored / "runs", tmp_path / "runs")
    results = report_study(tmp_path)
    for name in TABLES:
        then, now = (pd.read_csv(folder / f"{name}.csv") for folder in (stored, tmp_path))
        assert len(then)
        pd.testing.assert_frame_equal(now[then.columns], then)
    used = {*results.runs["run"], *results.tuning["run"], "ledger"}
    assert used == {file.stem for file in (stored / "runs").iterdir()}
    provenance = json.loads((stored / "provenance.json").read_text("utf-8"))
    assert provenance.items() <= results.provenance.items()
    page = (tmp_path / "report.html").read_text("utf-8")
    for part in (provenance["title"], *parts, "<img"):
        assert part in page


def test_the_command_reports_from_a_folder(tmp_path, capsys):
    assert run(["study", str(RELEASED[0]), "--out", str(tmp_path)]) == 1  # It has a failed run.
    assert "alpha must be" in capsys.readouterr().err
    assert "Against recipe = classifier" in (tmp_path / "results.md").read_text("utf-8")


@pytest.mark.parametrize("content", [None, b'{"format": 1, "cel', b'{"format": 1}', b"[]"])
@pytest.mark.parametrize("which", [0, -1], ids=["a run", "the ledger"])
def test_a_missing_or_damaged_file_is_named(tmp_path, which, content):
    shutil.copytree(RELEASED[0] / "runs", tmp_path / "runs")
    file = sorted((tmp_path / "runs").iterdir())[which]
    file.unlink() if content is None else file.write_bytes(content)
    with pytest.raises(InputError, match=f"{file.name} is missing or damaged"):
        report_study(tmp_path)
    assert not (tmp_path / "summary.csv").exists()
