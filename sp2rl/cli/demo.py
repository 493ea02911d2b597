"""Train and score a chunker on built-in synthetic sentences, offline."""

import argparse
from typing import Any

from sp2rl import progress
from sp2rl.cli.evaluate import format_scores
from sp2rl.cli.tables import format_table


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    from sp2rl.learners.search.classifier import SequentialClassifier
    from sp2rl.learners.search.cpi import CPI
    from sp2rl.tasks.chunking.task import Chunking

    task = Chunking()
    train, test = task.sample_data("train"), task.sample_data("test")
    print(f"Chunking {len(train[0]):,} synthetic sentences in an invented language.\n", flush=True)
    model = CPI(task).fit(*train)
    scores = model.evaluate(*test)
    print(f"\nCPI on {len(test[0])} unseen sentences:\n\n{format_scores(scores)}\n")

    rows: list[list[Any]] = [
        ["learner", "span F1", "mean loss"],
        ["CPI", scores["f1"], scores["loss"]],
    ]
    rivals: dict[str, Any] = {
        "CPI without Markov features": CPI(Chunking(history=0)),
        "plain perceptron on gold histories": SequentialClassifier(task, classifier="perceptron"),
    }
    for name, rival in rivals.items():
        progress.note(training=name)
        result = rival.fit(*train).evaluate(*test)
        rows.append([name, result["f1"], result["loss"]])
    print(f"\n{format_table(rows)}\n")

    sentence = test[0][0]
    tags = model.predict([sentence])[0]
    print(" ".join(f"{word}/{tag}" for (word, _), tag in zip(sentence, tags, strict=True)))
    print("\nNext, on real data: sp2rl train chunking conll2000:train --model chunker.sp2rl")
