"""How a task reads examples from files and writes its predictions."""

from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from typing import Any, ClassVar

from sp2rl.errors import InputError, check_choice

Source = str | PathLike[str]
"""A path, compressed or not, `-` for standard input, or a data set's name."""

Examples = tuple[list[Any], list[Any]]
Predictor = Callable[[list[Any]], list[Any]]


class TaskFiles:
    """The methods of a task that the command line and data sets need. All are optional."""

    formats: ClassVar[tuple[str, ...]] = ()
    """The names of its file formats. With any, `read` and `annotate` take one as `format`."""

    def read(self, source: Source, encoding: str = "utf-8") -> Examples:
        """The inputs and gold outputs in a file."""
        raise InputError(f"{type(self).__name__} reads no files: give it a read() method")

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        """The labels that gold outputs hold, in any order and with repeats. `sp2rl train` lists them."""
        return ()

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8"
    ) -> Iterator[str]:
        """What `sp2rl predict` writes for a file with or without gold outputs, piece by piece."""
        for output in predict(self.read(source, encoding)[0]):
            yield f"{output}\n"

    def export(
        self, source: Source, predict: Predictor, target: str, format: str | None = None
    ) -> bool:
        """Write predictions that are not text to `target`, or return False to have `annotate`'s."""
        return False

    def sample_data(self, split: str = "train") -> Examples:
        """Built-in data that needs no download; `split` is `train`, `dev` or `test`."""
        raise InputError(f"{type(self).__name__} has no built-in data: pass some as data=(X, Y)")


def format_argument(task: TaskFiles, format: str | None) -> dict[str, str]:
    """The keyword for `read` or `annotate`, which a task without `formats` does not take."""
    if format is None:
        return {}
    check_choice(f"format for {type(task).__name__}", format, task.formats)
    return {"format": format}


def read_examples(
    task: TaskFiles, data: Any, encoding: str = "utf-8", format: str | None = None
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
