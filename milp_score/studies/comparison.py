"""Run several estimators on one data set, and measure each against the proved optimum."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from milp_score.base import Floats, is_interrupt
from milp_score.model import (
    ConstantRule,
    Options,
    Problem,
    Progress,
    Specification,
    Status,
    entry_names,
)
from milp_score.paper import on_sphere
from milp_score.selection import true_coefficients
from milp_score.solving import problem_of
from milp_score.studies.methods import (
    EXACT_METHODS,
    Method,
    Methods,
    describe,
    fit_by,
    labelled,
    normalised,
)

Record = dict[str, Any]

COLUMNS = ("method", "status", "errors", "gap", "gap_low", "gap_high", "nonzeros", "seconds")
TRUTH_COLUMNS = ("distance", "true_discoveries", "false_discoveries")
COEFFICIENT = "coef_"  # starts the name of a coefficient's column
FAILED = "failed"


def compare(
    X: Any,
    y: Any = None,
    methods: Methods | None = None,
    *,
    beta_true: Any = None,
    time_limit: float | None = 60,
    n_jobs: int = -1,
    seed: int = 0,
    progress: Callable[[Progress], None] | None = None,
    **model: Any,
) -> pd.DataFrame:
    """Return one row per method: its errors, its gap to the optimum, its time and coefficients.

    `gap` is empty unless the optimum was proved; it always lies from `gap_low` to `gap_high`.
    The columns `coef_NAME` are on the scale that `fix` sets, or else at unit length.
    `attrs["constant_rule"]` holds the errors of always predicting the weightier outcome.
    A method that raises gets the status "failed", and Ctrl-C returns the rows so far.

    Args:
        X, y: Covariates and outcomes, or a table and a formula as for `solve_table`.
        methods: Names from `METHODS`, functions, or a dict from label to either. A function is
            called as `f(X, y)` with `y` of -1 and +1, and with those of `weights`, `intercept`,
            `sparsity` and `seed` that it names. It returns coefficients, or an object that has
            `coef` or `coef_`. "exact" is added unless an exact method is listed.
        beta_true: Adds each fit's distance to it, and its true and false discoveries.
        time_limit: Seconds for each of "exact", "enumerate", "milp" and "heuristic".
        model: The arguments of `solve` that define a problem, such as `sparsity` and `fix`.
    """
    options = Options(time_limit=time_limit, n_jobs=n_jobs, seed=seed, progress=progress)
    problem = problem_of(X, y, model)
    chosen = labelled(methods, problem.spec.sparsity)
    if not any(method in EXACT_METHODS for method in chosen.values()):
        chosen = labelled([("exact", "exact"), *chosen.items()])
    truth = None if beta_true is None else true_coefficients(problem.spec, beta_true)
    columns = [*COLUMNS, *(() if truth is None else TRUTH_COLUMNS), "note"]
    records, scaled = compare_problem(problem, chosen, options, truth)
    counts = [name for name in columns if name == "nonzeros" or name.endswith("discoveries")]
    table = pd.DataFrame(records, columns=columns).astype(dict.fromkeys(counts, "Int64"))
    names = [COEFFICIENT + name for name in entry_names(problem.spec)]
    table = table.join(pd.DataFrame(scaled, columns=names))
    table.attrs["constant_rule"] = ConstantRule.beside(problem, np.zeros(problem.spec.size)).errors
    return table


def compare_problem(
    problem: Problem, methods: Mapping[str, Method], options: Options, truth: Floats | None
) -> tuple[list[Record], Floats]:
    """Fit a problem by each method; return the comparison's rows, and their scaled fits."""
    records: list[Record] = []
    scaled = np.full((len(methods), problem.spec.size), np.nan)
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
        scaled[len(records) - 1] = normalised(fit.coefficients, problem.spec)
        coef, errors = fit.coefficients[: problem.X.shape[1]], problem.errors(fit.coefficients)
        record.update(status=fit.status, errors=errors, seconds=fit.seconds)
        record["nonzeros"] = int(np.count_nonzero(coef))
        if truth is not None:
            record.update(accuracy(coef, truth[: len(coef)]))
        lower_bound = max(lower_bound, fit.lower_bound)
        if note := _outside(problem.spec, fit.coefficients):
            record["note"] = note
        else:
            fewest = min(fewest, errors)
        if fit.status == Status.INTERRUPTED:
            break
    _add_gaps(records, lower_bound, fewest)
    return records, scaled


def accuracy(coef: Floats, truth: Floats) -> Record:
    """Return the distance between two directions, and count the right and wrong selections."""
    selected, active = coef != 0, truth != 0
    return {
        "distance": float(np.linalg.norm(on_sphere(coef) - on_sphere(truth))),
        "true_discoveries": int((selected & active).sum()),
        "false_discoveries": int((selected & ~active).sum()),
    }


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
    if spec.fixed:
        return (
            f"breaks the fixed values{', the constraints' * bool(spec.constraints)} or the bounds"
        )
    return None if spec.meets_constraints(coefficients) else "breaks the constraints"


def _add_gaps(records: list[Record], lower_bound: float, fewest: float) -> None:
    proved = any(record["status"] == Status.OPTIMAL for record in records)
    upper_bound = lower_bound if proved else max(lower_bound, fewest)
    for record in records:
        if "errors" in record:
            errors = record["errors"]
            record.update(gap_low=errors - upper_bound, gap_high=errors - lower_bound)
            if proved:
                record["gap"] = errors - lower_bound
