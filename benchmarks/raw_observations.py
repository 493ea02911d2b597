"""Agents that learn CoNLL-2000 chunking from the final reward, and what hashing an observation costs.

Needs the rl extra. A run of one part keeps the other rows of the page.
"""

import argparse
import time
from functools import partial
from pathlib import Path
from runpy import run_path

import gymnasium
import numpy as np
import torch
from harness import Page, recorded_rows, timed
from sb3_contrib import MaskablePPO
from scipy import sparse
from stable_baselines3.common.env_util import make_vec_env

from sp2rl.envs import evaluate
from sp2rl.nn import RawExtractor
from sp2rl.reductions import CostSensitiveClassifier
from sp2rl.tasks import Chunking

CHUNKING, SIZES = "sp2rl/Chunking-v0", (1024, 4096, 16384, 65536)
EXAMPLE = run_path(str(Path(__file__).parent.parent / "examples/rl/raw_ppo.py"))
AGENTS, HASHING = "From the final reward alone", "What hashing costs"


def example_ppo(train, test, seconds):
    env = gymnasium.make(CHUNKING, data=train, observation="raw")
    env.reset()  # Loads the compiled code.
    elapsed, (agent, episodes) = timed(lambda: EXAMPLE["train"](env, seconds))
    return episodes, elapsed, EXAMPLE["evaluate"](agent, env, test)


def maskable_ppo(train, test, seconds, observation, gae_lambda):
    env = gymnasium.make(CHUNKING, data=train, observation=observation)
    env.reset()
    network = {"net_arch": [64]}
    if observation == "raw":
        network = {"net_arch": [], "features_extractor_class": RawExtractor}
    start = time.perf_counter()

    def time_left():
        return max(1 - (time.perf_counter() - start) / seconds, 0.0)

    agent = MaskablePPO(
        "MultiInputPolicy" if observation == "raw" else "MlpPolicy",
        make_vec_env(CHUNKING, 64, seed=0, env_kwargs={"like": env}),
        gamma=1.0,
        gae_lambda=gae_lambda,
        learning_rate=lambda _: 0.003 * time_left(),
        n_steps=64,
        batch_size=1024,
        n_epochs=2,
        ent_coef=0.01,
        policy_kwargs=network,
        seed=0,
    )
    agent.learn(1 << 40, callback=lambda *_: time_left() > 0)
    elapsed = time.perf_counter() - start
    episodes = sum(map(len, agent.env.env_method("get_episode_rewards")))
    return episodes, elapsed, evaluate(agent, env, test)


PARTS = {
    "ppo": ("examples/rl/raw_ppo.py", example_ppo),
    "maskable-raw": ("MaskablePPO, raw", partial(maskable_ppo, observation="raw", gae_lambda=0.95)),
    "maskable-hashed": (
        "MaskablePPO, hashed",
        partial(maskable_ppo, observation="dense", gae_lambda=1.0),
    ),
}


def as_matrix(observations, n_features, size):
    """Sparse observations as rows: whole, or folded as the dense form folds them into a power of two."""
    ids, values = observations["ids"], observations["values"]
    rows, places = values.nonzero()
    ids, values = ids[rows, places], values[rows, places]
    if size:
        ids, values = ids % size, np.where(ids & size, -values, values)
    shape = len(observations["ids"]), size or n_features
    return sparse.csr_array((values, (rows, ids)), shape)


def check_folding(env, size):
    """Dense observations of the larger sizes would not fit in memory, so a few vouch for the rest."""
    listed = gymnasium.make_vec(CHUNKING, 64, like=env)
    dense = gymnasium.make_vec(CHUNKING, 64, like=env, observation="dense", observation_size=size)
    assert np.array_equal(
        as_matrix(listed.reset(seed=0)[0], 0, size).toarray(), dense.reset(seed=0)[0]
    )


def oracle_states(env):
    """The observations on the oracle's path through each sentence, with the costs of their actions."""
    count, parts = len(env.batch), []
    copies = gymnasium.make_vec(CHUNKING, count, like=env, shuffle=False, wait_for_all=True)
    (observations, _), ended = copies.reset(), np.zeros(count, bool)
    lengths = np.array([[len(x)] for x in env.batch.X])
    while not ended.all():
        costs = copies.oracle_costs() * lengths
        parts.append((observations["ids"][~ended], observations["values"][~ended], costs[~ended]))
        observations, _, ended, _, _ = copies.step(costs.argmin(axis=1))
    ids, values, costs = map(np.concatenate, zip(*parts, strict=True))
    return {"ids": ids, "values": values}, costs


def hashing_rows(train, test):
    env = gymnasium.make(CHUNKING, data=train, observation="sparse")
    (states, costs), n_features = oracle_states(env), env.batch.layout.n_features
    scores = {}
    for size in None, *SIZES:
        if size:
            check_folding(env, size)
        matrix = partial(as_matrix, n_features=n_features, size=size)
        model = CostSensitiveClassifier(random_state=0).fit(matrix(states), costs)

        def agent(observations, masks, model=model, matrix=matrix):
            return model.predict(matrix(observations), masks == 1)

        scores[size] = 100 * evaluate(agent, env, test, batched=True)["f1"]
        yield {
            "observation": f"hashed to {size:,}" if size else f"all {n_features:,} features",
            "test span F1": f"{scores[size]:.2f}",
            "F1 lost": f"{scores[None] - scores[size]:.2f}",
        }


def write_page(agents, hashing):
    page = Page("Raw and hashed observations", peers=["torch", "sb3_contrib"])
    if agents:
        page.table(
            AGENTS,
            "Chunking on CoNLL-2000, from words and parts of speech. An agent sees only minus each "
            "sentence's loss (1 − weighted F), at its end. One seed, greedy decoding, and rates that fall "
            "to 0 over the time given. Settings were chosen in short runs, on the last 900 training "
            "sentences held out. MaskablePPO has 64 copies, and either `RawExtractor` or 64 hidden units "
            "over the default observation of 1,024 hashed features.",
            agents,
        )
    if hashing:
        page.table(
            HASHING,
            "The same linear learner, `CostSensitiveClassifier` with its defaults, on each size of "
            "the dense observation and on the sparse one, which lists every feature. It is fitted to "
            "the oracle's costs along the oracle's paths through CoNLL-2000's training set, and decodes "
            "greedily. One seed. The default size is 1,024.",
            hashing,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see benchmarks/README.md")
    parser.add_argument("--only", choices=[*PARTS, "hashing"], help="by default all are run")
    parser.add_argument("--seconds", type=float, default=600, help="how long each agent trains")
    args = parser.parse_args()
    train, test = (Chunking().read(args.data / f"conll2000/{s}.txt.gz") for s in ("train", "test"))
    agents, hashing = {row["agent"]: row for row in recorded_rows(AGENTS)}, recorded_rows(HASHING)
    for part in [args.only] if args.only else ["hashing", *PARTS]:
        if part == "hashing":
            hashing = list(hashing_rows(train, test))
        else:
            name, run = PARTS[part]
            episodes, seconds, scores = run(train, test, args.seconds)
            agents[name] = {
                "agent": name,
                "seconds": seconds,
                "threads": torch.get_num_threads(),
                "episodes": episodes,
                "test loss": scores["loss"],
                "test span F1": 100 * scores["f1"],
            }
        write_page(list(agents.values()), hashing)


if __name__ == "__main__":
    main()
