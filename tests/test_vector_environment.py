import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from own_tasks import Parity

from sp2rl import InputError, envs
from sp2rl.tasks import Chunking

CHUNKING, COPIES = "sp2rl/Chunking-v0", 4
X, Y = ([[], *(item[:4] for item in part[:6])] for part in Chunking().sample_data("train"))


def make_vec(name=CHUNKING, **options):
    return gymnasium.make_vec(name, COPIES, **{"data": (X, Y), **options})


def wrong_tags(gold, tags):
    return sum(a != b for a, b in zip(gold, tags, strict=True))


def present(info):
    """Only the entries that the `_key` arrays vouch for."""
    return {
        key: present(value) if isinstance(value, dict) else list(value[info[f"_{key}"]])
        for key, value in info.items()
        if not key.startswith("_")
    }


def assert_same_partial_reset(ours, theirs, mask, **seed):
    one, other = (env.reset(options={"reset_mask": mask}, **seed) for env in (ours, theirs))
    assert data_equivalence(one[0], other[0], exact=True)
    assert one[1].keys() == other[1].keys()
    assert all(np.array_equal(one[1][key], mask) for key in one[1] if key.startswith("_"))
    assert data_equivalence(present(one[1]), present(other[1]), exact=True)


def assert_same_trajectories(ours, theirs, steps=30):
    mode, rng = ours.metadata["autoreset_mode"], np.random.default_rng(0)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert data_equivalence(ours.reset(seed=5), theirs.reset(seed=5), exact=True)
    endings = 0
    for actions in rng.integers(ours.single_action_space.n, size=(steps, COPIES)):
        one, other = ours.step(actions), theirs.step(actions)
        assert data_equivalence(one[:4], other[:4], exact=True)
        assert data_equivalence(present(one[4]), present(other[4]), exact=True)
        over = one[2] | one[3]
        endings += over.sum()
        if mode is AutoresetMode.DISABLED and over.any():
            assert_same_partial_reset(ours, theirs, over)
    assert endings > COPIES


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"observation": "sparse", "reward": "dense", "oracle_costs": True},
        {"observation": "rllib", "loss": wrong_tags, "reward": "dense"},
        {"observation": "paper"},
        {"observation": "raw"},
        {"max_episode_steps": 1},
        {"max_episode_steps": 3, "reward": "dense", "observation": "paper"},
        {"max_episode_steps": -1},
        {"name": "sp2rl/Ranking-v0", "data": None, "oracle_costs": True},
    ],
)
def test_it_does_what_single_environments_do(mode, options):
    native = make_vec(autoreset_mode=mode, **options)
    assert isinstance(native, envs.StructuredVectorEnv)
    sync = make_vec(vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert_same_trajectories(native, sync)


def test_a_partial_reset_reports_on_its_own_copies_and_seeds_no_others():
    pair = make_vec(), make_vec(vectorization_mode="sync")
    for env in pair:
        env.reset(seed=0, options={"index": 0})
        assert env.step([0] * COPIES)[2].all()
    assert_same_partial_reset(*pair, np.array([True, False, True, False]), seed=9)
    for _ in range(12):
        one, other = (env.step([0] * COPIES) for env in pair)
        assert data_equivalence(present(one[4]), present(other[4]), exact=True)


def test_a_registered_time_limit_truncates():
    spec = copy.deepcopy(gymnasium.spec(CHUNKING))
    spec.max_episode_steps = 2
    env = make_vec(spec)
    env.reset(options={"index": 1})
    assert [env.step([0] * COPIES)[3].all() for _ in range(3)] == [False, True, False]
    with pytest.raises(InputError, match="max_episode_steps must be"):
        make_vec(max_episode_steps=0)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_environments_in_other_processes_agree():
    workers = make_vec(vectorization_mode="async")
    try:
        assert_same_trajectories(make_vec(), workers)
    finally:
        workers.close()


def test_a_task_in_plain_python_agrees():
    singles = gymnasium.vector.SyncVectorEnv([lambda: envs.StructuredEnv(Parity())] * COPIES)
    assert_same_trajectories(envs.StructuredVectorEnv(Parity(), num_envs=COPIES), singles)


def test_in_order_the_copies_share_out_the_examples():
    env, outputs = make_vec(shuffle=False), {}
    env.reset()
    for _ in range(9):
        _, _, ended, _, info = env.step(env.oracle_costs().argmin(axis=1))
        assert [output is not None for output in env.outputs()] == ended.tolist()
        outputs |= {info["index"][lane]: env.outputs()[lane] for lane in np.flatnonzero(ended)}
    assert outputs == dict(enumerate(Y))


def test_a_refused_step_moves_no_copy():
    env = make_vec(strict=True, autoreset_mode="Disabled")
    with pytest.raises(ResetNeeded):
        env.step([0] * COPIES)
    start, saved = env.reset(options={"index": [1, 2, 3, 0]}), env.save_state()
    for actions, message in [
        ([0, 0, 2, 0], "illegal at step 0 of example 3"),
        ([0, 0, 0, 99], "out of range"),
        ([0, 0, 0], "must be 4 whole numbers"),
        (np.zeros((COPIES, 1), int), "shape"),
        ([0, 0, 0, [0]], "whole numbers"),
        (np.zeros(COPIES), "float64"),
    ]:
        with pytest.raises(InputError, match=message):
            env.step(actions)
    first = env.step([0] * COPIES)
    with pytest.raises(ResetNeeded, match="copy 3 has ended"):
        env.step([0] * COPIES)
    assert data_equivalence(env.restore_state(saved), start)
    assert data_equivalence(env.step([0] * COPIES), first)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"options": {"reset_mask": [0, 2, 3, 1]}}, "reset_mask must be true or false"),
        ({"options": {"index": [0, 1]}}, "index needs 4 values"),
        ({"seed": [0, 1, 2, -1]}, "seed must be"),
        ({"seed": [0, 1, 2, [3]]}, "seed must be"),
    ],
)
def test_a_refused_reset_changes_nothing(wrong, message):
    env = make_vec()
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(InputError, match=message):
        env.reset(**wrong)
    assert data_equivalence(env.reset(options={"reset_mask": None}), twin.reset())


def test_threads_take_turns_and_a_pickle_with_read_only_arrays_goes_on_alike():
    env, buffers = make_vec(), []
    env.reset(seed=0)
    pickled = pickle.dumps(env, protocol=5, buffer_callback=buffers.append)
    twin = pickle.loads(pickled, buffers=map(bytes, buffers))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(env.step, [[1] * COPIES] * 400))
    for _ in range(400):
        twin.step([1] * COPIES)
    assert data_equivalence(env.step([0] * COPIES), twin.step([0] * COPIES), exact=True)


def test_gymnasiums_vector_wrappers_and_rendering_work():
    env = gymnasium.wrappers.vector.RecordEpisodeStatistics(make_vec(render_mode="rgb_array"))
    env.reset(seed=0, options={"index": 1})
    for _ in X[1]:
        info = env.step(env.action_space.sample())[4]
    assert info["episode"]["r"] == pytest.approx(-info["loss"])
    assert np.shape(env.render()) == (COPIES, 368, 640, 3)
