"""`evaluate` and `predict` on agents with wrappers or a memory, against stepping by hand."""

import zlib

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import data_equivalence

import sp2rl
from sp2rl import InputError, envs
from sp2rl.tasks import Chunking

CHUNKING = "sp2rl/Chunking-v0"
TRAIN = tuple(part[:30] for part in Chunking().sample_data("train"))
TEST = tuple([[], *part[:8]] for part in Chunking().sample_data("test"))


def make(**options):
    return gymnasium.make(CHUNKING, **{"data": TRAIN, "observation_size": 32, **options})


def fussy(observation, mask):
    return zlib.crc32(observation.tobytes() + mask.tobytes()) % len(mask)


def all_at_once(observations, masks):
    return list(map(fussy, observations, masks))


def by_hand(env, agent):
    env = envs.EachExampleOnce(env)
    while env.remaining:
        (observation, info), ended = env.reset(), False
        getattr(agent, "reset", list)()
        while not ended:
            observation, _, ended, _, info = env.step(agent(observation, info["action_mask"]))
    return env


class Mirrored(gymnasium.ActionWrapper):
    def action(self, action):
        return self.action_space.n - 1 - action


WRAPPERS = {
    "stack": lambda env: wrappers.FrameStackObservation(env, 3),
    "transform": lambda env: wrappers.TransformObservation(env, np.negative, None),
    "time": lambda env: wrappers.TimeAwareObservation(wrappers.TimeLimit(env, 99)),
    "actions": Mirrored,
    "two": lambda env: wrappers.RecordEpisodeStatistics(
        wrappers.DelayObservation(wrappers.FrameStackObservation(env, 2), 1)
    ),
}


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_an_agent_plays_behind_its_wrappers(wrapper, batched):
    wrap, agent = WRAPPERS[wrapper], all_at_once if batched else fussy
    train = wrap(make())
    stepped = by_hand(wrap(make(like=train, data=TEST)), fussy)
    assert envs.predict(agent, train, TEST[0], batched) == stepped.outputs
    assert envs.evaluate(agent, train, TEST, batched) == stepped.evaluation()
    assert envs.predict(agent, train.unwrapped, TEST[0], batched) != stepped.outputs
    with pytest.raises(InputError, match="acts behind"):
        sp2rl.as_policy(agent, train, batched)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("mode", [None, "vector_entry_point", "sync"])
def test_running_statistics_are_used_and_left_as_they_are(mode, batched):
    def started():
        if mode is None:
            env = wrappers.NormalizeObservation(make())
        else:
            copies = gymnasium.make_vec(CHUNKING, 3, mode, like=make())
            env = wrappers.vector.NormalizeObservation(copies)
        env.reset(seed=0)
        env.step(np.zeros(env.action_space.shape, int))
        return env

    train, twin = started(), started()
    statistics = twin.obs_rms

    def normalising(observation, mask):
        scaled = (observation - statistics.mean) / np.sqrt(statistics.var + 1e-8)
        return fussy(scaled.astype(np.float32), mask)

    expected = by_hand(make(like=make(), data=TEST), normalising).outputs
    assert envs.predict(all_at_once if batched else fussy, train, TEST[0], batched) == expected
    action = np.ones(train.action_space.shape, int)
    assert data_equivalence(train.step(action), twin.step(action), exact=True)


def test_a_vector_environment_that_does_not_reset_itself_is_reset():
    copies = gymnasium.make_vec(CHUNKING, 3, like=make(), autoreset_mode="Disabled")
    train = wrappers.vector.TransformObservation(copies, np.negative)
    expected = by_hand(WRAPPERS["transform"](make(like=copies, data=TEST)), fussy).outputs
    assert envs.predict(all_at_once, train, TEST[0], batched=True) == expected


class Remembering:
    def reset(self):
        self.seen = 0

    def __call__(self, observation, mask):
        self.seen = zlib.crc32(np.asarray(observation).tobytes(), self.seen)
        return np.full(mask.shape[:-1], self.seen % mask.shape[-1])


@pytest.mark.parametrize("batched", [False, True])
def test_a_function_with_a_memory_sees_one_episode_at_a_time(batched):
    train = make()
    expected = by_hand(make(like=train, data=TEST), Remembering()).outputs
    assert envs.predict(Remembering(), train, TEST[0], batched) == expected
    with pytest.raises(InputError, match="has a memory"):
        sp2rl.as_policy(Remembering(), train, batched)


def test_any_model_whose_predict_returns_a_state_gets_it_back():
    train = make()

    class Counting:
        observation_space, action_space = train.observation_space, train.action_space

        def predict(self, observations, state=None, episode_start=None, deterministic=False):
            steps = np.where(episode_start, 0, 0 if state is None else state + 1)
            return steps % 2, steps

    for x, tags in zip(TEST[0], envs.predict(Counting(), train, TEST[0]), strict=True):
        assert tags == [train.task.action_names()[step % 2] for step in range(len(x))]


def test_what_reads_the_original_environment_is_refused():
    train = make()
    train.reset(seed=0)
    peeking = wrappers.TransformObservation(train, lambda _: train.action_masks(), None)
    with pytest.raises(InputError, match="play in copies"):
        envs.evaluate(fussy, peeking)
    assert train.step(0)[4]["action"] == 0


def test_a_wrapper_that_cuts_episodes_short_is_refused():
    class Impatient(gymnasium.Wrapper):
        def step(self, action):
            observation, reward, _, truncated, info = self.env.step(action)
            return observation, reward, True, truncated, info

    with pytest.raises(InputError, match="cut example 0 short"):
        envs.evaluate(fussy, Impatient(make()))
