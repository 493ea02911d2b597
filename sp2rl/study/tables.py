"""From the outcomes of runs to tidy tables."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sp2rl.study.ledger import Cell, Ledger, Outcome, Outline, Trial
from sp2rl.study.statistics import LEVEL, holm, over_seeds, over_seeds_and_examples

Row = dict[str, Any]
Frame = Any
"""A pandas DataFrame. pandas is optional, so it is imported late."""

BySeed = dict[int, Outcome]

_COLUMNS = {
    "runs": "settings seed test_loss",
    "tuning": "settings seed fold dev_loss chosen",
    "history": "seed iteration figure value",
    "summary": "settings metric seeds failed mean low high published test_loss loss_low loss_high",
    "comparisons": """factor level baseline metric seeds mean baseline_mean difference low high
        p_seeds loss_difference loss_low loss_high p p_holm verdict""",
}


@dataclass(frozen=True)
class Results:
    """The tables of a study, which it also writes as CSV files.

    Attributes
    ----------
    summary : pandas.DataFrame
        A row for each cell: its mean score over the seeds, with a 95% interval.
    comparisons : pandas.DataFrame
        A row for each cell and baseline: their difference, with paired tests.
    runs : pandas.DataFrame
        A row for each run on the test data.
    tuning : pandas.DataFrame
        A row for each run that served to choose settings.
    history : pandas.DataFrame
        A row for each figure of each iteration of training.
    failures : dict of str to str
        The cause of each failed run, by its description.
    provenance : dict
        The seeds, the hash of each split, and the versions that the runs used.
    n_new : int
        How many runs this call did, rather than found stored.
    """

    summary: Frame
    comparisons: Frame
    runs: Frame
    tuning: Frame
    history: Frame
    failures: dict[str, str]
    provenance: dict[str, Any]
    n_new: int


def best_settings(tuning: list[Trial]) -> dict[Cell, str]:
    """Each cell's settings of least mean development loss. Ties go to the first; failed ones never
    win.
    """
    losses: dict[Cell, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for trial in tuning:
        losses[trial.cell][trial.settings].append(trial.loss)
    best = {}
    for cell, tried in losses.items():
        means = np.mean(list(tried.values()), axis=1)
        if not np.isnan(means).all():
            best[cell] = list(tried)[np.nanargmin(means)]
    return best


def tabulate(ledger: Ledger, n_new: int) -> Results:
    import pandas as pd

    study, tuning, final = ledger.outline, ledger.tuning, ledger.final
    chosen, settings = best_settings(tuning), {trial.cell: trial.settings for trial in final}
    finished: dict[Cell, BySeed] = {cell: {} for cell in study.cells}
    for trial in final:
        if "error" not in trial.outcome:
            finished[trial.cell][trial.seed] = trial.outcome
    rows = {
        "runs": [_run_row(trial) for trial in final],
        "tuning": [_tuning_row(trial, chosen) for trial in tuning],
        "history": [row for trial in final for row in _history_rows(trial)],
        "summary": [
            _summary_row(study, cell, settings.get(cell, ""), finished[cell]) for cell in finished
        ],
        "comparisons": [row for pair in study.baselines for row in _compare(finished, *pair)],
    }
    frames = {}
    for name, table in rows.items():
        found = (column for row in table for column in row)
        columns = dict.fromkeys([*study.columns, *_COLUMNS[name].split(), *found])
        frames[name] = pd.DataFrame(table, columns=list(columns))
        frames[name][study.columns] = frames[name][study.columns].fillna("")
    failures = {t.description: t.outcome["error"] for t in ledger.trials if "error" in t.outcome}
    return Results(**frames, failures=failures, provenance=_provenance(ledger), n_new=n_new)


def _figures(outcome: Outcome) -> Row:
    scores = {f"test_{name}": value for name, value in outcome.get("scores", {}).items()}
    diagnosis = {f"diagnosis_{name}": value for name, value in outcome.get("diagnosis", {}).items()}
    return scores | outcome.get("seconds", {}) | diagnosis


def _trial_row(trial: Trial, figures: Row) -> Row:
    ending = {"error": trial.outcome.get("error", ""), "run": trial.key}
    return trial.cell.labels | {"settings": trial.settings, "seed": trial.seed} | figures | ending


def _run_row(trial: Trial) -> Row:
    return _trial_row(trial, _figures(trial.outcome))


def _tuning_row(trial: Trial, chosen: dict[Cell, str]) -> Row:
    is_chosen = chosen.get(trial.cell) == trial.settings
    return _trial_row(trial, {"fold": trial.fold, "dev_loss": trial.loss, "chosen": is_chosen})


def _history_rows(trial: Trial) -> Iterator[Row]:
    for iteration, figures in enumerate(trial.outcome.get("history", ()), 1):
        start = trial.cell.labels | {"seed": trial.seed, "iteration": iteration}
        for name, value in figures.items():
            if name != "iteration":
                yield start | {"figure": name, "value": value}


def _scores(outcomes: BySeed, name: str) -> list[float]:
    return [outcome["scores"].get(name, math.nan) for outcome in outcomes.values()]


def _summary_row(study: Outline, cell: Cell, settings: str, outcomes: BySeed) -> Row:
    row: Row = {
        **cell.labels,
        "settings": settings,
        "metric": cell.metric,
        "seeds": len(outcomes),
        "failed": len(study.seeds) - len(outcomes),
        "published": math.nan if cell.published is None else cell.published,
    }
    if not outcomes:
        return row
    score, loss = (over_seeds(_scores(outcomes, name)) for name in (row["metric"], "loss"))
    row |= {"mean": score.mean, "low": score.low, "high": score.high}
    row |= {"loss_low": loss.low, "loss_high": loss.high}
    figures = [_figures(outcome) for outcome in outcomes.values()]
    for name in dict.fromkeys(name for each in figures for name in each):
        # The median time leaves out a first run that had to compile.
        average = np.median if name.endswith("_seconds") else np.mean
        row[name] = float(average([each[name] for each in figures if name in each]))
    return row


def _compare(finished: dict[Cell, BySeed], factor: str, baseline: str) -> list[Row]:
    """Compare each cell with the one that has the `baseline` level of `factor` and is otherwise
    alike.
    """
    bases: dict[tuple[str, ...], dict[tuple[str | None, ...], Cell]] = defaultdict(dict)
    for cell in finished:
        if cell.labels.get(factor) == baseline:
            others = tuple(name for name in cell.labels if name != factor)
            bases[others][tuple(map(cell.labels.get, others))] = cell
    rows: list[Row] = []
    for cell, outcomes in finished.items():
        level = cell.labels.get(factor, baseline)
        for others, cells in bases.items():
            base = cells.get(tuple(map(cell.labels.get, others)))
            if base and level != baseline and outcomes.keys() & finished[base].keys():
                names = {"factor": factor, "level": level, "baseline": baseline}
                rows.append(cell.labels | names | _paired(outcomes, finished[base], cell.metric))
    for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True):
        side = "better" if row["loss_difference"] < 0 else "worse"
        row |= {"p_holm": float(p), "verdict": side if p < LEVEL else "unclear"}
    return rows


def _paired(ours: BySeed, theirs: BySeed, metric: str) -> Row:
    """The differences in score and loss between two cells, over the seeds that both finished."""
    seeds = [seed for seed in ours if seed in theirs]
    sides = [{seed: side[seed] for seed in seeds} for side in (ours, theirs)]
    scores = np.array([_scores(side, metric) for side in sides])
    losses = np.array([[outcome["losses"] for outcome in side.values()] for side in sides])
    score, loss = over_seeds(scores[0] - scores[1]), over_seeds_and_examples(losses[0] - losses[1])
    return {
        "metric": metric,
        "seeds": len(seeds),
        "mean": scores[0].mean(),
        "baseline_mean": scores[1].mean(),
        **dict(zip(("difference", "low", "high", "p_seeds"), score, strict=True)),
        **dict(zip(("loss_difference", "loss_low", "loss_high", "p"), loss, strict=True)),
    }


def _provenance(ledger: Ledger) -> dict[str, Any]:
    used = (trial.outcome["versions"] for trial in ledger.trials if "versions" in trial.outcome)
    return {
        "title": ledger.outline.title,
        "seeds": ledger.outline.seeds,
        "versions": list({str(each): each for each in used}.values()),
        "data": ledger.data,
    }
