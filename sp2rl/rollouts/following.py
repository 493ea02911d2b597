"""Follow a policy to the end of many episodes."""

from collections.abc import Iterator

import numpy as np

from sp2rl.arrays import Array, Longs, offsets, owners, ranges, slices_by_size
from sp2rl.rollouts.actors import IDLE
from sp2rl.rollouts.episodes import FINISHED, NOBODY, Episodes, advance, new_episodes, paused_after
from sp2rl.rollouts.policy import Policy, ScoringPolicy
from sp2rl.rollouts.recording import observe
from sp2rl.scorers.base import Scorer
from sp2rl.scorers.linear.weights import Weights
from sp2rl.search.batch import SearchBatch
from sp2rl.search.paths import Paths
from sp2rl.threads import ordered_map

_SLICE_STEPS = 1 << 15
"""Work is cut into slices, which bound memory, feed threads and let Ctrl-C through."""
_BATCHED_STEPS = 1 << 20
"""A policy in Python is called once per step of a slice, so it wants wide ones."""
_ENCODED_ITEMS = 1 << 15
_LONG_EPISODE = 1000


def roll_out(
    batch: SearchBatch,
    policy: Policy,
    prefixes: Paths | Array | None = None,
    seeds: Longs | int = 0,
    n_jobs: int = 1,
) -> Paths:
    """Finish each of `prefixes`: unfinished paths, or example numbers to start from (default: all).

    `seeds` drive the policy's random choices: one for all paths, or one each.
    """
    if not isinstance(prefixes, Paths):
        prefixes = Paths.empty(np.arange(len(batch)) if prefixes is None else prefixes)
        if isinstance(policy, ScoringPolicy):
            prefixes = sorted_paths(batch, policy.scorer(batch.layout), prefixes.examples)
    each_seed = np.broadcast_to(seeds, len(prefixes))
    if policy.encodes:
        found = []
        for part in encoding_slices(batch, prefixes.examples):
            ready = policy.ready_for(batch, prefixes.examples[part])
            threads = n_jobs if ready.has_actors(batch.layout) else 1
            found.append(roll_out(batch, ready, prefixes.take(part), each_seed[part], threads))
        return Paths.join(found)

    def finish(part: slice) -> Paths:
        return _finish(batch, policy, prefixes.take(part), each_seed[part])

    parts = policy_slices(batch, policy, prefixes.examples)
    return Paths.join(list(ordered_map(finish, list(parts), n_jobs)))


def sorted_paths(batch: SearchBatch, scorer: Scorer, examples: Longs) -> Paths:
    """The best path of each long example that `Inputs.sorts_items`, and for the others an empty one.

    Only a linear scorer is known to see nothing but the features.
    """
    empty, steps = Paths.empty(examples), batch.inputs.max_steps[examples]
    if not batch.inputs.sorts_items or not isinstance(scorer, Weights):
        return empty
    long = np.flatnonzero(steps > _LONG_EPISODE)
    if not len(long):
        return empty
    fresh = paused_after(batch, empty.take(long), np.zeros(len(long), np.int64))
    found = []
    for which, decisions in observe(batch, batch.problem(), fresh.states, fresh.origins()):
        order = np.lexsort((-scorer.scores(decisions), owners(decisions.starts)))
        found.append(decisions.actions[order][ranges(decisions.starts[:-1], steps[long[which]])])
    lengths = np.where(steps > _LONG_EPISODE, steps, 0)
    return Paths(empty.examples, offsets(lengths), np.concatenate(found), empty.losses)


def policy_slices(batch: SearchBatch, policy: Policy, examples: Longs) -> Iterator[slice]:
    """`work_slices` of the size that suits the policy."""
    compiled = policy.has_actors(batch.layout)
    return work_slices(batch, examples, _SLICE_STEPS if compiled else _BATCHED_STEPS)


def encoding_slices(batch: SearchBatch, examples: Longs) -> Iterator[slice]:
    """Cut examples into runs that a network encodes at once. The search begins when it has ended, so
    that PyTorch's threads and sp2rl's never run together."""
    sizes = batch.inputs.max_steps if batch.items is None else np.diff(batch.items.starts)
    return slices_by_size(sizes[examples] + 1, _ENCODED_ITEMS)


def work_slices(batch: SearchBatch, examples: Longs, steps: int = _SLICE_STEPS) -> Iterator[slice]:
    """Cut examples into runs of about `steps` steps, or fewer where states are large."""
    return slices_by_size(
        batch.inputs.max_steps[examples] + batch.inputs.state_size // 256 + 1, steps
    )


def random_seeds(rng: np.random.Generator, count: int) -> Longs:
    return rng.integers(1 << 62, size=count)


def _finish(batch: SearchBatch, policy: Policy, prefixes: Paths, seeds: Longs) -> Paths:
    episodes = new_episodes(batch, prefixes, seeds)
    finish_episodes(batch, policy, episodes)
    return episodes.paths()


def finish_episodes(batch: SearchBatch, policy: Policy, episodes: Episodes) -> None:
    """Run episodes to their ends, in place."""
    problem = batch.problem()
    shares, components = zip(*policy.components(), strict=True)
    thresholds = np.cumsum(shares, dtype=np.float64)[:-1]
    actors = [component.actor(batch.layout) for component in components]
    runs = [advance.bind(problem, episodes, actor or IDLE, 0, thresholds) for actor in actors]
    while (episodes.turns != FINISHED).any():
        for turn, (component, actor, run) in enumerate(zip(components, actors, runs, strict=True)):
            if actor is None:
                waiting = np.flatnonzero(episodes.turns == turn)
                origins = episodes.origins()
                for which, decisions in observe(batch, problem, episodes.states, origins, waiting):
                    episodes.plan(which, decisions.actions[component.choose(decisions)])
            run(problem, episodes, actor or IDLE, NOBODY if actor is None else turn, thresholds)
