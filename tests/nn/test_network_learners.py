"""Every task and every learner takes a network, or says why not."""

import pickle
from functools import cache

import contract
import numpy as np
import own_tasks
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

torch = pytest.importorskip("torch")

from tiny_networks import Embeddings

import sp2rl
from sp2rl import InputError, Network
from sp2rl.catalog import LEARNERS, REDUCTIONS
from sp2rl.nn import checkpoints
from sp2rl.nn.training import NetworkTrainer
from sp2rl.rollouts.recording import record
from sp2rl.search.batch import Batch
from sp2rl.search.item_codes import ItemVocabulary
from sp2rl.tasks import Chunking, Multiclass, Tagging


def alone(encoder="small", **settings):
    """Without the task's features, which could hide a network that learns nothing."""
    return Network(encoder, features=False, precision="float32", **settings)


def embeddings(**settings):
    torch.manual_seed(0)
    return alone(Embeddings(), learning_rate=0.03, **settings)


def chance(task):
    return contract.random_paths(contract.held_out(task), 3).losses.mean()


@pytest.mark.parametrize("task", [*contract.TASKS, contract.EVERY_PART, contract.CANDIDATES])
def test_the_small_network_learns_each_task_and_is_stored(task, tmp_path):
    passes = 20 if task == "ordering" else 8
    model = contract.train(task, "dagger", network=alone(holdout=0), max_iter=passes)
    # These two have too few examples here for a network to do well on new ones.
    split = "train" if task in ("ordering", "segmentation") else "dev"
    share = 0.97 if task == "ordering" else 0.75
    assert -model.score(*contract.examples(task, split)) < share * chance(task)

    # The compiled head took these actions, and PyTorch's must find them best.
    batch = Batch.of(model.task_, *contract.examples(task, "dev"))
    paths = model.decode(batch)
    scorer = model.policy_.scorer(batch.layout).for_examples(batch, paths.examples)
    for visits in record(batch, paths):
        scores = scorer.scores(visits.decisions)
        best = np.maximum.reduceat(scores, visits.decisions.starts[:-1])
        np.testing.assert_allclose(scores[visits.taken], best, atol=1e-4)

    model.save(tmp_path / "model")
    loaded = sp2rl.load(tmp_path / "model", trusted=[type(model.task)])
    outputs = repr(model.predict(batch.X))
    assert repr(loaded.predict(batch.X)) == outputs
    assert repr([loaded.predict([x])[0] for x in batch.X]) == outputs
    assert loaded.predict([]) == []


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_learner_trains_a_network(learner):
    model = contract.train("tagging", learner, network=embeddings(), max_iter=6)
    assert contract.held_out_loss("tagging", model) < (0.6 if learner == "reinforce" else 0.45)


@pytest.mark.parametrize("learner", ["pa", "laso"])
def test_a_network_is_trained_for_a_beam(learner):
    model = contract.train("transduction", learner, network=embeddings(), max_iter=8, beam=4)
    assert contract.held_out_loss("transduction", model) < 0.5 * chance("transduction")


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_each_reduction_trains_a_network(reduction):
    model = contract.train("tagging", "cpi", network=embeddings(), max_iter=6, reduction=reduction)
    assert contract.held_out_loss("tagging", model) < 0.45


def echoes(count, seed):
    """The last tag repeats the first, which only a memory of the actions can know."""
    firsts = np.random.default_rng(seed).choice(["x", "y"], count).tolist()
    return [[first, *"....!"] for first in firsts], [[first, *"oooo", first] for first in firsts]


@pytest.mark.parametrize("learner", ["cpi", "dagger", "lols"])
def test_a_memory_learns_what_the_state_has_forgotten(learner):
    def errors(memory):
        torch.manual_seed(0)
        network = alone(torch.nn.Embedding(9, 8), memory=memory, hidden=32, learning_rate=0.02)
        model = LEARNERS[learner].load()(Tagging(), network=network, max_iter=12)
        model.fit(*echoes(64, 0))
        return [-model.score(*echoes(20, 1), beam=beam) for beam in (1, 3)]

    assert errors("gru") == [0, 0]
    assert learner != "dagger" or min(errors(None)) > 0.03


def test_reinforce_samples_from_a_network_with_a_memory():
    model = contract.train(
        "tagging",
        "reinforce",
        network=embeddings(
            memory="gru",
            hidden=32,
        ),
        max_iter=6,
    )
    assert contract.held_out_loss("tagging", model) < 0.75 * chance("tagging")


def test_a_task_without_features_takes_a_network_and_no_linear_learner():
    class Featureless(own_tasks.FullParity):
        features = sp2rl.Task.features

        def network_items(self, x):
            return {"symbols": x}

        def focus(self, x, state):
            return [len(state)]

        def symbols(self, x, state):
            return state[-1:]

    X, Y = Featureless().sample_data()
    for learner in (sp2rl.CPI, sp2rl.SSVM):
        network = Network(torch.nn.Embedding(4, 8), hidden=16, learning_rate=0.03)
        assert learner(Featureless(), network=network, max_iter=40).fit(X, Y).score(X, Y) == 0
    with pytest.raises(InputError, match="has no features"):
        sp2rl.CPI(Featureless()).fit(X, Y)


@pytest.mark.parametrize(
    ("learner", "settings", "words"),
    [
        ("cpi", {"classifier": LogisticRegression()}, "must be pa, logistic or perceptron"),
        ("cpi", {"classifier": "winnow"}, "must be pa, logistic or perceptron"),
        ("cpi", {"costing": True}, "leave costing off"),
        ("crf", {"solver": "lbfgs"}, "solver is for linear weights"),
        ("ssvm", {"learning_rate": 0.1}, "network.learning_rate"),
        ("ssvm", {"network__memory": "gru"}, "use CPI, DAgger"),
        ("probit", {"beam": 2}, "only on a chain"),
        ("cpi", {"network__frozen": True}, "cannot be frozen"),
        ("cpi", {"network__memory": torch.nn.Linear(2, 2)}, "GRUCell"),
        ("cpi", {"network": Embeddings}, "an instance of torch.nn.Module"),
        ("cpi", {"network": torch.nn.Embedding(5, 4)}, "ids below .*vocabulary_size"),
        ("cpi", {"network": torch.nn.Flatten()}, r"must return floats of shape \(examples, length"),
        ("cpi", {"network": Embeddings(gain=np.nan)}, "NaN or infinite"),
        ("cpi", {"device": "cuda:99"}, "cannot use the device"),
        ("cpi", {"network": None, "device": "cuda"}, "give network="),
    ],
)
def test_a_refusal_is_one_line_with_the_reason(learner, settings, words):
    model = LEARNERS[learner].load()(Tagging(), network="small").set_params(**settings)
    with pytest.raises(InputError, match=words) as refusal:
        model.fit(*contract.examples("tagging", "train"))
    assert "\n" not in str(refusal.value)


def test_a_module_gets_what_its_signature_names():
    seen = {}

    class Curious(Embeddings):
        def forward(self, ids, mask, lengths, columns, letters, words):
            seen.update(locals())
            return super().forward(ids)

    X = [[("The", "D"), ("cat", "N")], [("the", "D")]]
    model = sp2rl.DAgger(Tagging(), network=Curious(), max_iter=1).fit(X, [["a", "b"], ["a"]])
    batch = Batch.of(model.task_, [[("cat", "N")], [("THE", "D"), ("eh", "?")]])
    model.policy_.network.train().encode(batch, np.arange(2))
    assert seen["words"] == [["THE", "eh"], ["cat"]]
    assert seen["ids"].tolist() == [[2, 1], [3, 0]]
    assert seen["mask"].tolist() == [[True, True], [True, False]]
    assert seen["lengths"].tolist() == [2, 1]
    assert seen["columns"][0].tolist() == [[2, 3, 2], [1, 1, 1]]
    assert (seen["letters"] > 0).sum(dim=2).tolist() == [[3, 2], [3, 0]]


def test_a_prediction_does_not_depend_on_the_others_even_if_the_module_reads_padding():
    class Careless(Embeddings):
        def forward(self, ids):
            return super().forward(ids) * ids.shape[1]

    model = contract.train("tagging", "crf", network=Careless(), max_iter=1)
    X = contract.examples("tagging", "dev")[0]
    for x, marginals in zip(X, model.predict_marginals(X), strict=True):
        np.testing.assert_allclose(model.predict_marginals([x])[0], marginals, atol=1e-4)


def test_stock_layers_serve_as_they_are():
    layers = torch.nn.Conv2d(1, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.ReLU(), torch.nn.Flatten()
    X, Y = Multiclass().sample_data()
    pictures = np.reshape(X, (-1, 8, 8))[:300]
    model = sp2rl.CRF(Multiclass(), network=alone(torch.nn.Sequential(*layers)), max_iter=10)
    assert model.fit(pictures, Y[:300]).score(pictures, Y[:300]) > -0.1


def test_batch_normalisation_never_gets_a_lone_example():
    X, Y = Multiclass().sample_data()
    layers = torch.nn.Sequential(torch.nn.Linear(64, 32), torch.nn.BatchNorm1d(32))
    for size in range(90, 96):
        model = sp2rl.CRF(Multiclass(), network=alone(layers), max_iter=4)
        assert model.fit(X[:size], Y[:size]).score(X[:size], Y[:size]) > -0.6


def test_cpi_lets_the_rate_fall_before_it_stops_early(monkeypatch):
    step, shares = NetworkTrainer.step, []
    monkeypatch.setattr(
        NetworkTrainer, "step", lambda own, share: step(own, shares.append(share) or share)
    )
    learner = sp2rl.CPI(Tagging(), network=embeddings(), max_iter=8, tol=1e9)
    learner.fit(*contract.examples("tagging", "train"), dev=contract.examples("tagging", "dev"))
    assert len(learner.history_) == 5 and shares[-1] < 0.03


def test_a_vocabulary_does_not_keep_the_order_of_the_text():
    words = [f"word{number}" for number in range(30)]
    known = [
        ItemVocabulary().fit(sp2rl.Items(starts=[0, 30], words=text)).words_
        for text in (words, words[::-1])
    ]
    assert known[0] == known[1] and sorted(known[0]) == sorted(words)


@cache
def chunker(**settings):
    learner = sp2rl.CPI(Chunking(), network=Network(Embeddings(), learning_rate=0.03), max_iter=3)
    return learner.set_params(**settings).fit(*contract.examples("chunking", "train"))


def test_it_is_an_estimator_that_leaves_the_users_module_and_random_state_alone():
    X, Y = contract.examples("chunking", "train")
    learner = clone(chunker()).set_params(n_jobs=2)
    before, state = pickle.dumps(learner.network), torch.get_rng_state()
    with torch.no_grad():
        again = learner.fit(X, Y)
    assert torch.equal(state, torch.get_rng_state())
    for name, weight in pickle.loads(before).encoder.state_dict().items():
        assert torch.equal(weight, learner.network.encoder.state_dict()[name])
    assert again.history_ == chunker().history_
    assert pickle.loads(pickle.dumps(again)).predict(X) == chunker().predict(X)


def test_n_best_lists_diagnoses_and_roll_ins_take_a_network():
    X, Y = contract.examples("chunking", "dev")
    model, X, Y = chunker(), [[], *X], [[], *Y]
    assert [ranked[0].output for ranked in model.predict_n_best(X, 3, 4)] == model.predict(X, 4)
    np.testing.assert_allclose(np.concatenate(model.predict_marginals(X)).sum(axis=1), 1, atol=1e-6)
    figures = sp2rl.diagnose(model, X, Y).figures()
    assert figures["task_loss"] == pytest.approx(-model.score(X, Y))
    assert figures["regret"] == pytest.approx(figures["cost_sensitive_loss"], abs=1e-6)
    assert figures["regret"] <= figures["bound"]
    pupil = contract.train("chunking", "dagger", roll_in=model)
    assert contract.held_out_loss("chunking", pupil) < contract.FLOORS["chunking"]


def test_a_mixture_of_networks_decodes_and_is_stored(tmp_path):
    model, X = chunker(alpha=0.5), contract.examples("chunking", "dev")[0]
    assert len(model.policy_.components()) > 2
    model.save(tmp_path / "model")
    loaded = sp2rl.load(tmp_path / "model", trusted=[Embeddings])
    assert [loaded.predict(X, beam) for beam in (1, 2)] == [
        model.predict(X, beam) for beam in (1, 2)
    ]


def test_training_stops_early_and_keeps_the_best_pass():
    X, Y = contract.examples("tagging", "train")
    tags = sorted({tag for y in Y for tag in y})
    start = contract.train("tagging", "dagger", network=embeddings(), max_iter=1)
    rare = min(tags, key=lambda tag: sum(y.count(tag) for y in Y))
    # The better the model gets, the worse it does on these labels.
    wrong = [
        [p if p != g else rare for p, g in zip(*both, strict=True)]
        for both in zip(start.predict(X), Y, strict=True)
    ]
    model = sp2rl.DAgger(Tagging(), network=embeddings(), max_iter=12).fit(X, Y, dev=(X, wrong))
    losses = [row["loss"] for row in model.history_]
    assert len(losses) < 12
    assert -model.score(X, wrong) == pytest.approx(min(losses))


@pytest.mark.parametrize(
    ("learner", "frozen"), [("cpi", False), ("dagger", True), ("crf", False), ("reinforce", False)]
)
def test_a_killed_run_goes_on_to_the_same_weights(learner, frozen, tmp_path, monkeypatch):
    X, Y = Tagging().sample_data()
    X, Y, path = X[:120], Y[:120], tmp_path / "checkpoint"
    torch.manual_seed(0)
    network = Network(Embeddings(4), dropout=0.2, frozen=frozen)
    whole = LEARNERS[learner].load()(Tagging(), network=network, max_iter=3).fit(X, Y)

    step, places = NetworkTrainer.step, []

    def mortal_step(trainer, share):
        places.append((trainer.passes_done, trainer.position))
        if places.count((1, 5)) == 1 and places[-1] == (1, 5):
            raise KeyboardInterrupt
        step(trainer, share)

    monkeypatch.setattr(NetworkTrainer, "step", mortal_step)
    monkeypatch.setattr(checkpoints, "SECONDS_APART", 0)
    monkeypatch.setattr(checkpoints, "_WORK_PER_SAVE", 0)
    killed = clone(whole).set_params(checkpoint=path)
    with pytest.raises(KeyboardInterrupt):
        killed.fit(X, Y)
    with pytest.raises(InputError, match="other data or settings"):
        clone(killed).fit(X[1:], Y[1:])
    # A script that is started again draws other first weights.
    resumed = clone(killed).set_params(network__encoder=Embeddings(4)).fit(X, Y)
    assert places.count((0, 0)) == 1
    for name, weight in whole.policy_.network.state_dict().items():
        torch.testing.assert_close(weight, resumed.policy_.network.state_dict()[name])
    np.testing.assert_allclose(
        resumed.policy_.linear.per_action, whole.policy_.linear.per_action, atol=1e-6
    )
    assert [row["loss"] for row in resumed.history_] == [row["loss"] for row in whole.history_]


def test_a_checkpoint_never_overwrites_another_file(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="is not a checkpoint"):
        contract.train("tagging", "cpi", network="small", checkpoint=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"
