"""Chunking's and tagging's losses and oracles, against plain definitions and enumeration."""

import itertools
import random

import numpy as np
import pytest
from seqeval.metrics.sequence_labeling import get_entities

from sp2rl.policies import OraclePolicy, RandomPolicy
from sp2rl.rollouts.branching import with_rolled_out_costs
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.recording import record
from sp2rl.search.batch import Batch
from sp2rl.search.paths import Paths
from sp2rl.tasks import Chunking, Tagging


def f_loss(gold, predicted, partial):
    golds = {(begin, end): kind for kind, begin, end in get_entities(gold)}
    spans = get_entities(predicted)
    credit = sum((1 if golds[b, e] == kind else partial) for kind, b, e in spans if (b, e) in golds)
    return 1 - 2 * credit / (len(spans) + len(golds)) if spans or golds else 0


LOSSES = {
    "weighted_f": lambda gold, predicted: f_loss(gold, predicted, 0.5),
    "f1": lambda gold, predicted: f_loss(gold, predicted, 0),
    "hamming": lambda gold, predicted: np.mean(np.array(gold) != np.array(predicted)),
}


def well_formed(types, length):
    tags = ["O", *(f"{prefix}-{kind}" for kind in types for prefix in "BI")]
    return [
        list(y)
        for y in itertools.product(tags, repeat=length)
        if all(
            tag[0] != "I" or tag[1:] == before[1:] for before, tag in itertools.pairwise(["O", *y])
        )
    ]


def batch_of(task, known, golds):
    prepared = Batch.for_training(task, [["w"] * len(known)], [known]).task
    return Batch.of(prepared, [["w"] * len(gold) for gold in golds], golds)


def paths_of(batch, example, outputs):
    names = list(batch.task.action_names())
    actions = np.array([[names.index(tag) for tag in output] for output in outputs], np.int32)
    starts = np.arange(len(outputs) + 1) * actions.shape[1]
    return Paths(np.full(len(outputs), example), starts, actions.ravel(), np.zeros(len(outputs)))


@pytest.mark.parametrize("known", ["AB", ""])
@pytest.mark.parametrize("loss", LOSSES)
def test_chunking_costs_are_exact_in_every_reachable_state(loss, known):
    # Type Z was never seen in training, so some gold outputs cannot be built.
    golds = [
        *well_formed("AZ", 1),
        *well_formed("AZ", 2),
        *random.Random(0).sample(well_formed("ABZ", 4), 40),
    ]
    batch = batch_of(Chunking(loss=loss), ["O", *(f"B-{kind}" for kind in known)], golds)
    names = batch.task.action_names()
    for example, gold in enumerate(golds):
        outputs = well_formed(known, len(gold))
        losses = [LOSSES[loss](gold, output) for output in outputs]
        least = {}
        for output, value in zip(outputs, losses, strict=True):
            for size in range(len(gold) + 1):
                least[tuple(output[:size])] = min(value, least.get(tuple(output[:size]), 1))
        paths = roll_out(batch, RandomPolicy(), paths_of(batch, example, outputs))
        assert batch.outputs(paths) == outputs
        np.testing.assert_allclose(batch.losses(paths), losses, atol=1e-12)
        (visits,) = record(batch, paths)
        decisions = visits.decisions
        for state, (owner, step) in enumerate(zip(visits.owners, visits.steps, strict=True)):
            prefix, slots = (
                tuple(outputs[owner][:step]),
                slice(*decisions.starts[state : state + 2]),
            )
            found = {
                names[a]: cost
                for a, cost in zip(decisions.actions[slots], decisions.costs[slots], strict=True)
            }
            expected = {
                tag: len(gold) * (least[(*prefix, tag)] - least[prefix])
                for tag in names
                if (*prefix, tag) in least
            }
            assert found == pytest.approx(expected, abs=1e-9)


TASKS = [*(Chunking(loss=loss) for loss in LOSSES), Tagging()]


@pytest.mark.parametrize("task", TASKS, ids=repr)
@pytest.mark.parametrize("seed", range(3))
def test_the_mean_cost_of_a_path_is_its_loss_above_the_least(task, seed):
    """Theorem 2, example by example."""
    X, Y = task.sample_data("dev")
    batch = Batch.of(Batch.for_training(task, X[:1], Y[:1]).task, X[:60], Y[:60])
    paths = roll_out(batch, RandomPolicy(), seeds=np.arange(60) + 100 * seed)
    least = batch.losses(roll_out(batch, OraclePolicy()))
    assert least.max() > 0
    (visits,) = record(batch, paths)
    mean_costs = np.bincount(visits.owners, visits.decisions.costs[visits.taken]) / paths.lengths
    np.testing.assert_allclose(mean_costs, batch.losses(paths) - least, atol=1e-9)


@pytest.mark.parametrize(
    "task", [Chunking(), Chunking(loss=LOSSES["weighted_f"])], ids=["compiled", "python"]
)
def test_rolling_the_oracle_out_gives_the_oracles_costs(task):
    X, Y = task.sample_data("dev")
    batch = Batch.for_training(task, X[:6], Y[:6])
    (visits,) = record(batch, roll_out(batch, RandomPolicy()))
    rolled = with_rolled_out_costs(batch, visits, OraclePolicy(), np.arange(len(visits.steps)))
    np.testing.assert_allclose(rolled.decisions.costs, visits.decisions.costs, atol=1e-9)


def test_the_oracle_breaks_ties_at_random():
    batch = batch_of(Chunking(), ["B-A", "B-B"], [["B-Z"]] * 40)
    outputs = batch.outputs(roll_out(batch, OraclePolicy(), seeds=np.arange(40)))
    assert {tag for (tag,) in outputs} == {"B-A", "B-B"}


def test_recording_in_small_chunks_changes_nothing(monkeypatch):
    batch = Batch.for_training(Chunking(), *Chunking().sample_data("dev"))
    paths = roll_out(batch, RandomPolicy())
    (whole,) = record(batch, paths)
    monkeypatch.setattr("sp2rl.rollouts.recording._CHUNK_ENTRIES", 16)
    chunks = list(record(batch, paths))
    assert len(chunks) > 10
    assert np.array_equal(
        np.concatenate([c.decisions.costs for c in chunks]), whole.decisions.costs
    )
    assert np.array_equal(
        np.concatenate([c.decisions.own.ids for c in chunks]), whole.decisions.own.ids
    )
    assert np.array_equal(np.concatenate([c.steps for c in chunks]), whole.steps)
