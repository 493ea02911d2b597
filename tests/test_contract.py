"""What must hold of every task. A task is tested here by being listed in the catalogue."""

import warnings
from functools import lru_cache

import gymnasium
import numpy as np
import pytest
from contract import (
    CANDIDATES,
    OWN_TASKS,
    PAGE,
    TASK_NAMES,
    examples,
    floor,
    held_out,
    held_out_loss,
    new_task,
    page_with_table,
    random_paths,
    refusal,
    train,
)
from gymnasium.utils.env_checker import check_env, data_equivalence

import sp2rl
import sp2rl.envs
from sp2rl.catalog import LEARNERS, TASKS
from sp2rl.policies import OraclePolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.recording import record
from sp2rl.search.batch import Batch

# Module scope keeps one task's tests together, so that one worker compiles its loops.
every_task = pytest.mark.parametrize("name", TASK_NAMES, scope="module")


@lru_cache(maxsize=1)
def fitted(name, learner):
    """Three tests in a row use CPI's model."""
    return train(name, learner)


def new_env(name, **options):
    if name in TASKS:
        identifier = f"sp2rl/{TASKS[name].class_name}-v0"
    else:
        identifier = f"sp2rl/{OWN_TASKS[name].__name__}-v0"
        if identifier not in gymnasium.registry:
            assert sp2rl.envs.register(OWN_TASKS[name]) == identifier
    return gymnasium.make(identifier, **{"data": examples(name, "train")} | options)


def play(env, example, actions):
    """Everything that an agent is told along a path: (observation, info) pairs, and the rewards."""
    seen, rewards = [env.reset(seed=0, options={"index": example})], []
    for number, action in enumerate(actions, 1):
        observation, reward, done, _, info = env.step(int(action))
        assert done == (number == len(actions))
        seen.append((observation, info))
        rewards.append(reward)
    return seen, rewards


@every_task
def test_check_task_finds_no_fault(name):
    report = sp2rl.check_task(new_task(name), *examples(name, "train"), examples=4)
    assert report.compiled == (name in TASKS)


@every_task
def test_gymnasium_accepts_the_environment_without_a_warning(name):
    env = new_env(name)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)


@every_task
def test_theorem_1_the_return_is_minus_the_loss(name):
    env = new_env(name, strict=True).unwrapped
    paths = random_paths(env.batch).take(slice(5))
    for example, (loss, output) in enumerate(
        zip(env.batch.losses(paths), env.batch.outputs(paths), strict=True)
    ):
        rewards = play(env, example, paths[example])[1]
        assert rewards == pytest.approx([0] * (len(rewards) - 1) + [-loss])
        np.testing.assert_equal(env.output(), output)


@every_task
def test_theorem_2_the_mean_cost_of_a_path_is_its_regret(name):
    batch = held_out(name)
    if batch.oracle != "exact":
        pytest.skip(f"the oracle is {batch.oracle}")
    paths, totals = random_paths(batch), np.zeros(len(batch))
    for visits in record(batch, paths):
        np.add.at(totals, visits.owners, visits.decisions.costs[visits.taken])
    regrets = batch.losses(paths) - batch.losses(roll_out(batch, OraclePolicy()))
    assert regrets.max() > 0
    np.testing.assert_allclose(totals / paths.lengths, regrets, atol=1e-6)


@every_task
def test_the_gold_output_reaches_no_observation_and_no_prediction(name):
    """Other gold outputs for the same inputs may change the loss, and nothing else."""
    model, batch = fitted(name, "cpi"), held_out(name)
    paths = random_paths(batch)
    false_gold = batch.outputs(paths)
    if name == "ranking":  # Its outputs are scores, and its gold outputs grades.
        false_gold = [y[::-1] for y in batch.Y]
    told, losses = [], []
    for Y in (batch.Y, false_gold):
        env = new_env(name, data=(batch.X, Y), like=model).unwrapped
        episodes = [play(env, example, paths[example])[0] for example in range(5)]
        losses.append([seen[-1][1].pop("loss") for seen in episodes])
        told.append(episodes)
        with_gold = Batch.of(model.task_, batch.X, Y)
        np.testing.assert_equal(with_gold.outputs(model.decode(with_gold)), model.predict(batch.X))
    assert losses[0] != losses[1]
    assert data_equivalence(*told, exact=True)


@every_task
def test_a_prediction_does_not_depend_on_the_rest_of_the_batch(name):
    model, X = fitted(name, "cpi"), held_out(name).X[:8]
    np.testing.assert_equal([model.predict([x])[0] for x in X], model.predict(X))
    assert model.predict([]) == []


@every_task
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_learner_reaches_the_floor_and_survives_saving_or_refuses(name, learner, tmp_path):
    if words := refusal(name, learner):
        with pytest.raises(sp2rl.InputError, match=f"{words}.* use ") as raised:
            train(name, learner)
        assert raised.type is sp2rl.InputError  # A TaskError is a fault, not a refusal.
        return
    model, X = fitted(name, learner), held_out(name).X
    assert held_out_loss(name, model) <= floor(name, learner)
    model.save(tmp_path / "model")
    loaded = sp2rl.load(tmp_path / "model", trusted=OWN_TASKS.values())
    np.testing.assert_equal(loaded.predict(X), model.predict(X))


@every_task
def test_a_learner_that_loses_most_of_its_examples_misses_the_floor(name):
    if name in ("vowel", "ranking", CANDIDATES):
        pytest.skip("a few examples are enough for this task's few weights")
    assert held_out_loss(name, train(name, "cpi", share=0.1)) > floor(name, "cpi")


def test_the_page_shows_the_pairings_and_floors_that_are_tested():
    assert PAGE.read_text("utf-8") == page_with_table(), "run python tests/contract.py"
