"""Default CPI, and passive-aggressive, beside CRFsuite and Vowpal Wabbit on sequences."""

import json
import statistics
import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

import peers
from harness import RESULTS, Page, alternate, data_folder, run, sp2rl_command, timed
from matplotlib.figure import Figure

import sp2rl
from sp2rl.catalog import LEARNERS
from sp2rl.search.batch import Batch
from sp2rl.tasks import Chunking, Tagging

ROUNDS, HELD_OUT = 3, 1800
STAGES = ("learning", "fit", "file to file")
EQUAL = 0.001
"""A peer's quality counts as equal when it is within this of sp2rl's."""
LADDERS = {
    "CRFsuite": [{"algorithm": "pa", "max_iterations": passes} for passes in (3, 5, 8, 12)],
    "VowpalWabbit": [{"passes": passes} for passes in (2, 4)],
}
CORPORA = {
    "CoNLL-2000, span F1": (Chunking(), "conll2000/train.txt.gz", "conll2000/test.txt.gz", "utf-8"),
    "Spanish entities (testb), span F1": (
        Chunking(),
        "conll2002-esp/esp.train.gz",
        "conll2002-esp/esp.testb.gz",
        "latin-1",
    ),
    "EWT UPOS, accuracy": (
        Tagging(),
        "ud-english-ewt/en_ewt-ud-train.conllu.gz",
        "ud-english-ewt/en_ewt-ud-test.conllu.gz",
        "utf-8",
    ),
}


class Contest:
    """One corpus, with sp2rl's default model and the same token features for the peers."""

    def __init__(self, name, data, scratch):
        self.task, train, test, encoding = CORPORA[name]
        self.files, self.scratch = (data / train, data / test), scratch
        self.train, self.test = (self.task.read(path, encoding) for path in self.files)
        self.batch = Batch.for_training(self.task, *self.train)
        self.model = sp2rl.CPI(self.task).fit_batch(self.batch)
        self.templates = peers.token_templates(self.model)
        self.test_features = peers.string_features(self.test[0], self.templates)

    def quality(self, predictions):
        return next(iter(self.model.task_.metrics(self.test[1], predictions).values()))

    def seed_qualities(self):
        models = (
            sp2rl.CPI(self.task, random_state=seed).fit_batch(self.batch) for seed in range(5)
        )
        return [self.quality(model.predict(self.test[0])) for model in models]

    def peer(self, name, params, features=None):
        features = features or peers.string_features(self.train[0], self.templates)
        return getattr(peers, name)(self.scratch / f"{name}.model", **params).load(
            features, self.train[1]
        )

    def peer_quality(self, peer):
        return self.quality(peer.tag(peer.ready(self.test_features)))

    def climb(self, name):
        """Each rung's settings and quality, up to the first that equals sp2rl."""
        target = self.quality(self.model.predict(self.test[0])) - EQUAL
        peer, rungs = self.peer(name, LADDERS[name][0]), []
        for params in LADDERS[name]:
            peer.configure(**params)
            rungs.append((params, self.peer_quality(peer.learn())))
            if rungs[-1][1] >= target:
                break
        return rungs


def fewest_passes(contest):
    """Of passive-aggressive, to equal default CPI on the last sentences of the training split."""
    train = [part[:-HELD_OUT] for part in contest.train]
    dev = [part[-HELD_OUT:] for part in contest.train]

    def f1(learner):
        return learner.fit(*train).evaluate(*dev)["f1"]

    target = f1(sp2rl.CPI(contest.task))
    enough = (n for n in range(1, 10) if f1(sp2rl.StructuredPA(contest.task, max_iter=n)) >= target)
    return next(enough, 10)


def our_round(contest, name, params):
    path, (train, test) = contest.scratch / "model.sp2rl", contest.files
    learner = LEARNERS[name].load()(contest.task, **params)
    options = ["--learner", name, *(f"--set={key}={value}" for key, value in params.items())]
    commands = [
        sp2rl_command("train", "chunking", train, "--model", path, *options),
        sp2rl_command("predict", path, test),
    ]
    fit, model = timed(lambda: learner.fit(*contest.train))
    batch = Batch.for_training(model.task_, *contest.train)
    learning = timed(lambda: learner.fit_batch(batch)).seconds
    tagging, tags = alternate({"": lambda: model.predict(contest.test[0])}, 5)[""]
    figures = {"F1": contest.quality(tags), "learning": learning, "fit": fit, "tagging": tagging}
    return figures | whole_commands(commands, path)


def peer_round(contest, name, params):
    loading, peer = timed(lambda: contest.peer(name, params))
    first_learning = timed(peer.learn).seconds
    ready, spec = peer.ready(contest.test_features), contest.scratch / "spec.json"
    learning = timed(peer.learn).seconds if name == "VowpalWabbit" else first_learning
    tagging, tags = alternate({"": lambda: peer.tag(ready)})[""]
    fit = loading + first_learning
    figures = {"F1": contest.quality(tags), "learning": learning, "fit": fit, "tagging": tagging}
    spec.write_text(json.dumps({"peer": name, "params": params, "templates": contest.templates}))
    steps = zip(("train", "predict"), contest.files, strict=True)
    commands = [
        run(sys.executable, peers.__file__, step, spec, path, peer.path) for step, path in steps
    ]
    return figures | whole_commands(commands, Path(peer.path))


def whole_commands(commands, model):
    return {
        "file to file": sum(command.seconds for command in commands),
        "peak MB": max(command.peak_mb for command in commands),
        "model MB": model.stat().st_size / 1e6,
    }


def median_figures(contest, systems):
    rounds = defaultdict(list)
    for _ in range(ROUNDS):
        for name, params in systems.items():
            one_round = peer_round if name in LADDERS else our_round
            rounds[name].append(one_round(contest, name, params))
    return {
        name: {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        for name, runs in rounds.items()
    }


def label(name, params):
    return f"{name if name in LADDERS else f'sp2rl {name}'} {settings(params)}".strip()


def speed_rows(contest, systems, medians):
    n_tokens = sum(map(len, contest.test[0]))
    for name, figures in medians.items():
        yield {
            "system": label(name, systems[name]),
            "F1": percent(figures["F1"]),
            **{f"{stage}, s": figures[stage] for stage in STAGES},
            "tagging, tokens/s": n_tokens / figures["tagging"],
            **{key: figures[key] for key in ("peak MB", "model MB")},
        }


def lead_rows(systems, medians):
    for ours, peer in product([name for name in systems if name not in LADDERS], LADDERS):
        leads = {key: medians[peer][key] / medians[ours][key] for key in (*STAGES, "tagging")}
        head = {"system": label(ours, systems[ours]), "over": peer}
        yield head | {key: f"{lead:.1f}×" for key, lead in leads.items()}


def plot(medians):
    figure = Figure(figsize=(9, 2.2), layout="constrained")
    names = [label(name, {}) for name in medians]
    colours = ["#a8a8a8" if name in LADDERS else "#1f6fb2" for name in medians]
    for axes, stage in zip(figure.subplots(1, 3, sharey=True), STAGES, strict=True):
        seconds = [figures[stage] for figures in medians.values()]
        axes.bar_label(axes.barh(names, seconds, color=colours), fmt="%.1f s", padding=3)
        axes.set(title=stage, xticks=[], xlim=(0, 1.25 * max(seconds)))
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.suptitle("CoNLL-2000 chunking on one core; shorter is better")
    figure.savefig(RESULTS / "sequences.png", dpi=110)


def first_run_rows(contest):
    model, (train, test) = contest.scratch / "first.sp2rl", contest.files
    cache = {"NUMBA_CACHE_DIR": str(contest.scratch / "empty-cache")}
    for turn in ("first run", "second run"):
        yield {
            "": turn,
            "train, s": sp2rl_command(
                "train", "chunking", train, "--model", model, **cache
            ).seconds,
            "predict, s": sp2rl_command("predict", model, test, **cache).seconds,
        }


def settings(params):
    return " ".join(f"{key}={value}" for key, value in params.items())


def percent(share):
    return f"{100 * share:.2f}"


def main(scratch):
    data, page = (
        data_folder(),
        Page("Sequence labelling", ["python-crfsuite", "vowpalwabbit"]),
    )
    contests, rows = [Contest(name, data, scratch) for name in CORPORA], []
    climbs = {name: contests[0].climb(name) for name in LADDERS}
    for corpus, contest in zip(CORPORA, contests, strict=True):
        ours = contest.seed_qualities()
        rows.append({"corpus": corpus, "sp2rl, seed 0": percent(ours[0])})
        rows[-1]["five seeds"] = (
            f"{percent(statistics.mean(ours))} ± {percent(statistics.stdev(ours))}"
        )
        for name, ladder in LADDERS.items():
            rungs = (
                climbs[name]
                if contest is contests[0]
                else [(ladder[-1], contest.peer_quality(contest.peer(name, ladder[-1]).learn()))]
            )
            rows[-1][name] = "; ".join(
                f"{percent(quality)} ({[*params.values()][-1]})" for params, quality in rungs
            )
    page.table(
        "Quality",
        "Test splits, default settings, greedy decoding. The peers get sp2rl's token templates "
        "and their own features of earlier tags. CRFsuite trains by passive-aggressive; Vowpal "
        "Wabbit's search has learned roll-in and no roll-out. Their passes are in brackets.",
        rows,
    )
    systems = {"cpi": {}, "pa": {"max_iter": fewest_passes(contests[0])}}
    systems |= {name: max(rungs, key=lambda rung: rung[1])[0] for name, rungs in climbs.items()}
    medians = median_figures(contests[0], systems)
    plot(medians)
    page.table(
        "Speed on CoNLL-2000",
        f"Medians of {ROUNDS} alternating rounds on one thread. Each peer runs its fewest passes "
        "that come within 0.1 of default CPI's F1, or else its best. sp2rl's `pa`, which tags by "
        f"Viterbi, runs its fewest that equal default CPI on the last {HELD_OUT:,} training "
        "sentences, with both trained on the rest, or else its default of 10. *Learning* starts "
        "from ready features, *fit* from tokens, and *file to file* is a train and a predict "
        "command. sp2rl tags from raw tokens, the peers from ready features.",
        list(speed_rows(contests[0], systems, medians)),
    )
    page.table(
        "Leads",
        "The peer's time over sp2rl's, from the table above.",
        list(lead_rows(systems, medians)),
    )
    page.table(
        "Compilation",
        "Default CPI's two commands with an empty compile cache, and then again.",
        list(first_run_rows(contests[0])),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
