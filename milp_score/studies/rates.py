"""The exact estimator's distance to the truth against n, beside the paper's rates."""

from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import Floats
from milp_score.designs import Design
from milp_score.studies import plots
from milp_score.studies.comparison import Record
from milp_score.studies.grid import compare_on, design_grid
from milp_score.studies.study import Report, Study
from milp_score.studies.summary import UNPROVED, measure_of

_SIZES = [250, 500, 1000, 2000, 4000, 8000, 16000]
_ALPHAS = [1.0, 2.0]
_MODELS = {"dense": (3, None), "sparse": (50, 2)}  # p and the sparsity
_THEOREMS = {"dense": ("3.2", "3.4"), "sparse": ("3.7", "3.8")}  # the upper and the lower bound


def rate_study() -> Study:
    """Return the ready-made study "rates"."""
    designs = [
        design
        for p, sparsity in _MODELS.values()
        for design in design_grid(design="margin", alpha=_ALPHAS, n=_SIZES, p=p, sparsity=sparsity)
    ]
    return Study("rates", tuple(designs), _measure, _report, replications=200)


def fitted_slope(rows: pd.DataFrame) -> tuple[float, float]:
    """Regress the log of the mean on log n; return the slope and its Monte Carlo standard error."""
    if len(rows) < 2:
        return np.nan, np.nan
    n, mean, error = (rows[name].to_numpy(float) for name in ("n", "mean", "standard_error"))
    centred = np.log(n) - np.log(n).mean()
    weights = centred / (centred @ centred)
    return float(weights @ np.log(mean)), float(np.linalg.norm(weights * error / mean))


def _measure(study: Study, design: Design, seed: int) -> list[Record]:
    return compare_on(study, design, seed, {"exact": "exact"})


def _upper_bound(model: str, n: Floats, alpha: float) -> Floats:
    """Return the rate of Theorem 3.2 or 3.7, up to a constant."""
    logarithm = np.log(n / _MODELS[model][0]) if model == "dense" else np.log(n)
    return (logarithm / n) ** (alpha / (alpha + 2))


def _report(results: pd.DataFrame, summary: pd.DataFrame) -> Report:
    figure, grid = plots.panels(1, len(_MODELS), width=5)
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
                _draw(axes, model, rows, bound, slopes[-1], plots.style(series))
        axes.set(yscale="log", ylabel="mean distance to the truth")
        axes.yaxis.get_major_locator().set_params(subs=(1, 2, 5))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_yticks([], minor=True)
        axes.set_title(f"{model}: p = {p}" + (f", sparsity {sparsity}" if sparsity else ""))
        plots.mark_values(axes, "n", _SIZES, log=True)
        if axes.lines:
            axes.legend(frameon=False, fontsize=8, loc="lower left")
    figure.set_figheight(4.4)
    return Report({"slopes": pd.DataFrame(slopes)}, figure)


def _draw(
    axes: Any, model: str, rows: pd.DataFrame, bound: Floats, fit: Record, look: dict[str, Any]
) -> None:
    """Draw the means, and each rate through the first of them, since its constant is unknown."""
    n, first = rows["n"].to_numpy(float), rows["mean"].iloc[0]
    upper, lower = _THEOREMS[model]
    alpha = f"alpha = {fit['alpha']:g}"
    label = f"{alpha}: slope {fit['slope']:.2f}, theory {fit['theory']:.2f}"
    plots.draw_means(axes, rows, "n", label, **look)
    line = {"color": look["color"], "linewidth": 1}
    axes.plot(n, first * bound / bound[0], "--", label=f"{alpha}: Theorem {upper}'s rate", **line)
    if fit["alpha"] == 1:  # the paper has no lower bound for other margins
        label = f"{alpha}: Theorem {lower}'s minimax rate"
        axes.plot(n, first * (n / n[0]) ** (-1 / 3), ":", label=label, **line)
