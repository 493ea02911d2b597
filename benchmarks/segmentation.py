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

CUTS = (0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5)


def patches(image):
    """Each pixel's 3 × 3 colours and its position."""
    padded = np.pad(image / 255, ((1, 1), (1, 1), (0, 0)), mode="edge")
    colours = sliding_window_view(padded, (3, 3), axis=(0, 1)).reshape(-1, 27)
    places = np.indices(image.shape[:2]).reshape(2, -1).T / image.shape[:2]
    return np.hstack([colours, places, places**2])


def scores(test, predictions):
    found = Segmentation().metrics(test[1], predictions)
    return {"mean IoU": found["iou"], "pixel accuracy": found["accuracy"]}


def peer_row(name, classifier, file):
    (X, Y), test = (Segmentation().read(f"{file}#{split}") for split in ("train", "test"))
    pixels, labels = np.vstack(list(map(patches, X))), np.concatenate(Y, axis=None)
    seconds = timed(lambda: classifier.fit(pixels, labels)).seconds
    cut = None
    if len(classifier.classes_) == 2:  # IoU favours a threshold below a half.
        dev = Segmentation().read(f"{file}#val")
        cut = max(CUTS, key=lambda cut: scores(dev, masks_of(classifier, dev[0], cut))["mean IoU"])
    predictions = masks_of(classifier, test[0], cut)
    return {"model": name, **scores(test, predictions), "training, s": seconds}


def masks_of(classifier, images, cut):
    chances = [classifier.predict_proba(patches(x)).reshape(*x.shape[:2], -1) for x in images]
    return [p.argmax(axis=2) if cut is None else (p[..., 1] > cut) * 1 for p in chances]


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
        "`fit` alone, on the 3 × 3 colours and the position of each pixel. A peer's threshold "
        "is chosen on the 20 validation images.",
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
