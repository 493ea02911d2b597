"""No command loses a file, and a damaged one gives one line."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from xopen import xopen

import sp2rl
from sp2rl.cli.main import run

DATA = "1 1:1\n2 2:1\n1 1:2\n2 2:2\n"
PREDICTED = "1\n2\n1\n2\n"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "d.svm").write_text(DATA)
    assert run(["train", "multiclass", f"{folder}/d.svm", "--model", f"{folder}/m.sp2rl"]) == 0
    return folder


@pytest.fixture
def shell(trained, tmp_path, monkeypatch):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def shell(line):
        command = f'"{sys.executable}" -m sp2rl {line}'
        return subprocess.run(command, shell=True, capture_output=True, text=True)

    return shell


@pytest.mark.parametrize("output", ["/dev/stdout >>", "/dev/fd/3 3>>", "link >>"])
def test_an_open_file_is_appended_to(shell, tmp_path, output):
    (tmp_path / "log").write_text("first\n")
    (tmp_path / "link").symlink_to("/dev/stdout")
    assert shell(f"predict m.sp2rl d.svm --output {output} log").returncode == 0
    assert (tmp_path / "log").read_text() == f"first\n{PREDICTED}"


def test_a_model_can_be_written_to_a_file_that_is_open_to_append(shell):
    assert shell("train multiclass d.svm --model /dev/stdout >> new").returncode == 0
    assert sp2rl.load("new").task_.labels_ == [1, 2]


@pytest.mark.parametrize(
    "rest", ["- --output d.svm < d.svm", "d.svm >> d.svm", "/dev/stdin --output d.svm < d.svm"]
)
def test_an_input_is_never_the_output(shell, tmp_path, rest):
    result = shell(f"predict m.sp2rl {rest}")
    assert result.returncode == 1 and "is also an input" in result.stderr
    assert (tmp_path / "d.svm").read_text() == DATA


def test_a_file_that_the_data_names_is_an_input_too(tmp_path, capsys):
    X, Y = (part[:8] for part in sp2rl.tasks.VowelDuration().sample_data())
    sp2rl.CPI(sp2rl.tasks.VowelDuration(), max_iter=1).fit(X, Y).save(tmp_path / "model")
    frames = tmp_path / "one.data"
    np.savetxt(frames, X[0])
    (tmp_path / "list").write_text(f"{frames}\n")
    assert run(["predict", f"{tmp_path}/model", f"{tmp_path}/list", "--output", str(frames)]) == 1
    assert "is also an input" in capsys.readouterr().err
    assert np.loadtxt(frames).shape == X[0].shape


def test_gold_tags_beside_the_words_are_not_replaced(tmp_path, capsys):
    (tmp_path / "seq.in").write_text("play Ada\n" * 3)
    (tmp_path / "seq.out").write_text("O B-artist\n" * 3)
    assert run(["train", "chunking", str(tmp_path), "--model", f"{tmp_path}/model"]) == 0
    assert run(["predict", f"{tmp_path}/model", str(tmp_path), "--output", f"{tmp_path}/seq.out"])
    assert "is also an input" in capsys.readouterr().err


@pytest.mark.parametrize(
    "task, files",
    [
        (
            "multiclass",
            {
                "x-images-idx3": bytes([0, 0, 8, 2, 0, 0, 0, 4, 0, 0, 0, 1, 10, 200, 20, 210]),
                "x-labels-idx1": bytes([0, 0, 8, 1, 0, 0, 0, 4, 0, 1, 0, 1]),
            },
        ),
        (
            "multilabel",
            {
                "x.arff": b"@relation x\n@attribute a real\n@attribute b {0,1}\n@data\n1,0\n5,1\n",
                "x.xml": b'<labels><label name="b"/></labels>',
            },
        ),
    ],
)
def test_the_labels_file_beside_the_data_is_not_replaced(tmp_path, capsys, task, files):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    data, labels = (tmp_path / name for name in files)
    assert run(["train", task, str(data), "--model", f"{tmp_path}/model"]) == 0
    assert run(["predict", f"{tmp_path}/model", str(data), "--output", str(labels)]) == 1
    assert "is also an input" in capsys.readouterr().err
    assert labels.read_bytes() == files[labels.name]


def test_masks_are_not_written_as_text_over_a_picture(tmp_path):
    with pytest.raises(sp2rl.InputError, match="names one picture"):
        sp2rl.tasks.Segmentation().export(tmp_path, list, f"{tmp_path}/0.png")


@pytest.mark.parametrize("name", ["other.sp2rl", "other"])
def test_predictions_do_not_replace_a_model(shell, tmp_path, capsys, name):
    shutil.copy("m.sp2rl", name)
    assert run(["predict", "m.sp2rl", "d.svm", "--output", name]) == 1
    assert "is a model" in capsys.readouterr().err
    assert (tmp_path / name).read_bytes() == (tmp_path / "m.sp2rl").read_bytes()


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst"])
def test_a_damaged_compressed_file_gives_one_line(shell, tmp_path, capsys, kind):
    path, rng = tmp_path / f"d.{kind}", np.random.default_rng(0)
    with xopen(path, "w", threads=0) as stream:
        stream.writelines(f"1 1:{value:.6f}\n" for value in rng.random(2000))
    whole = path.read_bytes()
    cut = [whole[:size] for size in (12, len(whole) // 2, len(whole) - 2)]
    for damaged in [*cut, whole[:12] + b"\xff" * 40 + whole[52:]]:
        path.write_bytes(damaged)
        assert run(["evaluate", "m.sp2rl", path.name]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert line.startswith(f"sp2rl: {path.name}: the file is damaged")
