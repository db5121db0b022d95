"""Turn a finished run into a result: centre, recount, decide the status and write the proof."""

import time
import warnings
from dataclasses import replace

import numpy as np

from milp_score.arrays import Floats
from milp_score.centring import centre, is_quick_to_centre
from milp_score.enumeration.costs import EXACT_FOR_HIGHS
from milp_score.enumeration.engine import OUT_OF_REACH
from milp_score.errors import InputError, UnprovedWarning
from milp_score.io.files import FilePath
from milp_score.problem import Problem
from milp_score.proof.writer import Draft
from milp_score.result import Result, Status
from milp_score.run import Run
from milp_score.trimming import trim_quickly

_WEIGHT_TOLERANCE = 1e-4
_UNEVEN = "The largest weights dwarf the errors, which rounding then hides; cap those weights."
_IMPRECISE = (
    "Rounding kept the proof from closing: the best cell is too thin for the size of the numbers. "
    "Centring the columns, or dropping a nearly collinear one, usually cures that."
)


def conclude(run: Run, ending: Status, heuristic: tuple[int, float] | None) -> Result:
    """Return the run's result. `ending` is its status unless the recount confirms a proof.

    `heuristic` is the warm start's half-counts and seconds, if it was followed by anything.
    """
    problem, p = run.problem, run.problem.X.shape[1]
    if not run.counted:
        run.offer(run.best)
    if not run.proved or ending is not Status.NUMERICAL_LIMIT:  # the exact trim did not finish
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
    # Rounding the weights to whole counts, and HiGHS's tolerance on them, can hide this much.
    rounding = float(np.abs(problem.weights - problem.unit * problem.counts).sum())
    if run.engine == "milp" and problem.counts.sum() > EXACT_FOR_HIGHS:
        rounding += float(problem.weights.sum()) / (2 * EXACT_FOR_HIGHS)
    slack = rounding if rounding > _WEIGHT_TOLERANCE * errors > 0 else 0.0
    proved &= not slack
    if run.proved and not proved and ending is not Status.HEURISTIC:
        ending = Status.NUMERICAL_LIMIT
    if ending is Status.NUMERICAL_LIMIT and not proved:
        run.notes.append(_UNEVEN if slack else _IMPRECISE)
    if proved and ending is not Status.NUMERICAL_LIMIT and problem.spec.sparsity:
        run.notes.append("The run ended before checking that each selected column is needed.")
    seconds = time.perf_counter() - run.started
    shown = problem.weight_of(min(run.bound, counted))
    lower_bound = errors if proved else min(errors, max(0.0, shown - slack))
    started_at, started_after = heuristic or (counted, seconds)
    return Result(
        coef=coefficients[:p],
        intercept=float(coefficients[p:].sum()),
        errors=errors,
        lower_bound=lower_bound,
        status=Status.OPTIMAL if proved else ending,
        seconds=seconds,
        heuristic_errors=errors if started_at == counted else problem.weight_of(started_at),
        heuristic_seconds=started_after,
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


def with_proof(result: Result, problem: Problem, path: FilePath, drafts: list[Draft]) -> Result:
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
