"""Start-up, threads, growth with the data, and how near scoring is to the memory's limit."""

import gzip
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import Page, alternate, data_folder, run, sp2rl_command, timed

import sp2rl
from sp2rl.compiling import kernel
from sp2rl.compiling.simd import add_rows
from sp2rl.search.batch import Batch
from sp2rl.tasks import Chunking

WIDE = """
import numpy as np, sp2rl
rng = np.random.default_rng(0)
centres, labels = rng.normal(size=(200, 4000)).astype("f"), rng.integers(200, size=(500, 10))
X = [centres[y] + 4 * rng.normal(size=(10, 4000)).astype("f") for y in labels]
assert sp2rl.CPI(sp2rl.tasks.Tagging()).fit(X[:450], labels[:450]).score(X[450:], labels[450:]) > -0.1
"""


def write(path, sentences):
    path.write_text("".join("\n".join(lines) + "\n\n" for lines in sentences))
    return path


def with_new_words(sentences, copy):
    """Long words differ in each copy, so that the vocabulary grows as in real text."""
    return [
        [f"{copy}{line}" if copy and line.index(" ") > 6 else line for line in lines]
        for lines in sentences
    ]


def growth_rows(sentences, scratch):
    tokens, model = [line for lines in sentences for line in lines], scratch / "grown.sp2rl"
    inputs = {
        "CoNLL-2000": sentences,
        "ten times that": [
            lines for copy in range(10) for lines in with_new_words(sentences, copy)
        ],
        "one sequence": [tokens[:10_000]],
        "one, ten times as long": [tokens[:100_000]],
    }
    for name, content in inputs.items():
        path = write(scratch / "input.txt", content)
        train = sp2rl_command("train", "chunking", path, "--model", model)
        predict = sp2rl_command("predict", scratch / "model.sp2rl", path)
        yield {
            "input": name,
            "tokens": sum(map(len, content)),
            "train, s": train.seconds,
            "train MB": train.peak_mb,
            "predict, s": predict.seconds,
            "predict MB": predict.peak_mb,
        }
    run(sys.executable, "-c", WIDE)
    wide = run(sys.executable, "-c", WIDE)
    yield {
        "input": "200 labels, 4,000 dense features",
        "tokens": 5000,
        "train, s": wide.seconds,
        "train MB": wide.peak_mb,
    }


def start_up_rows(sentences, scratch):
    one = write(scratch / "one.txt", sentences[:1])
    for label, command in {
        "--help": ["--help"],
        "predict, one sentence": ["predict", scratch / "model.sp2rl", one],
    }.items():
        yield {
            "command": label,
            "seconds": statistics.median(sp2rl_command(*command).seconds for _ in range(5)),
        }


def thread_rows(model, X, Y):
    batch, crf = (
        Batch.for_training(model.task, X, Y),
        sp2rl.CRF(model.task, solver="lbfgs", max_iter=10),
    )
    jobs = {
        "CPI learning": lambda n: sp2rl.CPI(model.task, n_jobs=n).fit_batch(batch).history_,
        "greedy rollouts": lambda n: model.set_params(n_jobs=n).decode(batch).actions.tobytes(),
        "predict from tokens": lambda n: model.set_params(n_jobs=n).predict(X),
        "predict, beam of 4": lambda n: model.set_params(n_jobs=n).predict(X, beam=4),
        "CRF fit, 10 L-BFGS steps": lambda n: crf.set_params(n_jobs=n).fit(X, Y).history_,
    }
    for name, job in jobs.items():
        one, two = alternate({n: lambda n=n, job=job: job(n) for n in (1, 2)}).values()
        yield {
            "work": name,
            "1 thread, s": one.seconds,
            "2 threads, s": two.seconds,
            "speed-up": one.seconds / two.seconds,
            "same result": "yes" if one.result == two.result else "NO",
        }


@kernel
def score_rows(total, weights, rows):
    for row in range(len(rows.starts) - 1):
        vector = rows.at(row)
        add_rows(total, weights, vector.ids, vector.values)


def bandwidth_rows(model, X):
    batch, weights = Batch.of(model.task_, X), model.policy_.weights.per_action
    rows, total = batch.inputs.rows, np.zeros(weights.shape[1], np.float32)
    large, row_bytes = np.ones(1 << 28, np.uint8), weights[0].nbytes
    every_feature = len(rows.ids) + batch.inputs.max_features * (len(rows.starts) - 1)
    jobs = {
        "reading 256 MB in order": (large.max, large.nbytes),
        "the scoring loop alone": (
            lambda: score_rows(total, weights, rows),
            len(rows.ids) * row_bytes,
        ),
        "a whole greedy rollout": (
            lambda: model.set_params(n_jobs=1).decode(batch),
            every_feature * row_bytes,
        ),
    }
    for name, (job, size) in jobs.items():
        yield {"work": name, "GB/s": size / min(timed(job).seconds for _ in range(5)) / 1e9}


def main(scratch):
    path, page = data_folder() / "conll2000/train.txt.gz", Page("Scaling")
    sentences = [
        block.splitlines()
        for block in gzip.decompress(path.read_bytes()).decode().strip().split("\n\n")
    ]
    X, Y = Chunking().read(path)
    model = sp2rl.CPI(Chunking()).fit(X, Y)
    model.save(scratch / "model.sp2rl")
    page.table(
        "Start-up",
        "Medians of 5 whole commands, with the CoNLL-2000 model.",
        list(start_up_rows(sentences, scratch)),
    )
    page.table(
        "Growth",
        "Whole commands with default settings, once each. `predict` always uses the CoNLL-2000 model.",
        list(growth_rows(sentences, scratch)),
    )
    page.table(
        "Threads", "On the CoNLL-2000 training file; medians of 3.", list(thread_rows(model, X, Y))
    )
    page.table(
        "Memory bandwidth",
        "Bytes of weights summed per second on one thread, best of 5. Scoring reads scattered "
        "rows of 96 bytes in explicit vector instructions. Common rows stay in the cache, so it "
        "can pass the first line.",
        list(bandwidth_rows(model, X)),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
