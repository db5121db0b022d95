"""Choose and combine the exact engines for a run that has its warm start."""

from milp_score.checkpoint import Checkpoint
from milp_score.enumeration.costs import suits_highs
from milp_score.enumeration.engine import solve_by_enumeration
from milp_score.options import Options
from milp_score.problem import Problem
from milp_score.proof.writer import Draft
from milp_score.run import Run

_WORK_BEFORE_HIGHS = 3e8


def check_engine(problem: Problem, options: Options) -> None:
    """Refuse now, not after the heuristic, a problem that the chosen engine cannot take."""
    if options.method == "milp":
        from milp_score.milp.size import check_size  # Pyomo is slow to import

        check_size(problem)


def prove(run: Run, checkpoint: Checkpoint | None, drafts: list[Draft] | None) -> None:
    """Raise the run's bound to its errors. `drafts` receives the record of the best bound."""
    if not run.counted:
        run.offer(run.best)
    if checkpoint is not None:
        with checkpoint.saving():
            solve_by_enumeration(run, checkpoint, None if checkpoint.resumed else drafts)
    elif run.proved:
        return
    elif run.options.method == "milp":
        _solve_by_highs(run)
        if not run.proved and run.inexpressible is not None:  # look for a tie that is expressible
            solve_by_enumeration(run, drafts=drafts)
    else:
        plain = run.options.method == "auto" and drafts is None and run.options.client is None
        if plain and suits_highs(run.problem, run.errors):
            solve_by_enumeration(run, budget=_WORK_BEFORE_HIGHS)
            _solve_by_highs(run)
        if not run.proved:
            solve_by_enumeration(run, drafts=drafts)
    if drafts == [] and run.bound > 0:
        _record_again(run, drafts)


def _solve_by_highs(run: Run) -> None:
    if not run.proved:
        from milp_score.milp import solve_milp

        solve_milp(run)


def _record_again(run: Run, drafts: list[Draft]) -> None:
    """Search once more, since HiGHS records nothing and a resumed search has lost its records."""
    bound, engine, run.bound = run.bound, run.engine, 0
    try:
        solve_by_enumeration(run, drafts=drafts)
    finally:
        if run.bound < bound <= run.errors:
            run.bound, run.engine = bound, engine
