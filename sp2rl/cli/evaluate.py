"""Score a model on data with gold labels.

The metrics pool their counts over the corpus, as published scores do. `loss` is the task
loss of each example, averaged: minus the mean return in the environment.

example:
  sp2rl evaluate chunker.sp2rl conll2000:test --json
"""

import argparse
import json
from typing import Any

from sp2rl.cli import options, predict
from sp2rl.cli.tables import format_table


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_data(parser)
    predict.add_beam(parser)
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")


def run(args: argparse.Namespace) -> None:
    from sp2rl.recipes import read_examples

    model = options.load_model(args)
    X, Y = read_examples(model.task_, args.data, args.encoding, args.format)
    scores = model.evaluate(X, Y, beam=args.beam)
    print(json.dumps(scores, indent=2, ensure_ascii=False) if args.json else format_scores(scores))


def format_scores(scores: dict[str, Any]) -> str:
    """A model's scores as text: first each table, such as that per label, then the totals."""
    blocks = []
    for name, table in scores.items():
        if isinstance(table, dict) and table:
            header = [name.removeprefix("per_"), *next(iter(table.values()))]
            blocks.append(
                format_table([header, *([key, *row.values()] for key, row in table.items())])
            )
    totals = [
        [_LABELS.get(name, name), value]
        for name, value in scores.items()
        if not isinstance(value, dict)
    ]
    return "\n\n".join([*blocks, format_table(totals)])


_LABELS = {"loss": "mean task loss per example"}
