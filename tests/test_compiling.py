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
from sp2rl.compiling.fingerprint import fingerprint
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


def launch(project, task="Walk", first="", **environment):
    paths = os.pathsep.join([str(project), str(Path(sp2rl.__file__).parents[1])])
    defaults = {
        "PYTHONPATH": paths,
        "PYTHONDONTWRITEBYTECODE": "1",
        "NUMBA_CACHE_DIR": str(project / "cache"),
    }
    script = f"{first}\nimport loop, task; print(loop.twice(task.{task}(10), 1))"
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


@pytest.mark.parametrize("damage", [cut_short, with_a_hole, lambda content: b""])
def test_a_damaged_cache_is_rebuilt(project, damage):
    finish(launch(project))
    (entry,) = (project / "cache").rglob("*.nbc")
    entry.write_bytes(damage(entry.read_bytes()))
    assert finish(launch(project)) == (37, True)
    assert finish(launch(project)) == (37, False)


def test_it_runs_where_no_cache_folder_is_writable(project):
    blocked = project / "__pycache__"
    blocked.write_text("a file, so that even root can make no folder here")
    places = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked / "below"))
    assert finish(launch(project, **places)) == (37, True)
    assert not list(project.rglob("*.nbc"))


def test_no_code_is_shared_between_cpus_or_versions_of_numba(project):
    others = [
        {},
        {"NUMBA_CPU_NAME": "generic"},
        {"NUMBA_CPU_FEATURES": ""},
        {"first": "import numba; numba.__version__ += '.post1'"},
    ]
    for count, other in enumerate(others, 1):
        assert finish(launch(project, **other)) == (37, True)
        assert len([path for path in (project / "cache").rglob("*") if path.is_file()]) == count
    assert finish(launch(project)) == (37, False)


def test_an_interrupted_write_leaves_nothing_to_load(project):
    killed = launch(
        project, first="import os, pathlib; pathlib.Path.replace = lambda *_: os._exit(9)"
    )
    killed.communicate()
    assert killed.returncode == 9 and not list(project.rglob("*.nbc"))
    assert finish(launch(project)) == (37, True)


# Root may write anywhere, so the process itself refuses to make files in the project.
READ_ONLY = """
import os, sys
def refuse(event, args):
    if event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and str(args[0]).startswith({!r}):
        raise PermissionError(13, "Permission denied")
sys.addaudithook(refuse)
"""


@pytest.mark.parametrize("folder", ["cache", None])
def test_a_warm_read_only_cache_is_read_and_new_code_goes_elsewhere(
    project, folder, tmp_path_factory
):
    home = tmp_path_factory.mktemp("home")
    places = dict.fromkeys(["XDG_CACHE_HOME", "HOME"], str(home))
    places["NUMBA_CACHE_DIR"] = str(project / folder) if folder else ""
    assert finish(launch(project, **places)) == (37, True)
    places["first"] = READ_ONLY.format(f"{project}{os.sep}")
    assert finish(launch(project, **places)) == (37, False)
    assert finish(launch(project, "Run", **places)) == (1, True)
    assert finish(launch(project, "Run", **places)) == (1, False)
    assert len(list(project.rglob("*.nbc"))) == len(list(home.rglob("*.nbc"))) == 1


@pytest.mark.parametrize(
    "change",
    [
        "del numba.core.caching.InTreeCacheLocator",
        "del numba.core.pythonapi.PythonAPI.tuple_getitem",
        "numba.core.compiler.CompileResult._reduce = lambda self, more: None",
        "numba.core.dispatcher.Dispatcher._cache = "
        "property(lambda _: numba.core.caching.NullCache(), lambda *_: None)",
    ],
)
def test_moved_internals_of_numba_are_named_in_one_line(project, change):
    process = launch(project, first=f"import numba; {change}")
    last_line = process.communicate()[1].splitlines()[-1]
    assert f"UnsupportedNumbaError: sp2rl cannot work with numba {numba.__version__}" in last_line


FROZEN = {
    "class E(enum.Enum): A = {}\nG = E": (1, 2),
    "class E(enum.IntEnum): A = {}\nG = E": (1, 2),
    "class E(enum.Enum): A = 1; B = 2\nG = E.{}": ("A", "B"),
    "class E(enum.Enum): A = 1; B = 2\nG = E.A, E.B, E.{}": ("A", "B"),
    "class P(typing.NamedTuple): size: int = {}\nG = P": (1, 2),
    "class C: sizes = (1, {})\nG = C": (1, 2),
    "G = {}": ("((1,), 2)", "((1, 2),)"),
    "G = numba.{}": ("float32", "float64"),
    "G = np.{}": ("sin", "cos"),
    "G = {}.sqrt": ("math", "cmath"),
    "G = slice({})": (1, 2),
    "G = {{'size': {}}}": (1, 2),
    "G = functools.partial(max, {})": (1, 2),
    "G = lambda {}: 0": ("a, b", "b, a"),
    "G = numba.njit(fastmath={})(lambda: 0)": (True, False),
    "def G(): pass\nnumba.extending.overload(G)(lambda: lambda: {})": (1, 2),
    "@numba.experimental.jitclass([])\nclass G:\n def __init__(self): {}": ("abs(1)", "abs(2)"),
}


@pytest.mark.parametrize("source", FROZEN)
def test_the_fingerprint_sees_each_kind_of_frozen_global(source):
    def digest(value):
        names = {"__name__": "edited"}
        imports = "import cmath, enum, functools, math, typing, numba, numpy as np"
        exec(f"{imports}\n{source.format(value)}\ndef use(): return G", names)
        return fingerprint(names["use"])

    before, after = FROZEN[source]
    assert digest(before) == digest(before) != digest(after)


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
