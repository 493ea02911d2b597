"""The picture of a diagnosis: a panel for each question that it can answer."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sp2rl import extras
from sp2rl.diagnosis.layers import PARTS
from sp2rl.diagnosis.measurements import Measurements
from sp2rl.errors import check_choice
from sp2rl.storage.atomic import atomic_write

_OWN, _ORACLE, _BOUND = "#0072B2", "#E69F00", "#888888"
_MOST_POINTS = 3000


def picture_format(path: str | PathLike[str]) -> str:
    """The format that a path's suffix names, which must be PNG, SVG or PDF."""
    kind = Path(path).suffix.lower().removeprefix(".")
    check_choice("picture format", kind, ("png", "svg", "pdf"))
    return kind


def require_matplotlib() -> None:
    extras.require("study", "matplotlib")


def save(figure: Any, path: str | PathLike[str]) -> None:
    kind = picture_format(path)
    with atomic_write(path) as stream:
        figure.savefig(stream, format=kind)


def draw(diagnosis: Measurements) -> Any:
    """A matplotlib figure with a panel for each plot that the measurements allow."""
    require_matplotlib()
    from matplotlib.figure import Figure

    panels = _panels(diagnosis)
    columns = 2 if len(panels) in (2, 4) else min(len(panels), 3)
    rows = -(-len(panels) // columns)
    figure = Figure((max(4.6 * columns, 7), 3.5 * rows + 0.6), dpi=110, layout="constrained")
    figure.suptitle(f"{diagnosis.title}\n{' '.join(diagnosis.notes())}", wrap=True)
    for place, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, place)
        axes.spines[["top", "right"]].set_visible(False)
        panel(axes, diagnosis)
    return figure


def _panels(diagnosis: Measurements) -> list[Callable[[Any, Measurements], None]]:
    wanted = {
        _ladder: True,
        _each_example: diagnosis.figures()["slack"] is not None,
        _along_the_path: np.isfinite(diagnosis.own.mistakes_by_part).sum() > 1,
        _loss_history: len(_series(diagnosis, "loss")[0]) > 1,
        _advantage_history: len(_series(diagnosis, "advantage")[0]) > 1,
        _alpha_history: len(_series(diagnosis, "alpha")[0]) > 1,
    }
    return [panel for panel, shown in wanted.items() if shown]


def _ladder(axes: Any, diagnosis: Measurements) -> None:
    """Bars of the error at each layer, from the task loss down to the bound."""
    figures = diagnosis.figures()
    rungs = (
        ("task loss", "task_loss", _OWN),
        ("regret", "regret", _OWN),
        ("cost-sensitive loss", "cost_sensitive_loss", _OWN),
        ("… on the oracle's states", "oracle_states_cost_sensitive_loss", _ORACLE),
        ("2 Z × binary error", "bound", _BOUND),
    )
    labels, values, colours = zip(
        *((label, figures[name], hue) for label, name, hue in rungs if figures[name] is not None),
        strict=True,
    )
    axes.bar_label(axes.barh(labels, values, color=colours), fmt="%.3g", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.25)
    axes.set(title="From the task to the classifier", xlabel="loss per example")


def _each_example(axes: Any, diagnosis: Measurements) -> None:
    assert diagnosis.guided is not None
    every = -(-len(diagnosis.own.losses) // _MOST_POINTS)
    regrets = (diagnosis.own.losses - diagnosis.guided.losses)[::every]
    axes.scatter(2 * diagnosis.own.upsets[::every], regrets, 10, _OWN, alpha=0.4, linewidths=0)
    axes.axline((0, 0), slope=1, color=_BOUND, label="regret = bound")
    axes.axline((0, 0), slope=0.5, color=_BOUND, linestyle=":", label="regret = bound / 2")
    axes.set_ylim(top=1.35 * axes.get_ylim()[1])  # Room for the legend.
    axes.legend(loc="upper right", framealpha=1)
    axes.set(title="Equation 1, example by example", xlabel="bound", ylabel="regret")


def _along_the_path(axes: Any, diagnosis: Measurements) -> None:
    middles = 100 * (np.arange(PARTS) + 0.5) / PARTS
    for layers, label, colour in (
        (diagnosis.own, "its own states", _OWN),
        (diagnosis.guided, "the oracle's states", _ORACLE),
    ):
        if layers is not None:
            seen = np.isfinite(layers.mistakes_by_part)
            mistakes = 100 * layers.mistakes_by_part[seen]
            axes.plot(middles[seen], mistakes, "o-", color=colour, label=label)
    axes.legend(frameon=False, loc="upper left")
    axes.set(title="Do mistakes compound?", xlabel="way along the path (%)", xlim=(0, 100))
    axes.set(ylabel="action error (%)", ylim=(0, 1.25 * axes.get_ylim()[1]))


def _loss_history(axes: Any, diagnosis: Measurements) -> None:
    _history(axes, diagnosis, "loss", "Held-out loss")


def _advantage_history(axes: Any, diagnosis: Measurements) -> None:
    _history(axes, diagnosis, "advantage", "Advantage of each new classifier")
    axes.axhline(0, color=_BOUND, linewidth=0.8)
    # The first advantage, over a random policy, dwarfs those that decide when to stop.
    advantages = np.abs(_series(diagnosis, "advantage")[1])
    axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(advantages.max() or 1) - 2))
    axes.autoscale(axis="y")


def _alpha_history(axes: Any, diagnosis: Measurements) -> None:
    _history(axes, diagnosis, "alpha", "Its share in the mixture")
    top = max(_series(diagnosis, "alpha")[1]) or 1
    axes.set(ylabel="α", ylim=(-0.05 * top, 1.05 * top))


def _history(axes: Any, diagnosis: Measurements, name: str, title: str) -> None:
    axes.plot(*_series(diagnosis, name), "o-", color=_OWN)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(title=title, xlabel="iteration", ylabel=name)


def _series(diagnosis: Measurements, name: str) -> tuple[list[int], list[float]]:
    """The iterations of training that recorded a figure, and its values."""
    rows = [row for row in diagnosis.history if row.get(name) is not None]
    return [row["iteration"] for row in rows], [row[name] for row in rows]
