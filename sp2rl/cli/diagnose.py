"""Follow a model's error through every reduction.

Prints the task loss and regret, the cost-sensitive loss, WAP's binary error, both sides of
the bound between them, and how much worse the policy does on its own states than on the
oracle's; then the training history. The policy runs greedily.

example:
  sp2rl diagnose chunker.sp2rl conll2000:test --plot diagnosis.png
"""

import argparse
import json

from sp2rl.cli import options
from sp2rl.cli.tables import format_table


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_data(parser)
    parser.add_argument("--plot", metavar="FILE", help="also draw it, as .png, .svg or .pdf")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> None:
    from sp2rl.diagnosis import diagnose, plots
    from sp2rl.recipes import read_examples

    if args.plot is not None:
        plots.picture_format(args.plot)
        plots.require_matplotlib()
        options.refuse_model(args.plot)
    with options.output_to(args.plot, args.model, args.data):
        model = options.load_model(args)
        X, Y = read_examples(model.task_, args.data, args.encoding, args.format)
    diagnosis = diagnose(model, X, Y)
    if args.plot is not None:
        diagnosis.plot(args.plot)
    if args.json:
        figures = {**diagnosis.figures(), "costs": diagnosis.costs, "history": diagnosis.history}
        print(json.dumps(figures, indent=2))
        return
    print(diagnosis)
    names = list(dict.fromkeys(k for row in diagnosis.history for k in row if row[k] is not None))
    if names:
        rows = ([_or_dash(row.get(name)) for name in names] for row in diagnosis.history)
        print(f"\n{format_table([names, *rows])}")


def _or_dash(value: object) -> object:
    return "-" if value is None else value
