import runpy
import sys
from pathlib import Path

import gymnasium
import pytest

import sp2rl
from sp2rl import InputError, envs
from sp2rl.policies import RandomPolicy
from sp2rl.tasks import Tagging

MaskablePPO = pytest.importorskip("sb3_contrib").MaskablePPO

from stable_baselines3 import DQN, PPO  # noqa: E402
from stable_baselines3.common.env_checker import check_env  # noqa: E402
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv  # noqa: E402

CHUNKING = "sp2rl:sp2rl/Chunking-v0"
ON_POLICY = {"learning_rate": 0.01, "n_steps": 128, "batch_size": 256, "n_epochs": 4}
OFF_POLICY = {"learning_rate": 0.001, "batch_size": 128, "train_freq": 2, "buffer_size": 4000}
SETTINGS = {
    PPO: ON_POLICY | {"policy_kwargs": {"net_arch": []}},
    MaskablePPO: ON_POLICY | {"policy_kwargs": {"net_arch": []}},
    DQN: OFF_POLICY | {"policy_kwargs": {"net_arch": [32]}, "exploration_fraction": 0.8},
}


@pytest.fixture(scope="module")
def train():
    return gymnasium.make(CHUNKING, loss="hamming")


def trained(client, env, vec_env_cls=DummyVecEnv, steps=4000):
    options = {"like": env, "reward": "dense"}
    workers = make_vec_env(CHUNKING, 2, seed=0, env_kwargs=options, vec_env_cls=vec_env_cls)
    try:
        model = client("MlpPolicy", workers, gamma=0.0, seed=0, **SETTINGS[client]).learn(steps)
        assert workers.render().shape[2] == 3
        return model
    finally:
        workers.close()


@pytest.mark.filterwarnings("error")
def test_the_clients_own_checker_is_content(train):
    check_env(train, skip_render_check=True)


@pytest.mark.parametrize("vec_env_cls", [DummyVecEnv, SubprocVecEnv])
@pytest.mark.parametrize("client", SETTINGS)
def test_a_client_learns(client, vec_env_cls, train):
    model = trained(client, train, vec_env_cls)
    ours, chance = (envs.evaluate(agent, train, "builtin:dev") for agent in (model, RandomPolicy()))
    assert ours["loss"] < 0.8 * chance["loss"]


def test_a_saved_model_decodes_as_it_steps_and_rolls_in(train, tmp_path):
    trained(MaskablePPO, train, steps=500).save(tmp_path / "agent")
    model = MaskablePPO.load(tmp_path / "agent")
    data = [part[:10] for part in train.task.sample_data("dev")]
    env = envs.EachExampleOnce(gymnasium.make(CHUNKING, like=train, data=data, strict=True))
    while env.remaining:
        (observation, info), ended = env.reset(), False
        while not ended:
            action, _ = model.predict(
                observation, action_masks=info["action_mask"], deterministic=True
            )
            observation, _, ended, _, info = env.step(action)
    assert envs.predict(model, env) == env.outputs
    learner = sp2rl.DAgger(train.task, max_iter=1, roll_in=sp2rl.as_policy(model, train))
    assert learner.fit(train.batch.X, train.batch.Y).score(*data) > -env.evaluation()["loss"]
    with pytest.raises(InputError, match="other observations or actions"):
        envs.evaluate(model, envs.StructuredEnv(Tagging()))


@pytest.mark.parametrize(
    "example",
    sorted(Path(__file__).parents[2].glob("examples/rl/*.py")),
    ids=lambda path: path.name,
)
def test_an_example_runs_and_reports(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    assert "loss" in capsys.readouterr().out
