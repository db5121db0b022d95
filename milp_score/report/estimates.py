"""Several fits on one scale, for a table or a plot."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np

from milp_score.base import Floats, InputError, as_named, some
from milp_score.inference import Intervals, SplitInference, check_share, observations
from milp_score.model import ConstantRule, Problem, Result, entry_names, quoted
from milp_score.report import facts
from milp_score.report.likelihood import LINKS, LikelihoodFit, fit_link, from_statsmodels

_STATED = ("Reference", "Bounds imposed", "Constraints", "Selected")


@dataclass(frozen=True, eq=False)
class Estimates:
    """One fit on the common scale. The arrays have an entry for each of its coefficients."""

    title: str
    outcome: str
    entries: dict[str, int]  # of the coefficients that it uses
    values: Floats
    ends: Floats  # (coefficients, 2); NaN where there is no interval
    errors: float
    constant_rule: ConstantRule | None
    rows: int
    total_weight: float
    problem: Problem | None
    notes: list[str] = field(default_factory=list)
    result: Result | None = None  # for maximum score

    @property
    def quantile(self) -> float:
        """NaN for a result whose file does not record it."""
        if self.problem is not None:
            return self.problem.origin.quantile
        return (self.result and self.result.quantile) or math.nan

    def of(self, name: str) -> tuple[float, float, float]:
        """Return a coefficient's estimate and interval, with NaN for what the fit lacks."""
        if (j := self.entries.get(name)) is None:
            return math.nan, math.nan, math.nan
        return self.values[j], self.ends[j, 0], self.ends[j, 1]


@dataclass(frozen=True, eq=False)
class SideBySide:
    """Fits whose coefficient of `scale` is plus or minus `size`."""

    columns: list[Estimates]
    scale: str
    size: float
    level: float

    @property
    def names(self) -> list[str]:
        """Every coefficient that some fit uses, with the scale first and the intercept last."""
        names = dict.fromkeys(name for column in self.columns for name in column.entries)
        return sorted(names, key=lambda name: (name != self.scale, name.strip("()") == "intercept"))

    @property
    def has_intervals(self) -> bool:
        return not all(np.isnan(column.ends).all() for column in self.columns)


def on_one_scale(fits: Any, scale: str | None = None, level: float | None = None) -> SideBySide:
    """Divide each fit by the absolute value of one coefficient; the arguments are `table`'s."""
    given = {
        title: fit.intervals if isinstance(fit, SplitInference) else fit
        for title, fit in _titled(fits).items()
    }
    ours = [fit for fit in given.values() if isinstance(fit, Result | Intervals)]
    if level is None:
        level = next((fit.level for fit in ours if isinstance(fit, Intervals)), 0.95)
    check_share(level, "level", 0.95)
    scale, size = _common_scale([_result(fit) for fit in ours], scale)
    columns, previous = [], ours[0] if ours else None
    for title, fit in given.items():
        if isinstance(fit, Result | Intervals):
            previous = fit
            columns.append(_maximum_score(title, fit, scale, size, level))
        else:
            columns.append(_parametric(title, fit, previous, scale, size, level))
    return SideBySide(columns, scale, size, level)


def _titled(fits: Any) -> dict[str, Any]:
    if isinstance(fits, Mapping):
        titled = {str(title): fit for title, fit in fits.items()}
    elif isinstance(fits, list | tuple):
        titled = {f"({k})": fit for k, fit in enumerate(fits, 1)}
    else:
        titled = {"Maximum score": fits}
    if not titled:
        raise InputError("`fits` is empty; pass, for example, {'Maximum score': result}.")
    for title, fit in titled.items():
        known = isinstance(fit, Result | Intervals | SplitInference) or hasattr(fit, "cov_params")
        if not known and not (isinstance(fit, str) and fit in LINKS):
            found = repr(fit) if isinstance(fit, str) else f"of type {type(fit).__name__}"
            raise InputError(
                f"{title!r} is {found}; pass a result, its intervals, a fitted statsmodels model, "
                "'probit' or 'logit'."
            )
    return titled


def _result(fit: Result | Intervals) -> Result:
    return fit.fit if isinstance(fit, Intervals) else fit


def _outcome(fit: Result | Intervals) -> str:
    result = _result(fit)
    return result.target if result.standing else f"{result.target} = {result.labels[1]}"


def _common_scale(results: list[Result], scale: str | None) -> tuple[str, float]:
    """Return the coefficient that sets the scale, and its absolute value."""
    if not isinstance(scale, str | None):
        raise InputError(f"`scale` is {scale!r}; name a column.")
    scale = as_named(scale, [name for result in results for name in result.feature_names])
    for result in results:
        for j in result.spec.fixed:
            if result.coef[j] and scale in (None, result.feature_names[j]):
                return result.feature_names[j], abs(float(result.coef[j]))
    if scale is not None:
        return scale, 1.0
    if results and (problem := results[0].problem):
        for j in problem.by_influence(results[0].coefficients):
            name = entry_names(problem.spec)[j]
            if all(name in _entries(result) for result in results):
                return name, 1.0
    raise InputError("No fit has a fixed coefficient; name a covariate that all use as `scale`.")


def _entries(result: Result) -> dict[str, int]:
    spec, names = result.spec, entry_names(result.spec)
    return {names[j]: j for j in spec.columns_of(spec.groups_of(result.coefficients))}


def _divisor(title: str, entries: dict[str, int], values: Floats, scale: str) -> float:
    if scale not in entries or not values[entries[scale]]:
        used = some(name for name, j in entries.items() if values[j])
        raise InputError(
            f"{title!r} does not use {scale!r}, which sets the scale; choose as `scale` a "
            f"covariate that all fits use. This one has {used}."
        )
    return float(values[entries[scale]])


def _maximum_score(
    title: str, fit: Result | Intervals, scale: str, size: float, level: float
) -> Estimates:
    result = _result(fit)
    entries, values = _entries(result), result.coefficients
    divisor = _divisor(title, entries, values, scale)
    ends = np.full((len(values), 2), np.nan)
    stated = [f"{label}: {fact}." for label, fact in facts.model_facts(result) if label in _STATED]
    if result.standing:
        stated += [
            f"{label}: {fact}." for label, fact in result.standing.facts if label != "Outcome"
        ]
    if result.spec.fixed:
        stated.insert(0, f"Fitted with {facts.normalisation(result.spec)}.")
    notes = [
        *stated,
        *result.notes,
        *facts.one_class(result),
        *facts.objective_notes(result),
        *facts.cautions(result, list(entries.values())),
    ]
    if isinstance(fit, Intervals):
        fit = fit.at_level(level)
        notes += [*[f"{fit.description}."] * bool(fit.resamples), *fit.notes]
        if fit.free[entries[scale]]:
            for name in filter(scale.__ne__, entries):
                ratio = fit.ratio(quoted(name), quoted(scale))
                ends[entries[name]] = np.sort(
                    np.multiply([ratio.low, ratio.high], math.copysign(size, divisor))
                )
                notes += ratio.notes
            notes.append("The intervals are Fieller's, for ratios of the fitted coefficients.")
        else:
            ends[fit.free] = np.column_stack([fit.low, fit.high])[fit.free] * (size / abs(divisor))
    values = values / abs(divisor) * size
    return Estimates(
        title,
        _outcome(result),
        entries,
        values,
        ends,
        result.errors,
        result.constant_rule,
        result.rows,
        result.total_weight,
        result.problem,
        notes,
        result,
    )


def _parametric(
    title: str, given: Any, beside: Result | Intervals | None, scale: str, size: float, level: float
) -> Estimates:
    if beside is not None:
        _result(beside).require_binary("Probit and logit are comparable")
    problem = None if beside is None else _result(beside).problem
    sample = beside.observations if isinstance(beside, Intervals) else None
    outcome, selected = "" if beside is None else _outcome(beside), False
    if not isinstance(given, str):
        if (quantile := 0.5 if beside is None else _result(beside).quantile) is None:
            raise InputError(
                f"{title!r} stands beside a result whose file does not record its quantile; fit "
                "that one again, or give each a table of its own."
            )
        fit = from_statsmodels(title, given, quantile, problem, sample[1] if sample else None)
    elif beside is None:
        raise InputError(f"{given!r} is fitted to the data of a maximum score fit; add one.")
    elif problem is None:
        raise InputError(
            f"A loaded result holds no data to fit the {given} to; fit that one again, or pass a "
            "fitted statsmodels model."
        )
    else:
        used, selected = _entries(_result(beside)), problem.spec.sparsity is not None
        fit = fit_link(
            given, problem, list(used.values()), sample or observations(problem, False, None)
        )
    problem, values = fit.problem, fit.coefficients
    names = entry_names(problem.spec)
    entries = {names[j]: j for j in fit.entries}
    divisor = _divisor(title, entries, values, scale)
    ends = np.full((len(values), 2), np.nan)
    if selected:
        notes = ["It has no intervals, since its columns were selected on the same rows."]
    else:
        ratios = _fieller_intervals(fit, fit.entries.index(entries[scale]), level)
        ends[fit.entries] = np.sort(ratios * math.copysign(size, divisor))
        notes = [f"{100 * level:g}% intervals: Fieller's, from {fit.covariance_kind}."]
        if np.isinf(ends).any():
            notes.append(f"The intervals are infinite because {scale} may have no effect.")
    if not fit.converged:
        notes.insert(0, "It did not converge, so its estimates and intervals are unreliable.")
    if problem.origin.quantile != 0.5:
        notes.append("The intercept is that of the quantile, and the errors have its weights.")
    rule = ConstantRule.beside(problem, values)
    if rule.fit_predicts_only is not None:
        notes.append("It predicts one class for every row.")
    return Estimates(
        title,
        fit.outcome or outcome,
        entries,
        values / abs(divisor) * size,
        ends,
        problem.errors(values),
        rule,
        len(problem.X),
        float(problem.weights.sum()),
        problem,
        notes,
    )


def _fieller_intervals(fit: LikelihoodFit, reference: int, level: float) -> Floats:
    """Return for each coefficient a the r at which a Wald test does not reject `a = r * b`."""
    a = fit.coefficients[fit.entries]
    b, spread = a[reference], NormalDist().inv_cdf((1 + level) / 2) ** 2 * fit.covariance
    square = b * b - spread[reference, reference]
    middle = a * b - spread[reference]
    ends = np.tile([-np.inf, np.inf], (len(a), 1))
    if square > 0:
        half = np.sqrt(np.maximum(middle**2 - square * (a * a - np.diag(spread)), 0))
        ends = np.column_stack([middle - half, middle + half]) / square
    ends[reference] = np.nan
    return ends
