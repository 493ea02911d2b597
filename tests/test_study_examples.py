from pathlib import Path

import pytest

from sp2rl.study import report, run_study
from sp2rl.study.definition import read_study

STUDIES = sorted((Path(__file__).parents[1] / "examples" / "studies").glob("*.toml"))


@pytest.mark.parametrize("file", STUDIES, ids=lambda file: file.stem)
def test_a_shipped_study_runs_offline_in_its_quick_form(file, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "draw_plots", lambda *_: [])
    results = run_study(file, tmp_path, quick=True)
    assert not results.failures
    assert len(results.summary) == len(read_study(file).cells)
    assert results.summary["mean"].notna().all()
    assert all(split["source"].startswith("builtin:") for split in results.provenance["data"])
