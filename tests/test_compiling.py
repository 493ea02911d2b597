"""The compile cache, seen from separate processes."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest

import sp2rl
from sp2rl.compiling import Record, kernel
from sp2rl.compiling.kernels import python_reasons
from sp2rl.compiling.simd import add_rows, aligned_zeros

HELPER = """
from sp2rl.compiling import jitable

OFFSET = 1

@jitable
def scale(value):
    return 2 * value + OFFSET
"""
TASK = """
import helper
from sp2rl.compiling import Record

class Walk(Record):
    size: int

    def step(self, value):
        return helper.scale(value) + self.size

class Run(Walk):
    def step(self, value):
        return -value
"""
LOOP = """
from sp2rl.compiling import kernel

@kernel
def twice(task, value):
    return task.step(task.step(value))
"""
ANNOUNCEMENT = "Compiling"


@pytest.fixture
def project(tmp_path):
    for name, text in {"helper": HELPER, "task": TASK, "loop": LOOP}.items():
        (tmp_path / f"{name}.py").write_text(text)
    return tmp_path


def launch(project, task="Walk", **environment):
    paths = os.pathsep.join([str(project), str(Path(sp2rl.__file__).parents[1])])
    defaults = {
        "PYTHONPATH": paths,
        "PYTHONDONTWRITEBYTECODE": "1",
        "NUMBA_CACHE_DIR": str(project / "cache"),
    }
    script = f"import loop, task; print(loop.twice(task.{task}(10), 1))"
    return subprocess.Popen(
        [sys.executable, "-c", script],
        env=os.environ | defaults | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """The result, and whether the process compiled."""
    out, err = process.communicate()
    assert process.returncode == 0, err
    return int(out), ANNOUNCEMENT in err


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_second_process_compiles_nothing_and_any_edit_is_seen(project):
    assert finish(launch(project)) == (37, True)
    assert finish(launch(project)) == (37, False)
    edit(project / "task.py", "+ self.size", "- self.size")
    assert finish(launch(project)) == (-23, True)
    edit(project / "helper.py", "2 * value", "3 * value")
    assert finish(launch(project)) == (-27, True)
    edit(project / "helper.py", "OFFSET = 1", "OFFSET = 2")
    assert finish(launch(project)) == (-23, True)


def test_processes_that_compile_at_once_each_get_their_own_code(project):
    tasks = ["Walk", "Run", "Walk", "Run"]
    processes = [launch(project, task) for task in tasks]
    assert [finish(process)[0] for process in processes] == [37, 1, 37, 1]
    assert [finish(launch(project, task)) for task in tasks[:2]] == [(37, False), (1, False)]


def cut_short(content):
    return content[:50]


def with_a_hole(content):
    """As after a power cut: the file is still a valid pickle, but its machine code is gone."""
    code = content.index(b"\x7fELF") + 64
    return content[:code] + bytes(200) + content[code + 200 :]


@pytest.mark.parametrize(
    ("suffix", "damage"), [("nbi", cut_short), ("nbc", cut_short), ("nbc", with_a_hole)]
)
def test_a_damaged_cache_is_rebuilt(project, suffix, damage):
    finish(launch(project))
    (entry,) = (project / "cache").rglob(f"*.{suffix}")
    entry.write_bytes(damage(entry.read_bytes()))
    assert finish(launch(project)) == (37, True)
    assert finish(launch(project)) == (37, False)


def test_it_runs_where_no_cache_folder_is_writable(project):
    blocked = project / "__pycache__"
    blocked.write_text("a file, so that even root can make no folder here")
    places = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked / "below"))
    assert finish(launch(project, **places)) == (37, True)
    assert not list(project.rglob("*.nbi"))


@kernel
def call(record):
    return record.answer(1 if record.size else 2)


class Allocating(Record):
    size: int

    def answer(self, value):
        return np.ones(self.size).sum() + value


class Uncompilable(Record):
    size: int

    def answer(self, value):
        return len(Path("abc").name) + value


def test_a_record_that_allocates_still_compiles():
    assert call(Allocating(3)) == 4
    assert Allocating not in python_reasons


def test_a_record_that_cannot_compile_runs_as_python_and_says_why(caplog):
    assert call(Uncompilable(3)) == 4
    assert "Uncompilable runs as Python" in caplog.text
    assert "Path" in python_reasons[Uncompilable]


def test_methods_of_records_hide_no_field_of_other_tuples():
    class Plain(NamedTuple):
        answer: int

    assert numba.njit(lambda plain: plain.answer)(Plain(7)) == 7


@pytest.mark.parametrize("width", [1, 8, 9, 24, 32, 33, 72, 200])
@pytest.mark.parametrize("scaled", [False, True])
def test_vector_sums_agree_with_numpy(width, scaled):
    rng = np.random.default_rng(width)
    matrix = aligned_zeros(50, width)
    matrix[...] = rng.normal(size=matrix.shape)
    ids = rng.integers(50, size=17).astype(np.int32)
    values = rng.normal(size=17 * scaled).astype(np.float32)
    total = np.ones(matrix.shape[1], np.float32)
    sum_rows(total, matrix, ids, values)
    expected = 1 + (matrix[ids] * (values[:, None] if scaled else 1)).sum(axis=0)
    np.testing.assert_allclose(total, expected, atol=1e-4)


@kernel
def sum_rows(total, matrix, ids, values):
    add_rows(total, matrix, ids, values)
