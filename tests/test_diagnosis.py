"""The diagnosis obeys the identities that it reports on."""

import json
from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier

from sp2rl import CPI, SEARN, DAgger, InputError, diagnose
from sp2rl.cli.main import run
from sp2rl.diagnosis.measurements import MEANINGS
from sp2rl.reductions import wap_values
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.recording import record
from sp2rl.search.batch import Batch, SearchBatch
from sp2rl.tasks import Chunking

X, Y = (part[:60] for part in Chunking().sample_data("train"))
DEV = tuple(part[:30] for part in Chunking().sample_data("dev"))
TREE = DecisionTreeClassifier(max_depth=6)


@pytest.fixture(scope="module")
def model():
    return CPI(Chunking(), max_iter=3).fit(X, Y)


@pytest.mark.parametrize(
    ("learner", "factor"),
    [
        (CPI(Chunking(), max_iter=2), 1),
        (CPI(Chunking(), max_iter=2, alpha=0.5), 1),  # It keeps a share of the random policy.
        (SEARN(Chunking(), max_iter=3), 1),
        (DAgger(Chunking(), max_iter=1, reduction="regression", classifier=Ridge()), 1),
        (DAgger(Chunking(), max_iter=1, classifier=TREE), 2),
    ],
    ids=str,
)
def test_theorem_2_and_equation_1_hold_for_each_example(learner, factor):
    """A policy that ranks the actions meets the bound without its factor of 2."""
    diagnosis = diagnose(learner.fit(X, Y), *DEV)
    regrets, figures = diagnosis.own.losses - diagnosis.guided.losses, diagnosis.figures()
    np.testing.assert_allclose(diagnosis.own.costs, regrets, atol=1e-9)
    assert (regrets <= factor * diagnosis.own.upsets + 1e-9).all()
    assert figures["task_loss"] == -learner.score(*DEV)
    assert figures["cost_sensitive_loss"] == pytest.approx(figures["regret"])
    assert 0 < figures["regret"] <= figures["bound"] == figures["regret"] + figures["slack"]
    assert list(figures) == list(MEANINGS) and None not in figures.values()


def test_binary_error_against_a_loop_over_the_pairs(model):
    batch, upsets, totals, weights = Batch.of(model.task_, *DEV), [], [], []
    for example in range(len(batch)):
        decisions = next(record(batch, roll_out(batch, model.policy_, [example]))).decisions
        cuts, upset, total = decisions.starts[1:-1], 0, 0
        all_scores = np.split(model.policy_.weights.scores(decisions), cuts)
        for costs, scores in zip(np.split(decisions.costs, cuts), all_scores, strict=True):
            values = wap_values(costs)
            for a, b in combinations(range(len(costs)), 2):
                weights.append(abs(values[a] - values[b]))
                total += weights[-1]
                upset += weights[-1] * ((scores[b] > scores[a]) != (costs[b] < costs[a]))
        upsets.append(upset / decisions.size())
        totals.append(total / decisions.size())
    figures, weights = diagnose(model, *DEV).figures(), np.array(weights)
    assert figures["z"] == pytest.approx(np.mean(totals))
    assert figures["binary_error"] == pytest.approx(sum(upsets) / sum(totals))
    assert figures["costing_kept"] == pytest.approx(weights[weights > 0].mean() / weights.max())


def test_there_is_no_gap_where_the_policy_makes_no_mistake(model):
    figures = diagnose(model, DEV[0], model.predict(DEV[0])).figures()
    assert figures["regret"] == figures["action_error"] == figures["binary_error_gap"] == 0


def test_an_unseen_type_is_unavoidable_loss_and_an_empty_example_is_none(model):
    gold = [[tag.replace("-PP", "-NEW") for tag in tags] for tags in DEV[1]]
    figures = diagnose(model, [*DEV[0], []], [*gold, []]).figures()
    assert figures["unavoidable_loss"] > 0.01
    assert figures["cost_sensitive_loss"] == pytest.approx(figures["regret"])


def test_a_python_loss_is_diagnosed_by_roll_outs():
    def loss(gold, predicted):
        return sum(map(str.__ne__, gold, predicted)) / len(gold)

    diagnosis = diagnose(DAgger(Chunking(loss=loss), max_iter=1).fit(X, Y), *DEV)
    assert diagnosis.costs == "rolled out"
    assert 0 < diagnosis.figures()["regret"] < diagnosis.figures()["bound"]


def test_without_an_oracle_there_is_no_regret(model, monkeypatch):
    monkeypatch.setattr(SearchBatch, "oracle", "none")
    diagnosis = diagnose(model, *DEV)
    figures = diagnosis.figures()
    assert figures["regret"] is figures["binary_error_gap"] is None
    assert 0 < figures["cost_sensitive_loss"] < figures["bound"]
    assert len(diagnosis.plot().axes) == 5


def test_a_knockout_has_no_binary_error():
    learner = DAgger(Chunking(), max_iter=1, reduction="filter_tree", classifier=TREE)
    diagnosis = diagnose(learner.fit(X, Y), *DEV)
    assert diagnosis.figures()["bound"] is None and "does not apply" in str(diagnosis)
    assert diagnosis.figures()["cost_sensitive_loss"] == pytest.approx(
        diagnosis.figures()["regret"]
    )


def test_what_cannot_be_diagnosed_is_refused(model):
    for arguments, message in [
        ((CPI(Chunking()), X, Y), "not fitted"),
        ((TREE, X, Y), "sp2rl learner"),
        ((model, [], []), "needs examples"),
        ((model, X, None), "gold outputs"),
    ]:
        with pytest.raises(InputError, match=message):
            diagnose(*arguments)


def test_the_command(model, tmp_path, capsys):
    model.save(path := tmp_path / "model")
    command, picture = ["diagnose", str(path), "builtin:dev"], tmp_path / "picture.PNG"
    assert run([*command, "--json", "--plot", str(picture)]) == 0
    figures = diagnose(model, *Chunking().sample_data("dev")).figures()
    expected = {**figures, "costs": "exact", "history": model.history_}
    assert json.loads(capsys.readouterr().out) == expected
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert run(command) == 0 and "advantage" in capsys.readouterr().out
    assert run([*command, "--plot", str(tmp_path / "picture.doc")]) == 1
    assert "png, svg, pdf" in capsys.readouterr().err
