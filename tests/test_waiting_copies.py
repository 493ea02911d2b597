"""Copies that wait for each other, and groups of them, against single environments."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from sp2rl import InputError
from sp2rl.policies.observations import row_of

CHUNKING = "sp2rl/Chunking-v0"
X = [[(f"w{length}", "N")] * length for length in range(7)]
Y = [["B-NP"] * len(x) for x in X]


def make_vec(count=4, **options):
    return gymnasium.make_vec(CHUNKING, count, **{"data": (X, Y), "wait_for_all": True, **options})


def wrong_tags(gold, tags):
    return sum(a != b for a, b in zip(gold, tags, strict=True))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"observation": "raw", "loss": wrong_tags, "strict": True},
        {"reward": "dense", "oracle_costs": True},
        {"reward": "dense", "max_episode_steps": 3},
    ],
)
def test_each_copy_plays_a_single_environments_episode_and_then_waits(mode, size, options):
    env, rng = make_vec(autoreset_mode=mode, group_size=size, **options), np.random.default_rng(0)
    singles = [gymnasium.make(CHUNKING, data=(X, Y), **options) for _ in range(4)]
    observations, info = env.reset(seed=3)
    for turn in range(6):
        last = [one.reset(seed=None if turn else 3 + n // size) for n, one in enumerate(singles)]
        assert info["index"].tolist() == [one["index"] for _, one in last]
        assert data_equivalence(row_of(observations, 3), last[3][0]) and not info["waiting"].any()
        over = np.zeros(4, bool)
        while not over.all():
            actions = (info["action_mask"] * rng.uniform(1, 2, (4, 3))).argmax(axis=1)
            observations, rewards, ended, truncated, info = env.step(actions)
            final = info.get("final_info", info)
            assert final["waiting"].tolist() == over.tolist()
            for n, one in enumerate(singles):
                last[n] = (last[n][0], 0, *last[n][2:]) if over[n] else one.step(actions[n])
                shown = info["final_obs"][n] if "final_obs" in info else row_of(observations, n)
                assert data_equivalence(shown, last[n][0], exact=True)
                assert (rewards[n], ended[n], truncated[n]) == last[n][1:4]
                assert final["action"][n] == (-1 if over[n] else actions[n])
            over = ended | truncated
        if mode is AutoresetMode.NEXT_STEP:
            observations, rewards, ended, truncated, info = env.step([0] * 4)
            assert not (rewards.any() or ended.any() or truncated.any())
        elif mode is AutoresetMode.DISABLED:
            with pytest.raises(ResetNeeded):
                env.step([0] * 4)
            observations, info = env.reset()


def test_the_outputs_of_all_copies_are_there_at_the_end():
    env, ended = make_vec(7, shuffle=False), np.zeros(7, bool)
    env.reset()
    while not ended.all():
        _, _, ended, _, info = env.step(env.oracle_costs().argmin(axis=1))
    assert env.outputs() == Y and info["_loss"].all()


def test_groups_share_out_the_examples():
    def indices(env, **arguments):
        return env.reset(**arguments)[1]["index"].tolist()

    env = make_vec(6, group_size=3, shuffle=False)
    assert [indices(env), indices(env)] == [[0, 0, 0, 1, 1, 1], [2, 2, 2, 3, 3, 3]]
    assert indices(pickle.loads(pickle.dumps(env))) == [4, 4, 4, 5, 5, 5]
    assert indices(env, options={"index": [6, 2]}) == [6, 6, 6, 2, 2, 2]
    env = make_vec(6, group_size=3)
    assert indices(env, seed=[4, 5]) == indices(env, seed=4)
    env.np_random = np.random.default_rng(0)
    drawn = np.array([indices(env) for _ in X]).T
    assert (drawn[:3] == drawn[0]).all() and (drawn[3:] == drawn[3]).all()
    assert sorted(drawn[0]) == list(range(7)) and (drawn[0] != drawn[3]).any()


def test_a_group_cannot_be_split():
    env = make_vec(group_size=2)
    env.reset()
    for options in {"index": [0, 1, 2, 2]}, {"reset_mask": np.array([True, False, True, True])}:
        with pytest.raises(InputError, match="same for the 2 copies"):
            env.reset(options=options)
    for options, message in [
        ({"group_size": 3}, "not a multiple"),
        ({"group_size": 0}, "group_size must be"),
        ({"group_size": 2, "wait_for_all": False}, "needs wait_for_all"),
        ({"wait_for_all": "yes"}, "wait_for_all must be"),
    ]:
        with pytest.raises(InputError, match=message):
            make_vec(**options)
