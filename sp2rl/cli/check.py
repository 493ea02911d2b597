"""Search a task of your own for faults, and show a small case of the first one.

examples:
  sp2rl check my_task.py:MyTask train.jsonl
  sp2rl check my_task.py:MyTask            (on the task's sample_data)
"""

import argparse

from sp2rl.cli import options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help="FILE.py:CLASS, a task's name, or a TOML file")
    options.add_data(parser, optional=True)


def run(args: argparse.Namespace) -> None:
    from sp2rl import recipes
    from sp2rl.checking import check_task

    task = recipes.make_task(recipes.read_recipe("task", args.task))
    data = args.data or "builtin:train"
    check_task(task, *recipes.read_examples(task, data, args.encoding, args.format))
