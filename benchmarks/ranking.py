"""Ranking on fold 1 of MQ2008, beside LambdaMART and ridge regression."""

import numpy as np
from harness import Page, data_folder
from lightgbm import LGBMRanker
from over_seeds import METHOD, command_cost, learner_row, row
from sklearn.linear_model import Ridge

from sp2rl.tasks import Ranking

FIGURES = ("ndcg@10", "ndcg@1", "ndcg@5", "map")


class Scorer:
    """An estimator that scores each document, with the inputs and outputs of `Ranking`."""

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, Y):
        groups = {"group": list(map(len, Y))} if isinstance(self.estimator, LGBMRanker) else {}
        self.estimator.fit(np.vstack(X), np.concatenate(Y), **groups)

    def predict(self, X):
        return np.split(self.estimator.predict(np.vstack(X)), np.cumsum(list(map(len, X)))[:-1])


PEERS = {
    "LightGBM LambdaMART": lambda _: Scorer(LGBMRanker(n_jobs=1, verbose=-1)),
    "ridge regression": lambda _: Scorer(Ridge()),
}


def main():
    folder, task = data_folder() / "mq2008/Fold1", Ranking()
    data = tuple(task.read(folder / f"{split}.txt.gz") for split in ("train", "test"))
    rows = [
        learner_row("cpi", data, task, FIGURES, 5)
        | command_cost("ranking", folder / "train.txt.gz"),
        *(learner_row(name, data, task, FIGURES, 5) for name in ("ssvm", "orbit")),
        *(row(peer, make, data, task, FIGURES, 1) for peer, make in PEERS.items()),
    ]
    Page("Ranking", ["lightgbm", "scikit-learn"]).table(
        "MQ2008 fold 1, test split",
        "Default settings, on the training split alone. The gain is 2^grade − 1, and queries with "
        f"no relevant document are left out. {METHOD}",
        rows,
    )


if __name__ == "__main__":
    main()
