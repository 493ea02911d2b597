"""Steps per second of the single and the vector environment, beside Gymnasium's CartPole."""

from functools import partial

import gymnasium
import numpy as np
from harness import Page, alternate, data_folder

from sp2rl.catalog import TASKS

CHUNKING = "sp2rl/Chunking-v0"
IDS = {name: f"sp2rl/{entry.class_name}-v0" for name, entry in TASKS.items()}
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


def vector_job(env, steps):
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.single_action_space.n, size=(steps, COPIES))
    return partial(step_vector, env, actions)


def vector_rates(envs):
    """`envs` has an environment and its number of steps under each name."""
    times = alternate({name: vector_job(*pair) for name, pair in envs.items()}, ROUNDS)
    return {name: steps * COPIES / times[name].seconds for name, (_, steps) in envs.items()}


def single_rows(conll):
    """Each task alternates with CartPole, so that both meet the same load on the machine."""
    envs = {"chunking, CoNLL-2000": conll}
    envs["chunking, CoNLL-2000, raw"] = gymnasium.make(CHUNKING, like=conll, observation="raw")
    envs |= {name: gymnasium.make(identifier) for name, identifier in IDS.items()}
    for name, env in envs.items():
        jobs = {"ours": single_job(env), "CartPole": single_job(gymnasium.make("CartPole-v1"))}
        times = alternate(jobs, ROUNDS)
        yield {
            "task": name,
            "observation size": env.observer.size,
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
        "native, raw observations": (make(observation="raw"), 500),
        "native, oracle costs in info": (make(oracle_costs=True), 500),
        "SyncVectorEnv": (make(vectorization_mode="sync"), 50),
        "CartPole, native": (gymnasium.make_vec("CartPole-v1", COPIES), 1000),
    }
    rates = vector_rates(envs)
    for name, rate in rates.items():
        yield {
            "environment": name,
            "steps/s": rate,
            "× SyncVectorEnv": rate / rates["SyncVectorEnv"],
        }


def task_rows():
    for name, identifier in IDS.items():
        env = gymnasium.make(identifier)
        make = partial(gymnasium.make_vec, identifier, COPIES, like=env)
        rates = vector_rates(
            {"native": (make(), 100), "sync": (make(vectorization_mode="sync"), 20)}
        )
        yield {
            "task": name,
            "MB of observations a step": COPIES * 4 * env.observation_space.shape[0] / 1e6,
            "steps/s": rates["native"],
            "× SyncVectorEnv": rates["native"] / rates["sync"],
        }


def construction_rows():
    for name, identifier in IDS.items():
        env, make = gymnasium.make(identifier), partial(gymnasium.make, identifier)
        X, Y = env.batch.X, env.batch.Y
        jobs = {
            "built-in data, ms": partial(make, data=(X, Y)),
            "10× the data, ms": partial(make, data=(X * 10, Y * 10)),
            "with like, ms": partial(make, like=env),
        }
        times = {column: 1000 * time.seconds for column, time in alternate(jobs).items()}
        yield {"task": name, "examples": len(X), **times}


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
        "Through `gymnasium.make_vec`, on one thread: chunking on CoNLL-2000, with "
        "uniformly random actions. Under next-step autoreset, the default, a reset counts as a step. "
        f"Medians of {ROUNDS} rounds.",
        list(vector_rows(conll)),
    )
    page.table(
        f"{COPIES} copies of each task",
        "The same, on built-in data. A task that chooses among candidates computes the features of "
        "each, which takes as long in a vector environment as in a single one.",
        list(task_rows()),
    )
    page.table(
        "Making an environment",
        "`gymnasium.make` on examples in memory, with compiled code loaded. The larger data repeats "
        "the built-in examples. Medians of 3 rounds.",
        list(construction_rows()),
    )


if __name__ == "__main__":
    main()
