"""The scores of given paths, and how sure a model is of each."""

from dataclasses import replace
from typing import Any

import numpy as np

from sp2rl.arrays import Doubles, Ints, Longs
from sp2rl.compiling import kernel
from sp2rl.decoders.base import Prediction, output_key
from sp2rl.decoders.expansion import log_softmax
from sp2rl.decoders.searcher import Searcher
from sp2rl.rollouts.recording import record
from sp2rl.scorers.base import Scorer, checked_scores
from sp2rl.search.batch import SearchBatch
from sp2rl.search.contract import NO_JUDGE
from sp2rl.search.paths import Paths


def path_scores(batch: SearchBatch, scorer: Scorer, paths: Paths, sharpness: float) -> Doubles:
    """The score that a search would give each path."""
    totals = np.zeros(len(paths))
    for visits in record(replace(batch, judge=NO_JUDGE), paths):
        scores = checked_scores(scorer, visits.decisions)
        if sharpness > 0:
            _log_softmax_each(visits.decisions.starts, scores, float(sharpness))
        totals += np.bincount(visits.owners, scores[visits.taken], len(paths))
    return totals


@kernel
def _log_softmax_each(starts: Longs, scores: Doubles, sharpness: float) -> None:
    for state in range(len(starts) - 1):
        log_softmax(scores[starts[state] : starts[state + 1]], sharpness)


def with_confidences(
    searcher: Searcher, paths: list[Ints], scores: list[float]
) -> list[Prediction]:
    """The different outputs of `paths`, after a search by `SUMMING`.

    Probabilities are shares of the paths that the search kept, and of any of `paths` that it did not.
    """
    log_kept, kept = searcher.posterior()
    lost = [place for place, path in enumerate(paths) if not searcher.holds(path)]
    log_z = np.logaddexp.reduce([log_kept, *(scores[place] for place in lost)])
    shares = np.minimum(np.exp(np.array(scores) - log_z), 1.0)
    marginals = np.zeros((max(len(kept), *map(len, paths)), kept.shape[1]))
    marginals[: len(kept)] = kept * np.exp(log_kept - log_z)
    for place in lost:
        marginals[np.arange(len(paths[place])), paths[place]] += shares[place]
    examples = np.full(len(paths), searcher.example)
    outputs = searcher.batch.outputs(Paths.from_lists(examples, paths, np.full(len(paths), np.nan)))
    found: dict[Any, Prediction] = {}
    for output, path, score, share in zip(outputs, paths, scores, shares.tolist(), strict=True):
        confidences = np.minimum(marginals[np.arange(len(path)), path], 1.0)
        found.setdefault(output_key(output), Prediction(output, score, share, confidences))
    return list(found.values())
