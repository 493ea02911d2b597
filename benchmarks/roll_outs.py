"""The search learners under their defaults, and what roll-outs under a Python loss cost."""

from functools import partial

from harness import Page, data_folder, timed
from imitation import EVERY_ROLL_OUT, chunking_batches, our_row

import sp2rl
from sp2rl.tasks import Chunking

FEW = 2000


def wrong_share(gold, predicted):
    return sum(map(str.__ne__, gold, predicted)) / len(gold)


def measured(model, train, test):
    model.unfitted_copy().set_params(max_iter=2).fit(train.X[:50], train.Y[:50])  # Compiles.
    return our_row(model, timed(partial(model.fit_batch, train)).seconds, test)


def main():
    data, page = data_folder(), Page("Search learners and their roll-outs")
    train, test = chunking_batches(data, Chunking())
    page.table(
        "Default settings",
        "CoNLL-2000: seconds for one run on one thread from ready features, and span F1 on the "
        "test split.",
        [
            {"learner": learner.__name__, **measured(learner(train.task), train, test)}
            for learner in (sp2rl.DAgger, sp2rl.AggreVaTe, sp2rl.SEARN, sp2rl.LOLS, sp2rl.REINFORCE)
        ],
    )
    rows = []
    for loss, costs, settings in (
        ("hamming", "the exact oracle", {}),
        ("hamming", "roll-outs, compiled loss", EVERY_ROLL_OUT),
        (wrong_share, "roll-outs, Python loss", EVERY_ROLL_OUT),
    ):
        train, test = chunking_batches(data, Chunking(loss=loss), FEW)
        rows.append(
            {"costs": costs, **measured(sp2rl.AggreVaTe(train.task, **settings), train, test)}
        )
    page.table(
        "Sources of costs",
        f"AggreVaTe under Hamming loss on the first {FEW:,} sentences, measured as above. The oracle "
        "is rolled out after every action in every state of every pass.",
        rows,
    )


if __name__ == "__main__":
    main()
