"""Draw a study's means in panels of one look."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from milp_score.plots import COLOURS, legend_entry

_MARKERS = "osD^v<>PX"


def panels(rows: int, columns: int, width: float = 3.5) -> tuple[Any, Any]:
    """Return a figure and its (rows, columns) axes, leaving pyplot's state alone."""
    from matplotlib.figure import Figure  # slow to import, and workers do not draw

    size = max(width * columns, 7.0), 2.8 * rows + 0.6
    figure = Figure(figsize=size, dpi=90, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
    return figure, grid


def style(series: int) -> dict[str, Any]:
    """Return the colour and marker of a series."""
    return {"color": COLOURS[series % len(COLOURS)], "marker": _MARKERS[series % len(_MARKERS)]}


def draw_means(axes: Any, rows: pd.DataFrame, x: str, label: str, series: int, **look: Any) -> None:
    """Draw summary rows against a field of their design, with two standard errors each way."""
    if len(rows):
        rows = rows.sort_values(x, kind="stable")
        spread = 2 * rows["standard_error"].fillna(0.0)
        look = {"markersize": 4, "linewidth": 1.3, "capsize": 2, **style(series), **look}
        axes.errorbar(rows[x].tolist(), rows["mean"], spread, label=legend_entry(label), **look)


def mark_values(axes: Any, name: str, values: Iterable[float], log: bool = False) -> None:
    """Label the horizontal axis at the values that were run."""
    ticks = sorted(set(values))
    if log and ticks:
        axes.set_xscale("log")
    axes.set_xticks([], minor=True)
    axes.set_xticks(ticks, [f"{tick:.10g}" for tick in ticks], fontsize=9)
    axes.set_xlabel(name)


def shared_legend(figure: Any, columns: int = 4) -> None:
    """Put one legend below all panels, with each label once."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= zip(labels, handles, strict=True)
    place = "outside lower center"
    figure.legend(entries.values(), entries, loc=place, ncols=columns, frameon=False, fontsize=9)
