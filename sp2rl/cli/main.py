"""Structured prediction as reinforcement learning: train, apply and study models."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from sp2rl import __version__, progress
from sp2rl.cli import interrupts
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
    try:
        args = build_parser().parse_args(arguments or ["--help"])
        with progress.shown(not args.quiet):
            status = args.run(args) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit.
        return 0
    except OSError as error:
        cause = error.strerror or str(error)
        return _fail(f"{error.filename}: {cause}" if error.filename else cause)
    except InputError as error:
        return _fail(" ".join(str(error).splitlines()))
    except MemoryError:
        return _fail("out of memory")
    except KeyboardInterrupt:
        return interrupts.report()
    return int(status)


def main() -> NoReturn:
    """The entry point of the `sp2rl` command."""
    _prepare_streams()
    interrupts.watch()
    # Imports and data make objects by the million and few cycles; collecting them is wasted time.
    gc.set_threshold(200_000, 50, 100)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


class _Unfailing(io.FileIO):
    """A stream that ignores errors, so that a closed pipe (`2>&1 | head`) does not end the training."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def _prepare_streams() -> None:
    """Make the output UTF-8, and survive closed streams, which Python leaves as None."""
    nowhere = open(os.devnull, "w")  # noqa: SIM115
    sys.stdout, stderr = sys.stdout or nowhere, sys.stderr or nowhere
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    sys.stderr = io.TextIOWrapper(
        _Unfailing(stderr.fileno(), "w", closefd=False),
        stderr.encoding,
        "backslashreplace",
        write_through=True,
    )


def _fail(message: str) -> int:
    print(f"sp2rl: {message}", file=sys.stderr)
    return 1
