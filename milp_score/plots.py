"""Plots of a fit. Each draws on `ax`, or on a new pyplot figure, and returns the axes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from milp_score import report
from milp_score.base import FilePath, Floats, InputError, atomic, number, printable
from milp_score.model import Column, Result
from milp_score.selection import CrossValidation, SparsityPath, chosen_names

MAX_POINTS = 20_000
MAX_PANELS = 25
_NAMED = 3
# Distinct to colour-blind readers too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
BLUE, ORANGE = COLOURS[:2]


def plot_boundary(result: Result, columns: Sequence[Column] | None = None, ax: Any = None) -> Any:
    """Draw the rows and the boundary, with each row on the side that the fit puts it.

    A fit of two covariates is drawn in their plane. With more, the horizontal axis is the first
    of `columns` (by default the most influential covariate) and the vertical axis is the rest of
    the index. A second column goes on the vertical axis, shifted by the others' contribution.
    """
    result.require_binary("A boundary is drawn")
    problem = result.problem
    if problem is None:
        raise InputError("A loaded result holds no data to plot; fit it again.")
    X, (across, up) = problem.X, _axes(result, columns)
    rest = X @ result.coef + result.intercept - result.coef[across] * X[:, across]
    # The boundary is where `slope * x + offset` equals the height.
    slope, offset, height = -result.coef[across], 0.0, rest
    label = "rest of the index"
    if up is not None:
        others = np.setdiff1d(result.support, [across, up])
        constant = result.intercept + X[:, others].mean(axis=0) @ result.coef[others]
        slope, offset = slope / result.coef[up], -constant / result.coef[up]
        height = (rest - constant) / result.coef[up]
        label = result.feature_names[up] + ", adjusted for the other covariates" * bool(len(others))
    ax = ax or _new_axes()
    wrong = problem.losses(result.coefficients) > 0
    if set(result.support) <= {across}:
        label, height = "row", np.arange(1.0, len(X) + 1)
    _scatter(ax, result, X[:, across], height, problem.signs, wrong)
    ax.autoscale_view()
    ax.set_autoscale_on(False)
    line = {"color": "black", "linewidth": 1.2, "label": "boundary"}
    if not set(result.support) <= {across}:
        ends = np.array(ax.get_xlim())
        ax.plot(ends, slope * ends + offset, **line)
    elif result.coef[across]:
        ax.axvline(-result.intercept / result.coef[across], **line)
    ax.set(xlabel=literal(result.feature_names[across]), ylabel=literal(label))
    errors = f"{number(result.errors)} errors of {number(result.total_weight)}"
    return _titled(ax, f"{errors}: {result.status}")


def plot_history(result: Result, ax: Any = None) -> Any:
    """Draw the fewest errors found and the lower bound against time."""
    end = [result.seconds, result.errors, result.lower_bound]
    seconds, errors, bound = np.vstack([result.history, end]).T
    ax = ax or _new_axes()
    ax.step(seconds, errors, where="post", color=ORANGE, label="fewest errors found")
    ax.step(seconds, bound, where="post", color=BLUE, label="lower bound")
    ax.fill_between(seconds, bound, errors, step="post", color="0.92", label="gap")
    ax.plot(result.heuristic_seconds, result.heuristic_errors, "ko", label="end of the heuristic")
    # The arbitrary first guess would squash the part that matters.
    top = 1.5 * max(result.heuristic_errors, result.errors) or 1.0
    ax.set(xlabel="seconds", ylabel="errors", xlim=(0, None), ylim=(-0.02 * top, top))
    return _titled(ax, f"{number(result.errors)} errors, bound {number(end[2])}: {result.status}")


def plot_path(path: SparsityPath, ax: Any = None) -> Any:
    """Draw each size's fewest errors, the columns that enter, and any gap to the lower bound."""
    sizes, fits = list(path.fits), list(path.fits.values())
    errors, bounds = [fit.errors for fit in fits], [fit.lower_bound for fit in fits]
    ax = ax or _new_axes()
    ax.plot(sizes, errors, "o-", color=ORANGE, label="fewest errors found")
    if errors != bounds:
        ax.plot(sizes, bounds, "s--", color=BLUE, label="lower bound")
    before: tuple[str, ...] = ()
    for size, fit in path.fits.items():
        names = chosen_names(fit)
        changes = [f"+ {name}" for name in names if name not in before]
        changes += [f"\N{MINUS SIGN} {name}" for name in before if name not in names]
        label = "\n".join(map(literal, changes[:_NAMED] + ["..."] * (len(changes) > _NAMED)))
        ax.annotate(label, (size, fit.errors), (5, 5), textcoords="offset points", size="small")
        before = names
    ax.margins(y=0.15)
    ax.set_xlim(0.75, 1.35 * sizes[-1])  # room for the last names
    ax.set(xlabel="columns allowed", ylabel="errors", xticks=sizes)
    return _titled(ax, f"The best model of each size: {path.status}")


def plot_validation(found: CrossValidation, ax: Any = None) -> Any:
    """Draw each size's held-out error rate with one standard error, and mark the chosen size."""
    ax = ax or _new_axes()
    ax.errorbar(found.sizes, found.error_rate, found.standard_error, fmt="o-", color=BLUE)
    ax.axvline(found.sparsity, color=ORANGE, linestyle="--", label="chosen")
    ax.set(xlabel="columns allowed", ylabel="held-out error rate", xticks=found.sizes)
    return _titled(ax, f"Cross-validation over {found.folds_done} folds")


def plot_coefficients(
    fits: Any, scale: str | None = None, level: float | None = None, ax: Any = None
) -> Any:
    """Draw a panel per free coefficient, with each fit's estimate and interval.

    `fits`, `scale` and `level` are those of `table`. The panels take the place of `ax`, and are
    returned as a list.
    """
    compared = report.on_one_scale(fits, scale, level)
    panels = _panels(compared, ax)
    titles = [literal(column.title) for column in compared.columns]
    signs = [column.of(compared.scale)[0] for column in compared.columns]
    if min(signs) < 0:  # the scale has no panel to show its sign
        titles = [
            f"{title} ({literal(compared.scale)} {sign:+g})"
            for title, sign in zip(titles, signs, strict=True)
        ]
    for name, panel in panels.items():
        for position, column in enumerate(compared.columns):
            _whiskers(panel, [position], [column.of(name)], COLOURS[position % len(COLOURS)])
        panel.set_xticks(
            range(len(titles)), titles, rotation=20, ha="right", rotation_mode="anchor"
        )
        panel.set_xlim(-0.5, len(titles) - 0.5)
    return list(panels.values())


def plot_quantiles(
    fits: Sequence[Any],
    beside: str | None = None,
    scale: str | None = None,
    level: float | None = None,
    ax: Any = None,
) -> Any:
    """Draw a panel per free coefficient against the quantile, for results or their intervals.

    `beside`, "probit" or "logit", adds a line for that model, in which only the intercept moves.
    """
    if not isinstance(fits, list | tuple) or any(isinstance(fit, str) for fit in fits):
        raise InputError("`fits` must be a list of results or intervals, one for each quantile.")
    for fit in (fit for fit in fits if isinstance(fit, Result)):
        fit.require_binary("Quantiles are fitted")
    if beside not in (None, "probit", "logit"):
        raise InputError(f"`beside` is {beside!r}; choose 'probit' or 'logit'.")
    step = 1 if beside is None else 2
    compared = report.on_one_scale(
        [each for fit in fits for each in (fit, beside)[:step]], scale, level
    )
    ours = replace(compared, columns=compared.columns[::step])  # only these get whiskers
    quantiles = np.array([column.quantile for column in ours.columns])
    if np.isnan(quantiles).any():
        raise InputError("A loaded result does not record its quantile; fit it again.")
    order, panels = np.argsort(quantiles), _panels(ours, ax)
    for name, panel in panels.items():
        found = np.array([column.of(name) for column in compared.columns])
        panel.plot(quantiles[order], found[::step][order, 0], color=BLUE, label="maximum score")
        if beside is not None:
            panel.plot(quantiles[order], found[1::2][order, 0], "--", color=ORANGE, label=beside)
        _whiskers(panel, quantiles, found[::step], BLUE)
        panel.set_xlabel("quantile")
    if beside is not None:
        first = next(iter(panels.values()))
        low, high = first.get_ylim()
        first.set_ylim(low, high + 0.3 * (high - low))  # room for the legend above the intervals
        first.legend(fontsize="small", loc="upper left")
    return list(panels.values())


def save(plot: Callable[..., Any], subject: Any, path: FilePath, **options: Any) -> None:
    """Write `plot(subject)` to a file, without opening a window."""
    from matplotlib.figure import Figure  # slow to import, and the workers of a study do not draw

    figure = Figure(layout="constrained")
    plot(subject, ax=figure.add_subplot(), **options)
    with atomic(path) as temporary:
        figure.savefig(temporary, dpi=150)


def literal(text: str) -> str:
    """Keep matplotlib from reading a name with dollar signs as mathematics."""
    return printable(text).replace("$", r"\$")


def legend_entry(text: str) -> str:
    return literal(text).lstrip("_")  # or the legend would skip it


def _new_axes(**figure: Any) -> Any:
    from matplotlib import pyplot  # picks a window system, which saving a file has no use for

    return pyplot.subplots(layout="constrained", **figure)[1]


def _panels(compared: "report.SideBySide", ax: Any) -> dict[str, Any]:
    """Return axes for each coefficient but the scale's. Their units differ, so none is shared."""
    names = [name for name in compared.names if name != compared.scale]
    if not 0 < len(names) <= MAX_PANELS:
        raise InputError(f"The fits have {len(names)} free coefficients; plot 1 to {MAX_PANELS}.")
    across = math.ceil(math.sqrt(len(names)))
    down = math.ceil(len(names) / across)
    if ax is None:
        ax = _new_axes(figsize=(max(3.0 * across, 5), 2.4 * down + 0.5))
    figure, grid = ax.figure, ax.get_subplotspec().subgridspec(down, across)
    ax.remove()
    panels = {name: figure.add_subplot(grid[k]) for k, name in enumerate(names)}
    for name, panel in panels.items():
        panel.axhline(0, color="0.7", linewidth=0.8, zorder=0)
        panel.set_title(literal(name), fontsize="medium")
    if len(figure.axes) == len(panels):
        title = f"Relative to {literal(compared.scale)}"
        figure.suptitle(
            title + f", with {100 * compared.level:g}% intervals" * compared.has_intervals
        )
    return panels


def _whiskers(ax: Any, positions: Any, estimates: Any, colour: str) -> None:
    """Draw (estimate, low, high) at each position. An infinite end is an arrow at the edge."""
    for x, (estimate, *ends) in zip(positions, estimates, strict=True):
        ax.plot(x, estimate, "o", color=colour, markersize=5)
        for end in ends:
            if np.isfinite(end):
                ax.plot([x, x], [estimate, end], color=colour, marker="_", markevery=[1])
            elif np.isinf(end):
                arrow = {"arrowstyle": "->", "color": colour, "linestyle": ":"}
                ax.annotate(
                    "", (x, int(end > 0)), (x, estimate), ax.get_xaxis_transform(), "data", arrow
                )


def _titled(ax: Any, title: str) -> Any:
    ax.set_title(title)
    ax.legend(fontsize="small")
    return ax


def _axes(result: Result, columns: Sequence[Column] | None) -> tuple[int, int | None]:
    assert result.problem is not None
    if columns is None:
        ranked = result.problem.by_influence(result.coef)
        chosen = ranked if len(ranked) == 2 else ranked[:1] or [0]
    else:
        named = [columns] if isinstance(columns, str | int) else columns
        chosen = [result.spec.index_of(column, "columns") for column in named]
    if len(chosen) not in (1, 2) or len(set(chosen)) < len(chosen):
        raise InputError(f"`columns` is {columns!r}; name one column, or two different ones.")
    if len(chosen) == 1:
        return chosen[0], None
    if not result.coef[chosen[1]]:
        name = result.feature_names[chosen[1]]
        raise InputError(f"The fit does not use {name!r}; put another column on the vertical axis.")
    return chosen[0], chosen[1]


def _scatter(ax: Any, result: Result, x: Floats, y: Floats, signs: Floats, wrong: Any) -> None:
    drawn = np.random.default_rng(0).permutation(len(x)) < MAX_POINTS
    size = float(np.clip(6000 / drawn.sum(), 3, 18))
    styles = zip((-1, 1), result.labels, (BLUE, ORANGE), "o^", strict=True)
    for sign, label, colour, marker in styles:
        rows = drawn & (signs == sign)
        edges = np.where(wrong[rows], "black", "none")
        name = legend_entry(f"{result.target} = {label}")
        ax.scatter(x[rows], y[rows], size, colour, marker=marker, alpha=0.7, label=name, lw=0)
        ax.scatter(x[rows], y[rows], size, "none", marker=marker, edgecolors=edges, lw=0.6)
    ax.scatter([], [], size, "none", edgecolors="black", lw=0.6, label="misclassified")
    if not drawn.all():
        ax.text(0.01, 0.01, f"{MAX_POINTS:,} rows at random", transform=ax.transAxes, size="small")
