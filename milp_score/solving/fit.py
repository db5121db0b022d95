"""The one path from data to result: validate, warm-start, prove, centre and recount."""

import difflib
import inspect
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from milp_score import heuristics
from milp_score.base import Deadline, FilePath, Floats, InputError, UnprovedWarning, check_outputs
from milp_score.engines import engine_for, prove
from milp_score.io import Layout, read_instance
from milp_score.model import (
    Column,
    Options,
    Origin,
    Problem,
    Progress,
    Result,
    Status,
    check_same_index,
    make_problem,
    quantile_weights,
)
from milp_score.runtime import Run
from milp_score.solving.conclusion import conclude, with_proof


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
    constraints: str | Iterable[str] | None = None,
    hierarchy: bool | Mapping[Any, Any] = False,
    positive: Any = None,
    feature_names: Sequence[str] | None = None,
    origin: Origin | None = None,
    progress: Callable[[Progress], None] | None = None,
    proof: FilePath | None = None,
    checkpoint: FilePath | None = None,
    client: Any = None,
) -> Result:
    """Maximise the weighted sum of `y * sgn(X @ b)` and prove that no admissible `b` does better.

    Args:
        X: Covariates, one row per observation: an array or a data frame.
        y: Two labels. Unless `positive` names it, +1 is "yes" against "no", and otherwise the
            later in the order of the categories or of the values.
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
        constraints: Linear comparisons among coefficients, such as "educ >= 0" or "a <= b <= c".
            A column that is not selected counts as 0. A constant other than 0 needs `fix`.
        hierarchy: With `sparsity`, True selects an interaction or a power only with the terms that
            it is made of, as the columns' names show them. Or a dict from column to parents.
        positive: The label to code as +1.
        feature_names: Names for the columns of an array.
        origin: Set by `Instance.arguments`, so that the fit predicts from tables.
        progress: Called several times a second with a `Progress`.
        proof: Where to write a proof that `verify` checks.
        checkpoint: A file that saves the search as it goes, and resumes it if it exists.
        client: A `distributed.Client` whose workers take the place of the local threads.

    Raises:
        InputError: The data or options cannot be used.

    Warns:
        UnprovedWarning: An exact method ended without a proof.
    """
    options = Options(method, time_limit, n_jobs, seed, progress, proof, checkpoint, client)
    deadline = Deadline(time_limit)
    problem = make_problem(
        X,
        y,
        weights=weights,
        positive=positive,
        feature_names=feature_names,
        origin=origin,
        intercept=intercept,
        fix=fix,
        bounds=bounds,
        sparsity=sparsity,
        keep=keep,
        groups=groups,
        constraints=constraints,
        hierarchy=hierarchy,
    )
    result = solve_problem(problem, options, deadline)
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


def solve_problem(
    problem: Problem,
    options: Options,
    deadline: Deadline | None = None,
    start: Floats | None = None,
) -> Result:
    """Solve a validated problem, without warning. Ctrl-C ends it with status `interrupted`.

    `start` is a coefficient vector to begin from, if it is admissible.
    """
    run, kind, warm_start = Run(problem, options, deadline), engine_for(options), None
    check_outputs([options.proof, options.checkpoint], [problem.origin.file])
    resolution = 0.0
    with run.searching():
        engine = kind(run)
        resolution = engine.resolution
        if start is not None:
            run.offer(start)
        with engine.saving():
            heuristics.warm_start(run)
        if options.method == "heuristic":
            engine.search()
        else:
            warm_start = run.errors, run.deadline.seconds
            prove(engine)
    with run.deadline.finishing():
        result = conclude(run, warm_start, resolution if run.engine == options.method else 0.0)
        return result if options.proof is None else with_proof(result, run, options.proof)


def solve_table(data: Any, formula: str | None = None, **options: Any) -> Result:
    """Fit a pandas or polars frame, or a file, with an intercept unless it is refused.

    `options` are those of `read_instance`, such as `target` and `drop_missing`, and those of
    `solve`. Columns go by name in `keep`, `groups`, `fix`, `bounds` and `weights`, and a
    categorical's dummies are selected together. The result predicts from tables like `data`.
    """
    check_known(options)
    return solve(**table_arguments(data, formula, options))


def check_known(options: Iterable[str], *own: str) -> None:
    """Refuse an option that neither reads a table, nor fits it, nor is among a function's `own`."""
    known = {*own}.union(*(inspect.signature(f).parameters for f in (read_instance, Layout, solve)))
    for name in (name for name in options if name not in known):
        close = difflib.get_close_matches(name, known, n=1)
        remedy = f"did you mean `{close[0]}`?" if close else "leave it out."
        raise InputError(f"`{name}` is no option; {remedy}")


def table_arguments(data: Any, formula: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """Turn the arguments of `solve_table` into those of `solve`."""
    known = (*inspect.signature(read_instance).parameters, *inspect.signature(Layout).parameters)
    reading = {key: value for key, value in options.items() if key in known}
    model = {key: value for key, value in options.items() if key not in known}
    return read_instance(data, **{"formula": formula, **reading}).arguments(**model)


def problem_of(X: Any, y: Any, model: Mapping[str, Any]) -> Problem:
    """Validate covariates and outcomes. If `y` is a formula or None, `X` is a table."""
    if y is not None and not isinstance(y, str):
        return _array_problem(X, y, **model)
    if y is not None and "formula" in model:
        raise InputError(f"`y` is {y!r} and there is a `formula` too; give only one.")
    if not (isinstance(X, str | os.PathLike) or hasattr(X, "columns")):
        raise InputError("`X` is no data frame or file, so it needs outcomes; give them as `y`.")
    return make_problem(**table_arguments(X, y, model))


def _array_problem(
    X: Any, y: Any, quantile: float | None = None, groupings: Any = None, **model: Any
) -> Problem:
    """Take a table's `quantile` for arrays too. They have no column that `groupings` could name."""
    if quantile is not None:
        check_same_index(X=X, y=y, weights=model.get("weights"))
        model["weights"] = quantile_weights(
            y, quantile, model.get("weights"), model.get("positive")
        )
        model["origin"] = replace(model.get("origin") or Origin(), quantile=quantile)
    return make_problem(X, y, **model)
