"""Steps per second of the single and the vector environment, beside Gymnasium's CartPole."""

from functools import partial

import gymnasium
import numpy as np
from harness import Page, alternate, data_folder

from sp2rl.catalog import TASKS

CHUNKING = "sp2rl/Chunking-v0"
STEPS, COPIES, ROUNDS = 30_000, 256, 5


def step_single(env, actions):
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()


def step_vector(env, actions):
    for batch in actions:
        env.step(batch)


def single_job(env):
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=STEPS)
    return partial(step_single, env, actions.tolist())


def single_rows(conll):
    """Each task alternates with CartPole, so that both meet the same load on the machine."""
    envs = {"chunking, CoNLL-2000": conll}
    envs |= {name: gymnasium.make(f"sp2rl/{entry.class_name}-v0") for name, entry in TASKS.items()}
    for name, env in envs.items():
        jobs = {"ours": single_job(env), "CartPole": single_job(gymnasium.make("CartPole-v1"))}
        times = alternate(jobs, ROUNDS)
        yield {
            "task": name,
            "observation size": env.observation_space.shape[0],
            "steps/s": STEPS / times["ours"].seconds,
            "CartPole's steps/s": STEPS / times["CartPole"].seconds,
            "ratio": times["CartPole"].seconds / times["ours"].seconds,
        }


def vector_rows(conll):
    make = partial(gymnasium.make_vec, CHUNKING, COPIES, like=conll)
    envs = {
        "native": (make(), 1000),
        "native, same-step autoreset": (make(autoreset_mode="SameStep"), 500),
        "native, sparse observations": (make(observation="sparse"), 500),
        "native, oracle costs in info": (make(oracle_costs=True), 500),
        "native, built-in data": (gymnasium.make_vec(CHUNKING, COPIES), 1000),
        "SyncVectorEnv": (make(vectorization_mode="sync"), 50),
        "CartPole, native": (gymnasium.make_vec("CartPole-v1", COPIES), 1000),
    }
    rng, jobs = np.random.default_rng(0), {}
    for name, (env, steps) in envs.items():
        env.reset(seed=0)
        jobs[name] = partial(
            step_vector, env, rng.integers(env.single_action_space.n, size=(steps, COPIES))
        )
    times = alternate(jobs, ROUNDS)
    rates = {name: steps * COPIES / times[name].seconds for name, (_, steps) in envs.items()}
    for name, rate in rates.items():
        yield {
            "environment": name,
            "steps/s": rate,
            "× SyncVectorEnv": rate / rates["SyncVectorEnv"],
        }


def main():
    conll = gymnasium.make(CHUNKING, data=data_folder() / "conll2000/train.txt.gz")
    page = Page("Environments", peers=["gymnasium"])
    page.table(
        "One environment",
        f"Through `gymnasium.make` with default options, on built-in data unless named: {STEPS:,} "
        f"uniformly random actions, legal or not, with the resets. Medians of {ROUNDS} rounds. "
        "A multiclass episode has one step and a vowel episode two, so they reset that often.",
        list(single_rows(conll)),
    )
    page.table(
        f"{COPIES} copies",
        "Through `gymnasium.make_vec`, on one thread: chunking on CoNLL-2000 unless named, with "
        "uniformly random actions. Under next-step autoreset, the default, a reset counts as a step. "
        f"Medians of {ROUNDS} rounds.",
        list(vector_rows(conll)),
    )


if __name__ == "__main__":
    main()
