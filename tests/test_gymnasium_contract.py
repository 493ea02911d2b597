"""What Gymnasium promises of any environment's generator and spec."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from own_tasks import Parity
from scipy import sparse

import sp2rl
from sp2rl import InputError, envs
from sp2rl.tasks import Chunking, Ranking

CHUNKING, RANKING = "sp2rl/Chunking-v0", "sp2rl/Ranking-v0"
X, Y = [[(f"w{number}", "N")] for number in range(30)], [["B-NP"], ["O"]] * 15
QUERIES = tuple(part[:9] for part in Ranking().sample_data())


def make(kind):
    if kind == "single":
        return gymnasium.make(CHUNKING, data=(X, Y))
    return gymnasium.make_vec(CHUNKING, 3, data=(X, Y))


def order(env, seed=None):
    return np.array([env.reset(seed=None if n else seed)[1]["index"] for n in range(8)]).tolist()


@pytest.mark.parametrize("kind", ["single", "vector"])
def test_a_generator_that_is_set_decides_the_order(kind):
    used, fresh, other = make(kind), make(kind), make(kind)
    used.reset(seed=1)
    for env, seed in (used, 7), (fresh, 7), (other, 8):
        env.np_random = generator = np.random.default_rng(seed)
        assert env.np_random is generator and env.np_random_seed == -1
    twin = copy.deepcopy(used)
    assert order(used) == order(fresh) == order(twin) != order(other)


def test_a_generator_that_is_set_also_decides_automatic_resets():
    def examples(seed):
        env = make("vector")
        env.reset(seed=seed)
        env.np_random = np.random.default_rng(7)
        return [env.step([0] * 3)[4]["index"].tolist() for _ in range(8)][1:]

    assert examples(1) == examples(2)


@pytest.mark.parametrize("kind", ["single", "vector"])
def test_the_reported_seed_repeats_a_run_that_was_given_none(kind):
    env = make(kind)
    assert order(env) == order(make(kind), env.np_random_seed)
    env.reset(seed=np.int64(3))
    assert env.np_random_seed == 3


def test_a_list_of_seeds_seeds_the_generator_too():
    one, other = make("vector"), make("vector")
    assert order(one, [4, 5, 6]) == order(other, [4, 5, 6]) == order(make("vector"), 4)
    assert one.np_random.random() == other.np_random.random() and one.np_random_seed == -1


def test_drawing_from_the_generator_leaves_a_restored_order_alone():
    env = make("single")
    env.reset(seed=0)
    sibling = gymnasium.make(CHUNKING, like=env)
    sibling.restore_state(env.save_state())
    sibling.np_random.random()
    assert order(sibling) == order(env)


def assert_comes_back(env):
    spec = EnvSpec.from_json(env.spec.to_json())
    vector = isinstance(env, gymnasium.vector.VectorEnv)
    twin = gymnasium.make_vec(spec) if vector else gymnasium.make(spec)
    assert str(twin) == str(env) and twin.observation_space == env.observation_space
    runs = []
    for one in env, twin:
        first = one.reset(seed=0)
        runs.append([first, one.step(first[1]["action_mask"].argmax(axis=-1)), one.reset()])
    assert data_equivalence(*runs, exact=True)
    assert twin.spec.to_json() == env.spec.to_json()


def wrong_tags(gold, tags):
    return 3.0 * (gold != tags)


def test_a_spec_goes_to_json_and_back(write, tmp_path):
    path = write("a N B-NP\nb V O\n\nc N B-NP\n")
    train = gymnasium.make(CHUNKING, data=(X, Y), observation_size=np.int64(64), loss=wrong_tags)
    sp2rl.CPI(Chunking()).fit(X, Y).save(tmp_path / "model.sp2rl")
    sparse_rows = Ranking().read(write("1 qid:1 1:1\n0 qid:1 7:2 9:1\n", "sparse"))
    named = Ranking().read(write("1 qid:1 1:1 2:0.1\n0 qid:1 1:2 2:1\n", "dense"))
    for env in [
        train,
        gymnasium.make(CHUNKING, data=path, max_episode_steps=5),
        gymnasium.make(CHUNKING, data=path, task=Chunking(history=1)),
        gymnasium.make(CHUNKING, data=path, like=tmp_path / "model.sp2rl"),
        envs.MaskInObservation(envs.DenseReward(gymnasium.make(CHUNKING, data=path, like=train))),
        gymnasium.make_vec(CHUNKING, 2, like=train, autoreset_mode=AutoresetMode.SAME_STEP),
        gymnasium.make_vec(
            CHUNKING, 2, "sync", {"autoreset_mode": AutoresetMode.SAME_STEP}, like=train
        ),
        *(gymnasium.make(RANKING, data=data) for data in (QUERIES, sparse_rows, named)),
    ]:
        assert_comes_back(env)


def test_a_spec_of_plain_arguments_equals_its_json():
    spec = gymnasium.make(RANKING, k=3).spec
    assert EnvSpec.from_json(spec.to_json()) == spec != gymnasium.spec(RANKING)


def test_the_spec_of_a_registered_task_goes_to_json():
    name = sp2rl.register(Parity(), "InJson")
    try:
        assert_comes_back(gymnasium.make(EnvSpec.from_json(gymnasium.spec(name).to_json())))
    finally:
        del gymnasium.registry[name]


def test_what_json_cannot_hold_is_named():
    matrices = [list(map(sparse.csr_array, QUERIES[0])), QUERIES[1]]
    for name, options, message in [
        (CHUNKING, {"like": sp2rl.CPI(Chunking()).fit(X, Y)}, "like as JSON.*save the model"),
        (CHUNKING, {"loss": lambda gold, tags: 0}, "loss as JSON.*cannot be imported"),
        (RANKING, {"data": matrices}, "data as JSON.*csr_array"),
    ]:
        with pytest.raises(InputError, match=message):
            gymnasium.make(name, **{"data": (X, Y), **options}).spec.to_json()
