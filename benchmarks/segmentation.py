"""Segmentation on the Weizmann horses and the snakes, beside classifiers of single pixels."""

import tempfile
from pathlib import Path

import numpy as np
from harness import Page, data_folder, sp2rl_command, timed
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import sp2rl
from sp2rl.tasks import Segmentation


def patches(image):
    """Each pixel's 3 × 3 colours and its position."""
    padded = np.pad(image / 255, ((1, 1), (1, 1), (0, 0)), mode="edge")
    colours = sliding_window_view(padded, (3, 3), axis=(0, 1)).reshape(-1, 27)
    places = np.indices(image.shape[:2]).reshape(2, -1).T / image.shape[:2]
    return np.hstack([colours, places])


def scores(test, predictions):
    found = Segmentation().metrics(test[1], predictions)
    return {"mean IoU": found["iou"], "pixel accuracy": found["accuracy"]}


def peer_row(name, classifier, file):
    (X, Y), test = (Segmentation().read(f"{file}#{split}") for split in ("train", "test"))
    pixels, labels = np.vstack(list(map(patches, X))), np.concatenate(Y, axis=None)
    seconds = timed(lambda: classifier.fit(pixels, labels)).seconds
    predictions = [classifier.predict(patches(x)).reshape(x.shape[:2]) for x in test[0]]
    return {"model": name, **scores(test, predictions), "training, s": seconds}


def own_row(name, file, *options):
    test = Segmentation().read(f"{file}#test")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.sp2rl")
        command = ["train", "segmentation", "--model", path, *options]
        warm_up = Path(folder, "small.npz")
        images, masks = Segmentation().sample_data("dev")
        np.savez(warm_up, images=images[:4], masks=masks[:4])
        sp2rl_command(*command[:2], warm_up, *command[2:])  # So that compiling is not timed.
        seconds, peak = sp2rl_command(*command[:2], f"{file}#train", *command[2:])
        predictions = sp2rl.load(path).predict(test[0])
    return {"model": name, **scores(test, predictions), "training, s": seconds, "peak MB": peak}


def main():
    data, page = data_folder(), Page("Segmentation", peers=["scikit-learn"])
    horses = data / "weizmann-horses/horses32.npz"
    snakes = data / "snakes/snakes.npz"
    page.table(
        "Weizmann horses, 32 × 32",
        "Trained on the 180 training images and scored on the 127 test images, with default "
        "settings. sp2rl's time is that of the whole `train` command once compiled; a peer's is its "
        "`fit` alone, on the 3 × 3 colours and the position of each pixel.",
        [
            own_row("sp2rl CPI, linear", horses),
            own_row("sp2rl CPI, boosted trees", horses, "--set", "classifier=trees"),
            peer_row("logistic regression per pixel", LogisticRegression(max_iter=300), horses),
            peer_row(
                "boosted trees per pixel", HistGradientBoostingClassifier(random_state=0), horses
            ),
        ],
    )
    page.table(
        "Snakes",
        "Trained on the 200 training grids and scored on the 100 test grids, five of which also "
        "occur in training. IoU is the mean over the ten labels of the snake.",
        [
            own_row("sp2rl CPI, linear", snakes),
            own_row("sp2rl LaSO, with a beam", snakes, "--learner", "laso"),
            peer_row(
                "boosted trees per pixel", HistGradientBoostingClassifier(random_state=0), snakes
            ),
        ],
    )


if __name__ == "__main__":
    main()
