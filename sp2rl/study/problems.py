"""The problems of a study. Each is a task with its data, which is read once and named by its hash."""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import joblib

from sp2rl import recipes
from sp2rl.data.downloads import is_dataset_name
from sp2rl.errors import InputError, blamed_on, check_choice
from sp2rl.search.batch import Batch
from sp2rl.search.files import Examples
from sp2rl.search.task import BaseTask
from sp2rl.study.fields import StudyTable

SPLITS = ("train", "dev", "test")
QUICK_EXAMPLES = 30

Shelf = dict[str, Examples]
"""The splits that have been read, by their digest."""
Digests = dict[str, str]
"""The digest of each split."""

_DEFINING = {
    "Chunking": ("keep",),
    "Segmentation": ("background", "void"),
    "Tagger": ("tag_column",),
}
"""Settings that decide which outputs are right, so that a model cannot be scored under other ones."""


class DataSplit(NamedTuple):
    """Where a split comes from: some `rows` of a source, or all of it."""

    source: str
    rows: range | None = None


@dataclass
class StudyProblem:
    """A task with its splits (`parts`), and the `metric` that the study reports for it."""

    name: str
    task: BaseTask
    parts: dict[str, DataSplit]
    encoding: str
    format: str | None
    metric: str
    quick: bool
    _readings: dict[str, Digests] = field(default_factory=dict)

    @property
    def scoring(self) -> dict[str, Any]:
        """The task's settings that define its loss. A plain `Task`'s is a method, not one of them."""
        settings = self.task.get_params(deep=False)
        names = "loss", *self.task.loss_settings
        return {name: settings[name] for name in names if name in settings}

    def check_comparable(self, task: BaseTask) -> None:
        """Refuse a variant of the task under which other outputs would be right."""
        for name in self._defining():
            if getattr(task, name, None) != getattr(self.task, name):
                raise InputError(
                    f"task.{name} changes which outputs are right, so its levels cannot be "
                    "compared: give each a problem of its own"
                )

    def check(self, shelf: Shelf) -> None:
        """Refuse now what would fail every run: a wrong setting, data or metric."""
        X, Y = shelf[self.load(self.task, shelf)["train"]]
        task = Batch.for_training(self.task, X, Y).task
        if self.metric != "loss":
            check_choice("metric", self.metric, ["loss", *scalars(task.metrics(Y[:50], Y[:50]))])

    def load(self, task: BaseTask, shelf: Shelf) -> Digests:
        """Read the splits as `task` reads them, put them on the shelf, and return their digests.

        Each variant of the task reads them anew, since a setting such as a parser's `columns`
        matters.
        """
        key = repr(task)
        if key not in self._readings:
            self._readings[key] = self._read(task, shelf)
        return self._readings[key]

    def splits(self, shelf: Shelf) -> Iterator[dict[str, Any]]:
        """A record of each distinct split that was loaded."""
        seen = set()
        for place, (task, digests) in enumerate(self._readings.items()):
            for split, digest in digests.items():
                if digest not in seen:
                    seen.add(digest)
                    source, rows = self.parts[split]
                    yield {
                        "problem": f"{self.name}, read by {task}" if place else self.name,
                        "split": split,
                        "source": source,
                        "rows": str(rows).removeprefix("range") if rows else "",
                        "examples": len(shelf[digest][0]),
                        "sha1": digest,
                    }

    def _read(self, task: BaseTask, shelf: Shelf) -> Digests:
        sources = dict.fromkeys(part.source for part in self.parts.values())
        read = {
            name: recipes.read_examples(task, name, self.encoding, self.format) for name in sources
        }
        first, digests = next(iter(self._readings.values()), {}), {}
        for split, (source, rows) in self.parts.items():
            size = len(read[source][0])
            rows = rows or range(min(size, QUICK_EXAMPLES) if self.quick else size)
            if not rows:
                raise InputError(f"{source} has no examples")
            if rows.stop > size:
                raise InputError(
                    f"rows.{split} ends at {rows.stop:,}, but {source} has {size:,} examples"
                )
            if first and len(rows) != len(shelf[first[split]][0]):
                raise InputError(f"{task!r} reads another number of examples from {source}")
            examples = picked(read[source], rows)
            # Most settings change nothing, and pickling shows that far sooner than hashing would.
            same = first and pickle.dumps(examples) == pickle.dumps(shelf[first[split]])
            digests[split] = first[split] if same else joblib.hash(examples, "sha1")
            shelf.setdefault(digests[split], examples)
        for one, other in combinations(digests, 2):
            if digests[one] == digests[other]:
                raise InputError(f"{one} and {other} hold the same examples")
        return digests

    def _defining(self) -> list[str]:
        built_in = (cls for cls in type(self.task).__mro__ if cls.__module__.startswith("sp2rl."))
        return [name for cls in built_in for name in _DEFINING.get(cls.__name__, ())]


def read_problem(
    name: str, fields: StudyTable, recipe: recipes.Recipe, folder: Path, quick: bool
) -> StudyProblem:
    """A problem from its table in a study file. Paths start at `folder`."""
    data = dict(recipe.data)
    given = fields.table("data").only([*SPLITS, "encoding", "format"])
    for key in given.values:
        source = given.get(key, str)
        is_path = source and key in SPLITS and not is_dataset_name(source)
        data[key] = str(folder / source) if is_path else source
    rows = fields.table("rows").only(SPLITS)
    sources = {split: data[split] for split in SPLITS if data.get(split)}
    sources = sources or {split: f"builtin:{split}" for split in SPLITS}
    for split in ("train", "test", *rows.values):
        if split not in sources:
            raise fields.error("data", f"needs {split}: a file, or a data set's name")
    parts = {split: DataSplit(source, _rows(rows, split)) for split, source in sources.items()}
    for one, other in combinations(parts, 2):
        if _overlap(parts[one], parts[other]):
            raise fields.error(
                "rows", f"must keep {one} and {other} apart: both read {parts[one].source}"
            )
    if quick:
        parts = {split: DataSplit(f"builtin:{split}") for split in parts}
    settings = fields.table("settings").settings()
    with blamed_on(fields.path):
        task = recipes.make_task(recipe, settings)
    encoding, metric = data.get("encoding", "utf-8"), fields.get("metric", str, "loss")
    return StudyProblem(name, task, parts, encoding, data.get("format"), metric, quick)


def picked(examples: Examples, rows: Iterable[int]) -> Examples:
    (X, Y), rows = examples, list(rows)
    return [X[row] for row in rows], [Y[row] for row in rows]


def scalars(figures: dict[str, Any]) -> dict[str, float]:
    """The figures that are single numbers, without tables or gaps."""
    return {name: float(value) for name, value in figures.items() if hasattr(value, "real")}


def _rows(fields: StudyTable, split: str) -> range | None:
    bounds = fields.get(split, list)
    if bounds is None:
        return None
    whole = len(bounds) in (2, 3) and all(type(bound) is int for bound in bounds)
    if not (whole and 0 <= bounds[0] < bounds[1] <= 10**8 and min(bounds[1:]) > 0):
        raise fields.error(split, f"must be [start, stop] or [start, stop, step], not {bounds}")
    return range(*bounds)


def _overlap(one: DataSplit, other: DataSplit) -> bool:
    if Path(one.source).resolve() != Path(other.source).resolve():
        return False
    if one.rows is None or other.rows is None:
        return True
    shorter, longer = sorted((one.rows, other.rows), key=len)
    return any(row in longer for row in shorter)
