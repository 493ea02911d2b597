"""Stable-Baselines3 on raw observations."""

import gymnasium
import numpy as np
import pytest
from contract import examples

import sp2rl
from sp2rl import InputError, envs
from sp2rl.catalog import TASKS
from sp2rl.policies import RandomPolicy

MaskablePPO = pytest.importorskip("sb3_contrib").MaskablePPO

import torch  # noqa: E402
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402
from stable_baselines3.common.vec_env import VecNormalize  # noqa: E402

from sp2rl.nn import RawExtractor  # noqa: E402

CHUNKING = "sp2rl/Chunking-v0"
TAGS = [["B-NP", "I-NP"], ["O", "B-NP"]]
OTHER_ITEMS = {
    "sparse vectors": [[{"a": 1.0}, {"b": 1.0, "c": 2.0}], [{"c": 1.0}, {"a": 1.0}]],
    "words and numbers": [[("a", 0.5), ("b", 1.25)], [("c", 2.5), ("a", 0.75)]],
}


def new_agent(env, **settings):
    options = {"features_extractor_class": RawExtractor, "net_arch": []}
    return MaskablePPO("MultiInputPolicy", env, policy_kwargs=options, seed=0, **settings)


def items_that_matter(env, observation, window):
    """Those whose numbers have a gradient."""
    torch.manual_seed(0)
    batch = {key: torch.tensor(part[None]).float() for key, part in observation.items()}
    batch["items"].requires_grad_()
    RawExtractor(env.observation_space, window)(batch).sum().backward()
    return batch["items"].grad[0].flatten(1).any(1).nonzero()[:, 0].tolist()


@pytest.mark.parametrize("name", [*TASKS, *OTHER_ITEMS])
def test_every_kind_of_item_trains_every_weight(name):
    task, data = (
        (name, examples(name, "train"))
        if name in TASKS
        else ("chunking", (OTHER_ITEMS[name], TAGS))
    )
    env = envs.StructuredEnv(task, data, observation="raw")
    agent = new_agent(env, n_steps=32, batch_size=32, n_epochs=1)
    weights = dict(agent.policy.features_extractor.named_parameters())
    before = {key: weight.clone() for key, weight in weights.items()}
    agent.learn(32)
    assert [key for key in weights if torch.equal(before[key], weights[key])] == []
    assert np.isfinite(envs.evaluate(agent, env, [part[:2] for part in data])["loss"])


def test_a_window_stops_at_the_ends_of_a_sequence():
    rows = np.random.default_rng(0).normal(size=(6, 3))
    env = gymnasium.make(CHUNKING, data=([rows], [["B-NP"] * 6]), observation="raw")
    steps = [env.reset()[0], *(env.step(0)[0] for _ in range(5))]
    seen = [items_that_matter(env, step, 1) for step in steps]
    assert seen == [[0, 1], [0, 1, 2], [1, 2, 3], [2, 3, 4], [3, 4, 5], [4, 5]]


def test_a_window_stops_at_the_edges_of_a_picture():
    env = envs.StructuredEnv("segmentation", examples("segmentation", "train"), observation="raw")
    observation, _ = env.reset(seed=0)
    width = observation["width"][0]
    for row, column in (0, 0), (1, width - 1), (2, 0), (2, 3):
        observation["focus"][:] = -1
        observation["focus"][0] = row * width + column
        grid = np.arange(observation["n_items"][0]).reshape(-1, width)
        expected = grid[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        assert items_that_matter(env, observation, 1) == expected.ravel().tolist()


def test_an_agent_learns_and_once_saved_decodes_as_it_steps(tmp_path):
    train = gymnasium.make(CHUNKING, observation="raw", loss="hamming")
    copies = make_vec_env(CHUNKING, 16, seed=0, env_kwargs={"like": train, "reward": "dense"})
    settings = {
        "gamma": 0.0,
        "learning_rate": 0.003,
        "n_steps": 16,
        "batch_size": 128,
        "n_epochs": 3,
    }
    new_agent(copies, **settings).learn(7500).save(tmp_path / "agent")
    agent, data = MaskablePPO.load(tmp_path / "agent"), examples("chunking", "dev")
    ours, chance = (envs.evaluate(one, train, data)["loss"] for one in (agent, RandomPolicy()))
    assert ours < 0.6 * chance

    env = envs.EachExampleOnce(gymnasium.make(CHUNKING, like=train, data=data, strict=True))
    while env.remaining:
        (observation, info), ended = env.reset(), False
        while not ended:
            mask = info["action_mask"]
            action, _ = agent.predict(observation, action_masks=mask, deterministic=True)
            observation, _, ended, _, info = env.step(action)
    assert envs.predict(agent, env) == env.outputs

    smaller = gymnasium.make(CHUNKING, data=examples("chunking", "train"), observation="raw")
    for other in smaller, gymnasium.make(CHUNKING, like=train, observation="dense"):
        with pytest.raises(InputError, match="other observations or actions"):
            envs.evaluate(agent, other)


def test_other_observations_and_wrong_sizes_are_refused():
    env = gymnasium.make(CHUNKING, data=examples("chunking", "train"))
    with pytest.raises(InputError, match='observation="raw"'):
        sp2rl.nn.RawExtractor(env.observation_space)
    with pytest.raises(InputError, match="window must be"):
        RawExtractor(gymnasium.make(CHUNKING, like=env, observation="raw").observation_space, -1)
    copies = make_vec_env(CHUNKING, 2, seed=0, env_kwargs={"like": env, "observation": "raw"})
    with pytest.raises(InputError, match="norm_obs=False"):
        new_agent(VecNormalize(copies)).learn(8)
