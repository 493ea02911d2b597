"""Learning curves of PPO, REINFORCE and CPI on CoNLL-2000 chunking. Needs the rl and study extras."""

from pathlib import Path
from runpy import run_path
from typing import Any, NamedTuple

import gymnasium
import torch
from harness import RESULTS, Page, data_folder, timed
from matplotlib.figure import Figure

import sp2rl
from sp2rl.envs import evaluate
from sp2rl.policies import RandomPolicy
from sp2rl.tasks import Chunking

CHUNKING, HELD_OUT = "sp2rl/Chunking-v0", 500
PPO_EXAMPLE = Path(__file__).parent.parent / "examples/rl/maskable_ppo.py"
PPO_STEPS = [4096 << doubling for doubling in range(7)]


class Point(NamedTuple):
    episodes: int
    seconds: float
    loss: float
    agent: Any


def ppo_curve(env, dev, reward):
    agent = run_path(str(PPO_EXAMPLE))["new_agent"](env, reward)
    seconds = 0.0
    for steps in PPO_STEPS:
        more = steps - agent.num_timesteps
        seconds += timed(lambda more=more: agent.learn(more, reset_num_timesteps=False)).seconds
        episodes = sum(map(len, agent.env.env_method("get_episode_rewards")))
        yield Point(episodes, seconds, evaluate(agent, env, dev)["loss"], agent)


def learner_curve(env, dev, learner, passes):
    """A fresh fit for each point, from the features that the environment has."""
    learner.set_params(max_iter=1).fit(*(part[:20] for part in dev))  # Loads the compiled code.
    for count in passes:
        seconds = timed(
            lambda count=count: learner.set_params(max_iter=count).fit_batch(env.batch)
        ).seconds
        episodes = learner.history_[-1].get("episodes", len(learner.history_) * len(env.batch))
        yield Point(episodes, seconds, -learner.score(*dev), learner)


def plot(curves, chance, path):
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, axis in zip(panels, ("episodes", "seconds"), strict=True):
        for (name, points), marker in zip(curves.items(), "os^D", strict=True):
            losses = [point.loss for point in points]
            panel.plot(
                [getattr(point, axis) for point in points], losses, marker=marker, label=name
            )
        panel.axhline(chance, color="grey", linestyle=":", label="random policy")
        panel.set(xscale="log", xlabel=f"{axis} of training", ylim=(0, 1))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("held-out loss (1 − weighted F)")
    figure.suptitle("Chunking on CoNLL-2000")
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=5,
        frameon=False,
        fontsize=9,
    )
    RESULTS.mkdir(exist_ok=True)
    figure.savefig(path, dpi=110)


def main():
    torch.set_num_threads(1)
    folder, task = data_folder() / "conll2000", Chunking()
    (X, Y), test = task.read(folder / "train.txt.gz"), task.read(folder / "test.txt.gz")
    env = gymnasium.make(CHUNKING, data=(X[:-HELD_OUT], Y[:-HELD_OUT]))
    dev = X[-HELD_OUT:], Y[-HELD_OUT:]
    env.reset()
    env.oracle_costs()  # Loads the compiled code.
    curves = {
        "MaskablePPO, final reward": list(ppo_curve(env, dev, "final")),
        "MaskablePPO, dense reward": list(ppo_curve(env, dev, "dense")),
        "REINFORCE": list(learner_curve(env, dev, sp2rl.REINFORCE(task), (1, 2, 4))),
        "CPI": list(learner_curve(env, dev, sp2rl.CPI(task, refit=False), (1, 2, 3, 5))),
    }
    random = Point(0, 0.0, evaluate(RandomPolicy(), env, dev)["loss"], RandomPolicy())
    plot(curves, random.loss, RESULTS / "rl_agents.png")
    rows = []
    for name, last in {
        "random policy": random,
        **{name: points[-1] for name, points in curves.items()},
    }.items():
        scores = evaluate(last.agent, env, test)
        rows.append(
            {
                "agent": name,
                "episodes": last.episodes,
                "seconds": last.seconds,
                "held-out loss": last.loss,
                "test loss": scores["loss"],
                "test span F1": 100 * scores["f1"],
            }
        )
    Page("RL agents on chunking", peers=["torch", "sb3_contrib"]).table(
        "Learning curves",
        "![Held-out loss against episodes and seconds](rl_agents.png)\n\n"
        f"CoNLL-2000 with its last {HELD_OUT} training sentences held out; one seed, one thread, ready "
        "features, greedy decoding. MaskablePPO has 64 hidden units over the default observation of "
        "1,024 hashed numbers; REINFORCE and CPI are linear over all the features. REINFORCE and the "
        "final reward use only each episode's loss. The dense reward is the oracle's regret of the "
        "action taken, and CPI sees that of every action. CPI's episodes are iterations × sentences. "
        "The table has each curve's last point.",
        rows,
    )


if __name__ == "__main__":
    main()
