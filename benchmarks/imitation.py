"""SEARN, DAgger and LOLS beside Vowpal Wabbit's search."""

import math
import tempfile
from pathlib import Path

from harness import Page, alternate, data_folder
from peers import VowpalWabbit, string_features, token_templates

import sp2rl
from sp2rl.search.batch import Batch
from sp2rl.tasks import Chunking

PASSES = 4
MATCHING = {
    sp2rl.DAgger: "--search_rollin mix_per_state --search_rollout none",
    sp2rl.SEARN: "--search_rollin mix_per_state --search_rollout mix_per_state",
    sp2rl.LOLS: "--search_rollin learn --search_rollout mix_per_roll",
}
EVERY_ROLL_OUT = {"costs": "roll_outs", "budget": 10**12}


def percent(f1):
    return f"{100 * f1:.2f}"


def our_row(model, seconds, test):
    f1 = test.evaluate(model.decode(test))["f1"]
    return {"sp2rl s": seconds, "sp2rl F1": percent(f1)}


def beside_peer(learner, variants, train, test, path):
    """A row for each variant of our settings, against one run of the peer."""
    models = {name: learner(train.task, max_iter=PASSES, **s) for name, s in variants.items()}
    templates = token_templates(learner(train.task, max_iter=2).fit(train.X[:50], train.Y[:50]))
    halving = math.log(2) / sum(map(len, train.X))
    peer = VowpalWabbit(path, PASSES, f"{MATCHING[learner]} --search_alpha {halving:.3g}")
    jobs = {name: lambda model=model: model.fit_batch(train) for name, model in models.items()}
    times = alternate({"peer": peer.learn, **jobs}, rounds=1)
    tags = peer.tag(peer.ready(string_features(test.X, templates)))
    return [
        {
            "learner": learner.__name__,
            "settings": name,
            **our_row(model, times[name].seconds, test),
            "VW s": times["peer"].seconds,
            "VW F1": percent(train.task.metrics(test.Y, tags)["f1"]),
            "times as fast": times["peer"].seconds / times[name].seconds,
        }
        for name, model in models.items()
    ]


def chunking_batches(data, task, size=None):
    X, Y = task.read(data / "conll2000/train.txt.gz")
    train = Batch.for_training(task, X[:size], Y[:size])
    return train, Batch.of(train.task, *task.read(data / "conll2000/test.txt.gz"))


def main():
    train, test = chunking_batches(data_folder(), Chunking())
    templates = token_templates(sp2rl.DAgger(train.task, max_iter=1).fit_batch(train))
    variants = {"default": {}, "every roll-out": EVERY_ROLL_OUT}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "peer"
        # One pass makes the peer's cache, so that no timed run parses text.
        VowpalWabbit(path, 1).load(string_features(train.X, templates), train.Y).learn()
        rows = beside_peer(sp2rl.DAgger, {"default": {}}, train, test, path)
        for learner in (sp2rl.SEARN, sp2rl.LOLS):
            rows += beside_peer(learner, variants, train, test, path)
    Page("Imitation learners beside Vowpal Wabbit", ["vowpalwabbit"]).table(
        "CoNLL-2000",
        f"Span F1 on the test split, and seconds for one run of {PASSES} passes on one thread. Both "
        "sides start from ready features of the same token templates, and add their own features of "
        "earlier tags. The peer's flags: "
        + "; ".join(f"{learner.__name__} `{flags}`" for learner, flags in MATCHING.items())
        + ". Its `--search_alpha` halves the oracle's share in each pass. It learns under the "
        "Hamming loss of its `sequence` task, and sp2rl under weighted F. By default sp2rl asks its "
        "exact oracle in place of the oracle's roll-outs, and keeps to a budget of roll-out steps; "
        "`every roll-out` turns both off.",
        rows,
    )


if __name__ == "__main__":
    main()
