"""First-order models of Taskar's handwritten words, beside CRFsuite."""

import tempfile
from pathlib import Path

import numpy as np
import peers
from harness import Page, data_folder, timed
from over_seeds import METHOD, command_cost, row

from sp2rl.catalog import LEARNERS
from sp2rl.tasks import OCR

FIGURES = ("accuracy", "word_accuracy")
SPLITS = {"Fold 1 to the other nine": ("1", "0,2-9"), "Nine folds to fold 1": ("0,2-9", "1")}
MODELS = [
    ("crf", {"landmarks": 0}),
    ("ssvm", {"landmarks": 0}),
    ("crf", {}),
    ("ssvm", {}),
    ("cpi", {}),
]
CRFSUITE = [("lbfgs", 100), ("lbfgs", 50), ("pa", 10)]


def own_row(name, settings, data):
    def make(seed):
        return LEARNERS[name].load()(OCR(**settings), random_state=seed)

    label = ", ".join([f"sp2rl {name}", *(f"{key}={value}" for key, value in settings.items())])
    return row(label, make, data, OCR(), FIGURES, 3, digits=4)


def pixel_features(X):
    """`first` stands for the start state, which CRFsuite's transitions lack."""
    words = [[["bias", *map(str, np.flatnonzero(image).tolist())] for image in word] for word in X]
    for word in words:
        word[0].append("first")
    return words


def crfsuite_rows(train, test, path):
    """Its time is that of learning alone, from features that it has loaded."""
    features, test_features = pixel_features(train[0]), pixel_features(test[0])
    for algorithm, passes in CRFSUITE:
        every = {"feature.possible_states": 1, "feature.possible_transitions": 1}
        peer = peers.CRFsuite(path, algorithm, max_iterations=passes, **every)
        seconds = timed(peer.load(features, train[1]).learn).seconds
        scores = OCR().metrics(test[1], peer.tag(test_features))
        yield {
            "model": f"CRFsuite {algorithm}, {passes} passes",
            **scores,
            "accuracy": f"{scores['accuracy']:.4f}",
            "seeds": 1,
            "fit s": seconds,
        }


def main():
    file, page = data_folder() / "ocr-letters/letter.data.gz", Page("OCR", ["python-crfsuite"])
    for heading, folds in SPLITS.items():
        data = tuple(OCR().read(f"{file}#{each}") for each in folds)
        rows = [own_row(name, settings, data) for name, settings in MODELS]
        rows[-1] |= command_cost("ocr", f"{file}#{folds[0]}")
        with tempfile.TemporaryDirectory() as folder:
            rows += crfsuite_rows(*data, Path(folder, "model"))
        page.table(
            heading,
            "With `landmarks=0` the features are the pixels and the previous letter, as CRFsuite's "
            "are. CRFsuite's time leaves out making and loading its features; sp2rl's includes "
            f"that. {METHOD}",
            rows,
        )


if __name__ == "__main__":
    main()
