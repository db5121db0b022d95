"""Run several estimators on one data set, and measure each against the proved optimum."""

import inspect
import pkgutil
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import Floats, InputError, is_interrupt
from milp_score.model import (
    Column,
    Options,
    Origin,
    Problem,
    Progress,
    Specification,
    Status,
    make_problem,
)
from milp_score.solving import solve_problem

Method = str | Callable[..., Any]
Methods = Method | Iterable[Method] | Mapping[str, Method]
Record = dict[str, Any]

EXACT_METHODS = ("exact", "enumerate", "milp")
ESTIMATORS = (  # the functions of `milp_score.paper`, with hyphens
    "boosted-ascent",
    "penalised-boosted-ascent",
    "random-grid",
    "l1-smoothed-score",
    "logistic",
    "l1-logistic",
)
METHODS = (*EXACT_METHODS, "heuristic", *ESTIMATORS)
DENSE_METHODS = ("exact", "heuristic", "boosted-ascent", "logistic")
SPARSE_METHODS = (
    "exact",
    "heuristic",
    "penalised-boosted-ascent",
    "l1-smoothed-score",
    "l1-logistic",
)
COLUMNS = ("method", "status", "errors", "gap", "gap_low", "gap_high", "nonzeros", "seconds")
TRUTH_COLUMNS = ("distance", "true_discoveries", "false_discoveries")
FAILED = "failed"
_UNSCALED = (
    "boosted-ascent",
    "penalised-boosted-ascent",
    "random-grid",
    "l1-smoothed-score",
    "l1-logistic",
)
_UNEVEN = 5  # a column this many times from unit size misleads those methods
_TOY_ROWS = 40, 400  # boosting has one kernel for few rows and another for many


@dataclass(frozen=True, eq=False)
class Fit:
    """What any method returns: a coefficient vector, and a bound if it proves one."""

    coefficients: Floats
    seconds: float
    status: str = Status.HEURISTIC.value
    lower_bound: float = 0.0


def compare(
    X: Any,
    y: Any,
    methods: Methods | None = None,
    *,
    beta_true: Any = None,
    sparsity: int | None = None,
    keep: Iterable[Column] = (),
    groups: Any = None,
    weights: Any = None,
    intercept: bool = False,
    fix: Mapping[Any, Any] | None = None,
    bounds: Any = None,
    positive: Any = None,
    feature_names: Sequence[str] | None = None,
    origin: Origin | None = None,
    time_limit: float | None = 60,
    n_jobs: int = -1,
    seed: int = 0,
    progress: Callable[[Progress], None] | None = None,
) -> pd.DataFrame:
    """Return one row per method: its errors, its gap to the optimum, and its time.

    `gap` is empty unless the optimum was proved; it always lies from `gap_low` to `gap_high`.
    A method that raises gets the status "failed", and Ctrl-C returns the rows so far.

    Args:
        methods: Names from `METHODS`, functions, or a dict from label to either. A function is
            called as `f(X, y)` with `y` of -1 and +1, and with those of `weights`, `intercept`,
            `sparsity` and `seed` that it names. It returns coefficients, or an object that has
            `coef` or `coef_`. "exact" is added unless an exact method is listed.
        beta_true: Adds each fit's distance to it, and its true and false discoveries.
        time_limit: Seconds for each of "exact", "enumerate", "milp" and "heuristic".

    The other arguments are those of `solve`.
    """
    options = Options(time_limit=time_limit, n_jobs=n_jobs, seed=seed, progress=progress)
    problem = make_problem(
        X,
        y,
        weights=weights,
        positive=positive,
        feature_names=feature_names,
        origin=origin,
        intercept=intercept,
        sparsity=sparsity,
        keep=keep,
        groups=groups,
        fix=fix,
        bounds=bounds,
    )
    chosen = labelled(default_methods(sparsity) if methods is None else methods)
    if not any(method in EXACT_METHODS for method in chosen.values()):
        chosen = labelled([("exact", "exact"), *chosen.items()])
    truth = None if beta_true is None else _checked_truth(beta_true, problem.X.shape[1])
    columns = [*COLUMNS, *(() if truth is None else TRUTH_COLUMNS), "note"]
    table = pd.DataFrame(compare_problem(problem, chosen, options, truth), columns=columns)
    counts = [name for name in columns if name == "nonzeros" or name.endswith("discoveries")]
    return table.astype(dict.fromkeys(counts, "Int64"))


def default_methods(sparsity: int | None) -> tuple[str, ...]:
    """Return the methods that suit a dense or a sparse problem."""
    return DENSE_METHODS if sparsity is None else SPARSE_METHODS


def labelled(methods: Any) -> dict[str, Method]:
    """Check `methods` and give each its label. A name "module:function" is imported."""
    if isinstance(methods, Mapping):
        methods = methods.items()
    elif isinstance(methods, str) or not isinstance(methods, Iterable):
        methods = [methods]
    chosen: dict[str, Method] = {}
    for entry in methods:
        label, method = entry if isinstance(entry, tuple) else (None, entry)
        if label is None:
            label = method if isinstance(method, str) else getattr(method, "__name__", "custom")
        if str(label) in chosen:
            raise InputError(
                f"Two `methods` are called {label!r}; drop one, or pass a dict of labels."
            )
        chosen[str(label)] = _resolved(method)
    if not chosen:
        raise InputError(f"`methods` is empty; choose from {', '.join(METHODS)}.")
    return chosen


def compare_problem(
    problem: Problem, methods: Mapping[str, Method], options: Options, truth: Floats | None
) -> list[Record]:
    """Fit a validated problem by each method, and return the rows of the comparison."""
    records: list[Record] = []
    lower_bound, fewest = 0.0, float(problem.weights.sum())
    for label, method in methods.items():
        record: Record = {"method": label, "note": ""}
        records.append(record)
        try:
            fit = fit_by(method, problem, options)
        except (KeyboardInterrupt, SystemExit, Exception) as error:  # keep the other methods' rows
            if is_interrupt(error):
                record["status"] = Status.INTERRUPTED.value
                break
            record.update(status=FAILED, note=describe(error))
            continue
        coef, errors = fit.coefficients[: problem.X.shape[1]], problem.errors(fit.coefficients)
        record.update(status=fit.status, errors=errors, seconds=fit.seconds)
        record["nonzeros"] = int(np.count_nonzero(coef))
        if truth is not None:
            record.update(accuracy(coef, truth))
        lower_bound = max(lower_bound, fit.lower_bound)
        if note := _outside(problem.spec, fit.coefficients):
            record["note"] = note
        else:
            fewest = min(fewest, errors)
        if fit.status == Status.INTERRUPTED:
            break
    _add_gaps(records, lower_bound, fewest)
    return records


def fit_by(method: Method, problem: Problem, options: Options) -> Fit:
    """Run one method. The time of a built-in one leaves out importing and compiling."""
    if isinstance(method, str):
        rows = int(np.clip(len(problem.X), *_TOY_ROWS))
        _load(method, rows, problem.spec.sparsity is not None, options.progress)
    return (_fit_in_even_units if method in _UNSCALED else _fit)(method, problem, options)


def accuracy(coef: Floats, truth: Floats) -> Record:
    """Return the distance between two directions, and the counts of columns rightly and wrongly
    selected.
    """
    selected, active = coef != 0, truth != 0
    return {
        "distance": float(np.linalg.norm(_unit(coef) - _unit(truth))),
        "true_discoveries": int((selected & active).sum()),
        "false_discoveries": int((selected & ~active).sum()),
    }


def describe(error: BaseException) -> str:
    """Return what to record about a failure."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _outside(spec: Specification, coefficients: Floats) -> str | None:
    """Say why no positive multiple of a fit is admissible. Such a fit may beat the optimum."""
    if not coefficients.any():
        return "all coefficients are 0"
    if spec.sparsity is not None and len(spec.groups_of(coefficients)) > spec.sparsity:
        return f"exceeds sparsity {spec.sparsity}"
    for column, values in spec.fixed.items():
        for value in values:
            if value * coefficients[column] > 0:
                scaled = coefficients * (value / coefficients[column])
                scaled[column] = value
                if spec.admits(scaled):
                    return None
    return "breaks the fixed values or the bounds" if spec.fixed else None


def _even_units(problem: Problem) -> tuple[Floats, Floats] | None:
    """Return the origins and units that standardise the columns, unless they nearly are so."""
    X, shares = problem.X, problem.weights / problem.weights.sum()
    means = X[0] + shares @ (X - X[0])  # exact for a constant column
    spreads = np.sqrt(shares @ (X - means) ** 2)
    varies, origins = spreads > 0, means * problem.spec.intercept
    units = np.where(varies, spreads, np.where(means, np.abs(means), 1.0))
    is_even = (units >= 1 / _UNEVEN) & (np.hypot(units, origins) <= _UNEVEN)
    return None if is_even.all() else (origins, units)


def _fit_in_even_units(method: Method, problem: Problem, options: Options) -> Fit:
    """Give a method whose tuning suits unit variances a fair chance on raw data."""
    if (scales := _even_units(problem)) is None:
        return _fit(method, problem, options)
    origins, units = scales
    X = (problem.X - origins) / units
    fit = _fit(method, replace(problem, X=X, stored_X=X), options)
    coef = fit.coefficients[: len(units)] / units
    constant = fit.coefficients[len(units) :] - coef @ origins
    return replace(fit, coefficients=np.append(coef, constant))


def _add_gaps(records: list[Record], lower_bound: float, fewest: float) -> None:
    proved = any(record["status"] == Status.OPTIMAL for record in records)
    upper_bound = lower_bound if proved else max(lower_bound, fewest)
    for record in records:
        if "errors" in record:
            errors = record["errors"]
            record.update(gap_low=errors - upper_bound, gap_high=errors - lower_bound)
            if proved:
                record["gap"] = errors - lower_bound


def _fit(method: Method, problem: Problem, options: Options) -> Fit:
    if isinstance(method, str) and method not in ESTIMATORS:
        engine = "auto" if method == "exact" else method
        result = solve_problem(problem, replace(options, method=engine))
        return Fit(result.coefficients, result.seconds, result.status.value, result.lower_bound)
    if isinstance(method, str):
        function = pkgutil.resolve_name(f"milp_score.paper:{method.replace('-', '_')}")
        X, y = problem.stored_X, problem.signs
    else:  # copies, so that a function that edits its input cannot spoil the recount
        function, X, y = method, problem.stored_X.copy(), problem.signs.copy()
    offered = {
        "weights": None if (problem.weights == 1).all() else problem.weights.copy(),
        "intercept": problem.spec.intercept,
        "sparsity": problem.spec.sparsity,
        "seed": options.seed,
    }
    named = inspect.signature(function).parameters
    started = time.perf_counter()
    answer = function(X, y, **{name: value for name, value in offered.items() if name in named})
    seconds = time.perf_counter() - started
    return Fit(_coefficients(answer, problem), seconds)


@lru_cache
def _load(
    method: str, rows: int, sparse: bool, progress: Callable[[Progress], None] | None
) -> None:
    """Fit a toy problem once, which imports and compiles what the method needs."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 3))
    toy = make_problem(X, X.sum(axis=1) > rng.standard_normal(rows), sparsity=2 if sparse else None)
    if _fit(method, toy, Options(n_jobs=1, progress=progress)).status == Status.INTERRUPTED:
        raise KeyboardInterrupt


def _coefficients(answer: Any, problem: Problem) -> Floats:
    """Read a function's answer as a coefficient vector of the problem."""
    size, p = problem.spec.size, problem.X.shape[1]
    for suffix in ("", "_"):
        if hasattr(answer, f"coef{suffix}"):
            constant = getattr(answer, f"intercept{suffix}", 0.0)
            answer = np.append(getattr(answer, f"coef{suffix}"), constant)
            break
    values = np.ravel(np.asarray(answer, dtype=float))
    if len(values) not in (p, p + 1) or not np.isfinite(values).all():
        raise InputError(
            f"The method returned {np.array2string(values, threshold=6)}; return {p} finite "
            "coefficients, then the intercept if there is one."
        )
    if values[size:].any():
        raise InputError(
            f"The method returned the intercept {values[p]:g} but the model has none; "
            "fit without one, or compare with an intercept."
        )
    return np.append(values, 0.0)[:size]


def _resolved(method: Any) -> Method:
    if isinstance(method, str) and ":" in method:
        try:
            method = pkgutil.resolve_name(method)
        except Exception as error:  # importing runs the user's module, which may raise anything
            raise InputError(
                f"The method {method!r} cannot be imported ({describe(error)}); "
                "name it as module:function."
            ) from None
    if not callable(method) and not (isinstance(method, str) and method in METHODS):
        raise InputError(
            f"`methods` holds {method!r}; give a function, or choose from {', '.join(METHODS)}."
        )
    return method


def _checked_truth(beta_true: Any, p: int) -> Floats:
    try:
        truth = np.asarray(beta_true, dtype=float)
    except (TypeError, ValueError):
        truth = np.empty(0)
    if truth.shape != (p,) or not np.isfinite(truth).all() or not truth.any():
        raise InputError(
            f"`beta_true` is not a direction in {p} columns; give {p} finite numbers, not all 0."
        )
    return truth


def _unit(vector: Floats) -> Floats:
    return vector / (np.hypot.reduce(vector, initial=0.0) or 1.0)
