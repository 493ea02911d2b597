"""A finished study as plain data: all that its report needs, whichever release did the runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Labels = dict[str, str]
Outcome = dict[str, Any]
"""A run's figures as JSON holds them, or its `error`."""


@dataclass(frozen=True, eq=False)
class Cell:
    """One combination of a problem, a recipe and other factors. `labels` has its level of each."""

    labels: Labels
    metric: str
    published: float | None


@dataclass(frozen=True)
class Outline:
    """What a study compares.

    `baselines` has a pair for each comparison: a factor, and the level that its other levels are
    compared with.
    """

    title: str
    description: str
    seeds: list[int]
    quick: bool
    cells: Sequence[Cell]
    baselines: list[tuple[str, str]]

    @property
    def columns(self) -> list[str]:
        """The names of the factors: `problem`, `recipe`, and then the others."""
        return list(levels_of(self.cells))


@dataclass
class Trial:
    """One run as a cell uses it. `key` names the stored run, and `settings` are the tuned ones as
    text.
    """

    cell: Cell
    settings: str
    seed: int
    fold: int | None
    key: str
    outcome: Outcome = field(default_factory=dict)

    @property
    def description(self) -> str:
        (_, problem), (_, recipe), *factors = self.cell.labels.items()
        parts = [problem, recipe, *(f"{factor}={level}" for factor, level in factors)]
        fold = "" if self.fold is None else f"fold {self.fold}"
        return ", ".join(filter(None, [*parts, self.settings, f"seed {self.seed}", fold]))

    @property
    def loss(self) -> float:
        return float(self.outcome.get("scores", {}).get("loss", "nan"))


@dataclass(frozen=True)
class Ledger:
    """The trials of a finished study.

    The `tuning` trials chose the settings of the `final` ones. `data` describes each split of each
    problem.
    """

    outline: Outline
    tuning: list[Trial]
    final: list[Trial]
    data: list[dict[str, Any]]

    @property
    def trials(self) -> list[Trial]:
        return [*self.tuning, *self.final]

    def to_json(self) -> dict[str, Any]:
        """The ledger as JSON's values, without the outcomes, which have files of their own."""
        places = {cell: place for place, cell in enumerate(self.outline.cells)}

        def listed(trials: list[Trial]) -> list[list[Any]]:
            return [[places[t.cell], t.settings, t.seed, t.fold, t.key] for t in trials]

        return {
            **{name: getattr(self.outline, name) for name in _HEADINGS},
            "cells": [[cell.labels, cell.metric, cell.published] for cell in places],
            "tuning": listed(self.tuning),
            "final": listed(self.final),
            "data": self.data,
        }

    @classmethod
    def from_json(cls, table: dict[str, Any]) -> "Ledger":
        cells = [Cell(*cell) for cell in table["cells"]]
        tuning, final = (
            [Trial(cells[place], *rest) for place, *rest in table[name]]
            for name in ("tuning", "final")
        )
        outline = Outline(cells=cells, **{name: table[name] for name in _HEADINGS})
        return cls(outline, tuning, final, table["data"])


_HEADINGS = ("title", "description", "seeds", "quick", "baselines")


def levels_of(cells: Sequence[Cell]) -> dict[str, list[str]]:
    """Each factor's levels, in order of appearance."""
    levels: dict[str, dict[str, None]] = {}
    for cell in cells:
        for factor, level in cell.labels.items():
            levels.setdefault(factor, {})[level] = None
    return {factor: list(names) for factor, names in levels.items()}
