"""A task's examples, from any of the ways in which users name data."""

from os import PathLike
from typing import Any

from sp2rl.errors import InputError, check_choice
from sp2rl.search.task import ArrayTask, format_argument


def read_examples(
    task: ArrayTask, data: Any, encoding: str = "utf-8", format: str | None = None
) -> tuple[Any, Any]:
    """`data` is a path, a data set's name, `builtin:SPLIT`, (X, Y), or None for `builtin:train`."""
    if data is None:
        return task.sample_data("train")
    if isinstance(data, str) and data.startswith("builtin:"):
        split = data.removeprefix("builtin:")
        check_choice("split of the built-in data", split, ("train", "dev", "test"))
        return task.sample_data(split)
    if isinstance(data, str | PathLike):
        return task.read(data, encoding, **format_argument(task, format))
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise InputError(f"data must be a path, a data set's name or (X, Y), not {data!r:.60}")
    return data[0], data[1]
