"""Arguments that several commands share."""

import argparse
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sp2rl.clashes import check_source, writing_to
from sp2rl.errors import InputError
from sp2rl.storage.atomic import check_writable


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file written by sp2rl train")
    add_trust(parser, "model")
    add_device(parser)
    add_jobs(parser)


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", metavar="NAME", help="where a network runs (default: cpu)")


def add_trust(parser: argparse.ArgumentParser, user: str) -> None:
    parser.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="FILE.py:NAME",
        help=f"import your own class or function that the {user} names (also MODULE:NAME)",
    )


def add_data(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        nargs="?" if optional else None,
        help="a file, compressed or not; - for standard input; or a name such as conll2000:test",
    )
    parser.add_argument("--encoding", help="of the data (default: UTF-8)", default="utf-8")
    parser.add_argument(
        "--format",
        metavar="NAME",
        help="of the data, in place of any guess; sp2rl list TASK shows a task's formats",
    )


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="threads, -1 for all cores; the results are the same"
    )


def trusted(args: argparse.Namespace) -> list[Any]:
    """Import the classes and functions that `--trust` names."""
    if not args.trust:
        return []
    from sp2rl.recipes import import_named

    return [import_named(name) for name in args.trust]


def load_model(args: argparse.Namespace) -> Any:
    from sp2rl.storage.model_file import load

    model = load(args.model, trusted(args))
    return model.set_params(
        n_jobs=1 if args.jobs is None else args.jobs, device=args.device or "cpu"
    )


@contextmanager
def output_to(path: str | None, *inputs: str | None) -> Iterator[None]:
    """Refuse an output that cannot be written, or that is an input. None is standard output.

    `inputs` are checked before any work, and any other data file when it is opened in this block.
    """
    with writing_to(path):
        for source in filter(None, inputs):
            check_source(source)
        if path is not None:
            check_writable(path)
        yield


def holds_model(path: str) -> bool:
    """Whether `path` is a model file, even a damaged one."""
    if not (os.path.isfile(path) and os.path.getsize(path)):
        return False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "model.json" in archive.namelist()
    return path.endswith(".sp2rl")


def code_files(*names: str) -> list[str]:
    """The files that arguments such as `FILE.py:NAME` and `FILE.toml` name."""
    return [name.rpartition(":")[0] if ".py:" in name else name for name in names]


def refuse_model(path: str) -> None:
    """Refuse to write some other output over a model file."""
    if holds_model(path):
        raise InputError(f"{path} is a model: choose another name for the output")
