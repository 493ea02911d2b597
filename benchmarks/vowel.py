"""Table 1 of the StructED paper: eight trainers on vowel duration, and CPI."""

import statistics

from harness import Page, data_folder, timed
from over_seeds import spread
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold

from sp2rl.catalog import LEARNERS
from sp2rl.data.utterances import recrop
from sp2rl.tasks import VowelDuration

SEEDS = 10
PAPER = {
    "perceptron": 72.5,
    "ssvm": 72.0,
    "crf": 70.5,
    "pa": 69.0,
    "ramp": 64.5,
    "probit": 64.5,
    "direct": 63.5,
    "orbit": 58.5,
}
GRID = {"beam": [2, 8], "max_iter": [3, 10]}
GRIDS = {
    # The CRF sums over every interval, so one pass takes as long as twenty with a beam.
    "crf": {"max_iter": [1], "schedule": ["constant", "linear"]},
    "probit": {"beam": [2, 8], "max_iter": [1, 2]},
    "cpi": {"alpha": [1.0, "line_search"]},
}


def over_seeds(model, splits):
    """The test figures and the seconds of each fit; `splits(seed)` gives (train, test)."""
    scores, seconds = [], []
    for seed in range(SEEDS):
        (train, test), twin = splits(seed), clone(model).set_params(random_state=seed)
        seconds.append(timed(lambda twin=twin, train=train: twin.fit(*train)).seconds)
        scores.append(twin.evaluate(*test))
    return scores, statistics.median(seconds)


def measure(name, train, test):
    """A row of the table, and its mean loss."""
    learner = LEARNERS[name].load()(VowelDuration(loss="structed"))
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(
        learner, GRIDS.get(name, GRID), cv=folds, refit=False, error_score="raise"
    )
    chosen = search.fit(*train).best_params_
    learner.set_params(**chosen)
    whole, seconds = over_seeds(learner, lambda _: (train, test))
    cropped, _ = over_seeds(
        learner, lambda seed: (recrop(*train, seed), recrop(*test, SEEDS + seed))
    )
    losses = [score["loss"] for score in whole]
    return {
        "learner": name,
        "paper": f"{PAPER[name]:.1f}" if name in PAPER else "",
        "test": spread(losses, 1),
        "re-cropped": spread([score["loss"] for score in cropped], 1),
        "tolerance loss": statistics.mean(score["tolerance_loss_ms"] for score in whole),
        "cross-validation": -float(search.best_score_),
        "settings": ", ".join(f"{key}={value}" for key, value in chosen.items()),
        "fit s": seconds,
    }, statistics.mean(losses)


def main():
    folder = data_folder() / "vowel-duration/data/vowel"
    train, test = (
        VowelDuration().read(folder / f"{split}.vowel.txt") for split in ("train", "test")
    )
    results = {name: measure(name, train, test) for name in [*PAPER, "cpi"]}
    page = Page("Vowel duration", ["scikit-learn"])
    page.table(
        "Loss in ms on the 20 test utterances",
        f"The loss is `structed`, that of the paper's table; means ± deviations over {SEEDS} seeds. "
        "Settings are chosen by 3-fold cross-validation on the 90 training utterances. Re-cropping "
        "is drawn afresh for each seed and split. `tolerance loss` scores the `test` models by the "
        "loss that the paper's text defines. The features are sp2rl's, not the paper's.",
        [row for row, _ in results.values()],
    )
    ours = {name: results[name][1] for name in PAPER}
    in_order = all(ours[a] < ours[b] for a in PAPER for b in PAPER if PAPER[a] < PAPER[b])
    page.table(
        "The order of the trainers",
        "By mean test loss, best first.",
        [
            {
                "paper": ", ".join(sorted(PAPER, key=PAPER.get)),
                "here": ", ".join(sorted(ours, key=ours.get)),
                "the paper's order holds": "yes" if in_order else "no",
                "rank correlation": float(spearmanr([*PAPER.values()], [*ours.values()]).statistic),
            }
        ],
    )


if __name__ == "__main__":
    main()
