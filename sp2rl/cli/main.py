"""Structured prediction as reinforcement learning: train, apply and study models."""

import argparse
import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from sp2rl import __version__, progress
from sp2rl.errors import InputError

COMMANDS = {
    "demo": "demo",
    "list": "listing",
    "train": "train",
    "predict": "predict",
    "evaluate": "evaluate",
    "diagnose": "diagnose",
    "check": "check",
    "study": "study",
}
"""Each command's module. Its docstring is the help: a summary line, then details."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="sp2rl", description=__doc__, epilog="Start with: sp2rl demo")
    parser.add_argument("--version", action="version", version=f"sp2rl {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module_name in COMMANDS.items():
        module = import_module(f"sp2rl.cli.{module_name}")
        summary, _, details = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=details,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.configure(command)
        command.add_argument("-q", "--quiet", action="store_true", help="show no progress")
        command.set_defaults(run=module.run)
    return parser


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. A user's mistake is one line on standard error."""
    args = build_parser().parse_args(arguments or ["--help"])
    try:
        with progress.shown(not args.quiet):
            status = args.run(args) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        return 0
    except (InputError, OSError) as error:
        return _fail(" ".join(str(error).splitlines()), 1)
    except MemoryError:
        return _fail("out of memory", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return int(status)


def main() -> NoReturn:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So drafts of files are removed.
    # Imports and data make objects by the million and few cycles; collecting them is wasted time.
    gc.set_threshold(200_000, 50, 100)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def _fail(message: str, status: int) -> int:
    print(f"sp2rl: {message}", file=sys.stderr)
    return status
