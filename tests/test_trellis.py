"""The trellis on plain arrays of scores, against enumeration."""

from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from sp2rl.compiling import kernel
from sp2rl.decoders.trellis import new_tables, new_trellis
from sp2rl.search.chain import markov_chain

N_ACTIONS = 3


@kernel
def run(trellis, scores, path, marginals):
    trellis.viterbi(scores, scores.emissions, 0.0, path)
    return trellis.forward_backward(scores, len(path), 1.0, marginals)


@pytest.mark.parametrize(("order", "length"), [(1, 1), (1, 5), (2, 2), (2, 5)])
def test_best_path_and_marginals_of_nodes_and_edges(order, length):
    follows = np.ones((1 + N_ACTIONS, N_ACTIONS), bool)
    follows[0, 2] = follows[1, 1] = False
    chain, _ = markov_chain(np.array([0, length]), follows, order)
    trellis, rng = new_trellis(chain), np.random.default_rng(length)
    scores, marginals, expected = (new_tables(trellis) for _ in range(3))
    for table in scores:
        table[:, :N_ACTIONS] = rng.normal(size=(len(table), N_ACTIONS))
    scores.transitions[...] += trellis.barriers
    given = [table.copy() for table in scores]

    totals, walks = {}, {}
    for path in product(range(N_ACTIONS), repeat=length):
        nodes = [0]
        for action in path[:-1]:
            nodes.append(chain.after(nodes[-1], action))
        walks[path] = nodes
        totals[path] = (
            scores.emissions[range(length), path].sum() + scores.transitions[nodes, path].sum()
        )
    log_z = logsumexp(list(totals.values()))
    for path, total in totals.items():
        expected.emissions[range(length), path] += np.exp(total - log_z)
        np.add.at(expected.transitions, (walks[path], path), np.exp(total - log_z))

    best = np.empty(length, np.int32)
    assert run(trellis, scores, best, marginals) == pytest.approx(log_z, abs=1e-5)
    assert tuple(best) == max(totals, key=totals.get)
    assert marginals.emissions == pytest.approx(expected.emissions, abs=1e-5)
    assert marginals.transitions == pytest.approx(expected.transitions, abs=1e-5)
    assert all(map(np.array_equal, scores, given))


@pytest.mark.parametrize("n_actions", [8, 9, 23, 33, 70])
def test_compiled_vector_operations_do_as_their_numpy_versions(n_actions):
    chain, _ = markov_chain(np.array([0, 40]), np.ones((1 + n_actions, n_actions), bool), 1)
    trellis, rng = new_trellis(chain), np.random.default_rng(0)
    scores = new_tables(trellis)
    for table in scores:
        table[:, :n_actions] = rng.normal(scale=8, size=(len(table), n_actions))
    scores.transitions[...] += trellis.barriers
    results = []
    for version in (run, run.function):
        path, marginals = np.empty(40, np.int32), new_tables(trellis)
        results.append([version(trellis, scores, path, marginals), path, *marginals])
    for compiled, plain in zip(*results, strict=True):
        assert compiled == pytest.approx(plain, rel=1e-4, abs=1e-12)
