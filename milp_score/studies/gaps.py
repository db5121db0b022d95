"""How many errors above the optimum each heuristic ends, against n, p and the sparsity."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from milp_score import paper
from milp_score.base import Floats
from milp_score.designs import Design
from milp_score.studies import plots
from milp_score.studies.comparison import DENSE_METHODS, Method, Record, labelled
from milp_score.studies.grid import compare_on, design_grid
from milp_score.studies.study import Report, Study
from milp_score.studies.summary import measure_of, side_by_side

_SWEEPS = {
    "n": ("p = 5", design_grid(design="dense", n=[125, 250, 500, 1000, 2000, 4000], p=5)),
    "p": ("n = 500", design_grid(design="dense", n=500, p=[2, 3, 4, 5, 6, 7])),
    "sparsity": (
        "n = 200, p = 30",
        design_grid(design="sparse", n=200, p=30, sparsity=[1, 2, 3, 4]),
    ),
}


def gap_study() -> Study:
    """Return the ready-made study "heuristic-gap"."""
    designs = dict.fromkeys(design for _, sweep in _SWEEPS.values() for design in sweep)
    return Study("heuristic-gap", tuple(designs), _measure, _report)


def _cut_and_refit(
    select: Callable[..., Any],
    refit: Callable[..., Any],
    X: Floats,
    y: Floats,
    sparsity: int,
    seed: int,
) -> Floats:
    """Refit on a selector's largest coefficients: a gap means little at unequal sparsity."""
    columns = np.argsort(-np.abs(select(X, y, seed=seed).coef), kind="stable")[:sparsity]
    coef = np.zeros(X.shape[1])
    coef[columns] = refit(X[:, columns], y, seed=seed).coef
    return coef


def _measure(study: Study, design: Design, seed: int) -> list[Record]:
    methods: dict[str, Method] = labelled(DENSE_METHODS)
    if design.sparsity is not None:
        boosted = paper.penalised_boosted_ascent, paper.boosted_ascent
        methods["boosted-ascent"] = partial(_cut_and_refit, *boosted)
        methods["logistic"] = partial(_cut_and_refit, paper.l1_logistic, paper.logistic)
    records = compare_on(study, design, seed, methods)
    for record in records:
        if "gap_high" in record:
            record["at_optimum"] = float(record["gap_high"] == 0)  # so only where it is proved
    return records


def _report(results: pd.DataFrame, summary: pd.DataFrame) -> Report:
    figure, grid = plots.panels(2, len(_SWEEPS))
    sizes = list(zip(summary["n"], summary["p"], strict=True))
    for (top, bottom), (x, (title, sweep)) in zip(grid.T, _SWEEPS.items(), strict=True):
        swept = {(design.n, design.p) for design in sweep}
        rows = summary[[size in swept for size in sizes]]
        for series, method in enumerate(DENSE_METHODS):
            look = plots.style(series)
            plots.draw_means(bottom, measure_of(rows, "distance", method), x, method, **look)
            if method != "exact":
                low, high = (measure_of(rows, end, method) for end in ("gap_low", "gap_high"))
                plots.draw_means(top, low, x, method, **look)
                if (low["mean"].to_numpy() != high["mean"].to_numpy()).any():
                    label = f"{method}, at most (some optima unproved)"
                    plots.draw_means(top, high, x, label, linestyle=":", **look)
        for axes in (top, bottom):
            plots.mark_values(axes, x, [getattr(design, x) for design in sweep], log=x == "n")
        top.set_title(title, fontsize=10)
    grid[0, 0].set_ylabel("errors above the optimum")
    grid[1, 0].set_ylabel("distance to the truth")
    plots.shared_legend(figure)
    shown = ["gap_low", "gap_high", "at_optimum", "distance"]
    return Report({"gaps": side_by_side(summary, shown)}, figure)
