"""Turn a finished run into a result: centre, recount, decide the status and write the proof."""

import warnings
from dataclasses import replace

import numpy as np

from milp_score.base import OBJECTIVE_RESOLUTION, FilePath, InputError, UnprovedWarning
from milp_score.engines.enumeration import (
    EXACT_FOR_HIGHS,
    OUT_OF_REACH,
    ProofRecorder,
    trim_quickly,
)
from milp_score.geometry import finished, is_quick_to_centre
from milp_score.model import Problem, Result, Status, certify
from milp_score.proof import write_proof
from milp_score.runtime import Run


def conclude(run: Run, stopped: Status | None, heuristic: tuple[int, float] | None) -> Result:
    """Return the run's result. `stopped` is why it ended early, if it did.

    `heuristic` is the warm start's half-counts and seconds, if it was followed by anything.
    """
    problem, p = run.problem, run.problem.X.shape[1]
    if not run.counted:
        run.offer(run.best)
    if not run.proved or stopped:  # the exact trim did not finish
        trim_quickly(run)
    in_a_hurry = stopped is Status.INTERRUPTED and run.seconds_compiling > 0
    centred = not in_a_hurry and (run.proved or is_quick_to_centre(problem, run.best))
    coefficients, resolution = finished(problem, run.best, run.errors if centred else None), 0.0
    if run.engine == "milp" and problem.counts.sum() > EXACT_FOR_HIGHS:
        resolution = OBJECTIVE_RESOLUTION * float(problem.weights.sum())
    errors, lower_bound, status, notes = certify(
        problem, coefficients, run.bound, stopped, resolution, run.inexpressible
    )
    if status is Status.OPTIMAL:
        run.notes = [note for note in run.notes if note != OUT_OF_REACH]
        if stopped and problem.spec.sparsity:
            notes = ("The run ended before checking that each selected column is needed.",)
    seconds = run.seconds
    started_at, started_after = heuristic or (0, seconds)
    improved = started_at > run.errors
    return Result(
        coef=coefficients[:p],
        intercept=float(coefficients[p:].sum()),
        errors=errors,
        lower_bound=lower_bound,
        status=status,
        seconds=seconds,
        heuristic_errors=problem.weight_of(started_at) if improved else errors,
        heuristic_seconds=started_after,
        method=run.options.method,
        engine=run.engine,
        rows=len(problem.X),
        total_weight=float(problem.weights.sum()),
        labels=problem.labels,
        notes=(*run.notes, *notes),
        spec=problem.spec,
        history=np.array([*run.history, (seconds, errors, lower_bound)]),
        problem=problem,
    )


def with_proof(
    result: Result, problem: Problem, path: FilePath, records: list[ProofRecorder]
) -> Result:
    """Write the best proof that the run completed, and say so if it shows less than the result."""
    recorder = records[0] if records else ProofRecorder()
    errors = int(problem.counts @ (2 * problem.losses(result.coefficients)).astype(np.int64))
    shown = problem.weight_of(recorder.bound)
    try:
        proof = recorder.proof(problem, result.coefficients, result.status)
        write_proof(path, replace(proof, flags=problem.origin.flags))
    except InputError as error:
        shortfall = f"{error} The fit stands, but it has no proof file."
    else:
        if recorder.bound >= errors or shown >= result.lower_bound:
            return result
        shortfall = (
            f"The proof file shows a bound of {shown:g} only, because the rest was not recorded "
            "within the limits on time and size."
        )
    warnings.warn(shortfall, UnprovedWarning, stacklevel=4)
    return replace(result, notes=(*result.notes, shortfall))
