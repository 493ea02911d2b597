"""An example that a task was prepared with must not be easier for it than a new one.

`prepare` sees gold outputs, so the features that it builds could give them away. Here the gold
outputs are random: only such a leak can help on examples that a policy was not trained on.
"""

import gymnasium
import numpy as np
import pytest
from contract import new_task, random_paths

import sp2rl
from sp2rl.catalog import TASKS
from sp2rl.learners.search.bound_policies import bind_policy
from sp2rl.search.batch import Batch
from sp2rl.search.growth import Growth
from sp2rl.tasks import WordOrdering

ROUTES = ["fit", "init and warm_start", "like", "roll_in"]
SIZES = {"segmentation": 24}


def random_examples(name, task):
    """Examples to prepare with, and as many others."""
    X, Y = (list(part)[: 2 * SIZES.get(name, 80)] for part in task.sample_data("train"))
    if name == "ranking":  # Its outputs are scores, and its gold outputs grades.
        Y = list(map(np.random.default_rng(0).permutation, Y))
    else:
        batch = Batch.for_training(task, X, Y)
        Y = batch.outputs(random_paths(batch))
    return (X[::2], Y[::2]), (X[1::2], Y[1::2])


def encoded(route, name, task, X, Y):
    """The examples as a learner or an agent gets them by this route, after a model has seen them."""
    fresh = Batch.for_training(task, X, Y)
    if route == "fit":
        return fresh
    model = sp2rl.CPI(task, max_iter=1).fit(X, Y)
    if route == "like":
        identifier = f"sp2rl/{TASKS[name].class_name}-v0"
        return gymnasium.make(identifier, data=(X, Y), like=model).unwrapped.batch
    if route == "roll_in":
        return bind_policy(route, model, fresh).batch
    return Batch.extending(model.task_, X, Y)[0]


def leaks(route, name, task):
    """Whether a policy from half of the prepared examples does far better on the rest than on others."""
    seen, unseen = random_examples(name, task)
    probe = sp2rl.CPI(task, holdout=0.5, refit=False, alpha=1, max_iter=2)
    probe.fit_batch(encoded(route, name, task, *seen))
    others = Batch.of(probe.task_, *unseen)
    losses = others.losses(probe.decode(others))
    standard_error = losses.std() * np.sqrt(3 / len(losses))
    return probe.history_[-1]["loss"] < losses.mean() - 4 * standard_error - 1e-9


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", TASKS, scope="module")
def test_no_gold_output_reaches_the_features_of_its_own_example(name, route):
    if (name, route) == ("ranking", "roll_in"):  # A model ranks further than training episodes go.
        with pytest.raises(sp2rl.InputError, match="other actions"):
            leaks(route, name, new_task(name))
    else:
        assert not leaks(route, name, new_task(name))


class Leaky(WordOrdering):
    """Shows training sentences the language model that has counted them."""

    def prepare(self, X, Y):
        super().prepare(X, Y)
        return self.encode(X)

    def extend(self, X, Y):
        return self.encode(X), Growth()

    def encode_with_gold(self, X, Y):
        return self.encode(X)


@pytest.mark.parametrize("route", ROUTES)
def test_a_leak_is_found_by_every_route(route):
    assert leaks(route, "ordering", Leaky())
