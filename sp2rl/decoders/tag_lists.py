"""The n best paths through `TagScores`, read from the cells that Viterbi leaves.

Traced back from its end, each path follows a better one, turns off at some step, and from there
takes the best way to the start. So a path's turns are listed only once it is known to be among the n.
"""

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs
from sp2rl.compiling import Record, copy_into, jitable, kernel
from sp2rl.decoders.tag_scores import TagScores
from sp2rl.decoders.tag_trellis import TagTrellis, trellis_for


class _Ranking(Record):
    """The best paths found so far, in order.

    Attributes
    ----------
    scores : array of shape (n,)
        They are -inf after the last path.
    turns : array of shape (n, 3)
        The rank of the path that each turns off, the step, and its tag there.
    """

    scores: Doubles
    turns: Longs

    def offer(self, score: float, parent: int, step: int, tag: int) -> None:
        rank = len(self.scores) - 1
        if score > self.scores[rank]:
            while score > self.scores[rank - 1]:
                self.scores[rank] = self.scores[rank - 1]
                copy_into(self.turns[rank], self.turns[rank - 1])
                rank -= 1
            self.scores[rank] = score
            self.turns[rank, 0], self.turns[rank, 1], self.turns[rank, 2] = parent, step, tag


def n_best_tags(scores: TagScores, n: int) -> tuple[Ints, Doubles]:
    """The paths (sequences, ranks, steps), without the masked places, and their scores.

    Where fewer than `n` paths are allowed, the other ranks score -inf or are left out.
    """
    scores = scores.in_double()
    n_sequences, n_places, n_tags = scores.emissions.shape
    n = min(n, n_tags ** min(n_places, 64))
    paths, totals = np.zeros((n_sequences, n, n_places), np.int32), np.empty((n_sequences, n))
    _rank_each(trellis_for(scores), scores, np.empty((n, 3), np.int64), paths, totals)
    return paths, totals


@kernel
def _rank_each(
    work: TagTrellis, given: TagScores, turns: Longs, paths: Ints, totals: Doubles
) -> None:
    work.load_transitions(given, -np.inf)
    for sequence in range(len(paths)):
        length, taken = work.load_steps(given, sequence, -np.inf)
        best, ranking = paths[sequence, 0, :length], _Ranking(totals[sequence], turns)
        work.trellis.viterbi(work.scores, work.scores.emissions, 0.0, best)
        ranking.scores[:] = -np.inf
        ranking.scores[0] = taken + work.trellis.path_score(work.scores, best)
        for rank in range(len(turns)):
            if ranking.scores[rank] == -np.inf:
                break
            path, turn = paths[sequence, rank, :length], length
            if rank:
                copy_into(path, paths[sequence, turns[rank, 0], :length])
                turn = turns[rank, 1]
                path[turn] = turns[rank, 2]
            for step in range(turn - 1, -1, -1):
                _extend(work, path, step, rank, ranking)


@jitable
def _extend(work: TagTrellis, path: Ints, step: int, rank: int, ranking: _Ranking) -> None:
    """Give the path its best tag at `step`, and offer the paths that take another there."""
    n_tags, best = work.trellis.chain.legal.shape[1], -np.inf
    for tag in range(n_tags):
        value = _value(work, path, step, tag)
        if value > best:
            path[step], best = tag, value
    for tag in range(n_tags):
        if tag != path[step]:
            regret = best - _value(work, path, step, tag)
            ranking.offer(ranking.scores[rank] - regret, rank, step, tag)


@jitable
def _value(work: TagTrellis, path: Ints, step: int, tag: int) -> float:
    """The best score with `tag` at `step` and then the rest of `path`, less a constant."""
    onward = work.scores.transitions[1 + tag, path[step + 1]] if step + 1 < len(path) else 0.0
    return work.trellis.cells[step, tag] + onward
