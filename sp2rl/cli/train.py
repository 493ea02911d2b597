"""Train a model and write it to a file.

examples:
  sp2rl train chunking conll2000:train --model chunker.sp2rl
  sp2rl train chunking esp.train --encoding latin-1 --dev esp.testa --model ner.sp2rl
  sp2rl train tagging train.conllu --model tagger.sp2rl --learner crf
  sp2rl train chunking train.txt --model np.sp2rl --set task.keep=NP,VP --set classifier=winnow
  sp2rl train chunking train.txt --network sentence-transformers/all-MiniLM-L6-v2 --model ner.sp2rl
  sp2rl train envs/conll2000.toml --learner policies/cpi-paper.toml --model paper.sp2rl

`sp2rl list` shows the tasks and learners, and `sp2rl list NAME` the settings of one.
A network's training is saved to FILE.checkpoint as it goes, and the same command goes on from there.
"""

import argparse
import os
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from sp2rl import progress
from sp2rl.cli import options
from sp2rl.data import findings
from sp2rl.errors import InputError

_LABELS_SHOWN = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help="a task's name, a TOML file, or FILE.py:CLASS")
    options.add_data(parser, optional=True)
    parser.set_defaults(encoding=None)  # So that a TOML file's own can show through.
    parser.add_argument("--model", required=True, metavar="FILE", help="where to write the model")
    parser.add_argument(
        "--learner", default="cpi", metavar="NAME", help="a name or a TOML file (default: cpi)"
    )
    parser.add_argument(
        "--network",
        metavar="NAME",
        help="train a network: small, a Hugging Face model's name or folder, or FILE.py:MODULE",
    )
    options.add_device(parser)
    parser.add_argument(
        "--dev", metavar="DATA", help="development data; by default some is held out"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="the random seed (default: 0)")
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="a setting of the learner, or with task., network., classifier. or reduction. of that part",
    )
    options.add_jobs(parser)


def run(args: argparse.Namespace) -> None:
    from sp2rl import recipes

    problem = recipes.read_recipe("task", args.task)
    # Data on the command line replaces the problem's own, development data and encoding included.
    data = {"train": args.data} if args.data else problem.data
    encoding = args.encoding or data.get("encoding", "utf-8")
    file_format = args.format or data.get("format")
    if "train" not in data:
        raise InputError(f"give DATA to train on, such as: sp2rl train {args.task} builtin:train")
    dev_source = args.dev or data.get("dev")
    with options.output_to(args.model, data["train"], dev_source):
        # A slip of the hand must not overwrite data.
        filled = os.path.isfile(args.model) and os.path.getsize(args.model)
        if filled and not options.holds_model(args.model):
            raise InputError(
                f"{args.model} exists and is not a model: remove it, or choose another name"
            )

    given = {"random_state": args.seed, "n_jobs": args.jobs, "device": args.device}
    given["network"] = args.network and recipes.network_named(args.network)
    settings = {key: value for key, value in given.items() if value is not None}
    settings.update(recipes.parse_setting(text) for text in args.set)
    task = recipes.make_task(problem)
    learner = recipes.make_learner(recipes.read_recipe("learner", args.learner), task, settings)
    if learner.network is not None and learner.checkpoint is None and _has_folder(args.model):
        learner.checkpoint = f"{args.model}.checkpoint"
    read = partial(recipes.read_examples, encoding=encoding, format=file_format)
    with findings.collected() as found:
        X, Y = read(learner.task, data["train"])
    progress.say(_reading(len(X), found, learner.task.labels_in(Y)))
    dev = partial(read, data=dev_source) if dev_source else None
    learner.fit(X, Y, dev).save(args.model)
    if learner.checkpoint is not None:
        Path(learner.checkpoint).unlink(missing_ok=True)
    progress.note(wrote=args.model)


def _has_folder(path: str) -> bool:
    """False for a stream, such as /dev/stdout, beside which nothing can be written."""
    return (os.path.isfile(path) and not path.startswith("/dev/")) or not os.path.exists(path)


def _reading(n_examples: int, found: list[str], labels: Iterable[Any]) -> str:
    """One line from which a user can see that a file was misread. The commonest labels come first."""
    names = [str(label) for label, _ in Counter(labels).most_common()]
    shown = [*names[:_LABELS_SHOWN], *["…"] * (len(names) > _LABELS_SHOWN)]
    listed = [f"{len(names):,} label{'s' * (len(names) > 1)}: {', '.join(shown)}"] * bool(names)
    line = "; ".join([f"read {n_examples:,} example{'s' * (n_examples != 1)}", *found, *listed])
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)
