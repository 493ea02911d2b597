"""MNIST: the SSVM beside scikit-learn's linear models."""

import warnings

import numpy as np
from harness import Page, data_folder, timed
from over_seeds import METHOD, command_cost, row
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import sp2rl
from sp2rl.tasks import Multiclass

MODELS = {
    "sp2rl ssvm, landmarks=0": lambda seed: sp2rl.SSVM(Multiclass(landmarks=0), random_state=seed),
    "sp2rl ssvm, landmarks=0, max_iter=3": lambda seed: sp2rl.SSVM(
        Multiclass(landmarks=0), max_iter=3, random_state=seed
    ),
    "sp2rl ssvm": lambda seed: sp2rl.SSVM(Multiclass(), random_state=seed),
    "sp2rl cpi": lambda seed: sp2rl.CPI(Multiclass(), random_state=seed),
}
PEERS = [
    RidgeClassifier(),
    SGDClassifier(average=True, max_iter=5, tol=None, random_state=0),
    *(LogisticRegression(C=0.3, max_iter=passes) for passes in (40, 60, 100)),
    LinearSVC(C=0.02, multi_class="crammer_singer", tol=0.1, random_state=0),
]


def peer_row(peer, train, test):
    """The peer gets float32 pixels from 0 to 1, made outside its time."""
    seconds = timed(lambda: peer.fit(*train)).seconds
    name = " ".join(repr(peer).split())
    return {"model": name, "accuracy": f"{peer.score(*test):.4f}", "seeds": 1, "fit s": seconds}


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    folder, task = data_folder() / "mnist", Multiclass()
    files = [folder / f"{split}-images-idx3-ubyte.gz" for split in ("train", "t10k")]
    data = tuple(map(task.read, files))
    rows = [row(name, make, data, task, ["accuracy"], 3, digits=4) for name, make in MODELS.items()]
    rows[0] |= command_cost(
        "multiclass", files[0], "--learner", "ssvm", "--set", "task.landmarks=0"
    )
    scaled = [(np.array(X, np.float32) / 255, Y) for X, Y in data]
    with threadpool_limits(1):
        rows += [peer_row(peer, *scaled) for peer in PEERS]
    Page("MNIST", ["scikit-learn"]).table(
        "Test split, on one thread",
        "With `landmarks=0` the model is linear in the pixels, as the peers and the StructED "
        "paper's SSVM (0.926) are. The other sp2rl rows have the default kernel features. "
        "`max_iter=3` was chosen on the last 10,000 training images. sp2rl's time includes scaling "
        f"the pixels, and the peers' does not. {METHOD}",
        rows,
    )


if __name__ == "__main__":
    main()
