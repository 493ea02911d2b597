"""Networks with their default settings: quality, time, and the learners side by side.

It takes over an hour. `--only` runs the rows whose names hold one of some words, and keeps the others.
"""

import argparse
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import torch
from harness import Page, recorded_rows

import sp2rl
from sp2rl.catalog import LEARNERS
from sp2rl.nn.model import ScoringNetwork
from sp2rl.nn.training import NetworkTrainer
from sp2rl.tasks import OCR, Chunking, Multiclass, Parsing, Transduction

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DATA = {
    "CoNLL-2000": (Chunking, "f1", ["conll2000/train.txt.gz"], "conll2000/test.txt.gz"),
    "Broad Twitter": (
        Chunking,
        "f1",
        [f"broad-twitter/{section}.conll.gz" for section in "abeg"],
        "broad-twitter/f.conll.gz",
    ),
    "EWT, words alone": (
        lambda: Parsing(columns=["form"]),
        "las",
        ["ud-english-ewt/en_ewt-ud-train.conllu.gz"],
        "ud-english-ewt/en_ewt-ud-test.conllu.gz",
    ),
    "OCR": (OCR, "accuracy", ["ocr-letters/letter.data.gz#0,2-9"], "ocr-letters/letter.data.gz#1"),
    "MNIST": (
        Multiclass,
        "accuracy",
        ["mnist/train-images-idx3-ubyte.gz"],
        "mnist/t10k-images-idx3-ubyte.gz",
    ),
    "Dutch": (
        Transduction,
        "sequence_error_rate",
        ["g2p-sigmorphon2021/dut_train.tsv.gz"],
        "g2p-sigmorphon2021/dut_test.tsv",
    ),
}


class Run(NamedTuple):
    data: str
    model: str
    learner: str
    settings: dict


TUNED, SMALL = {"network": MINILM}, {"network": "small"}
PER_TOKEN = {"reduction": "softmax", "task__history": 0, "task__tags_alone": True}
METHOD = (
    "Test splits, one seed, in per cent; Dutch counts wrong words. Each run had one thread, and "
    "another ran beside it. The processor multiplies in bfloat16. *Outside the encoder* is the share "
    "of `fit` that is not the encoder's loading, forward or backward pass or the optimiser's step: "
    "search, oracles, the head, and the task's features and their weights."
)
TABLES = {
    "The default learner": (
        f"CPI, with `network=` and nothing else set. MiniLM is `{MINILM}`. {METHOD} OCR's folds all "
        "spell the same few words, which a network over the whole word learns.",
        [
            Run("CoNLL-2000", "MiniLM", "cpi", TUNED),
            Run("Broad Twitter", "MiniLM", "cpi", TUNED),
            Run("Broad Twitter", "MiniLM, frozen", "cpi", TUNED | {"network__frozen": True}),
            Run("EWT, words alone", "MiniLM", "cpi", TUNED),
            Run("OCR", "small", "cpi", SMALL),
            Run("MNIST", "small", "cpi", SMALL),
            Run("Dutch", "small", "cpi", SMALL),
        ],
    ),
    "Five learners on one network": (
        "Three passes of fine-tuned MiniLM plus the templates, measured as above. Cross-entropy is the "
        "plain classifier with `reduction=softmax`, and sees no earlier tags. The CRF and the SSVM "
        "decode exactly, and leave out the templates that join tags with words.",
        [
            Run("CoNLL-2000", model, learner, TUNED | {"max_iter": 3} | settings)
            for model, learner, settings in [
                ("per-token cross-entropy", "classifier", PER_TOKEN),
                ("CPI", "cpi", {"max_iter": 2}),  # Its refit is the third.
                ("DAgger", "dagger", {}),
                ("CRF", "crf", {}),
                ("SSVM", "ssvm", {}),
            ]
        ],
    ),
}
seconds_in = Counter()


def clock(owner, name):
    method = getattr(owner, name)

    def timed_method(*args, **kwargs):
        start = time.process_time()
        result = method(*args, **kwargs)
        seconds_in[name] += time.process_time() - start
        return result

    setattr(owner, name, timed_method)


def measure(run, folder):
    new_task, metric, train_files, test_file = DATA[run.data]
    task, X, Y = new_task(), [], []
    for file in train_files:
        inputs, outputs = task.read(str(folder / file))
        X, Y = X + list(inputs), Y + list(outputs)
    test = task.read(str(folder / test_file))

    def new_model(**more):
        return LEARNERS[run.learner].load()(task.unfitted_copy()).set_params(**run.settings | more)

    new_model(max_iter=2).fit(X[:8], Y[:8])  # Compiles.
    seconds_in.clear()
    start = time.process_time()
    model = new_model().fit(X, Y)
    seconds = time.process_time() - start
    outside = 1 - seconds_in.total() / seconds
    scores = model.evaluate(*test)
    row = {"data": run.data, "model": run.model, "metric": metric}
    row["score"] = f"{100 * scores[metric]:.2f}"
    if "max_iter" not in run.settings:
        row["beam of 4"] = f"{100 * model.evaluate(*test, beam=4)[metric]:.2f}"
        linear = sp2rl.CPI(task).fit(X, Y).evaluate(*test)
        row["linear CPI"] = f"{100 * linear[metric]:.2f}"
    return row | {
        "task loss": f"{scores['loss']:.4f}",
        "passes": len(model.history_) + (run.learner == "cpi"),
        "fit, CPU s": seconds,
        "outside the encoder": f"{outside:.1%}",
    }


def record(heading, row):
    """Rewrite the page with one row renewed."""
    tables = {title: recorded_rows(title) for title in TABLES}
    tables[heading].append(row)
    page = Page("Networks", ["torch", "transformers"])
    for title, (method, runs) in TABLES.items():
        rows = {(each["data"], each["model"]): each for each in tables[title]}
        if ordered := [rows[run[:2]] for run in runs if run[:2] in rows]:
            page.table(title, method, ordered)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets; see benchmarks/README.md")
    parser.add_argument("--only", nargs="+", default=[""], help='such as "Dutch: small"')
    args = parser.parse_args()
    torch.set_num_threads(1)
    for owner, name in (
        (ScoringNetwork, "encode"),
        (NetworkTrainer, "step"),
        (NetworkTrainer, "__init__"),
    ):
        clock(owner, name)
    for heading, (_, runs) in TABLES.items():
        for run in runs:
            if any(words in f"{run.data}: {run.model}." for words in args.only):
                record(heading, measure(run, args.data))


if __name__ == "__main__":
    main()
