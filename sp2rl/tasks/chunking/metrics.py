"""Span scores over a corpus."""

from typing import Any

import numpy as np

from sp2rl.losses.f_measure import precision_recall_f1
from sp2rl.tasks.chunking.judge import f_loss
from sp2rl.tasks.chunking.spans import Spans


def span_scores(gold: Spans, predicted: Spans) -> dict[str, Any]:
    """Precision, recall and F1 with counts pooled over the corpus, as conlleval and seqeval do."""
    names = sorted(
        {spans.names[kind] for spans in (gold, predicted) for kind in np.unique(spans.types)}
    )
    gold_types, predicted_types = gold.types_among(names), predicted.types_among(names)
    _, in_gold, in_predicted = np.intersect1d(
        gold.begins, predicted.begins, True, return_indices=True
    )
    same_ends = gold.ends[in_gold] == predicted.ends[in_predicted]
    right = gold_types[in_gold][same_ends & (gold_types[in_gold] == predicted_types[in_predicted])]
    counts = np.array(
        [np.bincount(types, minlength=len(names)) for types in (right, predicted_types, gold_types)]
    )
    total = len(gold_types) + len(predicted_types)
    overall = precision_recall_f1(*counts.sum(axis=1).tolist())
    return {
        **{name: overall[name] for name in ("f1", "precision", "recall")},
        "weighted_f": 1 - f_loss((len(right) + int(same_ends.sum())) / 2, total),
        "per_type": {
            name or "span": precision_recall_f1(*row)
            for name, row in zip(names, counts.T.tolist(), strict=True)
        },
    }
