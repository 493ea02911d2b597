"""The jobs of `against_release.py`. They use only what the released docs show, so any version runs them.

As a script it serves one case: it reads a job's name, runs that job, and prints its seconds.
"""

import gc
import os
import runpy
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np

import sp2rl
from sp2rl import tasks

EXAMPLES = Path(__file__).parents[1] / "examples"
CONLL = "conll2000/{}.txt.gz"


def files(task, pattern, splits=("train", "test"), most=None):
    def load(data):
        return task, *(
            [part[:most] for part in task.read(f"{data}/{pattern.format(s)}")] for s in splits
        )

    return load


def of_example(script, task_name, size):
    def load(_):
        sys.path.insert(0, str(EXAMPLES))
        task = getattr(__import__(script), task_name)()
        splits = map(__import__("own_array_task").FastSpacing().sample_data, ("train", "test"))
        return task, *([part[:size] for part in split] for split in splits)

    return load


def joint(_):
    example = runpy.run_path(str(EXAMPLES / "structed_task.py"))
    return example["Interval"](), example["generate"](200, 0), example["generate"](500, 1)


def wide(_):
    rng = np.random.default_rng(0)
    centres, labels = rng.normal(size=(200, 4000)).astype("f"), rng.integers(200, size=(500, 10))
    X = [centres[y] + 4 * rng.normal(size=(10, 4000)).astype("f") for y in labels]
    return tasks.Tagging(), (X[:450], labels[:450]), (X[450:], labels[450:])


chunking = files(tasks.Chunking(), CONLL)
parsing = partial(files, tasks.Parsing(), "ud-english-ewt/en_ewt-ud-{}.conllu.gz")
ranking = files(tasks.Ranking(), "mq2008/Fold1/{}.txt.gz")
letters = files(tasks.OCR(), "ocr-letters/letter.data.gz#{}", ("0", "1"))
vowels = files(tasks.VowelDuration(), "vowel-duration/data/vowel/{}.vowel.txt")
USUAL = "fit", "predict", "one example"

CASES = {
    "chunking, cpi": (chunking, sp2rl.CPI, (*USUAL, "beam of 8", "3-best", "3-best of one")),
    "chunking, ssvm": (chunking, sp2rl.SSVM, USUAL),
    "chunking, crf": (chunking, sp2rl.CRF, ("fit", "marginals")),
    "chunking, lols": (files(tasks.Chunking(), CONLL, most=1000), sp2rl.LOLS, ("fit",)),
    "chunking, laso": (files(tasks.Chunking(), CONLL, most=1000), sp2rl.LaSO, ("fit",)),
    "chunking, reinforce": (files(tasks.Chunking(), CONLL, most=300), sp2rl.REINFORCE, ("fit",)),
    "chunking, other interfaces": (
        chunking,
        None,
        ("env", "vector env", "train command", "predict command", "first train, compiling"),
    ),
    "parsing, cpi": (parsing(most=4000), sp2rl.CPI, (*USUAL, "beam of 8")),
    "parsing, ssvm": (parsing(most=500), sp2rl.SSVM, ("fit",)),
    "transduction, cpi": (
        files(tasks.Transduction(), "g2p-sigmorphon2021/fre_{}.tsv"),
        sp2rl.CPI,
        (*USUAL, "beam of 8"),
    ),
    "ordering, cpi": (
        files(
            tasks.WordOrdering(),
            "multi30k/{}",
            ("train.lc.norm.tok.en.gz", "val.lc.norm.tok.en"),
            4000,
        ),
        sp2rl.CPI,
        USUAL,
    ),
    "ranking, cpi": (ranking, sp2rl.CPI, USUAL),
    "ocr, cpi": (letters, sp2rl.CPI, USUAL),
    "ocr, ssvm": (letters, sp2rl.SSVM, ("fit", "predict")),
    "mnist, cpi": (
        files(tasks.Multiclass(), "mnist/{}-images-idx3-ubyte.gz", ("train", "t10k"), 20_000),
        sp2rl.CPI,
        USUAL,
    ),
    "scene, cpi": (files(tasks.Multilabel(), "scene/scene-{}.arff.gz"), sp2rl.CPI, USUAL),
    "horses, cpi": (
        files(tasks.Segmentation(), "weizmann-horses/horses32.npz#{}"),
        sp2rl.CPI,
        USUAL,
    ),
    "vowels, ssvm": (vowels, sp2rl.SSVM, USUAL),
    "200 labels of 4,000 numbers, cpi": (wide, sp2rl.CPI, ("fit", "predict")),
    "a Task, cpi": (of_example("own_task", "Spacing", 300), sp2rl.CPI, USUAL),
    "an ArrayTask, cpi": (of_example("own_array_task", "FastSpacing", 20_000), sp2rl.CPI, USUAL),
    "a JointTask, ssvm": (joint, sp2rl.SSVM, ("fit", "predict")),
}


def model_jobs(model, train, X):
    model.fit(*train)
    return {
        "fit": lambda: model.fit(*train),
        "predict": lambda: model.predict(X),
        "one example": lambda: model.predict(X[:1]),
        "beam of 8": lambda: model.predict(X[:500], beam=8),
        "3-best": lambda: model.predict_n_best(X[:500], 3),
        "3-best of one": lambda: model.predict_n_best(X[:1], 3),
        "marginals": lambda: model.predict_marginals(X),
    }


def interface_jobs(data, train, scratch):
    single = gymnasium.make("sp2rl/Chunking-v0", data=train)
    vector = gymnasium.make_vec("sp2rl/Chunking-v0", 64, data=train)
    single.reset(seed=0)
    vector.reset(seed=0)
    model, actions = f"{scratch}/model.sp2rl", np.zeros(64, np.int64)
    training = "train", "chunking", data / CONLL.format("train"), "--model", model

    def command(*arguments, **environment):
        arguments = [sys.executable, "-m", "sp2rl", *arguments]
        options = {"cwd": scratch, "env": os.environ | environment, "capture_output": True}
        subprocess.run(arguments, check=True, **options)

    return {
        "env": lambda: single.step(0)[2] and single.reset(),
        "vector env": lambda: vector.step(actions),
        "train command": lambda: command(*training),
        "predict command": lambda: command("predict", model, data / CONLL.format("test")),
        "first train, compiling": lambda: command(
            *training, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch)
        ),
    }


def serve(case, data, scratch):
    load, learner, _ = CASES[case]
    task, train, test = load(data)
    jobs = (
        model_jobs(learner(task), train, test[0])
        if learner
        else interface_jobs(data, train, scratch)
    )
    for line in sys.stdin:
        count, name = line.strip().split(" ", 1)
        print(timeit.timeit(jobs[name], gc.enable, number=int(count)) / int(count), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        serve(sys.argv[1], Path(sys.argv[2]), scratch)
