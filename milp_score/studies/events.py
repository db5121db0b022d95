"""How often the events of Theorem 3.5 and Corollary 3.6 hold, against n and the weakest signal."""

import warnings

import numpy as np
import pandas as pd

from milp_score.base import UnprovedWarning
from milp_score.designs import Design
from milp_score.selection import Verdict, check_theorem
from milp_score.studies import plots
from milp_score.studies.comparison import Record
from milp_score.studies.grid import design_grid
from milp_score.studies.study import Report, Study
from milp_score.studies.summary import UNPROVED, measure_of, side_by_side

_SIZES = [50, 100, 200, 400, 800]
_SMALLEST = [0.05, 0.1, 0.2, 0.4]
_EVENTS = {
    "pair": "Theorem 3.5: the true model\nbeats one given rival",
    "every_optimum": "Corollary 3.6: every optimal\nmodel is the true one",
    "some_optimum": "Corollary 3.6: some optimal\nmodel is the true one",
}


def event_study() -> Study:
    """Return the ready-made study "selection"."""
    designs = design_grid(design="sparse", p=20, sparsity=3, smallest=_SMALLEST, n=_SIZES)
    return Study("selection", designs, _measure, _report)


def _measure(study: Study, design: Design, seed: int) -> list[Record]:
    X, y, truth = design.draw(seed)
    # Chosen without the data, as the theorem requires: the weakest column gives way to an idle one.
    by_size = np.argsort(-np.abs(truth), kind="stable").tolist()
    size = int(np.count_nonzero(truth))
    pair = by_size[:size], [*by_size[: size - 1], by_size[size]]
    search: Record = {"time_limit": study.time_limit, "n_jobs": 1, "seed": seed}
    with warnings.catch_warnings(action="ignore", category=UnprovedWarning):  # it is recorded
        check = check_theorem(X, y, size, beta_true=truth, pair=pair, **search)
    assert check.pair is not None
    first, optima = check.pair.verdict, check.optimal_models.verdict
    record: Record = {"method": "exact", "status": check.status, "seconds": check.seconds}
    if Verdict.UNDECIDED in (first, optima):
        return [record | {"method": "exact" + UNPROVED}]
    events = first == Verdict.HOLDS, optima == Verdict.EVERY, optima != Verdict.NONE
    return [record | dict(zip(_EVENTS, map(float, events), strict=True))]


def _report(results: pd.DataFrame, summary: pd.DataFrame) -> Report:
    figure, grid = plots.panels(1, len(_EVENTS))
    for axes, (event, title) in zip(grid.flat, _EVENTS.items(), strict=True):
        rows = measure_of(summary, event)
        for series, smallest in enumerate(_SMALLEST):
            line, label = rows[rows["smallest"] == smallest], f"smallest coefficient {smallest}"
            plots.draw_means(axes, line, "n", label, **plots.style(series))
        plots.mark_values(axes, "n", _SIZES, log=True)
        axes.set_title(title, fontsize=10)
        axes.set_ylim(-0.03, 1.03)
    grid[0, 0].set_ylabel("share of samples")
    plots.shared_legend(figure)
    return Report({"events": side_by_side(summary, list(_EVENTS))}, figure)
