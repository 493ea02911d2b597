"""Decode a task that is a `Chain`: a scorer fills the tables, and the trellis does the rest."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs, offsets, ranges
from sp2rl.compiling import Record, copy_into, kernel
from sp2rl.compiling.lanes import add_scaled
from sp2rl.decoders.trellis import ChainTables, Trellis, new_tables, new_trellis
from sp2rl.features.rows import ALL_ONES, Rows
from sp2rl.rollouts.following import work_slices
from sp2rl.scorers.base import CompiledScorer, Scorer
from sp2rl.scorers.linear.weights import zero_weights
from sp2rl.search.batch import SearchBatch
from sp2rl.search.paths import Paths
from sp2rl.threads import ordered_map


class ScoredChain(Record):
    """A batch's chain and rows of features, with the `scores` of one example at a time."""

    trellis: Trellis
    rows: Rows
    scorer: CompiledScorer
    scores: ChainTables

    def score_transitions(self, n_nodes: int) -> None:
        for node in range(n_nodes):
            out = self.scores.transitions[node]
            out[:] = 0
            add_scaled(out, 0, self.trellis.barriers, node * len(out), 1, len(out))
            self.scorer.add_row_scores(self.trellis.chain.features.at(node), out)

    def score_emissions(self, example: int) -> None:
        first = self.trellis.chain.starts[example]
        for step in range(self.trellis.chain.length(example)):
            if self.rows.starts[first + step + 1] < len(self.rows.ids):
                self.scorer.prefetch(self.rows.at(first + step + 1))
            out = self.scores.emissions[step]
            out[:] = 0
            self.scorer.add_row_scores(self.rows.at(first + step), out)

    def score(self, example: int) -> None:
        self.score_emissions(example)
        self.score_transitions(self.trellis.nodes_in_use(self.trellis.chain.length(example)))


def fits_trellis(batch: SearchBatch, scorer: Scorer) -> bool:
    """Whether the batch is a chain, and the scorer can fill its tables."""
    compiled = None if batch.inputs.chain is None else scorer.compiled(batch.layout)
    return compiled is not None and compiled.adds_rows


def as_linear(
    batch: SearchBatch, scorer: Scorer, examples: Longs
) -> tuple[SearchBatch, Scorer] | None:
    """A batch and a scorer that give these examples the same scores and `fits_trellis`, if any do."""
    if fits_trellis(batch, scorer):
        return batch, scorer
    if batch.inputs.chain is None or (scores := scorer.chain_scores(examples)) is None:
        return None
    starts = batch.inputs.chain.starts
    places = np.zeros(starts[-1], np.int64)
    places[ranges(starts[examples], np.diff(starts)[examples])] = np.arange(len(scores[0]))
    tables = over_score_tables(batch, places)
    weights, rows = zero_weights(tables.layout), np.concatenate(scores[::-1])
    weights.per_action[: len(rows), : rows.shape[1]] = rows
    return tables, weights


def over_score_tables(batch: SearchBatch, places: Longs) -> SearchBatch:
    """The chain with one feature for each node and then one for each step, so that weights are scores.

    Step `i` has the `places[i]`-th of the latter. Only the trellis knows these features.
    """
    chain = batch.inputs.chain
    assert chain is not None
    n_nodes = len(chain.legal)

    def one_each(ids: Longs) -> Rows:
        return Rows(np.arange(len(ids) + 1), ids.astype(np.int32), ALL_ONES)

    inputs = replace(
        batch.inputs,
        rows=one_each(n_nodes + places),
        chain=chain._replace(features=one_each(np.arange(n_nodes))),
        n_features=n_nodes + int(places.max(initial=0)) + 1,
    )
    return replace(batch, inputs=inputs)


def scored_chain(batch: SearchBatch, scorer: Scorer) -> ScoredChain:
    """For one thread, where `fits_trellis`."""
    compiled = scorer.compiled(batch.layout)
    assert batch.inputs.chain is not None and compiled is not None
    trellis = new_trellis(batch.inputs.chain)
    return ScoredChain(trellis, batch.inputs.rows, compiled, new_tables(trellis))


def best_paths(batch: SearchBatch, scorer: Scorer, examples: Longs, n_jobs: int) -> Paths:
    """The Viterbi path of each of `examples`, without its loss."""
    assert batch.inputs.chain is not None
    starts = offsets(np.diff(batch.inputs.chain.starts)[examples])
    actions = np.empty(starts[-1], np.int32)

    def work(part: slice) -> None:
        _viterbi_all(
            scored_chain(batch, scorer), examples[part].copy(), actions[starts[part.start] :]
        )

    list(ordered_map(work, work_slices(batch, examples), n_jobs))
    return Paths(examples, starts, actions, np.full(len(examples), np.nan))


def step_marginals(batch: SearchBatch, scorer: Scorer, n_jobs: int) -> list[Doubles]:
    """The marginals of exact `posteriors`, far sooner.

    The scores must be as moderate as those of a likelihood: see `Trellis.forward_backward`.
    """
    assert batch.inputs.chain is not None
    starts, examples = batch.inputs.chain.starts, np.arange(len(batch))
    marginals = np.empty((starts[-1], batch.layout.n_actions))

    def work(part: slice) -> None:
        chain = scored_chain(batch, scorer)
        _marginals_all(chain, new_tables(chain.trellis), examples[part], marginals)

    list(ordered_map(work, work_slices(batch, examples), n_jobs))
    np.minimum(marginals, 1.0, out=marginals)
    return [marginals[begin:end] for begin, end in pairwise(starts.tolist())]


@kernel
def _viterbi_all(chain: ScoredChain, examples: Longs, actions: Ints) -> None:
    """Write the best path of each example to `actions`, one after another."""
    trellis, filled = chain.trellis, 0
    chain.score_transitions(len(trellis.sources))
    for example in examples:
        path = actions[filled : filled + trellis.chain.length(example)]
        chain.score_emissions(example)
        trellis.viterbi(chain.scores, chain.scores.emissions, 0.0, path)
        filled += len(path)


@kernel
def _marginals_all(
    chain: ScoredChain, marginals: ChainTables, examples: Longs, out: Doubles
) -> None:
    """Write each step's marginals to its row of `out` (rows, actions)."""
    trellis = chain.trellis
    chain.score_transitions(len(trellis.sources))
    for example in examples:
        first, length = trellis.chain.starts[example], trellis.chain.length(example)
        chain.score_emissions(example)
        trellis.forward_backward(chain.scores, length, 1.0, marginals)
        for step in range(length):
            copy_into(out[first + step], marginals.emissions[step, : out.shape[1]])
