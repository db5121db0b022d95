"""Ready-made studies of the estimators: the paper's two tables, and the heuristics' gap."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from milp_score import paper
from milp_score.base import Floats
from milp_score.designs import Design, make_design
from milp_score.model import make_problem
from milp_score.studies.comparison import Record, accuracy
from milp_score.studies.figures import draw_means, mark_values, panels, shared_legend, style
from milp_score.studies.grid import compare_on, design_grid
from milp_score.studies.methods import DENSE_METHODS, Fit, Method, fit_by, labelled
from milp_score.studies.reporting import Report, measure_of, side_by_side
from milp_score.studies.study import Study

_DEVELOPMENT, _TEST = 1, 2  # parts of a design's sample
_SCORES = ("train_error", "test_error", "distance")
_CELLS = [
    ("truth", "train_error"),  # the paper's Bayes error
    *((stage, score) for stage in ("initial", "final") for score in _SCORES),
    ("final", "true_discovery_share"),
    ("final", "false_discovery_share"),
]
# From Mukherjee, Banerjee and Ritov, by design and p, in the order of `_CELLS`.
_PUBLISHED = {
    ("dense", 50): (0.1261, 0.1284, 0.1413, 0.1574, 0.1061, 0.1458, 0.1981),
    ("dense", 100): (0.1235, 0.1269, 0.1322, 0.1205, 0.1191, 0.1303, 0.1098),
    ("dense", 200): (0.1219, 0.1288, 0.1313, 0.1306, 0.1173, 0.1268, 0.0903),
    ("dense", 500): (0.1209, 0.1468, 0.1476, 0.2368, 0.1196, 0.1227, 0.0513),
    ("dense", 1000): (0.12, 0.1540, 0.1452, 0.2731, 0.1193, 0.1163, 0.0353),
    ("sparse", 700): (0.1328, 0.1525, 0.2907, 0.8022, 0.0969, 0.2824, 0.7753, 0.6683, 0.0351),
    ("sparse", 1000): (0.1286, 0.1463, 0.2729, 0.7622, 0.0913, 0.2688, 0.7261, 0.7014, 0.0316),
    ("sparse", 2000): (0.1251, 0.1463, 0.2423, 0.6209, 0.0985, 0.2286, 0.5854, 0.7677, 0.0216),
    ("sparse", 5000): (0.1259, 0.1557, 0.1993, 0.4752, 0.1156, 0.1876, 0.4284, 0.8056, 0.0062),
    ("sparse", 10000): (0.1252, 0.1509, 0.1826, 0.3907, 0.1186, 0.17, 0.3324, 0.8426, 0.0019),
}
_SWEEPS = {
    "n": ("p = 5", design_grid(design="dense", n=[125, 250, 500, 1000, 2000, 4000], p=5)),
    "p": ("n = 500", design_grid(design="dense", n=500, p=[2, 3, 4, 5, 6, 7])),
    "sparsity": (
        "n = 200, p = 30",
        design_grid(design="sparse", n=200, p=30, sparsity=[1, 2, 3, 4]),
    ),
}


def _measure_tables(study: Study, design: Design, seed: int) -> list[Record]:
    """Fit the paper's estimator, and then our heuristic with as many columns as that one chose."""
    X, y, truth = design.draw(seed)
    held_out, is_sparse = design.n // 2, design.sparsity is not None
    # The largest row's X takes 8 GB: hence float32 here, and a test set that is never stored.
    development = design.draw(seed, held_out, _DEVELOPMENT, np.float32)[:2]
    estimator = paper.penalised_boosted_ascent if is_sparse else paper.boosted_ascent
    final = estimator(X, y, seed=seed, development=development)
    del development
    assert final.initial is not None
    problem = make_problem(X, y, sparsity=np.count_nonzero(final.coef) if is_sparse else None)
    fits = {
        "truth": Fit(truth, 0.0, "known"),
        "initial": Fit(final.initial.coef, final.initial.seconds),
        "final": Fit(final.coef, final.seconds),
        "heuristic": fit_by("heuristic", problem, study.options(seed)),
    }
    coefficients = np.array([fit.coefficients for fit in fits.values()])
    test_errors = design.error_rates(coefficients, seed, held_out, _TEST)
    records, active = [], np.count_nonzero(truth)
    for (method, fit), test_error in zip(fits.items(), test_errors, strict=True):
        errors, found = problem.errors(fit.coefficients), accuracy(fit.coefficients, truth)
        record = {
            "method": method,
            "status": fit.status,
            "train_error": errors / design.n,
            "test_error": test_error,
            "distance": found["distance"],
            "nonzeros": np.count_nonzero(fit.coefficients),
            "seconds": fit.seconds,
        }
        if is_sparse:
            record["true_discovery_share"] = found["true_discoveries"] / active
            record["false_discovery_share"] = found["false_discoveries"] / (design.p - active)
        if method == "final":
            record.update(final.tuning)
        if method == "heuristic":
            record["no_worse_than_final"] = float(errors <= final.errors)
        records.append(record)
    return records


def _report_tables(results: pd.DataFrame, summary: pd.DataFrame) -> Report:
    published = pd.DataFrame(
        {"design": design, "p": p, "method": method, "measure": measure, "published": value}
        for (design, p), values in _PUBLISHED.items()
        for (method, measure), value in zip(_CELLS, values, strict=False)
    )
    beside = published.merge(summary)[[*published, "mean", "standard_error", "replications"]]
    keys = ["design", "p", "n", "replications"]
    versus = measure_of(summary, "no_worse_than_final").set_index(keys)["mean"].to_frame("no_worse")
    for score in _SCORES:
        for method in ("final", "heuristic"):
            rows = measure_of(summary, score, method)
            versus[f"{method}_{score}"] = rows.set_index(keys)["mean"]

    figure, grid = panels(2, len(_SCORES))
    for row, design in zip(grid, ("dense", "sparse"), strict=True):
        ours, theirs = (table[table["design"] == design] for table in (summary, published))
        for axes, score in zip(row, _SCORES, strict=True):
            for series, method in enumerate(("initial", "final", "heuristic")):
                draw_means(axes, measure_of(ours, score, method), "p", method, series)
                if len(rows := measure_of(theirs, score, method)):
                    look = style(series) | {"linestyle": "--", "linewidth": 1, "fillstyle": "none"}
                    axes.plot(rows["p"], rows["published"], label=f"{method}, published", **look)
            mark_values(axes, "p", theirs["p"], log=True)
            axes.set_title(f"{design}: {score.replace('_', ' ')}", fontsize=10)
    shared_legend(figure, columns=5)
    return Report({"published": beside, "heuristic": versus.reset_index()}, figure)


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


def _measure_gaps(study: Study, design: Design, seed: int) -> list[Record]:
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


def _report_gaps(results: pd.DataFrame, summary: pd.DataFrame) -> Report:
    figure, grid = panels(2, len(_SWEEPS))
    sizes = list(zip(summary["n"], summary["p"], strict=True))
    for (top, bottom), (x, (title, sweep)) in zip(grid.T, _SWEEPS.items(), strict=True):
        swept = {(design.n, design.p) for design in sweep}
        rows = summary[[size in swept for size in sizes]]
        for series, method in enumerate(DENSE_METHODS):
            draw_means(bottom, measure_of(rows, "distance", method), x, method, series)
            if method != "exact":
                low, high = (measure_of(rows, end, method) for end in ("gap_low", "gap_high"))
                draw_means(top, low, x, method, series)
                if (low["mean"].to_numpy() != high["mean"].to_numpy()).any():
                    label = f"{method}, at most (some optima unproved)"
                    draw_means(top, high, x, label, series, linestyle=":")
        for axes in (top, bottom):
            mark_values(axes, x, [getattr(design, x) for design in sweep], log=x == "n")
        top.set_title(title, fontsize=10)
    grid[0, 0].set_ylabel("errors above the optimum")
    grid[1, 0].set_ylabel("distance to the truth")
    shared_legend(figure)
    shown = ["gap_low", "gap_high", "at_optimum", "distance"]
    return Report({"gaps": side_by_side(summary, shown)}, figure)


_TABLE_ROWS = tuple(make_design(name, p=p) for name, p in _PUBLISHED)
_SWEPT = tuple(dict.fromkeys(design for _, sweep in _SWEEPS.values() for design in sweep))
PAPER_TABLES = Study(
    "paper-tables", _TABLE_ROWS, _measure_tables, _report_tables, replications=30, time_limit=None
)
HEURISTIC_GAP = Study("heuristic-gap", _SWEPT, _measure_gaps, _report_gaps)
