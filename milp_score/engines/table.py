"""Choose and combine the exact engines for a run that has its warm start."""

from milp_score.engines.enumeration import (
    Checkpoint,
    ProofRecorder,
    solve_by_enumeration,
    suits_highs,
)
from milp_score.model import Options, Problem
from milp_score.runtime import Run

_WORK_BEFORE_HIGHS = 3e8


def check_engine(problem: Problem, options: Options) -> None:
    """Refuse now, not after the heuristic, a problem that the chosen engine cannot take."""
    if options.method == "milp":
        from milp_score.engines.milp import check_size  # Pyomo is slow to import

        check_size(problem)


def prove(run: Run, checkpoint: Checkpoint | None, records: list[ProofRecorder] | None) -> None:
    """Raise the run's bound to its errors. `records` receives the record of the best bound."""
    if not run.counted:
        run.offer(run.best)
    if checkpoint is not None:
        with checkpoint.saving():
            solve_by_enumeration(run, checkpoint, None if checkpoint.resumed else records)
    elif run.proved:
        return
    elif run.options.method == "milp":
        _solve_by_highs(run)
        if not run.proved and run.inexpressible is not None:  # look for a tie that is expressible
            solve_by_enumeration(run, records=records)
    else:
        plain = run.options.method == "auto" and records is None and run.options.client is None
        if plain and suits_highs(run.problem, run.errors):
            solve_by_enumeration(run, budget=_WORK_BEFORE_HIGHS)
            _solve_by_highs(run)
        if not run.proved:
            solve_by_enumeration(run, records=records)
    if records == [] and run.bound > 0:
        _record_again(run, records)


def _solve_by_highs(run: Run) -> None:
    if not run.proved:
        from milp_score.engines.milp import solve_milp

        solve_milp(run)


def _record_again(run: Run, records: list[ProofRecorder]) -> None:
    """Search once more, since HiGHS records nothing and a resumed search has lost its records."""
    bound, engine, run.bound = run.bound, run.engine, 0
    try:
        solve_by_enumeration(run, records=records)
    finally:
        if run.bound < bound <= run.errors:
            run.bound, run.engine = bound, engine
