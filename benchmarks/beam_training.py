"""Training for a beam on CoNLL-2000 chunking: how F1 changes with the width used to predict."""

from functools import partial

from harness import Page, data_folder, timed

import sp2rl
from sp2rl.search.batch import Batch
from sp2rl.tasks import Chunking

WIDTHS = (1, 2, 4, 8, 16)
LEARNERS = {
    "CPI (greedy)": sp2rl.CPI,
    "SSVM, beam 8, max-violation": partial(sp2rl.SSVM, beam=8),
    "SSVM, beam 8, early update": partial(sp2rl.SSVM, beam=8, update="early"),
    "perceptron, beam 8, max-violation": partial(sp2rl.StructuredPerceptron, beam=8),
    "LaSO, beam 8": sp2rl.LaSO,
}


def main(data):
    task = Chunking()
    train, test = (task.read(data / f"conll2000/{split}.txt.gz") for split in ("train", "test"))
    batch, rows = Batch.for_training(task, *train), []
    for name, learner in LEARNERS.items():
        learner(task).fit(train[0][:50], train[1][:50])  # So that no timing includes compilation.
        seconds, model = timed(partial(learner(task).fit_batch, batch))
        scores = {f"beam {k}": f"{100 * model.evaluate(*test, beam=k)['f1']:.2f}" for k in WIDTHS}
        rows.append({"trained by": name, "seconds": seconds, **scores})
    Page("Training for a beam on CoNLL-2000").table(
        "Span F1 by the width used to predict",
        "The test split, with the task's default templates and seed 0. Seconds are for learning from "
        "ready features, on one thread, in one run.",
        rows,
    )


if __name__ == "__main__":
    main(data_folder())
