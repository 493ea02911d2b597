"""Without the extra `nn`, whatever needs it says so."""

import sys
import zipfile

import pytest

import sp2rl
from sp2rl import InputError
from sp2rl.cli.main import run
from sp2rl.tasks import Tagging


@pytest.fixture(autouse=True)
def no_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)


def test_training_names_the_extra(tmp_path, capsys):
    words = [
        "train",
        "tagging",
        "builtin:dev",
        "--network",
        "small",
        "--model",
        str(tmp_path / "m"),
    ]
    assert run(words)
    assert "needs torch" in capsys.readouterr().err.splitlines()[-1]
    with pytest.raises(InputError, match="nn extra"):
        sp2rl.nn.CRF(3)


def test_loading_names_the_extra(tmp_path):
    sp2rl.CPI(Tagging()).fit([["a"]], [["t"]]).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model", "a") as archive:
        archive.writestr("9.safetensors", b"")
    with pytest.raises(InputError, match="nn extra"):
        sp2rl.load(tmp_path / "model")
