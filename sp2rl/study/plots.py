"""A study's plots. matplotlib is optional, so it is imported late."""

import io
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sp2rl.study.ledger import Outline
from sp2rl.study.tables import Frame, Results

_MOST_ROWS, _MOST_PANELS, _LONGEST_LABEL = 200, 24, 80
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
_VERDICTS = {"better": _COLOURS[2], "worse": _COLOURS[1], "unclear": "#777777"}
_MARKERS = "os^DvP<X"
_STYLE: Any = {
    "text.parse_math": False,  # A label may hold a dollar sign.
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


class Plot(NamedTuple):
    name: str
    caption: str
    png: bytes


def draw_plots(study: Outline, results: Results) -> list[Plot]:
    from matplotlib import rc_context

    plots = []
    with rc_context(_STYLE):
        for name, caption, figure in _figures(study, results):
            stream = io.BytesIO()
            figure.savefig(stream, format="png", dpi=110, metadata={"Software": None})
            plots.append(Plot(name, caption, stream.getvalue()))
    return plots


def _figures(study: Outline, results: Results) -> Iterator[tuple[str, str, Any]]:
    summary, factors = results.summary[results.summary["seeds"] > 0], study.columns[1:]
    if summary.empty:
        return
    caption = "Test scores: the mean over seeds, with its 95% interval."
    yield "scores", caption, _scores(summary, factors)
    groups = results.comparisons.groupby(["factor", "baseline"], sort=False)
    for number, ((factor, baseline), rows) in enumerate(groups, 1):
        against = f"{factor} = {baseline}"
        caption = (
            f"Test loss minus that of {against}, with 95% intervals over seeds and examples. "
            "The colour is the verdict, which also allows for the number of tests."
        )
        yield f"differences-{number}", caption, _differences(rows, factors, against)
        if number == 1 and len(rows) > 3 and rows["metric"].nunique() == 1:
            caption = f"Each cell's mean score beside that of the same cell with {against}."
            yield "pairs", caption, _pairs(rows, against)
    curves = results.history[results.history["figure"] == "loss"]
    if (curves["iteration"] > 1).any():
        caption = "The held-out loss that each learner trains under: a line per cell, first seed."
        yield "curves", caption, _curves(curves, factors)
    if "diagnosis_bound" in summary and (summary["diagnosis_bound"] > 0).any():
        caption = "Equation 1 on the test data: it holds for a point on or below the diagonal."
        yield "bound", caption, _bound(summary, factors)


def _scores(summary: Frame, factors: list[str]) -> Any:
    figure, panels = _stacked(summary, factors)
    for axes, rows in panels:
        _intervals(axes, rows["mean"], rows["low"], rows["high"], _colours(summary, rows["recipe"]))
        if rows["published"].notna().any():
            axes.plot(rows["published"], range(len(rows)), "kx", label="published")
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderpad=0, borderaxespad=0.2)
        axes.set_xlabel(f"test {rows['metric'].iloc[0]}")
    return figure


def _differences(comparisons: Frame, factors: list[str], against: str) -> Any:
    figure, panels = _stacked(comparisons, factors, keep=comparisons["factor"].iloc[0])
    for axes, rows in panels:
        colours = list(rows["verdict"].map(_VERDICTS))
        axes.axvline(0, color="black", linewidth=0.8)
        _intervals(axes, rows["loss_difference"], rows["loss_low"], rows["loss_high"], colours)
    axes.set_xlabel(f"loss minus that of {_short(against)} (left is better)")
    _legend(figure, {name: {"color": colour} for name, colour in _VERDICTS.items()}, across=True)
    return figure


def _pairs(comparisons: Frame, against: str) -> Any:
    figure = _figure(6.5, 4.6)
    axes, metric = figure.subplots(), comparisons["metric"].iloc[0]
    _scatter(axes, comparisons, ("mean", "baseline_mean"), ("level", "problem"))
    axes.set(xlabel=f"test {metric}", ylabel=f"test {metric} with {_short(against)}")
    return figure


def _bound(summary: Frame, factors: list[str]) -> Any:
    from matplotlib.ticker import NullFormatter

    figure = _figure(7.5, 5)
    axes, columns = figure.subplots(), ("diagnosis_bound", "diagnosis_regret")
    axes.set(xscale="log", yscale="log", xlabel="2 × Z × binary error", ylabel="task regret")
    marker = max(factors, key=lambda factor: summary[factor].nunique())
    _scatter(axes, summary[(summary[list(columns)] > 0).all(axis=1)], columns, ("problem", marker))
    for axis in (axes.xaxis, axes.yaxis):  # The default labels of a log axis need mathtext.
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
    return figure


def _curves(history: Frame, factors: list[str]) -> Any:
    problems = list(history.groupby("problem", sort=False))[:_MOST_PANELS]
    across = min(len(problems), 3)
    down = math.ceil(len(problems) / across)
    figure = _figure(9, 3.4 * down if across < 3 else 2.6 * down)
    varying = [factor for factor in factors if history[factor].nunique() > 1]
    by = "recipe" if "recipe" in varying or not varying else varying[0]
    for place, (problem, rows) in enumerate(problems, 1):
        axes = figure.add_subplot(down, across, place)
        lines = [line for _, line in rows.groupby(factors, sort=False)][:_MOST_ROWS]
        for line, colour in zip(
            lines, _colours(history, rows.drop_duplicates(factors)[by]), strict=False
        ):
            first = line[line["seed"] == line["seed"].iloc[0]]
            axes.plot(first["iteration"], first["value"], ".-", color=colour, linewidth=0.9)
        axes.set(title=_short(problem), xlabel="iteration", ylabel="loss")
        axes.xaxis.get_major_locator().set_params(integer=True)
    _legend(figure, _styles(history[by], "color", _COLOURS))
    return figure


def _figure(width: float, height: float) -> Any:
    from matplotlib.figure import Figure

    return Figure((width, height))


def _stacked(
    table: Frame, factors: list[str], keep: str = ""
) -> tuple[Any, list[tuple[Any, Frame]]]:
    """A panel per problem, with a labelled line for each of its rows."""
    groups = list(table.head(_MOST_ROWS).groupby("problem", sort=False))[:_MOST_PANELS]
    heights = [len(rows) + 0.4 for _, rows in groups]
    figure = _figure(9, 0.19 * sum(heights) + 0.7 * len(groups) + 0.5)
    column = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (problem, rows) in zip(column, groups, strict=True):
        shown = [name for name in factors if name == keep or rows[name].nunique() > 1] or ["recipe"]
        labels = [_short(_label_of_row(row, shown)) for row in rows.to_dict("records")]
        axes.set_yticks(range(len(rows)), labels)
        axes.set(title=_short(problem), ylim=(len(rows) - 0.3, -0.7))
    if sum(len(rows) for _, rows in groups) < len(table):
        figure.suptitle("The first rows only: the tables have them all")
    return figure, [(axes, rows) for axes, (_, rows) in zip(column, groups, strict=True)]


def _label_of_row(row: dict[str, str], factors: list[str]) -> str:
    named = (
        row[name] if name == "recipe" else f"{name}={row[name]}" for name in factors if row[name]
    )
    return ", ".join(named)


def _intervals(axes: Any, middle: Any, low: Any, high: Any, colours: list[str]) -> None:
    places = np.arange(len(middle))
    axes.hlines(places, low.fillna(middle), high.fillna(middle), colours, linewidth=1.5)
    axes.scatter(middle, places, 18, colours, zorder=3)


def _scatter(axes: Any, rows: Frame, xy: tuple[str, str], by: tuple[str, str]) -> None:
    """Points on equal axes with their diagonal. `by` names the columns that give colour and shape."""
    colours, markers = (
        _styles(rows[by[0]], "color", _COLOURS),
        _styles(rows[by[1]], "marker", _MARKERS),
    )
    for (colour, marker), group in rows.groupby(list(by), sort=False):
        style = colours[colour] | markers[marker]
        axes.scatter(group[xy[0]], group[xy[1]], 26, alpha=0.8, linewidths=0, zorder=3, **style)
    limits = (
        min(axes.get_xlim()[0], axes.get_ylim()[0]),
        max(axes.get_xlim()[1], axes.get_ylim()[1]),
    )
    axes.plot(limits, limits, color="black", linewidth=0.8)
    axes.set(xlim=limits, ylim=limits)
    shapes = {name: style | {"color": "#777777"} for name, style in markers.items()}
    _legend(axes.figure, colours | (shapes if len(shapes) > 1 else {}))


def _styles(column: Frame, key: str, cycle: Any) -> dict[str, dict[str, str]]:
    return {name: {key: cycle[place % len(cycle)]} for place, name in enumerate(column.unique())}


def _colours(table: Frame, column: Frame) -> list[str]:
    """A colour per item of `column`, the same in every panel."""
    styles = _styles(table[column.name], "color", _COLOURS)
    return [styles[name]["color"] for name in column]


def _legend(figure: Any, styles: dict[str, dict[str, str]], across: bool = False) -> None:
    from matplotlib.lines import Line2D

    names = list(styles)[:_MOST_PANELS]
    handles = [Line2D([], [], **{"marker": "o", "linestyle": ""} | styles[name]) for name in names]  # type: ignore[arg-type]
    place = {"loc": "outside upper right", "ncols": 3} if across else {"loc": "outside right upper"}
    figure.legend(handles, [_short(name, 30) for name in names], **place)


def _short(text: str, most: int = _LONGEST_LABEL) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"
