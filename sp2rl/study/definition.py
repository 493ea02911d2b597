"""Read a study file into its cells. Every key is checked here, before any data is read."""

import copy
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from sp2rl import catalog, recipes
from sp2rl.errors import InputError, blamed_on, check_choice, check_integer, check_number
from sp2rl.learners.base import Learner
from sp2rl.study.fields import StudyTable, label_of, merged
from sp2rl.study.ledger import Cell, Outline, levels_of
from sp2rl.study.problems import StudyProblem, read_problem

MAX_RUNS = 100_000

_STUDY_KEYS = """title description seeds tuning_seeds folds diagnose problems recipes grid variants
    exclude compare quick"""
_PROBLEM_KEYS = "task settings data rows metric grid variants"
_RECIPE_KEYS = "learner settings problems vary grid variants tune published"
_RESERVED = """problem recipe seed seeds fold run error settings chosen iteration figure value metric
    mean low high failed published factor level baseline difference p_seeds p p_holm verdict"""
_RESERVED_PREFIXES = ("test_", "dev_", "loss_", "diagnosis_", "fit_", "cpu_", "baseline_")

Factors = dict[str, dict[str, dict[str, Any]]]
"""The settings of each level of each factor."""


@dataclass(frozen=True, eq=False)
class PlannedCell(Cell):
    """A cell that is ready to run. `candidates` has a learner for each combination of tuned settings."""

    problem: StudyProblem
    candidates: dict[str, Learner]


@dataclass(frozen=True)
class Study(Outline):
    """An outline, with all else that is needed to do its runs."""

    cells: Sequence[PlannedCell]
    tuning_seeds: list[int]
    folds: int
    diagnose: bool

    @property
    def problems(self) -> list[StudyProblem]:
        return list({cell.problem.name: cell.problem for cell in self.cells}.values())


def read_study(
    source: str | os.PathLike[str] | Mapping[str, Any],
    quick: bool = False,
    trust: Sequence[type] = (),
) -> Study:
    """Read and check a study's TOML file, or a dictionary of the same shape."""
    if isinstance(source, Mapping):
        return _StudyReader(source, Path(), quick, trust).study("Study")
    table, path = recipes.read_toml(source), Path(source)
    with blamed_on(os.fspath(source)):
        return _StudyReader(table, path.parent, quick, trust).study(path.stem)


class _StudyReader:
    """Crosses a study's problems, recipes and factors. With `quick`, its `[quick]` table applies."""

    def __init__(
        self, table: Mapping[str, Any], folder: Path, quick: bool, trust: Sequence[type]
    ) -> None:
        patch = StudyTable(table).table("quick").only(_STUDY_KEYS.split()).values
        self.top = StudyTable(merged(table, patch) if quick else table).only(_STUDY_KEYS.split())
        self.folder, self.quick = folder, quick
        self.trusted = {cls.__name__: f"{cls.__module__}:{cls.__qualname__}" for cls in trust}
        self.seeds = self._seeds()[: 2 if quick else None]
        self.n_runs = 0

    def study(self, title: str) -> Study:
        cells = self._without_excluded(list(self._cells()))
        if not cells:
            raise InputError("no combination of a problem and a recipe is left to run")
        folds = self.top.integer("folds", 5, 2, 100)
        return Study(
            title=self.top.get("title", str, title),
            description=self.top.get("description", str, "").strip(),
            seeds=self.seeds,
            tuning_seeds=self.seeds[: self.top.integer("tuning_seeds", 1, 1, MAX_RUNS)],
            folds=2 if self.quick else folds,
            diagnose=self.top.get("diagnose", bool, False),
            quick=self.quick,
            cells=cells,
            baselines=self._baselines(levels_of(cells)),
        )

    def _seeds(self) -> list[int]:
        seeds = self.top.values.get("seeds")
        if not isinstance(seeds, list):
            return list(range(self.top.integer("seeds", 5, 1, MAX_RUNS)))
        for seed in seeds:
            check_integer("each seed", seed, 0)
        if not seeds or len(set(seeds)) < len(seeds):
            raise InputError("seeds must be a count, or a list of different seeds")
        return seeds

    def _cells(self) -> Iterator[PlannedCell]:
        problems = self._entries("problems", "task", _PROBLEM_KEYS)
        entries = self._entries("recipes", "learner", _RECIPE_KEYS)
        shared = _factors(self.top)
        for name, (fields, task) in problems.items():
            problem = read_problem(name, fields, task, self.folder, self.quick)
            for recipe_name, (entry, recipe) in entries.items():
                published = entry.table("published").only(problems)
                for key, value in published.values.items():
                    check_number(published.name(key), value, -math.inf)
                if name not in entry.names("problems", problems):
                    continue
                factors = {factor: shared[factor] for factor in entry.names("vary", shared)}
                factors |= _factors(fields) | _factors(entry)
                tuned = entry.table("tune").lists()
                self._count_runs(factors, tuned)
                for levels in product(*factors.values()):
                    labels = dict(zip(factors, levels, strict=True))
                    settings = entry.table("settings").settings()
                    for factor, level in labels.items():
                        settings |= factors[factor][level]
                    with blamed_on(entry.path):
                        candidates = self._candidates(recipe, problem, settings, tuned)
                    labels = {"problem": name, "recipe": recipe_name, **labels}
                    figure = None if self.quick else published.values.get(name)
                    yield PlannedCell(labels, problem.metric, figure, problem, candidates)

    def _entries(
        self, key: str, kind: str, keys: str
    ) -> dict[str, tuple[StudyTable, recipes.Recipe]]:
        """The problems or the recipes, by name. A list of names and TOML files stands for bare
        tables.
        """
        entries = self.top.values.get(key)
        if isinstance(entries, list):
            names = [Path(str(source)).stem for source in entries]
            if len(set(names)) < len(names):
                raise self.top.error(key, "has the same name twice")
            entries = {name: {kind: source} for name, source in zip(names, entries, strict=True)}
        if not entries or not isinstance(entries, dict):
            raise self.top.error(key, f"must be a list of {kind}s, or tables such as [{key}.NAME]")
        return {
            name: (fields.only(keys.split()), self._recipe(kind, fields, name))
            for name, fields in StudyTable(entries, key).tables()
        }

    def _recipe(self, kind: str, fields: StudyTable, default: str) -> recipes.Recipe:
        name = fields.get(kind, str, default)
        with blamed_on(fields.path):
            if name.lower().endswith(".toml"):
                return recipes.read_recipe(kind, self.folder / name)
            if ":" in name:
                raise InputError(
                    f"a study file imports nothing: pass --trust {name} and name the class alone"
                )
            built_in = catalog.TASKS if kind == "task" else catalog.LEARNERS
            check_choice(kind, name, [*built_in, *self.trusted])
        return recipes.Recipe(self.trusted.get(name, name))

    def _candidates(
        self,
        recipe: recipes.Recipe,
        problem: StudyProblem,
        settings: dict[str, Any],
        tuned: dict[str, list[Any]],
    ) -> dict[str, Learner]:
        """A learner for each combination of the `tuned` values, by its label."""
        if "random_state" in settings | tuned:
            raise InputError("a study sets random_state itself: use seeds")
        candidates = {}
        for values in list(product(*tuned.values()))[: 2 if self.quick else None]:
            choice = dict(zip(tuned, values, strict=True))
            label = ", ".join(f"{key}={label_of(value)}" for key, value in choice.items())
            # A classifier given as an object must not be shared by the cells that configure it.
            learner = recipes.make_learner(recipe, problem.task, copy.deepcopy(settings | choice))
            for key, known in recipes.NAMED_PARTS.items():
                if isinstance(getattr(learner, key, None), str):
                    check_choice(key, getattr(learner, key), known)
            problem.check_comparable(learner.task)
            candidates[label] = learner
        return candidates

    def _count_runs(self, factors: Factors, tuned: dict[str, list[Any]]) -> None:
        per_cell = len(self.seeds) + math.prod(map(len, tuned.values())) - 1
        self.n_runs += math.prod(map(len, factors.values())) * per_cell
        if self.n_runs > MAX_RUNS:
            raise InputError(f"the study has more than the limit of {MAX_RUNS:,} runs")

    def _without_excluded(self, cells: list[PlannedCell]) -> list[PlannedCell]:
        levels = levels_of(cells)
        for rule in self.top.get("exclude", list, []):
            fields = StudyTable({"exclude": rule}).table("exclude").only(levels)
            named = {factor: fields.names(factor, levels[factor]) for factor in fields.values}
            cells = [
                cell
                for cell in cells
                if not all(cell.labels.get(factor) in named[factor] for factor in named)
            ]
        return cells

    def _baselines(self, levels: dict[str, list[str]]) -> list[tuple[str, str]]:
        factors = {factor: names for factor, names in levels.items() if factor != "problem"}
        if "compare" not in self.top.values:
            return [(factor, names[0]) for factor, names in factors.items() if len(names) > 1]
        given = StudyTable(self.top.table("compare").settings(), "compare").only(factors)
        return [(key, name) for key in given.values for name in given.names(key, factors[key])]


def _factors(fields: StudyTable) -> Factors:
    """The factors of a table. A `grid` varies one setting, and `variants` name bundles of settings."""
    factors = {
        key: {label_of(value): {key: value} for value in values}
        for key, values in fields.table("grid").lists().items()
    }
    for name, levels in fields.table("variants").tables():
        if not levels.values or name in factors:
            raise InputError(f"{levels.path} needs levels, and a name that the grid does not have")
        factors[name] = {level: settings.settings() for level, settings in levels.tables()}
    for name, named in factors.items():
        if name in _RESERVED.split() or name.startswith(_RESERVED_PREFIXES) or "" in named:
            raise InputError(
                f"factor {name!r} has an empty level, or the name of a column of the results: "
                "give it other names under [variants.NAME]"
            )
    return factors
