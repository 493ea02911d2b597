"""What must hold of every task. A task is tested here by being listed in the catalogue."""

import warnings

import gymnasium
import numpy as np
import pytest
from contract import (
    OWN_TASKS,
    PAGE,
    TASK_NAMES,
    examples,
    held_out,
    new_task,
    random_paths,
    read_refusals,
    train,
    write_page,
)
from gymnasium.utils.env_checker import check_env, data_equivalence

import sp2rl
import sp2rl.envs
from sp2rl.catalog import LEARNERS, TASKS
from sp2rl.policies import OraclePolicy
from sp2rl.rollouts.following import roll_out
from sp2rl.rollouts.recording import record
from sp2rl.search.batch import Batch

STALE = "docs/compatibility.md is out of date: run python tests/contract.py"

# Module scope keeps one task's tests together, so that one worker compiles its loops.
every_task = pytest.mark.parametrize("name", TASK_NAMES, scope="module")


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
    model, batch = train(name, "cpi"), held_out(name)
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
    model, X = train(name, "cpi"), held_out(name).X[:8]
    np.testing.assert_equal([model.predict([x])[0] for x in X], model.predict(X))
    assert model.predict([]) == []


@every_task
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_learner_beats_chance_and_survives_saving_or_refuses(name, learner, tmp_path):
    model, documented = train(name, learner), read_refusals(PAGE.read_text("utf-8"))[name, learner]
    assert (model if isinstance(model, str) else None) == documented, STALE
    if documented is None:
        X = held_out(name).X
        model.save(tmp_path / "model")
        loaded = sp2rl.load(tmp_path / "model", trusted=OWN_TASKS.values())
        np.testing.assert_equal(loaded.predict(X), model.predict(X))


def test_the_page_lists_every_task_and_learner():
    text = PAGE.read_text("utf-8")
    assert write_page(read_refusals(text)) == text, STALE
