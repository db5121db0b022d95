"""A study of each coefficient's bias, root mean squared error and intervals' coverage."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import Floats, InputError, UnprovedWarning
from milp_score.inference import check_request, clusters_of, conf_int
from milp_score.model import Result, Specification, Status, entry_names
from milp_score.plots import literal
from milp_score.studies.comparison import FAILED, Record
from milp_score.studies.figures import draw_means, panels, shared_legend
from milp_score.studies.methods import (
    EXACT_METHODS,
    Methods,
    describe,
    fit_by,
    imported,
    labelled,
    normalised,
    scale_of,
)
from milp_score.studies.reporting import UNPROVED, Report, one_row_per_fit, varying
from milp_score.studies.simulation import Draw, draw_sample, settings_grid, trial_problem
from milp_score.studies.study import Study, identity_of

_INTERVAL_OPTIONS = inspect.signature(check_request).parameters.keys()
_DEFAULT_OPTIONS = {"level": 0.95, "resamples": 500}
_TAKEN_NAMES = """replication seed method status coefficient truth estimate error seconds note
    wrong_sign low high covered refused infinite length cut_short measure mean standard_error
    replications version bias rmse coverage position"""
_MAX_PLOTTED_COEFFICIENTS = 12
_MAX_NAMED_DESIGNS = 12


def coefficient_study(
    design: str | Callable[..., Any],
    n: Any = None,
    settings: Mapping[str, Any] | None = None,
    *,
    methods: Methods = "exact",
    intervals: Mapping[str, Any] | bool = True,
    replications: int = 100,
    seed: int = 0,
    time_limit: float | None = 60,
    **model: Any,
) -> Study:
    """Return the study of how well `methods` estimate each coefficient of a simulated model.

    The truth and all estimates are scaled as `fix` says, or without it to unit length.

    Args:
        design: A function, called as `design(rng, n=n, **settings)` with a NumPy generator. It
            returns `(X, y, beta_true)` or `(frame, beta_true)`. Or "module:function", or the name
            of one of `generate`'s designs.
        n: One sample size or several. It is passed only if given.
        settings: Further arguments of `design`, each one value or a list. Every combination is run.
        methods: As for `compare`, but no exact method is added.
        intervals: Options of `conf_int`, such as `{"level": 0.9, "clusters": "firm"}`, or False
            for none. Exact fits with `fix` get intervals.
        time_limit: Seconds for each fit, and again for its intervals.
        model: The arguments of `solve` that define a problem, such as `fix`. For a frame, those
            of `solve_table`, such as `formula`.

    Raises:
        InputError: A trial sample shows a mistake in `design` or in the model.
    """
    if not isinstance(settings, Mapping | None):
        raise InputError(f"`settings` is {settings!r}; pass a dict such as {{'noise': [1, 2]}}.")
    source, sizes = imported(design, "design"), {} if n is None else {"n": n}
    designs = settings_grid(sizes | dict(settings or {}), _TAKEN_NAMES.split())
    groupings = {"clusters": intervals.get("clusters")} if isinstance(intervals, Mapping) else {}
    draw, chosen = partial(draw_sample, source, model | {"groupings": groupings}), labelled(methods)
    problem = trial_problem(draw, designs[0])
    possible = bool(problem.spec.fixed) and problem.spec.sparsity is None
    possible &= any(method in EXACT_METHODS for method in chosen.values())
    options = _interval_options(intervals, possible)
    if options is not None:
        clusters_of(problem, options.get("clusters"))
    measure = partial(_measure, draw, options)
    report = partial(_report, _normalisation(problem.spec), options)
    setup = {"design": identity_of(source), "model": model, "intervals": options}
    return Study(
        "coefficients", designs, measure, report, chosen, replications, seed, time_limit, setup
    )


def _interval_options(given: Any, possible: bool) -> dict[str, Any] | None:
    """Return the arguments of `conf_int`, or None for a study without intervals."""
    if isinstance(given, bool):
        return _DEFAULT_OPTIONS if given and possible else None
    if not isinstance(given, Mapping) or not given.keys() <= _INTERVAL_OPTIONS:
        raise InputError(
            f"`intervals` is {given!r}; pass True, False, or a dict of any of "
            f"{', '.join(_INTERVAL_OPTIONS)}."
        )
    if not possible:
        raise InputError(
            "Intervals need `fix`, an exact method and no `sparsity`; see to that, or ask for none."
        )
    check_request(**given)
    return _DEFAULT_OPTIONS | dict(given)


def _normalisation(spec: Specification) -> str:
    if scale := scale_of(spec):
        return f"the coefficient of {spec.names[scale[0]]} has the absolute value {scale[1]:g}"
    return "the coefficients together have unit length"


def _measure(
    draw: Draw, options: Record | None, study: Study, settings: Record, seed: int
) -> list[Record]:
    """Return a row per method and free coefficient, or one row for a method that failed."""
    problem, truth = draw(settings, seed)
    spec, records = problem.spec, []
    names, scale = entry_names(spec), scale_of(spec)
    for label, method in study.methods.items():
        try:
            fit = fit_by(method, problem, study.options(seed))
            if np.isnan(estimate := normalised(fit.coefficients, spec)).any():
                raise InputError(f"Its fit has a 0 where {_normalisation(spec)}.")
        except (Exception, SystemExit) as error:
            records.append({"method": label, "status": FAILED, "note": describe(error)})
            continue
        rows = pd.DataFrame({"coefficient": names, "truth": truth, "estimate": estimate})
        rows = rows.assign(error=estimate - truth, seconds=fit.seconds, note="")
        rows["wrong_sign"] = float(scale is not None and estimate[scale[0]] != truth[scale[0]])
        if method in EXACT_METHODS and fit.result is not None and options is not None:
            rows = rows.assign(**_intervals(fit.result, truth, options, study.time_limit, seed))
        suffix = UNPROVED if method in EXACT_METHODS and fit.status != Status.OPTIMAL else ""
        about = {"method": label + suffix, "status": fit.status}
        records += [about | row for row in rows.drop(index=list(spec.fixed)).to_dict("records")]
    return records


def _intervals(
    result: Result, truth: Floats, options: Record, time_limit: float | None, seed: int
) -> Record:
    """Return the columns about one fit's intervals. A refusal excludes no value, so it covers."""
    try:
        with warnings.catch_warnings(action="ignore", category=UnprovedWarning):  # it is recorded
            found = conf_int(result, **options, seed=seed, n_jobs=1, time_limit=time_limit)
    except InputError as error:
        absent = dict.fromkeys(["low", "high", "length", "cut_short"], np.nan)
        return absent | {"covered": 1.0, "refused": 1.0, "infinite": 0.0, "note": str(error)}
    refused, endless = not found.resamples, np.isinf(found.high - found.low)
    return {
        "low": found.low,
        "high": found.high,
        "covered": ((found.low <= truth) & (truth <= found.high)).astype(float),
        "refused": float(refused),
        "infinite": endless * float(not refused),
        "length": np.where(endless | refused, np.nan, found.high - found.low),
        "cut_short": float(0 < found.resamples < options["resamples"]),
        "note": np.where(endless | refused, " ".join(found.notes), ""),
    }


def _report(
    normalisation: str, options: Record | None, results: pd.DataFrame, summary: pd.DataFrame
) -> Report:
    fits, fields = results[results["status"] != FAILED], varying(summary)
    keys = [*fields, "method", "coefficient"]
    tables = {"accuracy": _accuracy(fits, keys)}
    notes = [f"The truth and every estimate are scaled so that {normalisation}."]
    whole = one_row_per_fit(fits)
    for method, rows in whole[whole["wrong_sign"] > 0].groupby("method", sort=False):
        notes.append(f"{len(rows)} fit(s) of {method} give the fixed coefficient the wrong sign.")
    if options is not None and "covered" in fits:
        tables["coverage"] = _coverage(fits.dropna(subset="covered"), keys)
        notes += _interval_notes(fits, options)
    figure = _plot(tables, fields, (options or _DEFAULT_OPTIONS)["level"])
    figure.suptitle(literal(f"Scaled so that {normalisation}"), fontsize=10)
    return Report(tables, figure, tuple(notes))


def _accuracy(fits: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    fits = fits.assign(_square=fits["error"] ** 2, _size=fits["error"].abs())
    table = fits.groupby(keys, sort=False).agg(
        replications=("error", "count"),
        truth=("truth", "mean"),
        bias=("error", "mean"),
        bias_se=("error", "sem"),
        mse=("_square", "mean"),
        mse_se=("_square", "sem"),
        median_abs_error=("_size", "median"),
    )
    rmse = np.sqrt(table["mse"])
    table = table.assign(mse=rmse, mse_se=table["mse_se"] / (2 * rmse))  # by the delta method
    return table.rename(columns={"mse": "rmse", "mse_se": "rmse_se"}).reset_index()


def _coverage(fits: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    length = fits["length"].astype(float)  # empty unless the interval is finite
    fits = fits.assign(length=length, _finite_covered=fits["covered"].where(length.notna()))
    table = fits.groupby(keys, sort=False).agg(
        replications=("covered", "count"),
        coverage=("covered", "mean"),
        coverage_se=("covered", "sem"),
        refused=("refused", "sum"),
        infinite=("infinite", "sum"),
        finite_coverage=("_finite_covered", "mean"),
        finite_coverage_se=("_finite_covered", "sem"),
        length=("length", "mean"),
        length_se=("length", "sem"),
    )
    table.loc[table["refused"] == table["replications"], ["coverage", "coverage_se"]] = np.nan
    return table.astype({"refused": int, "infinite": int}).reset_index()


def _interval_notes(fits: pd.DataFrame, options: Record) -> list[str]:
    notes = [
        f"The intervals' level is {100 * options['level']:g}%. In `coverage` a refusal counts as "
        "covering; `finite_coverage` and `length` are those of the finite intervals."
    ]
    for column, what in (("refused", "no intervals"), ("infinite", "an infinite interval")):
        if len(rows := one_row_per_fit(fits[fits[column] == 1])):
            notes.append(f"{len(rows)} fit(s) have {what}. The first: {rows['note'].iloc[0]}")
    if len(rows := one_row_per_fit(fits[fits["cut_short"] == 1])):
        notes.append(
            f"The intervals of {len(rows)} fit(s) rest on fewer than {options['resamples']} "
            "resamples; raise `time_limit`."
        )
    return notes


def _plot(tables: Mapping[str, pd.DataFrame], fields: list[str], level: float) -> Any:
    """Draw a row of panels for each coefficient, with the designs along the horizontal axis."""
    table = tables["accuracy"]
    shown: dict[str, tuple[str, float]] = {"bias": ("bias", 0.0), "rmse": ("RMSE", 0.0)}
    if "coverage" in tables:
        table = table.merge(tables["coverage"], "left")
        shown["coverage"] = "coverage, with refusals and\ninfinite intervals", level
    labels = [", ".join(map(str, row)) for row in table[fields].astype(object).to_numpy()]
    positions, designs = pd.factorize(np.array(labels))
    table = table.assign(position=positions)
    names = table["coefficient"].unique()[:_MAX_PLOTTED_COEFFICIENTS]
    figure, grid = panels(len(names), len(shown))
    step = -(-len(designs) // _MAX_NAMED_DESIGNS)
    for row, name in zip(grid, names, strict=True):
        for axes, (measure, (title, aim)) in zip(row, shown.items(), strict=True):
            means = table.assign(mean=table[measure], standard_error=table[f"{measure}_se"])
            means = means[(table["coefficient"] == name) & table[measure].notna()]
            for series, method in enumerate(table["method"].unique()):
                rows, line = means[means["method"] == method], "-" if len(fields) == 1 else "none"
                draw_means(axes, rows, "position", method, series, linestyle=line)
            axes.axhline(aim, color="0.5", linewidth=0.8)
            ticks = [literal(str(label)) for label in designs[::step]]
            axes.set_xticks(range(0, len(designs), step), ticks, rotation=45 * (len(ticks) > 4))
            axes.set(xlabel=", ".join(fields), ylabel=title, xlim=(-0.5, len(designs) - 0.5))
            axes.set_title(literal(name), fontsize=10)
    shared_legend(figure)
    return figure
