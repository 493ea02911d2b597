"""Every decoder against enumeration."""

import json

import numpy as np
import pytest
from enumeration import SPACES, enumerate_paths, random_weights, sequences
from scipy.special import logsumexp, softmax

import sp2rl
from sp2rl.cli.main import run
from sp2rl.decoders import decode, n_best, posteriors
from sp2rl.decoders.decoding import predictions
from sp2rl.decoders.searcher import augmentation
from sp2rl.errors import InputError
from sp2rl.policies import LinearPolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.search.batch import Batch
from sp2rl.search.paths import Paths
from sp2rl.tasks import Chunking


@pytest.fixture(scope="module", params=SPACES)
def case(request):
    batch = SPACES[request.param]()
    weights = random_weights(batch.layout)
    return batch, weights, [enumerate_paths(batch, weights, i) for i in range(len(batch))]


@pytest.mark.parametrize("beam", ["exact", "exhaustive", 500])
def test_best_path(case, beam):
    batch, weights, truth = case
    paths = decode(batch, weights, beam)
    for index, found in enumerate(truth):
        best = max(found, key=lambda path: path.score)
        assert tuple(paths[index]) == best.actions
        assert paths.losses[index] == pytest.approx(best.loss)


@pytest.mark.parametrize("loss_weight", [-7.0, 9.0])
@pytest.mark.parametrize("beam", ["exact", "exhaustive"])
def test_loss_augmented_search_is_exact_where_it_says_so(case, beam, loss_weight):
    batch, weights, truth = case
    exact = augmentation(batch, beam).startswith("exact")
    assert exact or beam == "exact"
    paths = decode(batch, weights, beam, loss_weight=loss_weight)
    gains = []
    for index, found in enumerate(truth):
        values = {path.actions: path.score + loss_weight * path.loss for path in found}
        plain = max(found, key=lambda path: path.score).actions
        wanted = max(values.values()) if exact else values[plain]
        gains.append(values[tuple(paths[index])] - wanted)
    # A search that merges states by approximate costs may lose on one example, but not over all.
    assert (min(gains) if exact else sum(gains)) >= -1e-4


@pytest.mark.parametrize("beam", ["exact", "exhaustive", 500])
def test_n_best(case, beam):
    batch, weights, truth = case
    for (paths, scores), found in zip(n_best(batch, weights, beam, 7), truth, strict=True):
        best = sorted(found, key=lambda path: -path.score)[:7]
        assert [tuple(paths[i]) for i in range(len(paths))] == [path.actions for path in best]
        assert scores == pytest.approx([path.score for path in best], abs=1e-4)
        assert paths.losses == pytest.approx([path.loss for path in best])


@pytest.mark.parametrize("beam", ["exact", "exhaustive", 500])
def test_partition_function_and_marginals(case, beam):
    batch, weights, truth = case
    for posterior, found in zip(posteriors(batch, weights, beam), truth, strict=True):
        log_z = logsumexp([path.score for path in found])
        marginals = np.zeros_like(posterior.marginals)
        for path in found:
            marginals[range(len(path.actions)), path.actions] += np.exp(path.score - log_z)
        assert posterior.log_partition == pytest.approx(log_z, abs=1e-4)
        assert posterior.marginals == pytest.approx(marginals, abs=1e-4)


def test_a_beam_of_one_is_greedy(case):
    batch, weights, _ = case
    greedy = roll_out(batch, LinearPolicy(weights=weights))
    for index, ranked in enumerate(n_best(batch, weights, 1, 1)):
        assert list(ranked.paths[0]) == list(greedy[index])


@pytest.mark.parametrize("order", [1, 2])
def test_viterbi_agrees_with_the_lattice_on_a_long_sequence(order):
    X, Y = sequences([300])
    batch = Batch.for_training(Chunking(history=order, tags_alone=True), X, Y)
    weights = random_weights(batch.layout)
    assert batch.inputs.chain is not None
    assert list(decode(batch, weights, "exact")[0]) == list(decode(batch, weights, 1000)[0])


@pytest.fixture(scope="module")
def chunker():
    X, Y = Chunking().sample_data("train")
    return sp2rl.CPI(Chunking(), max_iter=2).fit(X[:300], Y[:300]), X[300:500], Y[300:500]


def test_a_search_learner_decodes_with_a_beam(chunker):
    model, X, Y = chunker
    outputs = model.predict(X, beam=8)
    assert model.evaluate(X, Y, beam=8)["f1"] > 0.75
    for output, ranked in zip(outputs, model.predict_n_best(X, 3, 8), strict=True):
        assert ranked[0].output == output != ranked[1].output
        assert ranked[0].probability >= ranked[1].probability > 0
        assert ranked[0].confidences.min() >= ranked[0].probability - 1e-9
    assert sp2rl.CPI.predict(model.set_params(n_jobs=2), X, beam=8) == outputs
    assert model.predict([[]], beam=4) == [[]]


@pytest.mark.parametrize(
    ("learner", "beam"),
    [
        (sp2rl.CPI(Chunking(), max_iter=1), None),
        (sp2rl.CPI(Chunking(), max_iter=1), 2),
        (sp2rl.CPI(Chunking(), max_iter=2, alpha=0.5), None),
        (sp2rl.StructuredPA(Chunking(), max_iter=1, beam=2), None),
        (sp2rl.CRF(Chunking(), max_iter=1), None),
        (sp2rl.CRF(Chunking(), max_iter=1), 1),
    ],
    ids=repr,
)
def test_the_first_of_a_list_is_the_prediction(learner, beam):
    X, Y = Chunking().sample_data("train")
    model, X = learner.fit(X[:15], Y[:15]), X[15:150]
    for n in (1, 12):
        lists = model.predict_n_best(X, n, beam)
        assert [ranked[0].output for ranked in lists] == model.predict(X, beam)
        for ranked in lists:
            assert len({tuple(each.output) for each in ranked}) == len(ranked) <= n
            assert sum(each.probability for each in ranked) <= 1 + 1e-6
            assert all(each.confidences.min() >= each.probability - 1e-6 for each in ranked)


@pytest.mark.parametrize("beam", [1, "exhaustive"])
def test_a_chosen_path_has_its_own_figures_also_outside_the_beam(case, beam):
    batch, weights, truth = case
    worst = [min(found, key=lambda path: path.score) for found in truth]
    actions = [np.array(path.actions, np.int32) for path in worst]
    chosen = Paths.from_lists(np.arange(len(batch)), actions, np.zeros(len(batch)))
    greedy = roll_out(batch, LinearPolicy(weights=weights))
    for index, (first,) in enumerate(predictions(batch, weights, chosen, beam, 1)):
        kept = {tuple(greedy[index]), tuple(actions[index])}
        seen = [path for path in truth[index] if beam != 1 or tuple(path.actions) in kept]
        shares = softmax([path.score for path in seen])
        agreeing = [
            shares[[list(path.actions[step : step + 1]) == [action] for path in seen]].sum()
            for step, action in enumerate(actions[index])
        ]
        assert first.score == pytest.approx(worst[index].score, abs=1e-4)
        assert first.probability == pytest.approx(shares.min(), rel=1e-3)
        assert first.confidences == pytest.approx(agreeing, rel=1e-3)


@pytest.mark.parametrize("beam", [0, 2.5, "viterby", 10**9, True])
def test_a_bad_beam_is_refused(chunker, beam):
    with pytest.raises(InputError, match="beam"):
        chunker[0].predict(chunker[1], beam=beam)


def test_a_space_too_large_to_enumerate_is_refused(chunker):
    with pytest.raises(InputError, match=r"too many states.*use a beam"):
        chunker[0].predict([max(chunker[1], key=len)], beam="exhaustive")


def test_sharpened_paths_are_a_distribution(case):
    batch, weights, truth = case
    lists = n_best(batch, weights, "exact", max(map(len, truth)), sharpness=2)
    for ranked in lists:
        assert np.exp(ranked.scores).sum() == pytest.approx(1)


def test_the_command_line_takes_a_beam_and_writes_n_best_lists(chunker, tmp_path, capsys):
    model, X, _ = chunker
    model.save(tmp_path / "model")
    (tmp_path / "in").write_text("\n".join("".join(f"{w} {p}\n" for w, p in x) for x in X))
    command = ["predict", str(tmp_path / "model"), str(tmp_path / "in"), "--beam", "5"]

    def printed(*more):
        assert run([*command, *more]) == 0
        return capsys.readouterr().out.splitlines()

    tags = [line.split()[-1] for line in printed() if line]
    assert tags == [tag for output in model.predict(X, beam=5) for tag in output]
    lines = [json.loads(line) for line in printed("--n-best", "2")]
    assert [line["example"] for line in lines] == list(range(len(X)))
    assert tags == [tag for line in lines for tag in line["predictions"][0]["output"]]
    assert len(lines[0]["predictions"][1]["confidences"]) == len(X[0])
