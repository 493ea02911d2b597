"""Write a model's predictions, in the form that the field's scorers read.

DATA may hold gold labels; they are never used. Column files get one more column.

examples:
  sp2rl predict chunker.sp2rl test.txt.gz --output predicted.txt
  sp2rl predict chunker.sp2rl test.txt --beam 16 --n-best 3
  printf 'He PRP\\nsleeps VBZ\\n' | sp2rl predict chunker.sp2rl -
"""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, count
from typing import Any

from sp2rl.cli import options
from sp2rl.storage.atomic import atomic_write


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_data(parser)
    parser.add_argument("--output", metavar="FILE", help="write here, not to standard output")
    add_beam(parser)
    parser.add_argument(
        "--n-best",
        type=int,
        metavar="N",
        help="write a line of JSON per example: its N best outputs, with scores and confidences",
    )


def add_beam(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--beam",
        type=lambda text: int(text) if text.lstrip("-").isdecimal() else text,
        metavar="N",
        help="search with a beam of N, or exact (default: as the model was trained)",
    )


def run(args: argparse.Namespace) -> None:
    output = None if args.output == "-" else args.output
    to_folder = output is not None and (os.path.isdir(output) or output.endswith(("/", os.sep)))
    inputs = args.data, args.model, *options.code_files(*args.trust)
    with options.output_to(None if to_folder else output, *inputs):
        if output:
            options.refuse_model(output)
        _predict(args, output)


def _predict(args: argparse.Namespace, output: str | None) -> None:
    model = options.load_model(args)
    task, predict = model.task_, partial(model.predict, beam=args.beam)
    if args.n_best is not None:
        _write(_n_best_lines(model, args), output)
    elif not (output and task.export(args.data, predict, output, **_format(task, args))):
        _write(_annotated(task, predict, args), output)


def _annotated(task: Any, predict: Any, args: argparse.Namespace) -> Iterator[str]:
    return task.annotate(args.data, predict, args.encoding, **_format(task, args))


def _format(task: Any, args: argparse.Namespace) -> dict[str, str]:
    from sp2rl.search.files import format_argument

    return format_argument(task, args.format)


def _n_best_lines(model: Any, args: argparse.Namespace) -> Iterator[str]:
    """A line of JSON for each example, with its best outputs.

    Only `annotate` reads a file without gold outputs, so it is called for its calls of `predict`,
    and its own text is dropped.
    """
    from sp2rl.data.formats.json_lines import json_line

    waiting: list[Any] = []
    numbers = count()

    def predict(X: list[Any]) -> list[Any]:
        lists = model.predict_n_best(X, args.n_best, args.beam)
        waiting.extend(lists)
        return [ranked[0].output for ranked in lists]

    for _ in chain(_annotated(model.task_, predict, args), [None]):
        for ranked in waiting:
            line = {"example": next(numbers), "predictions": [each._asdict() for each in ranked]}
            yield json_line(line)
        waiting.clear()


def _write(pieces: Iterable[str], output: str | None) -> None:
    """Write to standard output, or to a file that is compressed as its suffix says."""
    if output is None:
        sys.stdout.writelines(pieces)
        return
    from xopen import xopen

    from sp2rl.data.text import COMPRESSIONS

    compression = next((suffix[1:] for suffix in COMPRESSIONS if output.endswith(suffix)), None)
    with atomic_write(output) as stream:
        if compression is None:
            stream.writelines(piece.encode() for piece in pieces)
        else:
            with xopen(stream, "wb", format=compression, threads=0) as compressed:
                compressed.writelines(piece.encode() for piece in pieces)
