"""Hugging Face models as encoders, and networks in model files and on the command line."""

import json
import shutil
import socket
import subprocess
import sys
import zipfile

import contract
import numpy as np
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from tiny_networks import Embeddings, save_transformer

import sp2rl
from sp2rl import InputError, Network
from sp2rl.cli.main import run
from sp2rl.nn.building import new_network
from sp2rl.nn.item_tensors import ItemTensors
from sp2rl.search.batch import Batch
from sp2rl.study import run_study
from sp2rl.tasks import Multiclass, Tagging


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {
        kind: save_transformer(tmp_path_factory.mktemp(kind), kind) for kind in ("bert", "roberta")
    }


def encoder_on(folder, X):
    batch = Batch.for_training(Tagging(), X, [["t"] * len(x) for x in X])
    network = new_network(Network(folder), batch)
    codes = network.blueprint.vocabulary.encode(batch.items)
    return network.encoder, ItemTensors(codes, np.arange(len(X)), torch.device("cpu"))


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_a_word_has_the_vector_that_transformers_gives_its_first_piece(folders, kind):
    X = [["The", "cat's", "café", "!"], ["a"], ["x", "1990s"]]
    encoder, items = encoder_on(folders[kind], X)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folders[kind], add_prefix_space=True)
    model, expected = transformers.AutoModel.from_pretrained(folders[kind]), []
    for words in X:
        pieces = tokenizer(words, is_split_into_words=True, return_tensors="pt")
        firsts = [pieces.word_ids().index(word) for word in range(len(words))]
        expected.append(model(**pieces).last_hidden_state[0, firsts])
    torch.testing.assert_close(encoder(items), torch.cat(expected), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("kind", ["bert", "roberta"])
@pytest.mark.parametrize("length", [14, 15, 16, 17, 30, 200])
def test_no_word_is_lost_to_the_window_or_to_the_tokenizer(folders, kind, length):
    odd = ["", "​", " ", "[SEP]", "</s>", "\udc80", "w" * 500]
    rng = np.random.default_rng(length)
    long = ["".join(rng.choice(list("abc"), rng.integers(1, 7))) for _ in range(length)]
    encoder, items = encoder_on(folders[kind], [odd, long, ["z"]])
    windows = encoder._cutter.windows(items.codes, items.numbers, items.lengths)
    assert windows.ids.shape[1] <= 62
    assert windows.items.ravel()[windows.firsts].tolist() == list(range(len(items.numbers)))
    assert (windows.items.ravel()[windows.firsts - 1] != np.arange(len(items.numbers))).all()
    separator = 3 if kind == "bert" else 2
    assert (windows.ids == separator).sum(axis=1).tolist() == [1] * len(windows.ids)
    # Away from the sentence's ends, each word has context on both sides.
    columns = windows.firsts[len(odd) + 8 : -9] % windows.ids.shape[1]
    assert ((columns > 6) & (columns < 55)).all()
    assert encoder(items).isfinite().all()


@pytest.mark.parametrize("frozen", [False, True])
def test_a_model_file_predicts_without_the_pretrained_folder(folders, frozen, tmp_path):
    folder = shutil.copytree(folders["bert"], tmp_path / "bert")
    original = transformers.AutoModel.from_pretrained(folder).encoder.state_dict()
    network = Network(folder, frozen=frozen, features=False, learning_rate=0.01)
    model = contract.train("tagging", "crf", network=network, max_iter=6)
    assert contract.held_out_loss("tagging", model) < 0.6
    trained = model.policy_.network.state_dict()
    same = [
        torch.equal(weight, original[name.partition("transformer.encoder.")[2]])
        for name, weight in trained.items()
        if "transformer.encoder." in name
    ]
    assert same and all(same) == frozen

    model.save(tmp_path / "model")
    shutil.rmtree(folder)
    X = contract.examples("tagging", "dev")[0]
    loaded = sp2rl.load(tmp_path / "model")
    assert loaded.predict(X) == model.predict(X)
    kinds = {name.rpartition(".")[2] for name in zipfile.ZipFile(tmp_path / "model").namelist()}
    assert kinds == {"json", "npy", "safetensors"}
    loaded.save(tmp_path / "again")
    assert sp2rl.load(tmp_path / "again").predict(X) == model.predict(X)


def edited(path, old, new):
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(f"{path}2", "w") as copy:
        assert old in archive.read("model.json")
        for name in archive.namelist():
            content = archive.read(name)
            copy.writestr(name, content.replace(old, new) if name == "model.json" else content)
    return f"{path}2"


def test_an_edited_model_is_refused_or_harmless(folders, tmp_path):
    X = contract.examples("tagging", "dev")[0]
    model = contract.train("tagging", "dagger", network=folders["bert"], max_iter=1)
    model.save(path := tmp_path / "model")
    for old, new in [
        (b'hidden_size\\": 32', b'hidden_size\\": 3200000'),
        (b'num_hidden_layers\\": 1', b'num_hidden_layers\\": 1000000000'),
        (b'\\"gelu\\"', b'\\"no such\\"'),
        (b'"places": 1', b'"places": 2'),
        (b'"hidden": 0', b'"hidden": 16'),
    ]:
        with pytest.raises(InputError, match="damaged"):
            sp2rl.load(edited(path, old, new))
    code = (
        b'\\"auto_map\\": {\\"AutoModel\\": \\"x--y.Z\\"}, \\"_attn_implementation\\": \\"x/y\\", '
    )
    loaded = sp2rl.load(edited(path, b'\\"model_type', code + b'\\"model_type'))
    assert loaded.predict(X) == model.predict(X)


def test_a_users_module_is_loaded_only_if_given_and_like_the_trained_one(tmp_path):
    X = contract.examples("tagging", "dev")[0]
    network = Network(Embeddings(8, gain=3.0), memory=torch.nn.GRUCell(5, 6))
    model = contract.train("tagging", "dagger", network=network, max_iter=1)
    model.save(path := tmp_path / "model")
    with pytest.raises(InputError, match=r"tiny_networks:Embeddings.*not loaded unless"):
        sp2rl.load(path)
    with pytest.raises(InputError, match="GRUCell with its arguments"):
        sp2rl.load(path, trusted=[Embeddings(8, gain=3.0), torch.nn.GRUCell])
    for unlike in (Embeddings, Embeddings(8)):
        with pytest.raises(InputError, match="not like the one that was trained"):
            sp2rl.load(path, trusted=[unlike, torch.nn.GRUCell(5, 6)])
    loaded = sp2rl.load(path, trusted=[Embeddings(8, gain=3.0), torch.nn.GRUCell(5, 6)])
    assert loaded.predict(X) == model.predict(X)


def test_a_model_that_cannot_serve_is_refused_in_one_line(folders, tmp_path):
    def copy(name, *removed):
        folder = shutil.copytree(folders["bert"], tmp_path / name)
        for file in removed:
            (folder / file).unlink()
        return folder

    pickled = copy("pickled", "model.safetensors")
    model = transformers.AutoModel.from_pretrained(folders["bert"])
    torch.save(model.state_dict(), pickled / "pytorch_model.bin")
    indexed = shutil.copytree(pickled, tmp_path / "indexed")
    shards = {"metadata": {}, "weight_map": dict.fromkeys(model.state_dict(), "pytorch_model.bin")}
    (indexed / "model.safetensors.index.json").write_text(json.dumps(shards))
    wordy = copy("wordy")
    tokenizer = transformers.AutoTokenizer.from_pretrained(wordy)
    tokenizer.add_tokens(["extra"])
    tokenizer.save_pretrained(wordy)
    custom = copy("custom")
    config = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}
    (custom / "config.json").write_text(json.dumps(config))
    (custom / "mine.py").write_text("raise SystemExit('it ran')")
    deeper = copy("deeper")
    config = json.loads((deeper / "config.json").read_text()) | {"num_hidden_layers": 2}
    (deeper / "config.json").write_text(json.dumps(config))
    for network, words in [
        (pickled, "safetensors"),
        (indexed, "no pickles"),
        (wordy, "more pieces"),
        (custom, "code of its own"),
        (deeper, "weights lack"),
        (copy("mute", "tokenizer.json", "tokenizer_config.json"), "tokenizer"),
        (tmp_path / "absent", "neither 'small', a folder, nor a model"),
        (model, "needs its tokenizer"),
    ]:
        with pytest.raises(InputError, match=words) as refusal:
            contract.train("tagging", "cpi", network=network)
        assert "\n" not in str(refusal.value)
    with pytest.raises(InputError, match="reads words"):
        sp2rl.CPI(Multiclass(), network=folders["bert"]).fit([[0.0], [1.0]], [0, 1])


def test_without_a_connection_the_command_says_so(tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # It never listens.
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        words = ["train", "tagging", "builtin:dev", "--network", "some/model", "--model", "model"]
        done = subprocess.run(
            [sys.executable, "-m", "sp2rl", *words], cwd=tmp_path, capture_output=True, text=True
        )
    lines = [
        line for line in done.stderr.splitlines() if not line.startswith(("read", "Compiling"))
    ]
    assert done.returncode and len(lines) == 1
    assert "the hub cannot be reached" in lines[0]


def test_the_commands_take_a_network(folders, tmp_path, capsys):
    path, data = str(tmp_path / "model"), tmp_path / "data"
    X, Y = contract.examples("tagging", "train")
    lines = (
        "".join(f"{w[0]} {t}\n" for w, t in zip(*both, strict=True))
        for both in zip(X, Y, strict=True)
    )
    data.write_text("\n".join(lines))
    settings = ["--network", folders["roberta"], "--set", "network.frozen=true", "max_iter=3"]
    assert run(["train", "tagging", str(data), "--model", path, *settings]) == 0
    model = sp2rl.load(path)
    assert model.network.frozen and model.checkpoint is None
    assert sorted(file.name for file in tmp_path.iterdir()) == ["data", "model"]
    capsys.readouterr()
    assert run(["predict", path, str(data), "--beam", "4"]) == 0
    tags = [line.split()[-1] for line in capsys.readouterr().out.splitlines() if line]
    assert tags == [tag for y in model.predict(X, 4) for tag in y]
    assert run(["evaluate", path, str(data), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["loss"] == pytest.approx(-model.score(X, Y))


def test_a_study_compares_networks(tmp_path):
    small = {"network": "small", "network.features": False, "max_iter": 2}
    study = {
        "seeds": 1,
        "problems": {"tagging": {"rows": {"train": [0, 100]}}},
        "recipes": {"crf": {}, "small": {"learner": "crf", "settings": small}},
    }
    runs = run_study(study, tmp_path).runs
    assert len(set(runs["test_loss"])) == 2 and (runs["test_loss"] < 0.7).all()
