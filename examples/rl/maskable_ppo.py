"""Train sb3-contrib's MaskablePPO to chunk text, and score it as sp2rl's own learners are scored.

Without arguments it uses the built-in, generated sentences. For real ones:
    python examples/rl/maskable_ppo.py conll2000:train conll2000:test --steps 200000
"""

import argparse

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env

import sp2rl
from sp2rl.policies import RandomPolicy


def new_agent(env, reward):
    # `like` shares the encoded data, so 32 copies take no more time or memory to make than one.
    copies = make_vec_env(env.spec.id, 32, seed=0, env_kwargs={"like": env, "reward": reward})
    return MaskablePPO(
        "MlpPolicy",
        copies,
        gamma=0.0 if reward == "dense" else 1.0,  # A regret holds all that an action costs later.
        learning_rate=0.003,
        n_steps=64,
        batch_size=512,
        n_epochs=3,
        policy_kwargs={"net_arch": [64]},
        seed=0,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", nargs="?", default="builtin:train")
    parser.add_argument("test", nargs="?", default="builtin:test")
    parser.add_argument("--steps", type=int, default=30_000)
    args = parser.parse_args()
    torch.set_num_threads(1)  # The network is too small to gain from more.

    train = gymnasium.make("sp2rl/Chunking-v0", data=args.train)
    agent = new_agent(train, "dense").learn(args.steps)
    cpi = sp2rl.CPI(train.task).fit(train.batch.X, train.batch.Y)
    for name, policy in {"random": RandomPolicy(), "MaskablePPO": agent, "CPI": cpi}.items():
        scores = sp2rl.envs.evaluate(policy, train, args.test)
        print(f"{name:12} span F1 {scores['f1']:.3f}   mean loss {scores['loss']:.3f}")


if __name__ == "__main__":
    main()
