"""Input past a stated limit is refused within a cap on memory and processor time."""

import subprocess
import sys

import pytest

import sp2rl
from sp2rl.tasks import Tagging

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

CAPPED = """
import gzip, resource, sys, zipfile
import numpy as np, scipy.sparse, sp2rl
from sp2rl.tasks import Multiclass, Tagging
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60,) * 2)

def long_line():
    with gzip.open("line.gz", "wb", compresslevel=1) as file:
        file.writelines(b"a" * (1 << 20) for _ in range(70))
    Tagging().read("line.gz")

def huge_index():
    open("data.svm", "w").write("1 99999999999:1\\n0 1:1\\n")
    Multiclass().read("data.svm")

def swollen_model():
    with zipfile.ZipFile("model", "w") as archive:
        archive.writestr("model.json", "{}")
        archive.filelist[0].file_size = 9 << 30
    sp2rl.load("model")

model = sp2rl.load(sys.argv[1])
for name, case in {
    "steps": lambda: model.predict([["a"] * 10_000_001]),
    "actions": lambda: sp2rl.CPI(Tagging()).fit([["a"] * 1_000_001], [list(range(1_000_001))]),
    "weights": lambda: sp2rl.CPI(Tagging()).fit([scipy.sparse.eye_array(2, 1 << 30).tocsr()], [[0, 1]]),
    "beam": lambda: model.predict([["a"]], beam=100_001),
    "n-best": lambda: model.predict_n_best([["a"]], 10_001),
    "line": long_line,
    "index": huge_index,
    "model": swollen_model,
}.items():
    try:
        case()
    except sp2rl.InputError as error:
        print(name, error)
"""
MESSAGES = {
    "steps": "10,000,000",
    "actions": "1,000,000",
    "weights": "1,073,741,824",
    "beam": "100,000",
    "n-best": "10,000",
    "line": "67,108,864",
    "index": "line 1",
    "model": "8 GiB",
}


def test_each_limit_refuses_under_the_caps(tmp_path):
    sp2rl.CPI(Tagging()).fit([["a", "b"]], [["x", "y"]]).save(tmp_path / "tagger")
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, "tagger"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    refusals = dict(line.split(" ", 1) for line in done.stdout.splitlines())
    assert refusals.keys() == MESSAGES.keys()
    assert all(MESSAGES[name] in message for name, message in refusals.items()), refusals
