"""Attachment scores over a corpus."""

from collections.abc import Sequence
from itertools import chain

from sp2rl.losses.paired import check_paired

Tree = Sequence[tuple[int, str]]


def attachment_scores(Y: Sequence[Tree], predictions: Sequence[Tree]) -> dict[str, float]:
    """The shares of words with the right head (`uas`), and with the right label too (`las`).

    Punctuation counts. `las_universal` ignores what follows a colon in a label.
    """
    check_paired(Y, predictions, equal_lengths=True)
    pairs = list(zip(chain.from_iterable(Y), chain.from_iterable(predictions), strict=True))
    labels = [(str(gold[1]), str(made[1])) for gold, made in pairs if gold[0] == made[0]]
    counts = {
        "las": sum(gold == made for gold, made in labels),
        "uas": len(labels),
        "las_universal": sum(gold.split(":")[0] == made.split(":")[0] for gold, made in labels),
    }
    return {name: count / len(pairs) if pairs else 1.0 for name, count in counts.items()}
