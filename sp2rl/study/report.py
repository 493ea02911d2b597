"""Write a study's folder: CSV tables, plots, and the report as HTML and as Markdown."""

import base64
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sp2rl.errors import InputError
from sp2rl.storage.atomic import atomic_write
from sp2rl.study.ledger import Outline
from sp2rl.study.plots import Plot, draw_plots
from sp2rl.study.tables import Frame, Results

_TABLES = ("summary", "comparisons", "runs", "tuning", "history")
_PAGES = ("report.html", "results.md")
_OUTPUTS = [*(f"{name}.csv" for name in _TABLES), *_PAGES, "provenance.json", "plots"]

_OWN_PLOT = re.compile(r"(scores|pairs|curves|bound|differences-\d+)\.png")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"-[\d.]+(e[+-]?\d+)?")
_DIAGNOSIS = ("regret", "z", "binary_error", "bound", "tightness")


class Section(NamedTuple):
    """A table of the report, with its note and its plots.

    `columns` maps each heading to its cells. Those from `first_figure` on hold numbers.
    """

    heading: str
    note: str
    columns: dict[str, list[str]]
    first_figure: int
    plots: list[Plot]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns.values(), strict=True))


def check_folder(out: Path) -> None:
    """Refuse to replace files that no study wrote."""
    if not ((out / "runs").is_dir() or (out / "provenance.json").is_file()):
        for name in _OUTPUTS:
            if (out / name).exists():
                raise InputError(f"{out / name} is not a study's: choose another folder")


def write_outputs(study: Outline, results: Results, out: Path) -> None:
    from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

    for name in _TABLES:
        table = getattr(results, name).map(_as_text).rename(columns=_as_text)
        _write(out / f"{name}.csv", table.to_csv(index=False, lineterminator="\r\n"))
    _write(out / "provenance.json", json.dumps(results.provenance, indent=1) + "\n")
    plots = draw_plots(study, results)
    (out / "plots").mkdir(exist_ok=True)
    for old in (out / "plots").iterdir():
        if _OWN_PLOT.fullmatch(old.name):
            old.unlink()
    for plot in plots:
        _write(out / "plots" / f"{plot.name}.png", plot.png)
    pages = Environment(
        loader=PackageLoader("sp2rl.study"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    pages.filters |= {"base64": lambda png: base64.b64encode(png).decode(), "text": _in_markdown}
    sections = list(_sections(study, results, {plot.name: plot for plot in plots}))
    for name in _PAGES:
        _write(out / name, pages.get_template(name).render(study=study, sections=sections))


def _sections(study: Outline, results: Results, plots: dict[str, Plot]) -> Iterator[Section]:
    def section(heading: str, note: str, labels: Any, figures: Any, *names: str) -> Section:
        shown = [plots[name] for name in names if name in plots]
        return Section(heading, note, labels | figures, len(labels), shown)

    summary = results.summary
    if results.failures:
        failed = {"run": list(results.failures), "cause": list(results.failures.values())}
        yield section("Failed runs", "They are tried again when the study is next run.", failed, {})
    note = (
        "Means over seeds, ± their 95% interval on this test set. The loss is the problem's own, "
        "averaged over examples. CPU time is the median for one fit."
    )
    labels = _filled(summary, [*study.columns, "settings", "metric"])
    yield section("Scores", note, labels, _score_columns(summary), "scores", "curves")
    groups = results.comparisons.groupby(["factor", "baseline"], sort=False)
    for number, ((factor, baseline), rows) in enumerate(groups, 1):
        note = (
            "Each cell minus the baseline's. The score's interval covers seeds alone. The loss's "
            "interval and p cover seeds and test examples; p is adjusted by Holm's method over "
            "this table, and gives the verdict at 5%."
        )
        names = ["pairs"] * (number == 1) + [f"differences-{number}"]
        heading, labels = f"Against {factor} = {baseline}", _filled(rows, study.columns)
        yield section(heading, note, labels, _comparison_columns(rows), *names)
    if "diagnosis_bound" in summary:
        note = "Equation 1 on the test data, as means over seeds. Tightness is regret / bound."
        figures = {
            name.replace("_", " "): list(map(_number, summary[f"diagnosis_{name}"]))
            for name in _DIAGNOSIS
            if f"diagnosis_{name}" in summary
        }
        yield section("Diagnosis", note, _filled(summary, study.columns), figures, "bound")
    for heading, note in (
        ("Data", "The hash is of the examples as they were read."),
        ("Versions", "Of the workers that did the runs."),
    ):
        if records := results.provenance[heading.lower()]:
            columns = {key: [str(record.get(key)) for record in records] for key in records[0]}
            yield section(heading, note, columns, {})


def _score_columns(summary: Frame) -> dict[str, list[str]]:
    columns = {"score": _with_margins(summary["mean"], summary["high"])}
    if summary["published"].notna().any():
        columns["published"] = ["" if math.isnan(x) else f"{x:g}" for x in summary["published"]]
    if (summary["metric"] != "loss").any():
        columns["task loss"] = _with_margins(summary["test_loss"], summary["loss_high"])
    if "cpu_seconds" in summary:
        columns["CPU s"] = [_number(seconds, 2) for seconds in summary["cpu_seconds"]]
    if summary["failed"].any():
        columns["failed"] = list(map(str, summary["failed"]))
    return columns


def _comparison_columns(rows: Frame) -> dict[str, list[str]]:
    return {
        "Δ score": _with_margins(rows["difference"], rows["high"], "+"),
        "Δ loss": _with_margins(rows["loss_difference"], rows["loss_high"], "+"),
        "p": ["< 0.001" if p < 0.001 else _number(p, 2) for p in rows["p_holm"]],
        "verdict": list(rows["verdict"]),
    }


def _filled(table: Frame, columns: list[str]) -> dict[str, list[str]]:
    """Those of the `columns` that are not empty throughout."""
    return {name: list(table[name]) for name in columns if (table[name] != "").any()}


def _with_margins(means: Frame, highs: Frame, sign: str = "") -> list[str]:
    """Each mean as text, with ± the distance to the upper end of its interval."""
    cells = []
    for mean, high in zip(means.astype(float), highs.astype(float), strict=True):
        places = 2 if max(abs(mean), high - mean) >= 1 else 4
        margin = "" if math.isnan(high) else f" ± {high - mean:.{places}f}"
        cells.append("" if math.isnan(mean) else f"{mean:{sign}.{places}f}{margin}")
    return cells


def _number(value: float, digits: int = 3) -> str:
    return "" if math.isnan(value) else f"{float(f'{value:.{digits}g}'):g}"


def _as_text(cell: Any) -> Any:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if formula else cell


def _in_markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~#]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))


def _write(path: Path, content: str | bytes) -> None:
    with atomic_write(path) as stream:
        stream.write(content.encode(errors="replace") if isinstance(content, str) else content)
