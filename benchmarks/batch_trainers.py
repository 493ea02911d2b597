"""The eight batch trainers on CoNLL-2000 chunking, beside CRFsuite on the same token features."""

import tempfile
from functools import partial
from pathlib import Path

import peers
from harness import Page, alternate, data_folder, timed

import sp2rl
from sp2rl.search.batch import Batch
from sp2rl.tasks import Chunking

PAIRS = [
    # Ours, its settings, CRFsuite's algorithm, its passes or iterations, and the rounds of timing.
    (sp2rl.StructuredPerceptron, {}, "ap", 10, 2),
    (sp2rl.StructuredPA, {}, "pa", 10, 2),
    (sp2rl.SSVM, {}, "pa", 5, 2),
    (sp2rl.CRF, {}, "l2sgd", 10, 1),
    (sp2rl.CRF, {"solver": "lbfgs"}, "lbfgs", 100, 1),
]
OTHERS = [sp2rl.DirectLoss, sp2rl.RampLoss, sp2rl.ProbitLoss, sp2rl.OrbitLoss]


class Contest:
    def __init__(self, data, scratch):
        self.task, self.path = Chunking().exact_variant(), scratch / "crfsuite.model"
        self.train, self.test = (
            self.task.read(data / f"conll2000/{split}.txt.gz") for split in ("train", "test")
        )
        self.batch = Batch.for_training(self.task, *self.train)
        templates = peers.token_templates(self.warmed(sp2rl.SSVM))
        self.features = peers.string_features(self.train[0], templates)
        self.ready = peers.CRFsuite(self.path).ready(peers.string_features(self.test[0], templates))

    def warmed(self, trainer):
        """A model of a few sentences, so that no timing includes compilation."""
        return trainer(self.task).fit(self.train[0][:50], self.train[1][:50])

    def f1(self, predictions):
        return f"{100 * self.batch.task.metrics(self.test[1], predictions)['f1']:.2f}"

    def peer(self, algorithm, passes):
        peer = peers.CRFsuite(self.path, algorithm, max_iterations=passes)
        return peer.load(self.features, self.train[1])

    def learning(self, trainer, settings, algorithm, passes, rounds):
        self.warmed(partial(trainer, **settings))
        ours = partial(trainer(self.task, **settings).fit_batch, self.batch)
        jobs = {"ours": ours, "peer": self.peer(algorithm, passes).learn}
        ours, peer = alternate(jobs, rounds).values()
        self.latest = ours.result, peer.result
        return {
            "trainer": " ".join([trainer.__name__, *settings.values()]),
            "F1": self.f1(ours.result.predict(self.test[0])),
            "seconds": ours.seconds,
            "CRFsuite": f"{algorithm}, {passes}",
            "its F1": self.f1(peer.result.tag(self.ready)),
            "its seconds": peer.seconds,
            "ratio": peer.seconds / ours.seconds,
        }

    def alone(self, trainer):
        self.warmed(trainer)
        seconds, model = timed(partial(trainer(self.task).fit_batch, self.batch))
        f1 = self.f1(model.predict(self.test[0]))
        return {"trainer": trainer.__name__, "F1": f1, "seconds": seconds}

    def tagging(self):
        (model, peer), X = self.latest, self.test[0]
        batch = Batch.of(model.task_, X)
        jobs = {
            "CRFsuite, features ready": lambda: peer.tag(self.ready),
            "sp2rl, features ready": lambda: batch.outputs(model.decode(batch)),
            "sp2rl, from tokens": lambda: model.predict(X),
        }
        rates = {name: sum(map(len, X)) / run.seconds for name, run in alternate(jobs, 5).items()}
        first = next(iter(rates.values()))
        return [
            {"tagger": name, "tokens/s": rate, "ratio": rate / first}
            for name, rate in rates.items()
        ]


def main(data, scratch):
    page = Page("Batch trainers on CoNLL-2000", ["python-crfsuite"])
    contest = Contest(data, scratch)
    page.table(
        "Learning, beside CRFsuite",
        "Span F1 on the test split, and the time to learn from ready features on one thread, with "
        "sp2rl's defaults and seed 0. Both are first-order chains over the same token templates. "
        "CRFsuite has its defaults but for the passes or iterations shown; its time includes writing "
        "its model. Times are medians of two alternating runs, and of one for the CRFs.",
        [contest.learning(*pair) for pair in PAIRS],
    )
    page.table(
        "Viterbi",
        "Tagging the test split with the last two models above, to lists of tags; medians of five.",
        contest.tagging(),
    )
    page.table(
        "The other four trainers",
        "As in the first table, one run each. Times include the passive-aggressive start.",
        [contest.alone(trainer) for trainer in OTHERS],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(data_folder(), Path(folder))
