"""Multilabel classification on scene and yeast, beside scikit-learn."""

from harness import Page, data_folder
from over_seeds import METHOD, command_cost, learner_row, row
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.svm import SVC

import sp2rl
from sp2rl.tasks import Multilabel

FIGURES = ("example_f1", "micro_f1", "hamming_loss", "subset_accuracy")
PEERS = {
    "logistic, one per label": lambda _: MultiOutputClassifier(LogisticRegression(max_iter=1000)),
    "logistic chain": lambda _: ClassifierChain(LogisticRegression(max_iter=1000)),
    "Gaussian SVM chain": lambda _: ClassifierChain(SVC()),
}


def linear_cpi(seed):
    return sp2rl.CPI(Multilabel(landmarks=0), random_state=seed)


def main():
    folder, task = data_folder(), Multilabel()
    page = Page("Multilabel classification", ["scikit-learn"])
    for name in ("scene", "yeast"):
        files = [folder / name / f"{name}-{split}.arff.gz" for split in ("train", "test")]
        data = tuple(map(task.read, files))
        rows = [
            learner_row("cpi", data, task, FIGURES, 5) | command_cost("multilabel", files[0]),
            row("sp2rl cpi, landmarks=0", linear_cpi, data, task, FIGURES, 5),
            learner_row("ssvm", data, task, FIGURES, 3),
            *(row(peer, make, data, task, FIGURES, 1) for peer, make in PEERS.items()),
        ]
        page.table(f"{name}, test split", f"Default settings, unless named. {METHOD}", rows)


if __name__ == "__main__":
    main()
