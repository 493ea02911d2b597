"""The command line, run as users run it."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from seqeval.metrics import f1_score

import sp2rl
from sp2rl import catalog, recipes
from sp2rl.cli.main import run
from sp2rl.tasks import Chunking, Tagging

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "sp2rl"]


def as_columns(X, Y):
    return "".join(
        "".join(f"{' '.join(token)} {tag}".strip() + "\n" for token, tag in zip(x, y, strict=True))
        + "\n"
        for x, y in zip(X, Y, strict=True)
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    for split in ("dev", "test"):
        (folder / f"{split}.txt").write_text(as_columns(*Chunking().sample_data(split)))
    assert (
        run(["train", "chunking", str(folder / "dev.txt"), "--model", str(folder / "m.sp2rl")]) == 0
    )
    return folder


@pytest.fixture
def cli(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)

    def call(line, status=0):
        capsys.readouterr()
        try:
            assert run(line.split()) == status
        except SystemExit as stop:
            assert stop.code == status
        return capsys.readouterr()

    return call


def test_evaluate_agrees_with_seqeval_on_what_predict_writes(cli):
    blocks = [
        [line.split() for line in block.splitlines()]
        for block in cli("predict m.sp2rl test.txt").out.strip().split("\n\n")
    ]
    gold, predicted = ([[row[column] for row in rows] for rows in blocks] for column in (2, 3))
    assert gold == Chunking().sample_data("test")[1]
    scores = json.loads(cli("evaluate m.sp2rl test.txt --json").out)
    assert scores["f1"] == pytest.approx(f1_score(gold, predicted))
    assert scores["loss"] == -sp2rl.load("m.sp2rl").score(*Chunking().read("test.txt"))
    table = cli("evaluate m.sp2rl test.txt").out
    assert f"{scores['per_type']['NP']['recall']:.4f}" in table and "mean task loss" in table


def test_predictions_ignore_the_gold_column(cli):
    X, _ = Chunking().sample_data("test")
    expected = [line.split()[-1:] for line in cli("predict m.sp2rl test.txt").out.splitlines()]
    for tag in ("", "B-WRONG"):
        Path("other.txt").write_text(as_columns(X, [[tag] * len(x) for x in X]))
        assert [
            line.split()[-1:] for line in cli("predict m.sp2rl other.txt").out.splitlines()
        ] == expected


def test_output_goes_to_a_file_compressed_as_its_name_says(cli):
    assert cli("predict m.sp2rl test.txt --output out.txt.gz").out == ""
    assert (
        gzip.decompress(Path("out.txt.gz").read_bytes()).decode()
        == cli("predict m.sp2rl test.txt").out
    )


def test_settings_and_toml_files_reach_every_part(cli):
    Path("problem.toml").write_text(
        'task = "chunking"\n[settings]\nhistory = 1\n[data]\ntrain = "dev.txt"\ndev = "builtin:test"\n'
    )
    Path("recipe.toml").write_text(
        'learner = "cpi"\n[settings]\nmax_iter = 2\nclassifier = { name = "logistic", passes = 2 }\n'
    )
    settings = "--set task.keep=NP,VP --set classifier.learning_rate=2 refit=False"
    err = cli(f"train problem.toml --learner recipe.toml --model t.sp2rl --seed 3 {settings}").err
    assert "iteration 2, advantage" in err
    assert repr(sp2rl.load("t.sp2rl")) == (
        "CPI(task=Chunking(history=1, keep=['NP', 'VP']), random_state=3, "
        "classifier=Logistic(learning_rate=2, passes=2), max_iter=2, refit=False)"
    )


def test_conllu_keeps_every_other_line_and_field(cli):
    X, Y = Tagging().sample_data("dev")
    lines = []
    for x, y in zip(X, Y, strict=True):
        words = [
            f"{i}\t{word}\tl\t{tag}\tx\t_\t0\tdep\t_\t_"
            for i, ((word,), tag) in enumerate(zip(x, y, strict=True), 1)
        ]
        lines += ["# text = a b", "1-2\tab" + "\t_" * 8, *words, f"{len(x)}.1\tgap" + "\t_" * 8, ""]
    Path("ud.txt").write_text("\n".join(lines) + "\n")
    cli("train tagging ud.txt --model ud.sp2rl")
    written = [line.split("\t") for line in cli("predict ud.sp2rl ud.txt").out.splitlines()]
    assert [row[:3] + row[4:] for row in written] == [
        row[:3] + row[4:] for row in (line.split("\t") for line in lines)
    ]
    assert [row[3] for row in written if row[0].isdigit()] == [
        tag for y in sp2rl.load("ud.sp2rl").predict(X) for tag in y
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train chunkng dev.txt --model m.sp2rl", "did you mean 'chunking'"),
        ("train chunking missing.txt --model m.sp2rl", "missing.txt: No such file"),
        ("train chunking . --model m.sp2rl", ".: Is a directory"),
        ("train chunking --model m.sp2rl", "give DATA"),
        ("train chunking dev.txt --model m.sp2rl --set max_itr=2", "did you mean 'max_iter'"),
        ("train chunking dev.txt --model m.sp2rl --set task.histry=2", "did you mean 'history'"),
        ("train chunking dev.txt --model m.sp2rl --set max_iter=many", "whole number"),
        ("train chunking dev.txt --model m.sp2rl --set max_iter", "KEY=VALUE"),
        ("train chunking dev.txt --model m.sp2rl --encoding klingon", "unknown text encoding"),
        ("train chunking dev.txt --model dev.txt", "also an input"),
        ("train chunking dev.txt --model test.txt", "is not a model"),
        ("train chunking dev.txt --model nowhere/m.sp2rl", "cannot write nowhere/m.sp2rl"),
        ("predict m.sp2rl test.txt --output test.txt", "also an input"),
        ("predict m.sp2rl missing.txt --output nowhere/out", "cannot write nowhere/out"),
        ("diagnose m.sp2rl missing.txt --plot nowhere/a.png", "cannot write nowhere/a.png"),
        ("predict m.sp2rl test.txt --output new/", "cannot write new/: it is a folder"),
        ("study missing.toml", "give --out"),
        ("predict test.txt test.txt", "test.txt: damaged, or not an sp2rl model"),
        (
            "predict m.sp2rl short.txt",
            "short.txt, line 1: the model takes 2 columns before the label",
        ),
        ("evaluate missing.sp2rl test.txt", "missing.sp2rl: No such file"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_no_file(cli, line, message):
    Path("short.txt").write_text("a B-NP\nb O\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    captured = cli(f"{line} --quiet", status=1)
    assert message in captured.err and captured.err.count("\n") == 1 and captured.out == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_unknown_option_gives_one_line(cli):
    assert (
        cli("evaluate m.sp2rl test.txt --jsno", status=2).err
        == "sp2rl: unrecognized arguments: --jsno (see --help)\n"
    )


def test_list_and_demo(cli):
    overview = cli("list").out
    for name in [*catalog.TASKS, *catalog.LEARNERS, *catalog.CLASSIFIERS, *catalog.REDUCTIONS]:
        assert name in overview and "settings for --set" in cli(f"list {name}").out
    assert "task.history" in cli("list chunking").out
    assert "plain perceptron" in cli("demo").out


@pytest.mark.parametrize(
    "path",
    sorted(ROOT.glob("envs/*.toml")) + sorted(ROOT.glob("policies/*.toml")),
    ids=lambda path: path.stem,
)
def test_every_shipped_recipe_builds(path):
    if path.parent.name == "envs":
        recipe = recipes.read_recipe("task", path)
        assert (
            type(recipes.make_task(recipe)) is catalog.TASKS[recipe.name].load()
            and "train" in recipe.data
        )
    else:
        recipe = recipes.read_recipe("learner", path)
        assert (
            type(recipes.make_learner(recipe, Chunking())) is catalog.LEARNERS[recipe.name].load()
        )


def test_standard_input_and_no_needless_imports(folder):
    def imports(*arguments):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments],
            input="Señor NNP\n".encode(),
            capture_output=True,
            check=True,
            env=os.environ | {"PYTHONIOENCODING": "ascii"},
        )
        return done.stdout.decode(), {
            line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()
        }

    out, modules = imports("predict", str(folder / "m.sp2rl"), "-")
    assert out == "Señor NNP B-NP\n\n"
    assert "numba" in modules and "sklearn" not in modules
    assert "numba" not in imports("--help")[1]


def test_a_closed_pipe_ends_quietly(folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*COMMAND, "predict", "m.sp2rl", "test.txt"], cwd=folder, **pipes
    ) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 0


def test_training_outlives_a_closed_pipe_for_its_progress(folder):
    arguments = ["train", "chunking", "dev.txt", "--model", "piped.sp2rl"]
    with subprocess.Popen([*COMMAND, *arguments], cwd=folder, stderr=subprocess.PIPE) as process:
        process.stderr.close()
    assert process.returncode == 0
    assert (folder / "piped.sp2rl").read_bytes() == (folder / "m.sp2rl").read_bytes()


STUCK = """
import ctypes, sys
from sp2rl.cli import demo, main
from sp2rl.storage.atomic import atomic_write

def run(args):
    with atomic_write("kept") as stream:
        stream.write(b"new")
        stream.flush()
        print("saving", flush=True)
        lock = ctypes.create_string_buffer(64)
        for _ in range(2):  # The second call never returns, whatever signal comes.
            ctypes.CDLL(None).pthread_mutex_lock(lock)

demo.run, sys.argv = run, ["sp2rl", "demo"]
main.main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the stuck call is Linux's")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_ends_a_call_that_never_returns_and_keeps_the_old_file(tmp_path, name):
    (tmp_path / "kept").write_text("old")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", STUCK], cwd=tmp_path, **pipes)
    try:
        process.stdout.readline()
        time.sleep(0.2)
        process.send_signal(getattr(signal, name))
        err = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert (tmp_path / "kept").read_text() == "old"
    if name != "SIGKILL":
        assert (process.returncode, err) == (130, b"sp2rl: interrupted\n")
        assert os.listdir(tmp_path) == ["kept"]


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
@pytest.mark.parametrize(
    "line", ["train chunking dev.txt --model m.sp2rl", "predict m.sp2rl test.txt --output dev.txt"]
)
def test_a_write_that_runs_out_of_room_gives_one_line_and_changes_no_file(cli, line):
    import resource

    cli("predict m.sp2rl test.txt")  # Compiling writes files too.
    before = {path: path.read_bytes() for path in Path().iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        err = cli(f"{line} --quiet", status=1).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert err == f"sp2rl: cannot write {line.split()[-1]}: File too large\n"
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_ctrl_c_leaves_the_old_model(folder):
    before = (folder / "m.sp2rl").read_bytes()
    endless = [
        "train",
        "chunking",
        "dev.txt",
        "--model",
        "m.sp2rl",
        "--set",
        "max_iter=1000",
        "patience=1000",
    ]
    with subprocess.Popen(
        [*COMMAND, *endless], cwd=folder, stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if line.startswith("iteration 2"))
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith("sp2rl: interrupted\n")
    assert process.returncode == 130
    assert (folder / "m.sp2rl").read_bytes() == before


def test_development_data_is_read_in_the_training_files_layout(tmp_path):
    (tmp_path / "train").write_text("1 He B-NP\n2 ran B-VP\n3 home B-NP\n\n" * 20)
    (tmp_path / "dev").write_text("1 He B-NP\n")
    files = [f"{tmp_path}/train", "--dev", f"{tmp_path}/dev", "--model", f"{tmp_path}/model"]
    assert run(["train", "chunking", *files]) == 0
    assert sp2rl.load(tmp_path / "model").history_[-1]["loss"] == 0
