"""Real processes, really killed."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import study_helpers
from distributed import LocalCluster
from study_helpers import Mortal, Traced, small_study

from sp2rl.study import run_study

TESTS = Path(study_helpers.__file__).parent
SEEDS = 6


def figures(results):
    return results.runs.filter(regex="^(seed|test_.*)$").to_dict("records")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    study = small_study(seeds=SEEDS, recipes=["cpi"])
    return figures(run_study(study, tmp_path_factory.mktemp("serial")))


def run_traced(tmp_path, settings, **options):
    """The results, and the process of each arrival of the training data."""
    log = tmp_path / "arrivals"
    study = small_study(seeds=SEEDS, recipes={"Mortal": {"settings": settings}})
    study["problems"]["chunking"] |= {"task": "Traced", "settings": {"log": str(log)}}
    results = run_study(study, tmp_path / "out", trust=[Mortal, Traced], **options)
    return results, log.read_text().split()


def test_a_run_that_kills_its_local_worker_fails_alone(tmp_path, expected):
    results, arrivals = run_traced(tmp_path, {}, n_jobs=2)
    assert list(results.failures) == ["chunking, Mortal, seed 1"]
    assert figures(results)[:1] + figures(results)[2:] == expected[:1] + expected[2:]
    assert len(arrivals) == len(set(arrivals))


def test_a_dask_cluster_outlives_a_killed_worker(tmp_path, expected):
    marker = tmp_path / "killed"
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=str(tmp_path),
    ) as cluster:
        address = cluster.scheduler_address
        results, arrivals = run_traced(tmp_path, {"marker": str(marker)}, scheduler=address)
        assert not any(name.startswith("sp2rl") for name in cluster.scheduler.worker_plugins)
    assert marker.exists() and not results.failures
    assert figures(results) == expected
    assert 2 <= len(arrivals) == len(set(arrivals))


def test_a_killed_study_resumes_where_it_stopped(tmp_path, expected):
    file, out = tmp_path / "study.toml", tmp_path / "out"
    file.write_text(
        f"""seeds = {SEEDS}
        problems.chunking.rows = {{ train = [0, 40], dev = [0, 20], test = [0, 30] }}
        recipes.Mortal.settings.marker = '{tmp_path / "killed"}'"""
    )
    trust = f"{study_helpers.__file__}:Mortal"
    command = [sys.executable, "-m", "sp2rl", "study", file, "--out", out, "--trust", trust]
    killed = subprocess.run(command, cwd=TESTS.parent, capture_output=True)
    assert killed.returncode == -signal.SIGKILL
    (stored,) = (out / "runs").iterdir()
    written = os.stat(stored).st_mtime_ns
    results = run_study(file, out, trust=[Mortal])
    assert results.n_new == SEEDS - 1 and os.stat(stored).st_mtime_ns == written
    assert figures(results) == expected
