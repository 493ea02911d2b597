"""Raw observations, against what the examples themselves say."""

import copy
import pickle
from dataclasses import replace
from functools import cache

import gymnasium
import numpy as np
import pytest
from contract import examples
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from own_tasks import Parity, Sorting

import sp2rl
from sp2rl import InputError, envs
from sp2rl.catalog import TASKS
from sp2rl.errors import TaskError
from sp2rl.rollouts.following import roll_out
from sp2rl.search.batch import Batch
from sp2rl.search.item_codes import FIRST_ID, UNKNOWN
from sp2rl.tasks import Chunking

CHUNKING = "sp2rl/Chunking-v0"
X = [[("The", "D"), ("cat", "N"), ("sat", "V")], [], [("the", "D"), ("DOG", "N")]]
Y = [["B-NP", "I-NP", "B-VP"], [], ["B-NP", "I-NP"]]
OTHER = [[("the", "D"), ("yak", "N"), ("sat", "X")]], Y[:1]
LONG = [X[0] * 3], [Y[0] * 3]


def make(data=(X, Y), **options):
    return gymnasium.make(CHUNKING, data=data, **{"observation": "raw", **options})


@cache
def of_task(name):
    return envs.StructuredEnv(name, examples(name, "train"), observation="raw")


def first(env, index=0):
    return env.reset(options={"index": index})[0]


def spelt(env, observation):
    letters = ["", "?", *env.observer.raw.vocabulary.letters_]
    return ["".join(letters[id] for id in row) for row in observation["letters"]]


def by_digest(observation, mask):
    """A legal action that depends on every number of the observation."""
    total = sum(int(part.view(np.uint8).sum()) for part in observation.values())
    return np.flatnonzero(mask)[total % mask.sum()]


def stepped(env, index):
    (observation, info), seen = env.reset(options={"index": index}), []
    while "loss" not in info:
        seen.append((observation, info["action_mask"]))
        observation, *_, info = env.step(by_digest(*seen[-1]))
    return [*seen, (observation, info["action_mask"])]


def test_an_episode_shows_its_sentence_its_place_and_its_past():
    env = make()
    first(env, 0)
    observation, vocabulary = first(env, 2), env.observer.raw.vocabulary
    assert spelt(env, observation) == ["the", "DOG", "", ""]
    words, cases, tags = observation["items"].T
    assert [vocabulary.words_[id - FIRST_ID] for id in words[:2]] == ["the", "dog"]
    assert [vocabulary.symbols_[0][id - FIRST_ID] for id in tags[:2]] == ["D", "N"]
    assert cases.tolist() == [1, 3, 0, 0] and not observation["items"][2:].any()
    changing = ["n_items", "focus", "symbols", "actions"]
    steps = observation, env.step(1)[0], env.step(2)[0]
    assert [[step[key].tolist() for key in changing] for step in steps] == [
        [[2], [0], [0, 0], [-1, -1, -1, -1]],
        [[2], [1], [2, 0], [1, -1, -1, -1]],
        [[2], [-1], [-1, -1], [1, 2, -1, -1]],
    ]
    empty = first(env, 1)
    assert (empty["n_items"], empty["focus"], empty["items"].any()) == (0, -1, False)


@pytest.mark.parametrize("vector", [False, True])
def test_observations_are_the_callers_to_keep_and_to_change(vector):
    env = gymnasium.make_vec(CHUNKING, 2, like=make()) if vector else make()
    observation = first(env)
    kept = copy.deepcopy(observation)
    first(env, 2)
    assert data_equivalence(observation, kept, exact=True)
    for part in first(env).values():
        part[:] = 7
    assert data_equivalence(first(env), kept, exact=True)


def test_vectors_are_standardised_as_in_training_and_sparse_ones_are_listed():
    rows = np.random.default_rng(0).normal(50, 9, (6, 2))
    train = make(([rows[:3], rows[3:]], [Y[0], Y[0]]))
    observation = first(make(([rows[1:3]], Y[2:]), like=train))
    expected = (rows[1:3] - rows.mean(0)) / rows.std(0)
    assert observation["items"][:2] == pytest.approx(expected, abs=1e-4)

    named = [[{"a": 1.0, "b": 1.0}, {"b": 1.0, "c": 1.0, "d": 1.0}]], Y[2:]
    observation = first(make(named))
    one, other = map(set, map(np.compress, observation["items"] != 0, observation["columns"]))
    assert (len(one - other), len(other - one)) == (1, 2) and one & other
    with pytest.raises(InputError, match=f"observation_size={len(other)} or more"):
        make(named, observation_size=2)


def test_test_data_is_seen_in_the_vocabulary_and_the_spaces_of_training():
    train, dense = make(), make(observation="dense")
    through_dense = make(OTHER, like=make(OTHER, like=dense, observation="dense"))
    for test in gymnasium.make(CHUNKING, data=OTHER, like=train), through_dense:
        assert test.observation_space == train.observation_space
        expected = first(train)["items"]
        expected[0, 1], expected[1, 0], expected[2, 2] = 1, UNKNOWN, UNKNOWN
        assert first(test)["items"].tolist() == expected.tolist()
    assert gymnasium.make(CHUNKING, like=train).scenario.raw.codes is train.scenario.raw.codes


def test_nothing_is_cut():
    for refused in lambda: make(LONG, like=make()), lambda: envs.evaluate(by_digest, make(), LONG):
        with pytest.raises(InputError, match=r"example 0 has 9 items.*max_items=9 or more"):
            refused()
    for env in make(LONG, like=make(max_items=9)), make(LONG, like=make(), max_items=9):
        assert stepped(env, 0)[-1][0]["actions"][:9].tolist() == env.actions_taken().tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_items": 2}, "max_items=3 or more"),
        ({"max_path_length": 2}, "max_path_length=3 or more"),
        ({"max_items": 0}, "max_items must be"),
        ({"max_path_length": 1.5}, "max_path_length must be"),
        ({"max_items": 1 << 25}, "more than the limit"),
        ({"observation_size": 64}, "these items have none"),
        ({"slot_size": 64}, "leave out slot_size"),
        ({"observation": "dense", "max_items": 8}, 'observation="raw" only'),
    ],
)
def test_a_wrong_size_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        make(**options)


def test_a_task_without_items_says_so():
    with pytest.raises(InputError, match="Parity has no items"):
        envs.StructuredEnv(Parity(), observation="raw")


def test_a_task_in_plain_python_points_at_its_candidates():
    class Pointing(Sorting):
        def network_items(self, x):
            return {"vectors": x, "ordered": False}

        def action_focus(self, x, state, action):
            return x.index(action)

    def smallest(observation, mask):
        values = observation["items"][observation["action_focus"][:, 0], 0]
        return np.where(mask, values, np.inf).argmin()

    env = envs.StructuredEnv(Pointing(), observation="raw", max_items=9, max_actions=9)
    check_env(env, skip_render_check=True)
    assert not env.observation_space.ordered
    best, other = (envs.evaluate(one, env, "builtin:test")["loss"] for one in (smallest, by_digest))
    assert best == 0 < other


def test_a_focus_on_another_example_is_the_tasks_error():
    class Shifted(Chunking):
        def items(self, X, inputs):
            return replace(super().items(X, inputs), starts=[0, 2, 2, 5])

    env = envs.StructuredEnv(Shifted(), (X, Y), observation="raw")
    first(env)
    env.step(0)
    with pytest.raises(TaskError, match="not the example's"):
        env.step(0)


def test_copies_snapshots_and_specs_show_the_same():
    env = make(OTHER, like=make())
    first(env)
    snapshot, twins = env.save_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    twins.append(gymnasium.make(EnvSpec.from_json(env.spec.to_json())))
    first(twins[-1])
    expected = env.step(1)[0]
    env.restore_state(snapshot)
    assert all(data_equivalence(one.step(1)[0], expected, exact=True) for one in [env, *twins])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("library", ["rllib", "tianshou"])
def test_it_goes_into_a_librarys_dictionary(library):
    env, key = (
        envs.MaskInObservation(make(), library),
        "obs" if library == "tianshou" else "observations",
    )
    assert first(env) in env.observation_space
    inside = envs.predict(lambda observation, mask: by_digest(observation[key], mask), env)
    assert inside == envs.predict(by_digest, make())


def test_a_policy_must_know_its_examples():
    env = make()
    policy, batch = sp2rl.as_policy(by_digest, env), Batch.of(env.task, X[::-1])
    first(env)
    with pytest.raises(InputError, match="which examples it acts on"):
        policy.choose(next(env._player.decisions())[1])
    outputs = batch.outputs(roll_out(batch, policy.ready_for(batch, np.arange(3))))
    assert outputs == envs.predict(by_digest, env)[::-1]


@pytest.mark.parametrize("role", ["roll_in", "roll_out"])
def test_an_agent_sees_the_learners_examples_and_their_past(role):
    env, seen = make(), set()

    def agent(observation, mask):
        seen.add(" ".join(spelt(env, observation)).strip())
        path, place = observation["actions"], observation["focus"][0]
        assert (path >= 0).sum() == place and observation["symbols"][0] == path[place - 1] + 1
        return by_digest(observation, mask)

    sp2rl.LOLS(env.task, max_iter=1, **{role: sp2rl.as_policy(agent, env)}).fit(X[::-1], Y[::-1])
    assert seen == {"The cat sat", "the DOG"}


@pytest.mark.parametrize("name", TASKS, scope="module")
class TestEveryTask:
    @pytest.mark.filterwarnings("error")
    def test_it_passes_the_checker_and_keeps_to_its_space(self, name):
        env = of_task(name)
        check_env(env, skip_render_check=True)
        assert {"items", "focus", "symbols"} <= set(env.observation_space.spaces)
        test = envs.StructuredEnv(name, examples(name, "train"), like=env, render_mode="ansi")
        for observation, mask in stepped(test, 3):
            assert observation in env.observation_space
            for key in {"focus", "action_focus"} & set(observation):
                assert (observation[key] < observation["n_items"]).all()
            if "action_symbols" in observation:
                assert (observation["action_symbols"] >= 0).tolist() == (mask == 1).tolist()
        assert test.render()

    def test_an_example_looks_the_same_wherever_it_stands(self, name):
        env = of_task(name)
        sixth, alone = (
            envs.StructuredEnv(name, (env.batch.X[part], env.batch.Y[part]), like=env)
            for part in (slice(6), slice(5, 6))
        )
        assert data_equivalence(stepped(sixth, 5), stepped(alone, 0), exact=True)

    def test_a_policy_without_the_gold_output_is_shown_the_same(self, name):
        env, seen = of_task(name), []

        def agent(observations, masks):
            seen.append(({key: part[1] for key, part in observations.items()}, masks[1]))
            return np.array([by_digest(*seen[-1])] * 2)

        expected = stepped(env, 5)[:-1]
        envs.predict(agent, env, env.batch.X[5:6] * 2, batched=True)
        assert data_equivalence(seen[: len(expected)], expected, exact=True)
        first(env, 5)
        assert env.action_of(by_digest) == by_digest(*expected[0])


@pytest.mark.parametrize("name", ["ordering", "ranking"])
def test_the_order_of_the_input_is_hidden_where_it_may_be_the_answer(name):
    env = of_task(name)
    x, y = env.batch.X[0], env.batch.Y[0]
    twins = envs.StructuredEnv(name, ([x, x[::-1]], [y, y[::-1]]), like=env)
    assert data_equivalence(first(twins, 0), first(twins, 1), exact=True)
