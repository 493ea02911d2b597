import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from own_tasks import Parity, Sorting, WalkSpace, WalkTask

import sp2rl
from sp2rl import InputError, TaskError, envs
from sp2rl.compiling.kernels import python_reasons
from sp2rl.envs.lanes import shuffled
from sp2rl.envs.options import Options
from sp2rl.envs.scenario import build_scenario
from sp2rl.policies.observations import FORMS
from sp2rl.tasks import Chunking, Ranking

CHUNKING, RANKING = "sp2rl/Chunking-v0", "sp2rl/Ranking-v0"
X = [["the", "dog", "barks"], ["cats", "purr"], [], ["a", "big", "cat", "sleeps"], ["run"]]
Y = [["B-NP", "I-NP", "B-VP"], ["B-NP", "B-VP"], [], ["B-NP", "I-NP", "I-NP", "B-VP"], ["O"]]


def make(**options):
    return gymnasium.make(CHUNKING, **{"data": (X, Y), **options})


def wrong_tags(gold, tags):
    return sum(a != b for a, b in zip(gold, tags, strict=True)) ** 2


def play(env, choose, **reset):
    """The results of each step of one episode."""
    steps, (_, info) = [], env.reset(**reset)
    while not (steps and steps[-1][2]):
        steps.append(env.step(choose(info["action_mask"])))
        info = steps[-1][4]
    return steps


def at_random(seed):
    rng = np.random.default_rng(seed)
    return lambda mask: rng.choice(np.flatnonzero(mask))


def test_importing_registers_every_task_and_loads_no_compiler():
    code = (
        "import sys, sp2rl, gymnasium;"
        "print(sum('sp2rl/' in name for name in gymnasium.registry), 'numba' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert printed.split() == [str(len(sp2rl.catalog.TASKS)), "False"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", [CHUNKING, RANKING])
def test_every_form_passes_gymnasiums_checker(name, form):
    env = make(observation=form) if name == CHUNKING else gymnasium.make(name, observation=form)
    check_env(env, skip_render_check=form != "dense")
    assert all(step[0] in env.observation_space for step in play(env, at_random(0)))


@pytest.mark.parametrize("name", sp2rl.catalog.TASKS)
def test_the_page_of_ids_has_the_arguments_and_sizes_of_each(name):
    title = f"{sp2rl.catalog.TASKS[name].class_name}-v0"
    page = (Path(__file__).parents[1] / "docs/environment-ids.md").read_text("utf-8")
    section = page.partition(f"## {title}")[2].partition("##")[0]
    scenario = build_scenario(name, None, Options())
    observer, parameters = scenario.observer, scenario.batch.task.get_params(deep=False)
    assert f"| {', '.join(f'`{parameter}`' for parameter in parameters)} |" in section
    assert f"| {observer.layout.n_actions} actions; {observer.width:,} numbers" in section


def test_the_reward_is_zero_and_then_minus_the_loss_of_the_output():
    env = make(loss="hamming")
    for seed, index in product(range(5), range(len(X))):
        steps = play(env, at_random(seed), options={"index": index})
        wrong = sum(a != b for a, b in zip(Y[index], env.output(), strict=True))
        assert [step[1] for step in steps[:-1]] == [0.0] * (max(len(X[index]), 1) - 1)
        assert -steps[-1][1] == steps[-1][4]["loss"] == wrong / max(len(X[index]), 1)


@pytest.mark.parametrize("loss", ["weighted_f", wrong_tags])
def test_oracle_costs_agree_with_a_search_through_saved_states(loss):
    env = make(loss=loss)

    def least_loss(info):
        if "loss" in info:
            return info["loss"]
        here, costs = env.save_state(), env.oracle_costs()
        losses = np.full(len(costs), np.inf)
        for action in np.flatnonzero(info["action_mask"]):
            env.restore_state(here)
            losses[action] = least_loss(env.step(action)[4])
        assert costs == pytest.approx(losses - losses.min())
        return losses.min()

    judge_is_exact = not callable(loss)
    for index in (0, 1, 2) if judge_is_exact else (2, 4):
        assert least_loss(env.reset(options={"index": index})[1]) == 0


def test_a_python_loss_is_the_reward_and_its_reference_reaches_the_gold_output():
    env = make(loss=wrong_tags)
    assert play(env, lambda _: 0, options={"index": 3})[-1][1] == -16
    play(env, lambda _: env.oracle_costs().argmin(), options={"index": 3})
    assert env.output() == Y[3]
    with pytest.raises(TaskError, match="is -1"):
        play(make(loss=lambda gold, tags: -1), at_random(0))


@pytest.mark.parametrize("loss", ["weighted_f", wrong_tags])
def test_dense_rewards_are_minus_the_regrets_and_keep_the_return(loss):
    unseen = ([*X, ["so", "what"]], [*Y, ["B-ADVP", "B-NP"]])
    env = envs.OracleCosts(envs.DenseReward(make(like=make(loss=loss), data=unseen)))
    for seed, index in product(range(3), range(6)):
        first = env.reset(options={"index": index})[1]
        steps = play(env, at_random(seed), options={"index": index})
        assert sum(step[1] for step in steps) == pytest.approx(-steps[-1][4]["loss"])
        for before, step in zip([first, *(step[4] for step in steps)], steps[:-1], strict=False):
            assert step[1] == -before["oracle_costs"][step[4]["action"]]


@pytest.mark.parametrize("form", FORMS)
def test_nothing_but_the_loss_depends_on_the_gold_output(form):
    env = make(observation=form, render_mode="ansi")
    other = make(like=env, data=(X, [["O"] * len(x) for x in X]), render_mode="ansi")
    assert data_equivalence(env.reset(seed=1), other.reset(seed=1), exact=True)
    for action in np.random.default_rng(0).integers(5, size=40):
        assert env.render() == other.render()
        ours, theirs = env.step(action), other.step(action)
        if ours[2]:
            del ours[4]["loss"], theirs[4]["loss"]
            assert data_equivalence(env.reset(), other.reset(), exact=True)
        assert data_equivalence((ours[0], *ours[2:]), (theirs[0], *theirs[2:]), exact=True)


def test_an_illegal_action_is_replaced_and_flagged_or_refused():
    env, inside = make(), make().task.action_names().index("I-NP")
    mask = env.reset(options={"index": 0})[1]["action_mask"]
    assert mask.dtype == np.int8 and not mask[inside]
    info = env.step(inside)[4]
    assert info["illegal_action"] and mask[info["action"]]
    strict = make(strict=True)
    strict.reset(options={"index": 0})
    with pytest.raises(InputError, match="illegal at step 0 of example 0; legal: 0, 1, 3"):
        strict.step(inside)
    assert not strict.step(np.array(1))[4]["illegal_action"]


@pytest.mark.parametrize(
    ("action", "message"),
    [(5, "out of range"), (-1, "out of range"), (1.0, "whole"), (None, "whole"), ([1], "shape")],
)
def test_what_is_no_action_is_refused(action, message):
    env = make()
    env.reset()
    with pytest.raises(InputError, match=message):
        env.step(action)


def test_calls_out_of_order_are_refused():
    env = make(render_mode="ansi")
    for call in (lambda: env.step(0), env.oracle_costs, env.output, env.render, env.save_state):
        with pytest.raises(ResetNeeded, match="reset"):
            call()
    env.reset(options={"index": 0})
    with pytest.raises(InputError, match="not ended"):
        env.output()
    play(env, at_random(0))
    with pytest.raises(ResetNeeded, match="has ended"):
        env.step(0)
    for options in {"index": 5}, {"index": -1}, {"idx": 0}:
        with pytest.raises(InputError, match="index"):
            env.reset(options=options)
    for wrong in {"seed": -1}, {"seed": 0.5}, {"options": 3}:
        with pytest.raises(InputError, match=f"{next(iter(wrong))} must be"):
            env.reset(**wrong)


def test_threads_that_share_an_environment_take_turns():
    env = make(data=([["word"] * 2000], [["O"] * 2000]))
    env.reset()
    with ThreadPoolExecutor(4) as pool:
        endings = pool.map(lambda _: sum(env.step(0)[2] for _ in range(500)), range(4))
    assert sum(endings) == 1 and env.output() == ["O"] * 2000


def test_an_error_in_the_task_breaks_the_episode_off():
    env = envs.StructuredEnv(WalkTask(), ([20], [2]))
    with pytest.raises(TaskError, match="feature id outside"):
        play(env, lambda _: 1)
    with pytest.raises(ResetNeeded, match="an error broke it off"):
        env.step(1)
    assert play(env, lambda _: 0)[-1][1] == -2


class Allocating(WalkSpace):
    def features(self, state, out):
        for value in np.full(2, 3e38 if state[1] else 0.25):
            out.add(state[1], value)


def test_a_space_may_allocate_and_sums_of_features_stay_finite():
    class Task(WalkTask):
        def encode(self, X):
            return replace(super().encode(X), max_features=2)

    env = envs.StructuredEnv(Task(space=Allocating))
    lengths = env.batch.inputs.space.lengths
    references = sys.getrefcount(lengths)
    for _ in range(20):
        assert env.reset()[0].tolist() == [0.5] + [0] * 9
        assert env.step(1)[0].tolist() == [0, np.finfo(np.float32).max] + [0] * 8
    assert sys.getrefcount(lengths) == references
    assert Allocating not in python_reasons


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observaton": "sparse"}, "did you mean 'observation'"),
        ({"histroy": 1}, "did you mean 'history'"),
        ({"observation_size": 0}, "observation_size must be"),
        ({"observation": "sparse", "observation_size": 3}, "observation_size must be"),
        ({"max_actions": 2}, "max_actions=5"),
        ({"data": (X, Y[1:])}, "5 examples but Y has 4"),
        ({"data": X}, r"or \(X, Y\)"),
        ({"data": ([], [])}, "no examples"),
        ({"data": "missing.txt"}, "missing.txt"),
        ({"like": sp2rl.CPI(Chunking())}, "fitted model"),
    ],
)
def test_a_wrong_argument_is_named(options, message):
    with pytest.raises(InputError, match=message):
        make(**options)


def test_each_pass_visits_every_example_in_an_order_that_a_seed_restarts():
    def order(env, seed):
        return [env.reset(seed=None if n else seed)[1]["index"] for n in range(20)]

    env = make()
    passes = np.reshape(order(env, 0), (4, 5))
    assert (np.sort(passes) == np.arange(5)).all() and len(np.unique(passes, axis=0)) > 1
    assert order(env, 1) != passes.ravel().tolist() == order(env, 0)
    assert order(make(shuffle=False), 0) == [0, 1, 2, 3, 4] * 4


@pytest.mark.parametrize("size", [1, 2, 3, 16, 17, 100])
def test_a_shuffle_is_a_permutation_that_may_begin_anywhere(size):
    with np.errstate(over="ignore"):
        assert sorted(shuffled(place, size, 7) for place in range(size)) == list(range(size))
        assert len({shuffled(0, size, key) for key in range(200)}) >= 0.75 * size


def test_a_dense_observation_is_the_sparse_one_spread_out():
    for name, options in (CHUNKING, {"data": (X, Y), "observation_size": 1 << 14}), (RANKING, {}):
        dense = gymnasium.make(name, **options)
        sparse = gymnasium.make(name, like=dense, observation="sparse")
        values, lists = dense.reset(seed=3)[0], sparse.reset(seed=3)[0]
        prefix = "" if name == CHUNKING else "action_"
        ids = np.atleast_2d(lists[f"{prefix}ids"])
        expected = np.zeros_like(values).reshape(len(ids), -1)
        np.add.at(expected, (np.arange(len(ids))[:, None], ids), lists[f"{prefix}values"])
        assert values.any() and np.array_equal(values, expected.ravel())


@pytest.mark.parametrize("size", [1, 7, 64, 100])
@pytest.mark.parametrize("name", [CHUNKING, RANKING])
def test_folding_gives_each_feature_a_column_and_a_sign(name, size):
    dense = gymnasium.make(name, observation_size=size)
    sparse = gymnasium.make(name, like=dense, observation="sparse")
    values, lists = dense.reset(seed=3)[0], sparse.reset(seed=3)[0]
    ids, listed = map(np.atleast_2d, lists.values())
    span = 2 ** int(np.ceil(np.log2(size)))
    expected = np.zeros((len(ids), size))
    places = np.arange(len(ids))[:, None], ids % span % size
    np.add.at(expected, places, listed * (-1) ** (ids // span))
    assert values.any() and values == pytest.approx(expected.ravel(), abs=1e-5)


def test_the_papers_form_shows_the_input_once():
    env = make(observation="paper")
    assert env.reset(options={"index": 0})[0] == X[0]
    assert [env.step(0)[0] for _ in range(3)] == [(), (), ()]


def test_the_papers_form_lists_a_bags_words_by_action_and_not_as_they_were_given():
    sentence = ["the", "cat", "saw", "the", "cat", "die"]
    env = gymnasium.make(
        "sp2rl/WordOrdering-v0", data=([sentence], [sentence]), observation="paper"
    )
    shown = env.reset()[0]
    assert shown == ["cat", "die", "saw", "the", "cat", "the"]
    assert [env.step(shown.index(word))[4] for word in sentence][-1]["loss"] == 0


def test_candidates_are_padded_and_never_cut():
    queries, grades = Ranking().sample_data("train")
    train = gymnasium.make(RANKING, data=([q[:3] for q in queries], [g[:3] for g in grades]))
    observation, info = train.reset(seed=0)
    assert info["action_mask"].tolist() == [1, 1, 1, 0]
    assert observation.reshape(4, -1).any(axis=1).tolist() == [True, True, True, False]
    with pytest.raises(InputError, match=f"max_actions={max(map(len, grades))}"):
        gymnasium.make(RANKING, like=train, data=(queries, grades))


def test_test_data_shares_the_vocabulary_of_an_environment_or_a_model(tmp_path):
    path = tmp_path / "test.txt"
    path.write_text("née B-ADJP\n\ncats B-NP\npurr B-VP\n", "latin-1")
    train, model = make(history=1), sp2rl.CPI(Chunking(history=1)).fit(X, Y)
    for like in train, gymnasium.wrappers.OrderEnforcing(train), model:
        test = make(like=like, data=path, encoding="latin-1")
        assert (test.observation_space, test.action_space) == (
            train.observation_space,
            train.action_space,
        )
        assert data_equivalence(*(env.reset(options={"index": 1})[0] for env in (test, train)))
    with pytest.raises(InputError, match="history=1"):
        make(like=train, history=2)
    with pytest.raises(InputError, match="like is for Chunking"):
        gymnasium.make(RANKING, like=train)


def test_a_spec_shares_its_data_and_remakes_the_wrappers():
    train = make()
    env = envs.MaskInObservation(envs.DenseReward(make(like=train)), "tianshou")
    assert env.spec.kwargs["data"][0][0] is X[0] and env.spec.kwargs["like"] is train.scenario
    steps = [play(e, at_random(0), seed=0) for e in (env, env.spec.make())]
    option = play(make(observation="tianshou", reward="dense"), at_random(0), seed=0)
    assert data_equivalence(steps[0], steps[1]) and data_equivalence(steps[0], option)


def test_copies_and_restored_states_go_on_alike():
    def go_on(env):
        return [env.step(1), env.step(2), env.step(3), env.reset(), env.reset()]

    env = make(reward="dense")
    env.reset(seed=0, options={"index": 3})
    observation, *_, info = env.step(0)
    twins, saved = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))], env.save_state()
    expected, sibling = go_on(env), gymnasium.make(CHUNKING, like=env, reward="dense")
    for other in env, sibling:
        assert data_equivalence(other.restore_state(saved), (observation, info))
    assert all(data_equivalence(go_on(other), expected) for other in (env, sibling, *twins))
    with pytest.raises(InputError, match="same examples"):
        make().restore_state(saved)


def test_frames_have_one_size_and_show_progress():
    env = make(data=([*X, ["word"] * 1238], [*Y, ["O"] * 1238]), render_mode="rgb_array")
    frames = []
    for index in 0, 2, 5:
        env.reset(options={"index": index})
        frames.append(env.render())
    for _ in range(1000):
        env.step(0)
    frames.append(env.render())
    assert {frame.shape for frame in frames} == {(368, 640, 3)}
    assert len({frame.tobytes() for frame in frames}) == 4
    assert (frames[-1] == (0xFF, 0xE0, 0x8A)).all(axis=2).any()  # Scrolled to the last action.
    text = make(render_mode="ansi")
    text.reset(options={"index": 1})
    text.step(1)
    assert text.render() == "Chunking: example 1, step 1\ncats/B-NP [purr]"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", [Parity(), Sorting])
def test_a_users_task_gets_an_id(task):
    name = sp2rl.register(task, "Registered")
    env = gymnasium.make(name)
    try:
        check_env(env)
    finally:
        del gymnasium.registry[name]
    info = play(env, at_random(0), seed=0)[-1][4]
    assert info["loss"] == env.task.loss(env.batch.Y[info["index"]], env.output())


def test_a_task_without_an_oracle_refuses_costs():
    class Unguided(Parity):
        find_reference = False

    env = envs.StructuredEnv(Unguided())
    assert play(env, at_random(0))[-1][1] <= 0
    for call in (env.oracle_costs, lambda: envs.DenseReward(env)):
        with pytest.raises(InputError, match="neither an oracle"):
            call()
