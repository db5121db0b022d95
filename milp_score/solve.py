"""The one path from data to result: validate, warm-start, prove, centre and recount."""

import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from milp_score import heuristics
from milp_score.arrays import Floats
from milp_score.centring import centre
from milp_score.errors import UnprovedWarning
from milp_score.options import Options, Progress
from milp_score.problem import Problem, make_problem
from milp_score.result import Result, Status
from milp_score.run import OutOfTime, Run
from milp_score.specification import Column


def solve(
    X: Any,
    y: Any,
    sparsity: int | None = None,
    keep: Iterable[Column] = (),
    groups: Any = None,
    weights: Any = None,
    intercept: bool = False,
    fix: Mapping[Any, Any] | None = None,
    bounds: Any = None,
    method: str = "auto",
    time_limit: float | None = 300,
    n_jobs: int = -1,
    seed: int = 0,
    *,
    positive: Any = None,
    feature_names: Sequence[str] | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Maximise the weighted sum of `y * sgn(X @ b)` and prove that no admissible `b` does better.

    Args:
        X: Covariates, one row per observation: an array or a data frame.
        y: Two labels. The later in sort order is +1, unless `positive` names it.
        sparsity: At most this many columns or groups get a nonzero coefficient.
        keep: Columns always allowed. Like fixed columns and the intercept, they are not counted.
        groups: Sets of columns that enter together and count once.
        weights: Nonnegative, one per row.
        intercept: Whether to add a constant term.
        fix: The normalisation: `{0: 1.0}` imposes the sign and `{0: (-1, 1)}` tries both.
            Without it, `coef` and `intercept` together have unit length.
        bounds: `(low, high)` for all free coefficients and the intercept, a list with one pair
            per column, or a dict from column (or "intercept") to pair. Needs `fix`.
        method: "auto", "enumerate", "milp" or "heuristic".
        time_limit: Seconds, or None. Compiling on first use is not counted.
        n_jobs: Threads; -1 means one per core.
        seed: Seeds the heuristic, and so picks among tied optima.
        positive: The label to code as +1.
        feature_names: Names for the columns of an array.
        progress: Called several times a second with a `Progress`.

    Raises:
        InputError: The data or options cannot be used.

    Warns:
        UnprovedWarning: An exact method ended without a proof.
    """
    started = time.perf_counter()
    options = Options(method, time_limit, n_jobs, seed, progress)
    problem = make_problem(
        X,
        y,
        weights=weights,
        positive=positive,
        feature_names=feature_names,
        intercept=intercept,
        fix=fix,
        bounds=bounds,
        sparsity=sparsity,
        keep=keep,
        groups=groups,
    )
    result = solve_problem(problem, options, started)
    warn_if_unproved(result)
    return result


def warn_if_unproved(result: Result) -> None:
    """Warn the caller's caller that an exact method ended without a proof."""
    if result.status not in (Status.OPTIMAL, Status.HEURISTIC):
        warnings.warn(
            f"The fit is not proved optimal ({result.status}): it has {result.errors:g} errors, "
            f"and no fit has fewer than {result.lower_bound:g}.",
            UnprovedWarning,
            stacklevel=3,
        )


def solve_problem(problem: Problem, options: Options, started: float | None = None) -> Result:
    """Solve a validated problem, without warning. Ctrl-C ends it with status `interrupted`."""
    run = Run(problem, options, started)
    ending = Status.HEURISTIC if options.method == "heuristic" else Status.NUMERICAL_LIMIT
    run.offer(run.best)
    try:
        heuristics.warm_start(run)
        if options.method == "heuristic":
            heuristics.search_thoroughly(run)
        heuristic = run.errors, time.perf_counter() - run.started
        if options.method == "milp":
            from milp_score.milp import solve_milp

            solve_milp(run)
    except OutOfTime:
        ending = Status.TIME_LIMIT
    except KeyboardInterrupt:
        ending = Status.INTERRUPTED
    return _result(run, ending, *heuristic)


def _result(run: Run, ending: Status, heuristic_errors: int, heuristic_seconds: float) -> Result:
    problem, p = run.problem, run.problem.X.shape[1]
    coefficients, counted = centre(problem, run.best, run.errors)
    coefficients = _normalised(problem, coefficients)
    errors = problem.errors(coefficients)
    proved = run.bound >= counted and run.options.method != "heuristic"
    return Result(
        coef=coefficients[:p],
        intercept=float(coefficients[p:].sum()),
        errors=errors,
        lower_bound=errors if proved else min(errors, problem.weight_of(run.bound)),
        status=Status.OPTIMAL if proved else ending,
        seconds=time.perf_counter() - run.started,
        heuristic_errors=problem.weight_of(heuristic_errors),
        heuristic_seconds=heuristic_seconds,
        method=run.options.method,
        engine=run.engine,
        rows=len(problem.X),
        total_weight=float(problem.weights.sum()),
        labels=problem.labels,
        notes=tuple(run.notes),
        spec=problem.spec,
        history=np.array(run.history).reshape(-1, 3),
        problem=problem,
    )


def _normalised(problem: Problem, coefficients: Floats) -> Floats:
    scale = 1.0 if problem.spec.fixed else np.hypot.reduce(coefficients, initial=0.0)
    return coefficients / scale + 0.0  # adding 0.0 turns -0.0 into 0.0
