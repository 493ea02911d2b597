"""A vocabulary is learned once. A pass can then stop, and go on with examples that are encoded later."""

import numpy as np
import pytest

from sp2rl.classifiers import PassiveAggressive
from sp2rl.classifiers.descent import Descent
from sp2rl.errors import InputError
from sp2rl.learners.batch.crf import LikelihoodRule
from sp2rl.learners.batch.passes import Optimiser, Schedule
from sp2rl.learners.batch.ssvm import HingeRule
from sp2rl.learners.batch.training_set import TrainingSet, choose_inference
from sp2rl.policies import OraclePolicy
from sp2rl.reductions.pairs import HardestPair
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.recording import record
from sp2rl.search.batch import Batch
from sp2rl.tasks import Chunking

X, Y = (part[:60] for part in Chunking().sample_data("train"))
PARTS = [slice(25), slice(25, 26), slice(26, 60)]


@pytest.fixture(scope="module")
def task():
    return Batch.for_training(Chunking().exact_variant(), X, Y).task


def training_set(task, part, beam, units=None):
    batch = Batch.for_more_training(task, X[part], Y[part])
    inference = choose_inference(batch, beam, "max_violation", augments=True)
    return TrainingSet.of(inference, np.arange(len(batch)), None, units)


@pytest.mark.parametrize(
    ("rule", "beam"), [(HingeRule(), "exact"), (LikelihoodRule(), "exact"), (HingeRule(), 4)]
)
def test_a_batch_trainer_learns_the_same_from_parts_as_from_the_whole(task, rule, beam):
    whole = training_set(task, slice(None), beam)

    def trained(sets):
        optimiser = Optimiser(rule, Schedule("sqrt", 1 / whole.norm, len(X), 2), 0.1, whole.layout)
        optimiser.iterate.restart_average()
        for training in sets * 2:
            optimiser.run(training, training.examples)
        return optimiser.weights().per_action

    in_parts = trained([training_set(task, part, beam, whole.units) for part in PARTS])
    assert in_parts.any() and np.array_equal(in_parts, trained([whole]))


def test_a_classifier_learns_the_same_from_parts_that_are_encoded_apart(task):
    whole = Batch.for_more_training(task, X, Y)

    def trained(sources):
        chunks = (
            visits.decisions
            for batch, examples in sources
            for visits in record(batch, roll_out(batch, OraclePolicy(), examples))
        )
        descent = Descent(PassiveAggressive(passes=1), whole.layout, np.random.default_rng(0))
        return descent.train(chunks, lambda _: HardestPair(1.0), 0, warm=True).per_action

    apart = trained((Batch.for_more_training(task, X[part], Y[part]), None) for part in PARTS)
    assert apart.any()
    assert np.array_equal(apart, trained((whole, np.arange(len(X))[part]) for part in PARTS))


def test_examples_in_another_vocabulary_are_refused(task):
    ours = training_set(task, slice(None), "exact")
    other = Batch.for_training(Chunking().exact_variant(), X[:5], Y[:5]).task
    optimiser = Optimiser(HingeRule(), Schedule("constant", 0.1, 5, 1), 0.0, ours.layout)
    with pytest.raises(InputError, match="other features or actions"):
        optimiser.run(training_set(other, slice(5), "exact"), np.arange(5))
