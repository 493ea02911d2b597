"""A study's problems: a task with its data, read once and known by its hash."""

from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

import joblib

from sp2rl import recipes
from sp2rl.data.datasets import is_dataset_name
from sp2rl.errors import InputError, check_choice
from sp2rl.search.batch import Batch
from sp2rl.search.task import ArrayTask, Examples
from sp2rl.study.fields import Fields, within

SPLITS = ("train", "dev", "test")
QUICK_EXAMPLES = 30

Shelf = dict[str, Examples]
"""Examples by their digest."""


@dataclass(frozen=True)
class Part:
    """Some `rows` of a source, or all of it."""

    source: str
    rows: range | None = None


@dataclass
class Problem:
    name: str
    task: ArrayTask
    parts: dict[str, Part]
    encoding: str
    metric: str
    digests: dict[str, str] = field(default_factory=dict)
    """Of each split's examples, after `load`."""

    def load(self, shelf: Shelf, quick: bool) -> None:
        sources = dict.fromkeys(part.source for part in self.parts.values())
        read = {name: recipes.read_examples(self.task, name, self.encoding) for name in sources}
        for split, part in self.parts.items():
            X, Y = read[part.source]
            rows = part.rows or range(min(len(X), QUICK_EXAMPLES) if quick else len(X))
            if not rows:
                raise InputError(f"{part.source} has no examples")
            if rows.stop > len(X):
                raise InputError(
                    f"rows.{split} ends at {rows.stop:,}, but {part.source} has {len(X):,} examples"
                )
            examples = [X[row] for row in rows], [Y[row] for row in rows]
            self.digests[split] = joblib.hash(examples, "sha1")
            shelf[self.digests[split]] = examples
        for one, other in combinations(self.digests, 2):
            if self.digests[one] == self.digests[other]:
                raise InputError(f"{one} and {other} hold the same examples")

    def check(self, shelf: Shelf) -> None:
        """Refuse now what would fail every run: a wrong setting, data or metric."""
        X, Y = shelf[self.digests["train"]]
        task = Batch.for_training(self.task, X, Y).task
        if self.metric != "loss":
            check_choice("metric", self.metric, ["loss", *scalars(task.metrics(Y[:50], Y[:50]))])


def read_problem(
    name: str, fields: Fields, recipe: recipes.Recipe, folder: Path, quick: bool
) -> Problem:
    data = dict(recipe.data)
    given = fields.table("data").only([*SPLITS, "encoding"])
    for key in given.values:
        source = given.get(key, str)
        is_path = source and key != "encoding" and not is_dataset_name(source)
        data[key] = str(folder / source) if is_path else source
    rows = fields.table("rows").only(SPLITS)
    sources = {split: data[split] for split in SPLITS if data.get(split)}
    sources = sources or {split: f"builtin:{split}" for split in SPLITS}
    for split in ("train", "test", *rows.values):
        if split not in sources:
            raise fields.error("data", f"needs {split}: a file, or a data set's name")
    parts = {split: Part(source, _rows(rows, split)) for split, source in sources.items()}
    for one, other in combinations(parts, 2):
        if _overlap(parts[one], parts[other]):
            raise fields.error(
                "rows", f"must keep {one} and {other} apart: both read {parts[one].source}"
            )
    if quick:
        parts = {split: Part(f"builtin:{split}") for split in parts}
    settings = fields.table("settings").settings()
    with within(fields.path):
        task = recipes.make_task(recipe, settings)
    return Problem(
        name, task, parts, data.get("encoding", "utf-8"), fields.get("metric", str, "loss")
    )


def scalars(figures: dict[str, Any]) -> dict[str, float]:
    """The figures that are single numbers, without tables or gaps."""
    return {name: float(value) for name, value in figures.items() if hasattr(value, "real")}


def _rows(fields: Fields, split: str) -> range | None:
    bounds = fields.get(split, list)
    if bounds is None:
        return None
    whole = len(bounds) in (2, 3) and all(type(bound) is int for bound in bounds)
    if not (whole and 0 <= bounds[0] < bounds[1] <= 10**8 and min(bounds[1:]) > 0):
        raise fields.error(split, f"must be [start, stop] or [start, stop, step], not {bounds}")
    return range(*bounds)


def _overlap(one: Part, other: Part) -> bool:
    if Path(one.source).resolve() != Path(other.source).resolve():
        return False
    if one.rows is None or other.rows is None:
        return True
    shorter, longer = sorted((one.rows, other.rows), key=len)
    return any(row in longer for row in shorter)
