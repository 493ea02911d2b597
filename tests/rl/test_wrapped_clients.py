"""Stable-Baselines3's wrappers and memories, against the library's own way to run a model."""

import gymnasium
import numpy as np
import pytest

import sp2rl
from sp2rl import InputError, envs
from sp2rl.tasks import Chunking

sb3_contrib = pytest.importorskip("sb3_contrib")

from gymnasium.wrappers import NormalizeObservation, TransformObservation  # noqa: E402
from stable_baselines3 import DQN, PPO  # noqa: E402
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402
from stable_baselines3.common.vec_env import (  # noqa: E402
    DummyVecEnv,
    SubprocVecEnv,
    VecFrameStack,
    VecNormalize,
)

CHUNKING = "sp2rl:sp2rl/Chunking-v0"
TEST = tuple(part[:12] for part in Chunking().sample_data("test"))
SHORT = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}


@pytest.fixture(scope="module")
def train():
    data = [part[:40] for part in Chunking().sample_data("train")]
    return gymnasium.make(CHUNKING, data=data, observation_size=32)


def copies(train, **options):
    return make_vec_env(CHUNKING, 2, seed=0, env_kwargs={"like": train}, **options)


def negated(env):
    return TransformObservation(env, np.negative, None)


def by_hand(model, train, wrap_vector=lambda env: env, wrap=lambda env: env):
    once = envs.EachExampleOnce(gymnasium.make(CHUNKING, like=train, data=TEST))
    env = wrap_vector(DummyVecEnv([lambda: wrap(once)]))
    observations, memory, starting = env.reset(), None, np.ones(1, bool)
    while once.remaining:
        masked = isinstance(model, sb3_contrib.MaskablePPO)
        masks = {"action_masks": once.unwrapped.action_masks()} if masked else {}
        actions, memory = model.predict(observations, memory, starting, deterministic=True, **masks)
        observations, _, starting, _ = env.step(actions)
    return once.outputs


@pytest.mark.parametrize("n_stack", [None, 3])
def test_normalised_and_stacked_observations(train, n_stack, tmp_path):
    def stacked(env):
        return VecFrameStack(env, n_stack) if n_stack else env

    def restored(env):
        env = VecNormalize.load(tmp_path / "statistics", stacked(env))
        env.training = False
        return env

    workers = VecNormalize(stacked(copies(train)))
    model = sb3_contrib.MaskablePPO("MlpPolicy", workers, **SHORT).learn(64)
    workers.save(tmp_path / "statistics")
    model.save(tmp_path / "agent")
    expected, count = by_hand(model, train, restored), workers.obs_rms.count
    assert envs.predict(model, train, TEST[0]) == envs.predict(model, workers, TEST[0]) == expected
    assert workers.training and workers.obs_rms.count == count
    loaded = sb3_contrib.MaskablePPO.load(tmp_path / "agent")
    assert envs.predict(loaded, restored(copies(train)), TEST[0]) == expected
    with pytest.raises(InputError, match="trained behind VecNormalize"):
        envs.evaluate(loaded, train)
    if n_stack:
        with pytest.raises(InputError, match="acts behind VecFrameStack"):
            sp2rl.as_policy(model, train)
    else:
        assert envs.predict(sp2rl.as_policy(model, train), train, TEST[0]) == expected


def test_a_recurrent_model_keeps_its_memory_within_an_episode(train):
    options = {"policy_kwargs": {"lstm_hidden_size": 16, "net_arch": []}, **SHORT}
    model = sb3_contrib.RecurrentPPO("MlpLstmPolicy", copies(train), **options)
    forgetful = envs.predict(
        lambda seen, _: model.predict(seen, deterministic=True)[0], train, TEST[0]
    )
    assert envs.predict(model, train, TEST[0]) == by_hand(model, train) != forgetful
    with pytest.raises(InputError, match="has a memory"):
        sp2rl.as_policy(model, train)


def test_a_model_brings_the_wrappers_of_its_own_environment(train):
    model = DQN("MlpPolicy", copies(train, wrapper_class=negated), buffer_size=99, seed=0).learn(8)
    expected = by_hand(model, train, wrap=negated)
    assert envs.predict(model, train, TEST[0]) == expected != by_hand(model, train)


def test_wrappers_in_other_processes_must_be_given(train):
    workers = copies(train, wrapper_class=negated, vec_env_cls=SubprocVecEnv)
    try:
        model = PPO("MlpPolicy", workers, **SHORT)
        with pytest.raises(InputError, match="trained behind TransformObservation:"):
            envs.evaluate(model, train)
        assert envs.predict(model, negated(train), TEST[0]) == by_hand(model, train, wrap=negated)
    finally:
        workers.close()


def test_a_loaded_model_is_refused_without_the_wrapper_that_gave_it_its_space(train, tmp_path):
    PPO("MlpPolicy", NormalizeObservation(train), **SHORT).save(tmp_path / "agent")
    with pytest.raises(InputError, match="other observations"):
        envs.evaluate(PPO.load(tmp_path / "agent"), train)
