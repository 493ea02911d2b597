"""Write a model's predictions, in the form that the field's scorers read.

DATA may hold gold labels; they are never used. Column files get one more column.

examples:
  sp2rl predict chunker.sp2rl test.txt.gz --output predicted.txt
  printf 'He PRP\\nsleeps VBZ\\n' | sp2rl predict chunker.sp2rl -
"""

import argparse
import sys
from collections.abc import Iterable

from sp2rl.cli import options
from sp2rl.storage.atomic import atomic_write


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_model(parser)
    options.add_data(parser)
    parser.add_argument("--output", metavar="FILE", help="write here, not to standard output")


def run(args: argparse.Namespace) -> None:
    output = None if args.output == "-" else args.output
    if output:
        options.check_output(output, args.data, args.model)
    model = options.load_model(args)
    _write(model.task_.annotate(args.data, model.predict, args.encoding), output)


def _write(pieces: Iterable[str], output: str | None) -> None:
    if output is None:
        sys.stdout.writelines(pieces)
        return
    from xopen import xopen

    compression = next((kind for kind in _COMPRESSIONS if output.endswith(f".{kind}")), None)
    with atomic_write(output) as stream:
        if compression is None:
            stream.writelines(piece.encode() for piece in pieces)
        else:
            with xopen(stream, "wb", format=compression, threads=0) as compressed:
                compressed.writelines(piece.encode() for piece in pieces)


_COMPRESSIONS = ("gz", "bz2", "xz")
