"""Run a study: cross problems, recipes, settings and seeds, and report what differs.

FOLDER gets report.html, CSV tables and plots. Each run is stored as it ends, so the same
command resumes a study, and repeats only the runs whose settings or data have changed.
The exit status is 1 if a run failed.

examples:
  sp2rl study examples/studies/figure-1.toml --out figure-1 --jobs 2
  sp2rl study examples/studies/figure-1.toml --out trial --quick
  sp2rl study my-study.toml --out results --scheduler tcp://127.0.0.1:8786
"""

import argparse
import os
from pathlib import Path

from sp2rl.cli import options
from sp2rl.cli.tables import format_table
from sp2rl.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a study, as a TOML file; or a finished one's folder, to write its report again",
    )
    parser.add_argument("--out", metavar="FOLDER", help="where to keep the results")
    workers = parser.add_mutually_exclusive_group()
    workers.add_argument(
        "--jobs", type=int, default=1, metavar="N", help="worker processes, -1 for all cores"
    )
    workers.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask cluster's workers")
    parser.add_argument("--quick", action="store_true", help="try it on a little built-in data")
    options.add_trust(parser, "study")


def run(args: argparse.Namespace) -> None:
    from sp2rl.study import report_study, run_study

    if os.path.isdir(args.file):
        out = args.out or args.file
        results = report_study(args.file, out)
    elif args.out is None:
        raise InputError("give --out FOLDER, where to keep the results")
    else:
        out = args.out
        results = run_study(
            args.file,
            out,
            n_jobs=args.jobs,
            scheduler=args.scheduler,
            quick=args.quick,
            trust=options.trusted(args),
        )
    summary = results.summary.loc[:, :"high"].drop(columns="failed")
    summary = summary.loc[:, (summary != "").any()]
    print(format_table([list(summary), *summary.to_numpy().tolist()]))
    print(f"\nreport: {Path(out, 'report.html')}")
    if results.failures:
        description, cause = next(iter(results.failures.items()))
        raise InputError(
            f"{len(results.failures)} of the runs failed, first {description}: {cause}"
        )
