"""Ready-made studies of the paper's theorems: rates of convergence, and model selection."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import Floats, UnprovedWarning
from milp_score.designs import Design
from milp_score.selection import Verdict, check_theorem
from milp_score.studies.comparison import Record
from milp_score.studies.figures import draw_means, mark_values, panels, shared_legend, style
from milp_score.studies.grid import compare_on, design_grid
from milp_score.studies.reporting import UNPROVED, Report, measure_of, side_by_side
from milp_score.studies.study import Study

_RATE_SIZES = [250, 500, 1000, 2000, 4000, 8000, 16000]
_ALPHAS = [1.0, 2.0]
_MODELS = {"dense": (3, None), "sparse": (50, 2)}  # p and the sparsity
_THEOREMS = {"dense": ("3.2", "3.4"), "sparse": ("3.7", "3.8")}  # the upper and the lower bound
_EVENT_SIZES = [50, 100, 200, 400, 800]
_SMALLEST = [0.05, 0.1, 0.2, 0.4]
_EVENTS = {
    "pair": "Theorem 3.5: the true model\nbeats one given rival",
    "every_optimum": "Corollary 3.6: every optimal\nmodel is the true one",
    "some_optimum": "Corollary 3.6: some optimal\nmodel is the true one",
}


def fitted_slope(rows: pd.DataFrame) -> tuple[float, float]:
    """Regress the log of the mean on log n; return the slope and its Monte Carlo standard error."""
    if len(rows) < 2:
        return np.nan, np.nan
    n, mean, error = (rows[name].to_numpy(float) for name in ("n", "mean", "standard_error"))
    centred = np.log(n) - np.log(n).mean()
    weights = centred / (centred @ centred)
    return float(weights @ np.log(mean)), float(np.linalg.norm(weights * error / mean))


def _upper_bound(model: str, n: Floats, alpha: float) -> Floats:
    """Return the rate of Theorem 3.2 or 3.7, up to a constant."""
    logarithm = np.log(n / _MODELS[model][0]) if model == "dense" else np.log(n)
    return (logarithm / n) ** (alpha / (alpha + 2))


def _report_rates(results: pd.DataFrame, summary: pd.DataFrame) -> Report:
    figure, grid = panels(1, len(_MODELS), width=5)
    unproved = results[results["method"].str.endswith(UNPROVED)]
    proved, slopes = measure_of(summary, "distance", "exact"), []
    for axes, (model, (p, sparsity)) in zip(grid.flat, _MODELS.items(), strict=True):
        for series, alpha in enumerate(_ALPHAS):
            # The proved fits of a size with unproved ones are no fair sample, so it is left out.
            left_out = unproved.loc[(unproved["p"] == p) & (unproved["alpha"] == alpha), "n"]
            rows = proved[(proved["p"] == p) & (proved["alpha"] == alpha)]
            rows = rows[~rows["n"].isin(left_out)].sort_values("n")
            slope, error = fitted_slope(rows)
            bound = _upper_bound(model, rows["n"].to_numpy(float), alpha)
            slopes.append(
                {
                    "model": model,
                    "alpha": alpha,
                    "sizes": len(rows),
                    "slope": slope,
                    "slope_se": error,
                    "theory": -alpha / (alpha + 2),
                    "theory_with_log": fitted_slope(rows.assign(mean=bound))[0],
                }
            )
            if len(rows):
                _draw_rate(axes, model, rows, bound, slopes[-1], series)
        axes.set(yscale="log", ylabel="mean distance to the truth")
        axes.yaxis.get_major_locator().set_params(subs=(1, 2, 5))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_yticks([], minor=True)
        axes.set_title(f"{model}: p = {p}" + (f", sparsity {sparsity}" if sparsity else ""))
        mark_values(axes, "n", _RATE_SIZES, log=True)
        if axes.lines:
            axes.legend(frameon=False, fontsize=8, loc="lower left")
    figure.set_figheight(4.4)
    return Report({"slopes": pd.DataFrame(slopes)}, figure)


def _draw_rate(
    axes: Any, model: str, rows: pd.DataFrame, bound: Floats, fit: Record, series: int
) -> None:
    """Draw the means, and each rate through the first of them, since its constant is unknown."""
    n, first = rows["n"].to_numpy(float), rows["mean"].iloc[0]
    upper, lower = _THEOREMS[model]
    alpha = f"alpha = {fit['alpha']:g}"
    label = f"{alpha}: slope {fit['slope']:.2f}, theory {fit['theory']:.2f}"
    draw_means(axes, rows, "n", label, series)
    line = {"color": style(series)["color"], "linewidth": 1}
    axes.plot(n, first * bound / bound[0], "--", label=f"{alpha}: Theorem {upper}'s rate", **line)
    if fit["alpha"] == 1:  # the paper has no lower bound for other margins
        label = f"{alpha}: Theorem {lower}'s minimax rate"
        axes.plot(n, first * (n / n[0]) ** (-1 / 3), ":", label=label, **line)


def _measure_events(study: Study, design: Design, seed: int) -> list[Record]:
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


def _report_events(results: pd.DataFrame, summary: pd.DataFrame) -> Report:
    figure, grid = panels(1, len(_EVENTS))
    for axes, (event, title) in zip(grid.flat, _EVENTS.items(), strict=True):
        rows = measure_of(summary, event)
        for series, smallest in enumerate(_SMALLEST):
            line, label = rows[rows["smallest"] == smallest], f"smallest coefficient {smallest}"
            draw_means(axes, line, "n", label, series)
        mark_values(axes, "n", _EVENT_SIZES, log=True)
        axes.set_title(title, fontsize=10)
        axes.set_ylim(-0.03, 1.03)
    grid[0, 0].set_ylabel("share of samples")
    shared_legend(figure)
    return Report({"events": side_by_side(summary, list(_EVENTS))}, figure)


_MARGIN_DESIGNS = tuple(
    design
    for p, sparsity in _MODELS.values()
    for design in design_grid(design="margin", alpha=_ALPHAS, n=_RATE_SIZES, p=p, sparsity=sparsity)
)
_WEAK_DESIGNS = design_grid(design="sparse", p=20, sparsity=3, smallest=_SMALLEST, n=_EVENT_SIZES)
_measure_exact = partial(compare_on, methods="exact")
RATES = Study("rates", _MARGIN_DESIGNS, _measure_exact, _report_rates, replications=200)
SELECTION = Study("selection", _WEAK_DESIGNS, _measure_events, _report_events)
