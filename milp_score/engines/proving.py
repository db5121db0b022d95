"""Take a run to its proof with an exact engine, and drop the columns that it can do without."""

from milp_score.base import HalfCounts
from milp_score.engines.enumeration import Enumerator, enumerate_all
from milp_score.runtime import Engine, Run, Workers

_MAX_RECOUNT_WORK = 3e7


def prove(engine: Engine) -> None:
    """Have an exact engine close the gap of its run, and add what only the enumeration can do."""
    run = engine.run
    if not run.counted:
        run.offer(run.incumbent)
    if not run.proved or run.options.checkpoint is not None:
        run.begin(run.options.method)
        engine.search()
    if not run.proved and run.inexpressible is not None and run.engine != "enumerate":
        enumerate_all(run)  # it also looks for a tie that float64 can express
    if run.options.proof is not None and run.record is None and run.dual_bound > 0:
        _record_again(run)
    if run.proved and run.problem.spec.sparsity is not None:
        trim_exactly(run)


def _record_again(run: Run) -> None:
    """Search once more, since HiGHS records nothing and a resumed search has lost its records."""
    bound, engine, run.dual_bound = run.dual_bound, run.engine, HalfCounts(0)
    try:
        enumerate_all(run)
    finally:
        if run.dual_bound < bound <= run.errors:
            run.dual_bound, run.engine = bound, engine


def trim_exactly(run: Run) -> None:
    """Leave out each selected group in turn, if some fit on the rest is as good.

    One pass is enough where supports are nested. Under `bounds` that exclude 0 they are not, and
    under `hierarchy` a child holds its parents in, so there every drop starts the pass again.
    """
    spec = run.problem.spec
    with Workers(run.options.threads, run.poll, run.options.client) as workers:
        enumerator = Enumerator(run.problem, workers)
        untried = list(spec.groups_of(run.incumbent))
        while untried:
            left_out = untried.pop()
            rest = [group for group in spec.groups_of(run.incumbent) if group != left_out]
            found = enumerator.best_on(rest, lambda: run.errors + 1, enough=run.errors).coefficients
            if found is not None and run.offer(found, ties=True):
                kept = spec.groups_of(run.incumbent)
                untried = [g for g in kept if g in untried or spec.ancestors or not spec.is_nested]


def trim_quickly(run: Run) -> None:
    """Set each selected group to zero in turn, if that alone costs no error."""
    spec = run.problem.spec
    selected = spec.groups_of(run.incumbent)
    if len(run.problem.X) * len(spec.columns_of(selected)) * len(selected) > _MAX_RECOUNT_WORK:
        return
    for group in sorted(selected, key=lambda g: -len(spec.ancestors.get(g, ()))):
        trimmed = run.incumbent.copy()
        trimmed[list(spec.groups[group])] = 0.0
        if group not in spec.groups_of(trimmed):
            run.offer(trimmed, ties=True)
