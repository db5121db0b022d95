"""The one path from data to result: validate, warm-start, prove, centre and recount."""

import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from milp_score import heuristics
from milp_score.arrays import Floats
from milp_score.centring import centre, is_quick_to_centre
from milp_score.checkpoint import Checkpoint
from milp_score.compiled import on_compile
from milp_score.enumeration.costs import suits_highs
from milp_score.enumeration.engine import OUT_OF_REACH, solve_by_enumeration
from milp_score.errors import InputError, UnprovedWarning, is_interrupt
from milp_score.io.files import FilePath, check_writable
from milp_score.options import Options, Progress
from milp_score.problem import Problem, make_problem
from milp_score.proof.writer import Draft
from milp_score.result import Result, Status
from milp_score.run import OutOfTime, Run
from milp_score.specification import Column
from milp_score.trimming import trim_exactly, trim_quickly

_WORK_BEFORE_HIGHS = 3e8
_IMPRECISE = (
    "Rounding kept the proof from closing: the best cell is too thin for the size of the numbers. "
    "Centring the columns, or dropping a nearly collinear one, usually cures that."
)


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
    proof: FilePath | None = None,
    checkpoint: FilePath | None = None,
    client: Any = None,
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
        proof: Where to write a proof that `verify` checks.
        checkpoint: A file that saves the search as it goes, and resumes it if it exists.
        client: A `distributed.Client` whose workers take the place of the local threads.

    Raises:
        InputError: The data or options cannot be used.

    Warns:
        UnprovedWarning: An exact method ended without a proof.
    """
    started = time.perf_counter()
    options = Options(method, time_limit, n_jobs, seed, progress, proof, checkpoint, client)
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


def solve_problem(
    problem: Problem, options: Options, started: float | None = None, start: Floats | None = None
) -> Result:
    """Solve a validated problem, without warning. Ctrl-C ends it with status `interrupted`.

    `start` is a coefficient vector to begin from, if it is admissible.
    """
    run = Run(problem, options, started)
    ending = Status.HEURISTIC if options.method == "heuristic" else Status.NUMERICAL_LIMIT
    if options.method == "milp":
        from milp_score.milp.size import check_size  # Pyomo is slow to import

        check_size(problem)
    heuristic = None
    drafts: list[Draft] | None = None
    if options.proof is not None:
        check_writable(options.proof)
        drafts = []
    watching = on_compile.set(lambda: run.report("compiling"))
    try:
        try:
            if start is not None:
                run.offer(start)
            checkpoint = None if options.checkpoint is None else Checkpoint(options.checkpoint, run)
            heuristics.warm_start(run)
            if options.method == "heuristic":
                heuristics.search_thoroughly(run)
            else:
                heuristic = run.errors, time.perf_counter() - run.started
                _prove(run, checkpoint, drafts)
        except OutOfTime:
            ending = Status.TIME_LIMIT
        except (KeyboardInterrupt, SystemError) as error:
            if not is_interrupt(error):
                raise
            ending = Status.INTERRUPTED
        result = _result(run, ending, heuristic)
    finally:
        on_compile.reset(watching)
    if options.proof is None or drafts is None:
        return result
    return _with_proof(result, problem, options.proof, drafts)


def _prove(run: Run, checkpoint: Checkpoint | None, drafts: list[Draft] | None) -> None:
    if not run.counted:
        run.offer(run.best)
    if run.options.method == "auto" and not run.proved and _may_hand_over(run):
        solve_by_enumeration(run, budget=_WORK_BEFORE_HIGHS)
        use_highs = True
    else:
        use_highs = run.options.method == "milp"
    if use_highs and not run.proved:
        from milp_score.milp import solve_milp  # Pyomo is slow to import

        solve_milp(run)
    elif checkpoint is not None:
        with checkpoint.saving():
            solve_by_enumeration(run, checkpoint, None if checkpoint.resumed else drafts)
    elif not run.proved:
        solve_by_enumeration(run, drafts=drafts)
    if drafts == [] and run.bound > 0:
        # HiGHS records nothing and a resumed search has lost its records, so search once more.
        bound, engine, run.bound = run.bound, run.engine, 0
        try:
            solve_by_enumeration(run, drafts=drafts)
        finally:
            if run.bound < bound <= run.errors:
                run.bound, run.engine = bound, engine
    if run.proved and run.problem.spec.sparsity is not None:
        trim_exactly(run)


def _may_hand_over(run: Run) -> bool:
    options = run.options
    plain = options.proof is None and options.checkpoint is None and options.client is None
    return plain and suits_highs(run.problem, run.errors)


def _with_proof(result: Result, problem: Problem, path: FilePath, drafts: list[Draft]) -> Result:
    """Write the best proof that the run completed, and say so if it shows less than the result."""
    draft = drafts[0] if drafts else Draft()
    errors = int(problem.counts @ (2 * problem.losses(result.coefficients)).astype(np.int64))
    shown = problem.weight_of(draft.bound)
    try:
        draft.write(path, problem, result.coefficients, result.status)
    except InputError as error:
        shortfall = f"{error} The fit stands, but it has no proof file."
    else:
        if draft.bound >= errors or shown >= result.lower_bound:
            return result
        shortfall = (
            f"The proof file shows a bound of {shown:g} only, because the rest was not recorded "
            "within the limits on time and size."
        )
    warnings.warn(shortfall, UnprovedWarning, stacklevel=4)
    return replace(result, notes=(*result.notes, shortfall))


def _result(run: Run, ending: Status, heuristic: tuple[int, float] | None) -> Result:
    problem, p = run.problem, run.problem.X.shape[1]
    if not run.counted:
        run.offer(run.best)
    if not run.proved or ending is not Status.NUMERICAL_LIMIT:
        trim_quickly(run)
    coefficients, counted = run.best, run.errors
    in_a_hurry = ending is Status.INTERRUPTED and run.seconds_compiling > 0
    if not in_a_hurry and (run.proved or is_quick_to_centre(problem, coefficients)):
        coefficients, counted = centre(problem, coefficients, counted)
    coefficients = _normalised(problem, coefficients)
    losses = problem.losses(coefficients)
    errors = float(problem.weights @ losses)
    # The proof is about the resolved count, so the plain recount has to agree with it.
    recounted = int(problem.counts @ (2 * losses).astype(np.int64))
    proved = run.bound >= counted == recounted and ending is not Status.HEURISTIC
    if run.proved and not proved and ending is not Status.HEURISTIC:
        ending = Status.NUMERICAL_LIMIT
    if ending is Status.NUMERICAL_LIMIT and not proved:
        run.notes.append(_IMPRECISE)
    seconds = time.perf_counter() - run.started
    lower_bound = errors if proved else min(errors, problem.weight_of(min(run.bound, counted)))
    return Result(
        coef=coefficients[:p],
        intercept=float(coefficients[p:].sum()),
        errors=errors,
        lower_bound=lower_bound,
        status=Status.OPTIMAL if proved else ending,
        seconds=seconds,
        heuristic_errors=errors
        if heuristic is None or heuristic[0] == counted
        else problem.weight_of(heuristic[0]),
        heuristic_seconds=seconds if heuristic is None else heuristic[1],
        method=run.options.method,
        engine=run.engine,
        rows=len(problem.X),
        total_weight=float(problem.weights.sum()),
        labels=problem.labels,
        notes=tuple(note for note in run.notes if not (proved and note == OUT_OF_REACH)),
        spec=problem.spec,
        history=np.array([*run.history, (seconds, errors, lower_bound)]),
        problem=problem,
    )


def _normalised(problem: Problem, coefficients: Floats) -> Floats:
    scale = 1.0 if problem.spec.fixed else np.hypot.reduce(coefficients, initial=0.0)
    return coefficients / scale + 0.0  # adding 0.0 turns -0.0 into 0.0
