"""Turn a finished run into a result: centre, recount, decide the status and write the proof."""

import warnings
from dataclasses import replace

from milp_score import heuristics
from milp_score.base import FilePath, Floats, HalfCounts, InputError, UnprovedWarning
from milp_score.engines import trim_quickly
from milp_score.engines.enumeration import OUT_OF_REACH, ProofRecorder
from milp_score.geometry import finished, is_quick_to_centre
from milp_score.model import Origin, Result, Status, certify, half_counts, recount
from milp_score.proof import write_proof
from milp_score.runtime import Run

_EARLIER_FITS = 32


def conclude(run: Run, warm_start: tuple[HalfCounts, float] | None, resolution: float) -> Result:
    """Return the run's result. `warm_start` has its errors and seconds, if anything followed it."""
    problem, stopped = run.problem, Status.stopping(run.deadline, run.options.method)
    if not run.counted:
        run.offer(run.incumbent)
    if not run.proved or stopped:  # the exact trim did not finish
        trim_quickly(run)
    in_a_hurry = stopped is Status.INTERRUPTED and run.deadline.seconds_compiling > 0
    centred = not in_a_hurry and (run.proved or is_quick_to_centre(problem, run.incumbent))
    coefficients = finished(problem, run.incumbent, run.errors if centred else None)
    inexpressible = run.inexpressible
    if centred and (sturdier := _sturdier(run, coefficients, stopped is None)) is not None:
        coefficients, inexpressible = sturdier, coefficients
    known = certify(problem, coefficients, run.dual_bound, stopped, resolution, inexpressible)
    notes = run.notes
    if known.status is Status.OPTIMAL:
        notes = [note for note in notes if note != OUT_OF_REACH]
        if stopped and problem.spec.sparsity:
            notes.append("The run ended before checking that each selected column is needed.")
    seconds, grounds = run.deadline.seconds, (run.options.method, run.engine)
    result = known.result(problem, coefficients, seconds, *grounds, notes, run.history)
    if stopped and run.seconds_needed is not None:
        result = replace(result, forecast=max(run.seconds_needed, seconds))
    if warm_start is None:
        return result
    errors = problem.weight_of(warm_start[0]) if warm_start[0] > run.errors else result.errors
    restarts = tuple(map(problem.weight_of, run.restart_errors))
    return replace(
        result, heuristic_errors=errors, heuristic_seconds=warm_start[1], restart_errors=restarts
    )


def _sturdier(run: Run, coefficients: Floats, has_time: bool) -> Floats | None:
    """Return a fit that beats this one on the values as stored, in single precision."""
    problem, best = run.problem, None
    if problem.is_as_typed or (least := recount(problem, coefficients)) <= run.errors:
        return None
    least = min(least, HalfCounts(round(2 * problem.errors(coefficients) / problem.unit)))
    rivals = run.beaten[-_EARLIER_FITS:]
    if has_time:
        as_stored = replace(problem, X=problem.stored_X, origin=Origin())
        beside = Run(as_stored, replace(run.options, progress=lambda _: None), run.deadline)
        with beside.searching():
            heuristics.warm_start(beside)
        rivals = [beside.incumbent, *rivals]
    for rival in reversed(rivals):
        if (errors := half_counts(problem, rival)) < least:
            centred = finished(problem, rival, errors)
            if recount(problem, centred) <= errors:
                best, least = centred, errors
    return best


def with_proof(result: Result, run: Run, path: FilePath) -> Result:
    """Write the best proof that the run completed, and say so if it shows less than the result."""
    problem, recorder = run.problem, run.record or ProofRecorder()
    shown = problem.weight_of(HalfCounts(recorder.bound))
    try:
        proof = recorder.proof(problem, result.coefficients, result.status)
        write_proof(path, replace(proof, flags=problem.origin.flags))
    except InputError as error:
        shortfall = f"{error} The fit stands, but it has no proof file."
    else:
        if recorder.bound >= run.errors or shown >= result.lower_bound:
            return result
        shortfall = (
            f"The proof file shows a bound of {shown:g} only, because the rest was not recorded "
            "within the limits on time and size."
        )
    warnings.warn(shortfall, UnprovedWarning, stacklevel=4)
    return replace(result, notes=(*result.notes, shortfall))
