"""How the time of each reduction grows with the legal actions, and with the illegal ones."""

import warnings
from functools import partial

import numpy as np
from harness import Page, alternate, data_folder
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sp2rl.classifiers import PassiveAggressive
from sp2rl.reductions import WAP, CostRegression, FilterTree, SampledPairs
from sp2rl.reductions.base import CostSensitiveLearner
from sp2rl.scorers.decisions import from_matrices

SIZES = (10, 100, 1000)
N_FEATURES = 20
REDUCTIONS = {
    "WAP, all pairs": WAP(pairs="all", max_pairs=20_000),
    "WAP, hardest pair": WAP(pairs="hardest"),
    "regression": CostRegression(),
    "filter tree": FilterTree(),
    "sampled pairs": SampledPairs(),
}


def generated(n_states, n_actions, n_legal):
    """Costs that are linear in the features plus noise, so that no two are equal."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(n_states, N_FEATURES))
    costs = features @ rng.normal(size=(N_FEATURES, n_actions)) + rng.normal(
        size=(n_states, n_actions)
    )
    illegal = rng.random(costs.shape).argsort(axis=1)[:, n_legal:]
    np.put_along_axis(costs, illegal, np.inf, axis=1)
    return from_matrices(features, costs)


def train(reduction, classifier, decisions):
    rng = np.random.default_rng(0)
    trainer = CostSensitiveLearner(reduction, classifier, False, True, False, decisions.layout, rng)
    return trainer.train([decisions], decisions.size())


def per_state(job, decisions, rounds=5):
    """Microseconds."""
    return (
        1e6 * alternate({"job": partial(job, decisions)}, rounds)["job"].seconds / decisions.size()
    )


def row(name, times):
    columns = {f"{size:,}": time for size, time in zip(SIZES, times, strict=True)}
    return {"reduction": name, **columns, "last over first": times[-1] / times[0]}


def compiled_rows(sets_for):
    rows = []
    for name, reduction in REDUCTIONS.items():
        job = partial(train, reduction, PassiveAggressive(passes=1))
        job(generated(5, 3, 3))  # Compiles.
        rows.append(row(name, [per_state(job, decisions) for decisions in sets_for(name)]))
    return rows


def prediction_rows(classifier, regressor):
    rows = []
    for name, reduction in REDUCTIONS.items():
        if name != "WAP, hardest pair":
            model, times = regressor if name == "regression" else classifier, []
            for size in SIZES:
                policy = train(reduction, model, generated(20, size, size))
                n_states = 1_000_000 // size**2 if name == "WAP, all pairs" else 1000
                times.append(per_state(policy.choose, generated(n_states, size, size), rounds=1))
            rows.append(row(name, times))
    return rows


def main():
    data_folder()
    page = Page("Reductions against the number of actions", ["scikit-learn"])
    legal = [generated(min(2_000_000 // size, 20_000), size, size) for size in SIZES]
    fewer = [generated(min(20_000_000 // size**2, 20_000), size, size) for size in SIZES]
    page.table(
        "Training, by legal actions",
        "Microseconds per state for one pass of the compiled classifier, the median of 5 runs. The "
        f"data is generated: {N_FEATURES} dense features, and a different cost for every action. "
        "Linear growth would make the last column 100.",
        compiled_rows(lambda name: fewer if name == "WAP, all pairs" else legal),
    )
    masked = [generated(20_000, size, 10) for size in SIZES]
    page.table(
        "Training, by all actions, of which 10 are legal",
        "Measured as above. The weight table has a column for every action, legal or not.",
        compiled_rows(lambda _: masked),
    )
    warnings.simplefilter("ignore", ConvergenceWarning)
    network = {"hidden_layer_sizes": (8,), "max_iter": 1}
    page.table(
        "Prediction with a network, by legal actions",
        "Microseconds per state, one run, with scikit-learn's perceptrons of 8 hidden units.",
        prediction_rows(MLPClassifier(**network), MLPRegressor(**network)),
    )
    page.table(
        "Prediction with trees, by legal actions",
        "The same with decision trees of depth 4. A tree sees a pair as a dense row with a column for "
        "every action, so each comparison itself takes longer with more actions.",
        prediction_rows(DecisionTreeClassifier(max_depth=4), DecisionTreeRegressor(max_depth=4)),
    )


if __name__ == "__main__":
    main()
