"""Follow a policy to the end of many episodes."""

from collections.abc import Iterator

import numpy as np

from sp2rl.arrays import Array, Longs, slices_by_size
from sp2rl.search.batch import Batch
from sp2rl.search.episodes import FINISHED, IDLE, NOBODY, advance, new_episodes
from sp2rl.search.paths import Paths
from sp2rl.search.policy import Policy
from sp2rl.search.recording import observe
from sp2rl.threads import ordered_map

_SLICE_STEPS = 1 << 15
"""Work is cut into slices, which bound memory, feed threads and let Ctrl-C through."""


def roll_out(
    batch: Batch,
    policy: Policy,
    origins: Paths | Array | None = None,
    seeds: Longs | int = 0,
    n_jobs: int = 1,
) -> Paths:
    """Finish each of `origins`: path prefixes, or example numbers to start from (default: all).

    `seeds` drive the policy's random choices: one for all paths, or one each.
    """
    if not isinstance(origins, Paths):
        origins = Paths.empty(np.arange(len(batch)) if origins is None else origins)
    each_seed = np.broadcast_to(seeds, len(origins))

    def finish(part: slice) -> Paths:
        return _finish(batch, policy, origins.take(part), each_seed[part])

    return Paths.join(list(ordered_map(finish, list(work_slices(batch, origins.examples)), n_jobs)))


def work_slices(batch: Batch, examples: Longs, steps: int = _SLICE_STEPS) -> Iterator[slice]:
    """Cut examples into runs of about `steps` steps, or fewer where states are large."""
    return slices_by_size(
        batch.inputs.max_steps[examples] + batch.inputs.state_size // 256 + 1, steps
    )


def random_seeds(rng: np.random.Generator, count: int) -> Longs:
    return rng.integers(1 << 62, size=count)


def _finish(batch: Batch, policy: Policy, prefixes: Paths, seeds: Longs) -> Paths:
    problem, episodes = batch.problem(), new_episodes(batch, prefixes, seeds)
    shares, components = zip(*policy.components(), strict=True)
    thresholds = np.cumsum(shares, dtype=np.float64)[:-1]
    actors = [component.actor(batch.layout) for component in components]
    runs = [advance.bind(problem, episodes, actor or IDLE, 0, thresholds) for actor in actors]
    while (episodes.turns != FINISHED).any():
        for turn, (component, actor, run) in enumerate(zip(components, actors, runs, strict=True)):
            if actor is None:
                waiting = np.flatnonzero(episodes.turns == turn)
                for which, decisions in observe(batch, problem, episodes.states, waiting):
                    episodes.plan(which, decisions.actions[component.choose(decisions)])
            run(problem, episodes, actor or IDLE, NOBODY if actor is None else turn, thresholds)
    return episodes.paths()
